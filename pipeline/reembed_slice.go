package pipeline

import (
	"context"

	"precedent/internal/fault"
	"precedent/store"
)

// reembedding is one slice of a repo's move.
type reembedding struct {
	*Pipeline
	slice    Slice
	params   reembedParams
	cursor   reembedCursor
	progress ReembedProgress
}

// ReembedSlice gives findings their vectors in the new space, switches the repo
// to it once none is missing, and only then deletes the old ones.
func (p *Pipeline) ReembedSlice(ctx context.Context, s Slice) (done bool, err error) {
	r := reembedding{Pipeline: p, slice: s}
	if err := s.resume(&r.params, &r.cursor, &r.progress); err != nil {
		return false, err
	}
	for !r.cursor.Switched {
		if done, err := r.embed(ctx); err != nil || !done {
			return false, err
		}
		if err := r.trySwitch(ctx); err != nil || s.due() {
			return false, err
		}
	}
	for {
		if done, err := r.dropOld(ctx); done || err != nil || s.due() {
			return done, err
		}
	}
}

func (r *reembedding) save(ctx context.Context, tx *store.Tx) error {
	return tx.SaveTask(ctx, r.slice.Task.ID, r.cursor, r.progress)
}

func (r *reembedding) embed(ctx context.Context) (done bool, err error) {
	repo, target := r.slice.Fence.Repo, r.params.Target
	if configured := r.configuredSpace().Key; configured != target {
		return false, fault.New(fault.ConfigInvalid, "the move of %s to %s reached a worker that is set up for %s", repo.Name, target, configured).
			WithHint("give every worker the same [embedding] and restart it, then run `precedent reembed` again; what is done is kept")
	}
	e, err := r.embedder(ctx, repo, purposeBulk)
	if err != nil {
		return false, err
	}
	read := r.findingsToMove(repo, target, findingsPerCommit(e))
	return r.embedAll(ctx, r.slice, e, r.cursor.AfterID, read, func(tx *store.Tx, step bulkStep, written int) error {
		revived, err := tx.UndoRevived(ctx, target, step.findingIDs())
		if err != nil {
			return err
		}
		r.cursor.AfterID = step.lastID
		r.progress.Embedded += written - revived
		r.progress.Rejected += step.rejected
		return r.save(ctx, tx)
	})
}

// trySwitch either switches, or turns the cursor back for findings that were
// posted during the move. A chunk of code has room for one vector only, so
// those of code search are replaced after the switch.
func (r *reembedding) trySwitch(ctx context.Context) error {
	code, err := r.codeVectorsToMove(ctx, r.slice.Fence.Repo, r.params.Target)
	if err != nil {
		return err
	}
	return r.store.WriteAlone(ctx, r.slice.Fence, func(tx *store.Tx) (err error) {
		if r.cursor.Switched, r.cursor.AfterID, err = tx.FinishMove(ctx, r.params.Target); err != nil {
			return err
		}
		if r.cursor.Switched && code > 0 {
			if r.cursor.CodeTaskID, err = r.addCodeVectors(ctx, tx); err != nil {
				return err
			}
		}
		return r.save(ctx, tx)
	})
}

func (r *reembedding) dropOld(ctx context.Context) (done bool, err error) {
	err = r.store.Write(ctx, r.slice.Fence, func(tx *store.Tx) (err error) {
		if r.cursor.AfterID, err = tx.DropOldVectors(ctx, r.params.Target, r.cursor.AfterID, localBatch); err != nil {
			return err
		}
		return r.save(ctx, tx)
	})
	return err == nil && r.cursor.AfterID == 0, err
}
