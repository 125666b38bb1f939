// Package repo is the one reader of repo names, of the addresses and pull
// request references that hold them, and of the globs that match them.
package repo

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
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

// OfAddress reads "owner/name", or the address of a repo or of something in one.
func OfAddress(s string) (string, error) {
	if s = strings.TrimSpace(s); !strings.Contains(s, ":") {
		return Name(s)
	}
	return Name(OfRemote(s))
}

// pages are the parts of an address that follow a repo's name and lead into it.
var pages = []string{
	"-", "pull", "pulls", "pull-requests", "merge_requests", "issues", "discussions", "blob", "tree", "src", "raw", "blame",
	"commit", "commits", "compare", "actions", "runs", "security", "releases", "wiki",
}

// OfRemote returns the name in a git remote or any other address, unchecked.
// Of a repo in nested groups, that is the last two parts. It gives "" for an
// address on this machine.
func OfRemote(address string) string {
	var host, path string
	if scheme, rest, isURL := strings.Cut(address, "://"); !isURL {
		host, path, _ = strings.Cut(address, ":")
	} else if scheme != "file" {
		// A password may hold a slash, and a file's name an at sign.
		if first, _, _ := strings.Cut(rest, "/"); strings.ContainsAny(first, ":@") && !hostAndPort.MatchString(first) {
			rest = rest[strings.LastIndexByte(rest, '@')+1:]
		}
		host, path, _ = strings.Cut(rest, "/")
	}
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	}
	path, isRemote := strings.CutSuffix(strings.Trim(path, "/"), ".git")
	isAPI := strings.HasPrefix(path, "api/v3/repos/") ||
		strings.HasPrefix(path, "repos/") && (strings.HasPrefix(host, "api.") || strings.Contains(path, "/pulls/"))
	if isAPI {
		_, path, _ = strings.Cut(path, "repos/")
	}
	parts := strings.Split(path, "/")
	for i := 2; i < len(parts) && !isRemote; i++ {
		// A last part may be a repo that is called like a page. GitHub has no nested groups.
		if i < len(parts)-1 && slices.Contains(pages, parts[i]) || isAPI || siteOf(host) == "github.com" {
			parts = parts[:i]
		}
	}
	if len(parts) < 2 {
		return ""
	}
	return strings.Join(parts[len(parts)-2:], "/")
}

var hostAndPort = regexp.MustCompile(`^[^:@]+:\d+$`)

// siteOf returns the forge that a host belongs to, be it that of its pages or of its API.
func siteOf(host string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(host), "www."), "api.")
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

// CheckHost refuses a reference that is a URL on another forge than the one
// whose API is at apiURL, where a repo of the same name is someone else's.
func CheckHost(ref, apiURL string) error {
	host := pullHost.FindStringSubmatch(strings.TrimSpace(ref))
	api, err := url.Parse(cmp.Or(apiURL, "https://api.github.com"))
	if host == nil || err != nil {
		return err
	}
	asked, configured := siteOf(host[1]), siteOf(api.Hostname())
	// An API on this machine is a proxy, which cannot show what it stands for.
	proxy := configured == "localhost" || net.ParseIP(configured).IsLoopback()
	if asked == configured || proxy && asked == "github.com" {
		return nil
	}
	return fault.New(fault.Usage, "the pull request is on %.80q, but the forge that is set up is %s", asked, configured).
		WithHint("set github.api_url to that host's API; if it already leads there, name the pull request as owner/name#N")
}

var pullHost = regexp.MustCompile(`^https?://(?:[^/]*@)?([^/]*?)(?::\d*)?/`)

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
