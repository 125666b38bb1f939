// Package repo is the one reader of repo names, of the addresses and pull
// request references that hold them, and of the globs that match them.
package repo

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/fault"
)

var namePattern = regexp.MustCompile(`^[a-z0-9_.-]+/[a-z0-9_.-]+$`)

const maxNameLen = 200

// Name checks an "owner/name" and returns it in lower case, the one
// spelling under which a repo is stored and compared.
func Name(name string) (string, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	owner, repo := Split(lower)
	// A part made of dots alone would change the meaning of an API path.
	if len(lower) > maxNameLen || !namePattern.MatchString(lower) ||
		strings.Trim(owner, ".") == "" || strings.Trim(repo, ".") == "" {
		return "", fault.New(fault.Usage, "%.80q is not a repo name", name).
			WithHint("write it as owner/name, such as acme/shop")
	}
	return lower, nil
}

// Split returns the two parts of a name or a glob.
func Split(full string) (owner, name string) {
	owner, name, _ = strings.Cut(full, "/")
	return owner, name
}

// ValidGlob reports whether glob is a pattern for owner/name, such as "acme/*".
func ValidGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil && strings.Count(glob, "/") == 1
}

// Matches reports whether any of the globs matches the name, in any case.
func Matches(name string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(strings.ToLower(glob), strings.ToLower(name)) // a malformed glob matches nothing
		return ok
	})
}

// OfAddress reads "owner/name", or the address of a repo or of something in one.
func OfAddress(s string) (string, error) {
	s = strings.TrimSpace(s)
	_, rest, isURL := strings.Cut(strings.Replace(s, ":", "/", 1), "///")
	if !isURL {
		return Name(s)
	}
	_, rest, _ = strings.Cut(rest, "/")
	if strings.Contains(s, "://api.") || strings.HasPrefix(rest, "api/v3/repos/") || strings.HasPrefix(rest, "repos/") && strings.Contains(rest, "/pulls/") {
		_, rest, _ = strings.Cut(rest, "repos/")
	}
	owner, rest, _ := strings.Cut(rest, "/")
	name, _, _ := strings.Cut(rest, "/")
	return Name(owner + "/" + strings.TrimSuffix(name, ".git"))
}

// OfRemote returns the last two parts of a git remote's path, unchecked. It
// gives "" for a remote on this machine.
func OfRemote(remote string) string {
	var path string
	if scheme, rest, isURL := strings.Cut(remote, "://"); !isURL {
		_, path, _ = strings.Cut(remote, ":")
	} else if scheme != "file" {
		_, path, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "/")
	}
	parts := strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	if len(parts) < 2 {
		return ""
	}
	return strings.Join(parts[len(parts)-2:], "/")
}

var pullPattern = regexp.MustCompile(`^(?:([^#]*)#)?(\d+)$|^https?://[^/]+/([^/]+/[^/]+)/pull/(\d+)(?:[/?#].*)?$`)

// Pull reads "owner/name#N", a pull request's URL, or a bare number of the repo
// that --repo gives. It returns the repo, unchecked, and the number.
func Pull(ref, given string) (string, int, error) {
	m := pullPattern.FindStringSubmatch(strings.TrimSpace(ref))
	if m == nil {
		m = make([]string, 5)
	}
	named := cmp.Or(m[1], m[3], given)
	number, err := strconv.Atoi(cmp.Or(m[2], m[4]))
	switch {
	case err != nil || number == 0 || named == "":
		return "", 0, fmt.Errorf("--pr %q does not name a pull request as owner/name#N does", ref)
	case given != "" && !strings.EqualFold(named, given):
		return "", 0, fmt.Errorf("--pr names %s, but --repo names %s", named, given)
	}
	return named, number, nil
}

// PullNumber returns the number at the end of a pull request's web or API address, or 0.
func PullNumber(address string) int {
	address, _, _ = strings.Cut(address, "#")
	address = strings.TrimSuffix(address, "/files")
	n, err := strconv.ParseUint(address[strings.LastIndexByte(address, '/')+1:], 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}
