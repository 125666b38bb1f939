package pipeline

import (
	"context"

	"precedent/pipeline/internal/gitrepo"
)

// RemotesOf returns the addresses of each remote of the checkout that holds dir,
// as written and as git rewrites them, and git's setting precedent.repo.
func RemotesOf(ctx context.Context, dir string) (addresses map[string][]string, chosen string, err error) {
	checkout, err := gitrepo.Open(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	return checkout.Remotes(ctx)
}
