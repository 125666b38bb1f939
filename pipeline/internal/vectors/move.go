package vectors

import (
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// MoveProgress is what a re-embedding's task has done.
type MoveProgress struct {
	Embedded int `json:"embedded"`
	// Rejected findings get no new vector: the provider or a never-send rule refused them.
	Rejected int `json:"rejected"`
}

// MoveParams is what a re-embedding's task stores of its request.
type MoveParams struct {
	Target string `json:"target"`
}

// MoveCursor is where that task resumes.
type MoveCursor struct {
	AfterID int64 `json:"after_id"`
	// Switched is set once the new space serves, and only the old vectors remain to go.
	Switched   bool  `json:"switched"`
	CodeTaskID int64 `json:"code_task_id"`
}

// move is one slice of a repo's move.
type move struct {
	Writer
	code     CodeIndex
	slice    slice.Slice
	params   MoveParams
	cursor   MoveCursor
	progress MoveProgress
}

// CodeIndex is the part that code search has in a move.
type CodeIndex struct {
	// Outside counts the repo's code vectors that are not in the target space.
	Outside func(ctx context.Context, repo store.Repo, target string) (int, error)
	// Request queues their replacement, and returns its task.
	Request func(context.Context, *store.Tx) (taskID int64, err error)
}

// Move gives findings their vectors in the new space, switches the repo
// to it once none is missing, and only then deletes the old ones.
func (w Writer) Move(ctx context.Context, s slice.Slice, code CodeIndex) (done bool, err error) {
	r := move{Writer: w, code: code, slice: s}
	if err := s.Resume(&r.params, &r.cursor, &r.progress); err != nil {
		return false, err
	}
	for !r.cursor.Switched {
		if done, err := r.embed(ctx); err != nil || !done {
			return false, err
		}
		if err := r.trySwitch(ctx); err != nil || s.Due() {
			return false, err
		}
	}
	for {
		if done, err := r.dropOld(ctx); done || err != nil || s.Due() {
			return done, err
		}
	}
}

func (r *move) save(ctx context.Context, tx *store.Tx) error {
	return tx.SaveTask(ctx, r.slice.Task.ID, r.cursor, r.progress)
}

func (r *move) embed(ctx context.Context) (done bool, err error) {
	repo, target := r.slice.Fence.Repo, r.params.Target
	if configured := r.Models.ConfiguredSpace().Key; configured != target {
		return false, fault.New(fault.ConfigInvalid, "the move of %s to %s reached a worker that is set up for %s", repo.Name, target, configured).
			WithHint("give every worker the same [embedding] and restart it, then run `precedent reembed` again; what is done is kept")
	}
	e, err := r.Models.Embedder(ctx, repo, models.Bulk)
	if err != nil {
		return false, err
	}
	read := r.findingsToMove(repo, target, perBatch(e))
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
func (r *move) trySwitch(ctx context.Context) error {
	code, err := r.code.Outside(ctx, r.slice.Fence.Repo, r.params.Target)
	if err != nil {
		return err
	}
	return r.Store.WriteAlone(ctx, r.slice.Fence, func(tx *store.Tx) (err error) {
		if r.cursor.Switched, r.cursor.AfterID, err = tx.FinishMove(ctx, r.params.Target); err != nil {
			return err
		}
		if r.cursor.Switched && code > 0 {
			if r.cursor.CodeTaskID, err = r.code.Request(ctx, tx); err != nil {
				return err
			}
		}
		return r.save(ctx, tx)
	})
}

func (r *move) dropOld(ctx context.Context) (done bool, err error) {
	err = r.Store.Write(ctx, r.slice.Fence, func(tx *store.Tx) (err error) {
		if r.cursor.AfterID, err = tx.DropOldVectors(ctx, r.params.Target, r.cursor.AfterID, localBatch); err != nil {
			return err
		}
		return r.save(ctx, tx)
	})
	return err == nil && r.cursor.AfterID == 0, err
}

// findingsToMove leaves out a finding with no vector at all: it was never
// admitted, or its vector was deleted on purpose. Only a backfill embeds those.
func (w Writer) findingsToMove(repo store.Repo, target string, limit int) readFindings {
	missing := w.findingsWithoutVector(repo, target, limit)
	return func(ctx context.Context, afterID int64) ([]store.Finding, int64, error) {
		findings, lastID, err := missing(ctx, afterID)
		if err != nil {
			return nil, 0, err
		}
		ids := make([]int64, len(findings))
		for i, f := range findings {
			ids[i] = f.ID
		}
		old, err := w.Store.WithOldVector(ctx, target, ids)
		return slices.DeleteFunc(findings, func(f store.Finding) bool {
			_, found := slices.BinarySearch(old, f.ID)
			return !found
		}), lastID, err
	}
}

// EstimateMove counts the findings that a move would send, with their likely tokens and cost.
func (w Writer) EstimateMove(ctx context.Context, repo store.Repo, target string) (count int, tokens int64, usd float64, err error) {
	read := w.findingsToMove(repo, target, localBatch)
	findings, lastID, err := read(ctx, 0)
	for ; lastID != 0 && err == nil; findings, lastID, err = read(ctx, lastID) {
		var texts []scrub.Text
		for _, f := range findings {
			if !w.Privacy.Withholds(f.Path) {
				texts = append(texts, f.QuotedCode)
			}
		}
		batchTokens, batchUSD := w.Models.EstimateEmbedding(texts)
		count, tokens, usd = count+len(texts), tokens+batchTokens, usd+batchUSD
	}
	return count, tokens, usd, err
}
