package backfill

import (
	"bytes"
	"context"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/review"
	"precedent/store"
)

// Settle reads outcomes from a pull request's final diff, if it has been merged.
// Once it has, or was closed unmerged, it is done with: a later backfill passes it over.
func (im *Importer) Settle(ctx context.Context, fence store.Fence, number int) error {
	client, err := im.Forge(fence.Repo.Name)
	if err != nil {
		return err
	}
	ctx = forge.Leaving(ctx, forge.ForImports)
	pr, err := client.PullRequest(ctx, fence.Repo.Name, number)
	if fault.Is(err, fault.ForgeNotFound) {
		// Losing access to the repo looks the same, and passes.
		_, err = client.Repository(ctx, fence.Repo.Name)
	}
	if err != nil || pr.Open {
		return err
	}
	if !pr.Merged {
		return im.Store.Write(ctx, fence, func(tx *store.Tx) error { return tx.AbandonPull(ctx, number) })
	}
	// A diff that will never be readable settles nothing, but need not be asked for again.
	raw, _, err := client.Diff(ctx, fence.Repo.Name, pr)
	if err != nil && !slices.Contains(unreadableDiff, fault.From(err).Code) {
		return err
	}
	final, err := diff.Parse(bytes.NewReader(raw))
	if err != nil {
		final = nil
	}
	final = slices.DeleteFunc(final, func(file diff.File) bool { return review.Withheld(im.Config.Privacy, file) })
	return im.Store.Write(ctx, fence, func(tx *store.Tx) error { return memory.Settle(ctx, tx, number, pr.MergedAt, final) })
}

var unreadableDiff = []fault.Code{fault.InputTooLarge, fault.ForgeRejected, fault.ForgeNotFound}

const (
	// shortWait is the longest rate limit that settling sits out. For a longer one
	// the backfill ends, as the repo's other tasks would have to wait behind it.
	shortWait = 5 * time.Minute
	// failuresInOutage is how many pull requests must fail in a row to end the walk.
	failuresInOutage = 3
)

// settle walks the pull requests that have unknown outcomes, the newest first.
// No failure of the forge fails the import: what is left is counted, and the next backfill takes it up.
func (b *run) settle(ctx context.Context) (done bool, err error) {
	pulls, err := b.pullsToSettle(ctx)
	if err != nil {
		return false, err
	}
	for failures := 0; len(pulls) > 0; {
		tried := 1
		switch err := b.Settle(ctx, b.Fence, pulls[0]); {
		case err == nil:
			failures = 0
		case fault.Is(err, fault.ForgeAuth), fault.Is(err, fault.ForgeRateLimited) && time.Until(fault.From(err).ResumeAt) > shortWait:
			failures = failuresInOutage
		case fault.Is(err, fault.ForgeUnavailable), fault.Is(err, fault.ForgeRejected), fault.Is(err, fault.ForgeNotFound):
			failures++
		default:
			return false, err
		}
		if failures == failuresInOutage {
			tried = len(pulls)
		}
		if failures > 0 {
			b.result.UnsettledPulls += tried
		}
		b.cursor.Forge.Settled, pulls = pulls[tried-1], pulls[tried:]
		if err := b.commit(ctx, func(*store.Tx) error { return nil }); err != nil {
			return false, err
		}
		if b.Due() {
			break
		}
	}
	return len(pulls) == 0, nil
}

// pullsToSettle lists those that this backfill has yet to try, the newest first.
func (b *run) pullsToSettle(ctx context.Context) ([]int, error) {
	pulls, err := b.Store.UnsettledPulls(ctx, b.Fence.Repo, 0)
	if err != nil {
		return nil, err
	}
	abandoned, err := b.Store.AbandonedPulls(ctx, b.Fence.Repo)
	last := b.cursor.Forge.Settled
	slices.Reverse(pulls)
	return slices.DeleteFunc(pulls, func(pr int) bool { return abandoned[pr] && !b.params.Full || last != 0 && pr >= last }), err
}
