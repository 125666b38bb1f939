package pipeline

import (
	"context"
	"errors"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/store"
)

// settleClosed reads the final diff of a pull request that was just closed, if
// it was merged. An answered thread gains too: the diff shows its fix.
func (p *Pipeline) settleClosed(ctx context.Context, repo store.Repo, pr int) error {
	var threads []store.Judged
	fence := store.Fence{Repo: repo}
	err := p.store.Write(ctx, fence, func(tx *store.Tx) (err error) {
		threads, err = tx.PullThreads(ctx, pr)
		return err
	})
	if err != nil || !slices.ContainsFunc(threads, func(t store.Judged) bool { return !t.Sequel.Merged }) {
		return err
	}
	return p.importer().Settle(ctx, fence, pr)
}

// settleMissed makes up for the merges whose deliveries were missed, where an
// outcome is unknown. One that fails does not keep the others waiting.
func (p *Pipeline) settleMissed(ctx context.Context, repo store.Repo, pulls []forge.PullRequest) error {
	const mostFailures = 3
	unsettled, err := p.store.UnsettledPulls(ctx, repo, 0)
	if err != nil {
		return err
	}
	var failures []error
	for _, pr := range pulls {
		if !pr.Merged || !slices.Contains(unsettled, pr.Number) {
			continue
		}
		if err := p.importer().Settle(ctx, store.Fence{Repo: repo}, pr.Number); err != nil {
			if failures = append(failures, err); len(failures) == mostFailures || fault.Is(err, fault.ForgeRateLimited) {
				break
			}
		}
	}
	return errors.Join(failures...)
}
