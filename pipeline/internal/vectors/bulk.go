package vectors

import (
	"context"

	"precedent/internal/fault"
	"precedent/internal/together"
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
	read := w.findingsWithoutVector(s.Fence.Repo, e.Space().Key, PerCommit(e))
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
	end    bool // there was nothing left
}

// embedAll embeds and stores what read gives, a batch at a time.
func (w Writer) embedAll(ctx context.Context, s slice.Slice, e embed.Embedder, afterID int64, read readFindings,
	commit func(tx *store.Tx, step bulkStep, written int) error,
) (done bool, err error) {
	step := w.nextStep(ctx, e, afterID, read)
	for moved := false; !step.end; moved = true {
		var (
			next  bulkStep
			ahead together.Group
		)
		// The local embedder works on the next batch while this one is stored. A paid
		// one waits: it may reuse this batch's vectors, and a failed commit would waste it.
		early := !step.paid && step.err == nil && !s.Due()
		if early {
			ahead.Go(func() { next = w.nextStep(ctx, e, step.lastID, read) })
		}
		err := w.commitBatch(ctx, s.Fence, step.batch, func(tx *store.Tx, written int) error { return commit(tx, step, written) })
		ahead.Wait()
		switch {
		case fault.Is(err, fault.Timeout) && ctx.Err() == nil && (moved || len(step.vectors) > 0):
			return false, nil // the slice ran out, which is no failure if it got somewhere
		case err != nil:
			return false, err
		case early:
			step = next
		case s.Due():
			return false, nil
		default:
			step = w.nextStep(ctx, e, step.lastID, read)
		}
	}
	return true, nil
}

func (w Writer) nextStep(ctx context.Context, e embed.Embedder, afterID int64, read readFindings) bulkStep {
	findings, lastID, err := read(ctx, afterID)
	if err != nil || lastID == 0 {
		return bulkStep{batch: batch{err: err}, lastID: afterID, end: err == nil}
	}
	step := bulkStep{batch: w.embedBatch(ctx, e, findings), lastID: lastID}
	if step.settled < len(findings) {
		step.lastID = findings[step.settled].ID - 1
	}
	return step
}
