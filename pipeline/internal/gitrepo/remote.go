package gitrepo

import (
	"context"
	"strings"

	"precedent/internal/repo"
)

// Origin returns the two-part name of the remote called origin, or "" if it has none.
func (r *Repo) Origin(ctx context.Context) string {
	remote, err := r.line(ctx, "config", "--get", "remote.origin.url")
	if err != nil {
		return ""
	}
	return repo.OfRemote(remote)
}

// Remotes returns two addresses for each remote: as it is written, and as url.*.insteadOf rewrites it.
// Chosen is git's setting precedent.repo.
func (r *Repo) Remotes(ctx context.Context) (addresses map[string][]string, chosen string, err error) {
	written, err := r.line(ctx, "config", "--null", "--get-regexp", `^remote\..*\.url$`)
	if err != nil {
		return nil, "", err
	}
	addresses = map[string][]string{}
	for entry := range strings.SplitSeq(written, "\x00") {
		key, address, ok := strings.Cut(entry, "\n")
		if !ok {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")
		rewritten, err := r.line(ctx, "ls-remote", "--get-url", "--", address) // it contacts nothing
		if err != nil {
			return nil, "", err
		}
		addresses[name] = []string{address, rewritten}
	}
	chosen, err = r.line(ctx, "config", "--get", "precedent.repo")
	return addresses, chosen, err
}
