package pipeline

import (
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/store"
)

// requestVectors has findings embedded by a job of their own, so that nothing
// waits for the embedder. reviewID is 0 if no review raised them.
func (p *Pipeline) requestVectors(ctx context.Context, tx *store.Tx, reviewID int64, findingIDs []int64) error {
	// A finding that a tombstone forbids has no id.
	findingIDs = slices.DeleteFunc(slices.Clone(findingIDs), func(id int64) bool { return id == 0 })
	if !p.cfg.Embedding.Enabled || len(findingIDs) == 0 && reviewID == 0 {
		return nil
	}
	id, err := tx.AddEmbedRequest(ctx, reviewID, findingIDs)
	if err != nil || len(findingIDs) == 0 {
		return err
	}
	return p.enqueue(ctx, tx, StageEmbedWrite, id)
}

// EmbedWrite gives posted or learned findings their vectors.
func (p *Pipeline) EmbedWrite(ctx context.Context, ref store.Ref) error {
	repo, err := p.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	if !p.cfg.Embedding.Enabled {
		return p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error { return tx.DeleteEmbedRequest(ctx, ref.ID) })
	}
	err = p.vectors.EmbedOwed(ctx, repo, ref.ID)
	if why := fault.From(err); why != nil && !why.Retryable {
		// Someone can mend a key, a model's name or an empty account, and the
		// vectors are still wanted then.
		again := *why
		return again.Transient()
	}
	return err
}

// EmbedWriteFailed records why an attempt failed. When a job has run out of
// attempts it queues another, so that no outage is long enough to lose a vector.
func (p *Pipeline) EmbedWriteFailed(ctx context.Context, ref store.Ref, why *fault.Error, last bool) error {
	repo, err := p.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	return p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		owed, err := tx.FailEmbedRequest(ctx, ref.ID, why)
		// A fault of our own, such as a panic, would only come straight back.
		if err != nil || !owed || !last || !why.Retryable {
			return err
		}
		return p.enqueue(ctx, tx, StageEmbedWrite, ref.ID)
	})
}
