package vectors

import (
	"cmp"
	"context"

	"precedent/internal/fault"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// EmbedMissing embeds the findings after afterID that have no vector, until
// there are none or the slice is due. commit runs in the transaction of each
// batch; rejected counts those left without a vector, by the provider or by a
// never-send rule.
func (w Writer) EmbedMissing(ctx context.Context, s slice.Slice, afterID int64,
	commit func(tx *store.Tx, lastID int64, embedded, rejected int) error,
) (done bool, err error) {
	e, err := w.Models.Embedder(ctx, s.Fence.Repo, models.Bulk)
	if err != nil {
		return false, err
	}
	read := w.findingsWithoutVector(s.Fence.Repo, e.Space().Key, perBatch(e))
	return w.embedAll(ctx, s, e, afterID, read, func(tx *store.Tx, step bulkStep, written int) error {
		return commit(tx, step.lastID, written, step.rejected)
	})
}

// readFindings returns some findings after afterID, and the id up to which it
// looked: 0 if there was nothing left to look at.
type readFindings func(ctx context.Context, afterID int64) (findings []store.Finding, lastID int64, err error)

func (w Writer) findingsWithoutVector(repo store.Repo, space string, limit int) readFindings {
	return func(ctx context.Context, afterID int64) ([]store.Finding, int64, error) {
		findings, err := w.Store.FindingsWithoutVector(ctx, repo, space, afterID, limit)
		if err != nil || len(findings) == 0 {
			return nil, 0, err
		}
		return findings, findings[len(findings)-1].ID, nil
	}
}

// bulkStep is a batch with its place in the repo.
type bulkStep struct {
	batch
	// lastID is where the cursor stands once the batch is stored.
	lastID int64
}

// embedAll embeds what read gives, several batches at once, and stores them in order.
//
// Once a batch has failed no other is started, and the cursor stays at the
// failure. Those in flight are paid for, so they are still awaited and stored.
func (w Writer) embedAll(ctx context.Context, s slice.Slice, e embed.Embedder, afterID int64, read readFindings,
	commit func(tx *store.Tx, step bulkStep, written int) error,
) (done bool, err error) {
	batches := w.newStream(e)
	defer batches.discard()
	sending, cancel := context.WithCancel(ctx)
	defer cancel()

	var failure, unread error
	readID, cursor, moved := afterID, afterID, false
	// The first batch starts even if the slice is due, so that every slice gains ground.
	for first := true; ; first = false {
		for !done && cmp.Or(failure, unread) == nil && batches.hasRoom() && (first && len(batches.queue) == 0 || !s.Due()) {
			var findings []store.Finding
			findings, readID, unread = read(ctx, readID)
			if done = unread == nil && readID == 0; !done && unread == nil {
				unread = batches.start(sending, findings, readID)
			}
		}
		if len(batches.queue) == 0 {
			break
		}
		step := batches.take()
		if failure != nil {
			// The next attempt reads this batch's findings again, and counts those that have no vector.
			step.lastID, step.rejected, step.err = cursor, 0, failure
		}
		if err := w.storeBatch(ctx, s.Fence, step.batch, func(tx *store.Tx, written int) error { return commit(tx, step, written) }); err != nil {
			return false, err
		}
		cursor, failure, moved = step.lastID, step.err, moved || step.err == nil || len(step.vectors) > 0
	}
	if err = cmp.Or(failure, unread); fault.Is(err, fault.Timeout) && ctx.Err() == nil && moved {
		return false, nil // the slice ran out, which is no failure if it got somewhere
	}
	return done && err == nil, err
}
