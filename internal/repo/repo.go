// Package repo is the one reader of repo names, of the addresses and pull
// request references that hold them, and of the globs that match them.
package repo

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"precedent/internal/fault"
)

var namePattern = regexp.MustCompile(`^[a-z0-9_.-]+(/[a-z0-9_.-]+)+$`)

const maxNameLen = 200

// Name checks a repo's name and returns it in lower case, the one spelling under
// which a repo is stored and compared. A name of two parts is "owner/name" on GitHub.
// A longer one begins with the name of its forge, as in "work/group/subgroup/project".
func Name(name string) (string, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	// A part made of dots alone would change the meaning of an API path.
	dots := func(part string) bool { return strings.Trim(part, ".") == "" }
	if len(lower) > maxNameLen || !namePattern.MatchString(lower) || slices.ContainsFunc(strings.Split(lower, "/"), dots) {
		return "", fault.New(fault.Usage, "%.80q is not a repo name", name).
			WithHint("write it as owner/name, such as acme/shop, or as forge/group/project for a repo on a [[forge]]")
	}
	return lower, nil
}

// Forge returns the name of the forge that a repo is on, which is "" for GitHub.
func Forge(name string) string {
	if strings.Count(name, "/") < 2 {
		return ""
	}
	forge, _, _ := strings.Cut(name, "/")
	return forge
}

// Path returns what a repo is called on its own forge.
func Path(name string) string { return strings.TrimPrefix(name, Forge(name)+"/") }

// On is the reverse of Forge and Path. It checks the name.
func On(forge, path string) (string, error) {
	name, err := Name(strings.TrimPrefix(forge+"/"+path, "/"))
	if err == nil && Forge(name) != forge {
		return "", fault.New(fault.Usage, "%.80q is not the path of a repo on that forge", path)
	}
	return name, err
}

// Split returns a repo's owner or group on its own forge, and its last part.
func Split(full string) (owner, name string) {
	owner, name = path.Split(Path(full))
	return strings.TrimSuffix(owner, "/"), name
}

// ValidGlob reports whether glob is a pattern for names, such as "acme/*" or "work/**".
func ValidGlob(glob string) bool {
	return doublestar.ValidatePattern(glob) && (strings.Contains(glob, "/") || glob == "**")
}

// Matches reports whether any of the globs matches the name, in any case.
func Matches(name string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := doublestar.Match(strings.ToLower(glob), strings.ToLower(name)) // a malformed glob matches nothing
		return ok
	})
}
