package repo

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/fault"
)

var pullPattern = regexp.MustCompile(`^(?:([^#!:]*)[#!])?(\d+)$`)

// Pull reads "REPO#N" or "REPO!N", the URL of a pull or merge request, or a bare
// number of the repo that --repo gives. It returns the repo, unchecked, and the number.
func (s Sites) Pull(ref, given string) (name string, number int, err error) {
	if m := pullPattern.FindStringSubmatch(strings.TrimSpace(ref)); m != nil {
		name = cmp.Or(m[1], given)
		number = positive(m[2])
	} else if at := parse(ref); !at.ssh {
		if name, number, err = s.pullAt(at); err != nil {
			return "", 0, err
		}
	}
	switch {
	case number == 0 || name == "":
		return "", 0, fault.New(fault.Usage, "--pr does not name a pull request as owner/name#N does").
			WithHint("give its URL, forge/group/project#N for one on a [[forge]], or its number with `--repo .`")
	case given != "" && !strings.EqualFold(name, given):
		return "", 0, fault.New(fault.Usage, "--pr names %s, but --repo names %s", name, given).WithHint("leave out --repo")
	}
	return name, number, nil
}

func (s Sites) pullAt(at address) (name string, number int, err error) {
	site, path, err := s.find(at)
	if err != nil {
		return "", 0, err
	}
	if site.Name == "" {
		if path = at.path; !s.github().mayHave(at) {
			return "", 0, OffForge("the pull request", at.host)
		}
	}
	path, inside := site.cut(at, path)
	if site.Name == "" && !slices.Contains(inside, "pull") {
		return "", 0, nil // another kind of forge, on GitHub's host
	}
	name, _ = On(site.Name, path) // the caller words the lack of a name
	return name, pullIn(inside), nil
}

// pullIn returns the number of the pull request that the parts after a repo's name lead to, or 0.
func pullIn(parts []string) int {
	if len(parts) > 0 && parts[0] == "-" {
		parts = parts[1:]
	}
	if len(parts) < 2 || !slices.Contains([]string{"pull", "pulls", "merge_requests"}, parts[0]) {
		return 0
	}
	return positive(strings.TrimSuffix(strings.TrimSuffix(parts[1], ".diff"), ".patch"))
}

// PullNumber returns the number at the end of a pull request's web or API address, or 0.
func PullNumber(address string) int {
	address, _, _ = strings.Cut(address, "#")
	address = strings.TrimSuffix(address, "/files")
	return positive(address[strings.LastIndexByte(address, '/')+1:])
}

// positive reads a number that the database can hold, and gives 0 for any other text.
func positive(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}
