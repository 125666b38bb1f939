package repo

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"precedent/internal/fault"
)

// Site is where a configured forge is.
type Site struct {
	// Name is "" for [github], whose URL is "" for github.com.
	Name string
	// URL is that of its pages or of its API.
	URL string
	// Nested is set if its groups may hold groups.
	Nested bool
}

// Sites are the forges of an installation, [github] first.
type Sites []Site

// Place is the repo that an address leads to.
type Place struct {
	Name string
	// Short is the name that the address has while no [[forge]] has its host.
	Short string
	// Stray is the address's host, if no forge has it. Name is then Short.
	Stray string
}

// OfAddress reads a repo's name, or the address of a repo or of something in one.
func (s Sites) OfAddress(text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, ":") {
		// An address with no scheme looks like a name, but begins with a forge's host.
		first := strings.ToLower(Forge(text))
		onHost := func(site Site) bool { return site.address().host == siteOf(first) }
		if !slices.ContainsFunc(s, onHost) || slices.ContainsFunc(s, func(site Site) bool { return site.Name == first }) {
			return Name(text)
		}
		text = "https://" + text
	}
	place, err := s.Locate(text)
	return place.Name, err
}

// Locate reads a git remote, or any other address. Its errors never quote the
// address, which may hold a password.
func (s Sites) Locate(text string) (Place, error) {
	at := parse(text)
	place := Place{Short: strings.ToLower(at.lastTwo())}
	site, path, err := s.find(at)
	if err != nil {
		return Place{}, err
	}
	name := place.Short
	if site.Name != "" {
		name, _ = site.cut(at, path)
	} else if !s.github().mayHave(at) {
		place.Stray = at.host
	}
	if place.Name, err = On(site.Name, name); err != nil {
		return Place{}, fault.New(fault.Usage, "the address names no repo on a forge")
	}
	return place, nil
}

// OffForge is the error of asking a forge for a repo on a host that none has.
// A repo of the same name there would be someone else's.
func OffForge(what, host string) *fault.Error {
	return fault.New(fault.Usage, "%s is on %.80q, which is not a forge that is set up", what, host).
		WithHint("add a [[forge]] with that url, or set github.api_url to that host's API; if one already leads there, give the repo's name")
}

func (s Sites) github() Site {
	if len(s) > 0 && s[0].Name == "" {
		return s[0]
	}
	return Site{}
}

// find returns the site that an address is on, and the path below that site's own. On none, the site has no name.
func (s Sites) find(at address) (found Site, path string, err error) {
	longest := -1
	for _, site := range s {
		home := site.address()
		prefix := home.path + "/"
		switch {
		case at.ssh && slices.Contains([]string{home.host, "ssh." + home.host, "altssh." + home.host}, at.host):
			// SSH has a port of its own, and knows nothing of the path that the pages are served under.
			if found.Name != "" && home != found.address() {
				return Site{}, "", fault.New(fault.Usage, "the forges %s and %s are both on %s, and an SSH address does not say which is meant", found.Name, site.Name, at.host)
			}
			if longest < 0 || found.Name == "" && home != found.address() {
				found, path, longest = site, at.path, 0
			}
		case !at.ssh && at.host == home.host && at.port == home.port && len(home.path) > longest:
			if home.path == "" {
				prefix = ""
			}
			if len(at.path) >= len(prefix) && strings.EqualFold(at.path[:len(prefix)], prefix) {
				found, path, longest = site, at.path[len(prefix):], len(home.path)
			}
		}
	}
	return found, path, nil
}

var apiRoot = regexp.MustCompile(`(^|/)api/v\d$`)

func (s Site) address() address {
	at := parse(cmp.Or(s.URL, "https://github.com"))
	at.path, at.api = apiRoot.ReplaceAllString(at.path, ""), false
	return at
}

// mayHave reports whether an address may be on [github], whose pages need not share a port with its API.
func (s Site) mayHave(at address) bool {
	home := s.address().host
	// An API on this machine is a proxy, which cannot show what it stands for.
	proxy := home == "localhost" || net.ParseIP(home).IsLoopback()
	host := strings.TrimPrefix(at.host, "ssh.")
	return at.host == home || host == home || proxy && host == "github.com"
}

// cut divides a path on the site into the repo's own, and the parts that lead into the repo.
func (s Site) cut(at address, path string) (repo string, inside []string) {
	parts := strings.Split(path, "/")
	isAPI := len(parts) > 3 && apiRoot.MatchString(parts[0]+"/"+parts[1])
	switch {
	case isAPI && s.Nested:
		repo, _ = url.PathUnescape(parts[3]) // a broken escape gives no name
		return repo, parts[4:]
	case isAPI:
		parts = parts[3:]
	case at.api && parts[0] == "repos":
		parts = parts[1:]
	}
	end := min(2, len(parts))
	for s.Nested && end < len(parts) && (at.remote || at.ssh || !leadsIn(parts[end:])) {
		end++
	}
	return strings.Join(parts[:end], "/"), parts[end:]
}

// leadsIn reports whether the parts of a GitLab address follow the project's name. Old addresses
// have no dash there. A group may be called like most pages, but like none of these.
func leadsIn(parts []string) bool {
	return slices.Contains([]string{"-", "blob", "tree", "raw", "blame", "commits"}, parts[0]) || pullIn(parts) > 0
}

// address is a URL or a git remote in the form of scp. One on this machine has no path.
type address struct {
	// host is in lower case, without "www." or "api.". port is "" for a usual one.
	host, port string
	// path has no slash at either end, and no ".git".
	path string
	// remote is set if the path ended in ".git", and api if the host began with "api.".
	ssh, remote, api bool
}

var hostAndPort = regexp.MustCompile(`^(?:[^:@]+|\[[^@]+\]):\d+$`)

func parse(text string) (at address) {
	var host string
	scheme, rest, isURL := strings.Cut(strings.TrimSpace(text), "://")
	if scheme = strings.ToLower(scheme); !isURL {
		host, at.path, _ = strings.Cut(strings.TrimSpace(text), ":")
	} else if scheme != "file" {
		// A password may hold a slash, and a file's name an at sign.
		if first, _, _ := strings.Cut(rest, "/"); strings.ContainsAny(first, ":@") && !hostAndPort.MatchString(first) {
			rest = rest[strings.LastIndexByte(rest, '@')+1:]
		}
		host, at.path, _ = strings.Cut(rest, "/")
	}
	server := url.URL{Host: strings.ToLower(host[strings.LastIndexByte(host, '@')+1:])}
	at.ssh = scheme != "http" && scheme != "https"
	at.host, at.api = siteOf(server.Hostname()), !at.ssh && strings.HasPrefix(server.Host, "api.")
	if at.port = server.Port(); at.port == "80" || at.port == "443" {
		at.port = ""
	}
	if end := strings.IndexAny(at.path, "?#"); end >= 0 {
		at.path = at.path[:end]
	}
	at.path, at.remote = strings.CutSuffix(strings.Trim(at.path, "/"), ".git")
	return at
}

// siteOf returns the forge that a host belongs to, be it that of its pages or of its API.
func siteOf(host string) string { return strings.TrimPrefix(strings.TrimPrefix(host, "www."), "api.") }

// OfRemote returns the name that an address has where no [[forge]] has its host,
// unchecked. It gives "" for an address on this machine.
func OfRemote(address string) string { return parse(address).lastTwo() }

// pages are the parts of an address that follow a repo's name and lead into it.
var pages = []string{
	"-", "pull", "pulls", "pull-requests", "merge_requests", "issues", "discussions", "blob", "tree", "src", "raw", "blame",
	"commit", "commits", "compare", "actions", "runs", "security", "releases", "wiki",
}

// lastTwo guesses where a repo's path ends on a forge of any kind, and returns its last two parts.
// Data is stored under these names, so they never change.
func (at address) lastTwo() string {
	path := at.path
	isAPI := strings.HasPrefix(path, "api/v3/repos/") || strings.HasPrefix(path, "repos/") && (at.api || strings.Contains(path, "/pulls/"))
	if isAPI {
		_, path, _ = strings.Cut(path, "repos/")
	}
	parts := strings.Split(path, "/")
	for i := 2; i < len(parts) && !at.remote; i++ {
		// A last part may be a repo that is called like a page. GitHub has no nested groups.
		if i < len(parts)-1 && slices.Contains(pages, parts[i]) || isAPI || at.host == "github.com" {
			parts = parts[:i]
		}
	}
	if len(parts) < 2 {
		return ""
	}
	return strings.Join(parts[len(parts)-2:], "/")
}
