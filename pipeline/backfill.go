package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// BackfillRequest asks for a repo's history from GitHub, or for a file's.
type BackfillRequest struct {
	// Repo is optional with From, whose records may name their own.
	Repo string
	// Full reads all of GitHub's history again, and lets in what was purged or forgotten.
	Full bool

	// From is a history file in any format. The fields below apply only to it.
	From io.Reader
	// Checkout is the folder from which to read code that an analyser's result only points at.
	Checkout string
	// Dates is "dmy" or "mdy", for a file that does not show the order of 01/02/2024.
	Dates string
	// Progress, if set, is told how many records have been read.
	Progress func(records int)
}

// Backfill is what a backfill has done so far. It counts threads, and also
// counts as skipped each row that is too broken to belong to one.
type Backfill struct {
	// Imported threads are new, or have changed.
	Imported  int            `json:"imported"`
	Unchanged int            `json:"unchanged"`
	Skipped   map[string]int `json:"skipped"` // by reason
	// Problems holds the first of the skipped rows that the user could mend.
	Problems []Problem `json:"problems"`
	// Embedded and NotEmbedded count findings, which threads on the same code
	// share. The provider refused the latter, or a never-send rule did.
	Embedded    int `json:"embedded"`
	NotEmbedded int `json:"not_embedded"`
	// Waiting says why work is left, and what to do next.
	Waiting *fault.Error `json:"waiting"`
	// Tasks has an entry for each repo. A task's own progress has none.
	Tasks []TaskState `json:"tasks,omitzero"`
}

// Problem is a row that was skipped.
type Problem struct {
	Line    int    `json:"line"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// TaskState names a task, and says how far it has come.
type TaskState struct {
	ID     int64        `json:"id"`
	Repo   string       `json:"repo"`
	Status store.Status `json:"status"`
}

const maxProblems = 100

func newBackfill() Backfill { return Backfill{Skipped: map[string]int{}, Problems: []Problem{}} }

// With adds the progress of the request's tasks, in their order, to what the request returned.
func (b Backfill) With(tasks []store.Task) (Backfill, error) {
	sum := newBackfill()
	sum.add(b)
	sum.Tasks = updatedStates(b.Tasks, tasks)
	for _, task := range tasks {
		var part Backfill
		if err := json.Unmarshal(task.Progress, &part); err != nil {
			return sum, err
		}
		if task.Status == store.Paused {
			part.Waiting = task.Error
		}
		sum.add(part)
	}
	sum.Problems = firstProblems(sum.Problems)
	return sum, nil
}

func firstProblems(problems []Problem) []Problem {
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.Line - b.Line })
	return problems[:min(len(problems), maxProblems)]
}

func updatedStates(states []TaskState, tasks []store.Task) []TaskState {
	states = slices.Clone(states)
	for i, task := range tasks {
		states[i].Status = task.Status
	}
	return states
}

func (b *Backfill) add(part Backfill) {
	b.Imported += part.Imported
	b.Unchanged += part.Unchanged
	b.Embedded += part.Embedded
	b.NotEmbedded += part.NotEmbedded
	for reason, n := range part.Skipped {
		b.Skipped[reason] += n
	}
	b.Problems, b.Waiting = append(b.Problems, part.Problems...), cmp.Or(b.Waiting, part.Waiting)
}

func (b *Backfill) count(result string, n int) {
	switch result {
	case "":
	case memory.Imported:
		b.Imported += n
	case memory.Unchanged:
		b.Unchanged += n
	default:
		if b.Skipped[result] += n; b.Skipped[result] == 0 {
			delete(b.Skipped, result)
		}
	}
}

func (b *Backfill) note(r history.Record) {
	if r.Problem != "" && len(b.Problems) < maxProblems {
		b.Problems = append(b.Problems, Problem{r.Line, string(r.Skip), r.Problem})
	}
}

// skip counts a record that belongs to no thread of the import.
func (b *Backfill) skip(r history.Record) {
	b.count(string(r.Skip), 1)
	b.note(r)
}

// backfillParams is a task's request.
type backfillParams struct {
	// Import holds a staged file. It is 0 for a backfill from GitHub.
	Import int64             `json:"import,omitempty"`
	Dates  history.DateOrder `json:"dates,omitempty"`
	// Narrow leaves out the records that name another repo.
	Narrow bool `json:"narrow,omitempty"`
	Full   bool `json:"full,omitempty"`
}

type backfillCursor struct {
	Position int64        `json:"position"` // of the last staged record that was stored
	GitHub   githubCursor `json:"github,omitzero"`
	// Imported is set once only the embedding is left.
	Imported  bool  `json:"imported"`
	FindingID int64 `json:"finding_id"`
}

// RequestBackfill queues a backfill. A file is read to its end first, and
// gives a task for each repo in it.
func (p *Pipeline) RequestBackfill(ctx context.Context, req BackfillRequest) (Backfill, error) {
	if req.From != nil {
		return p.stageFile(ctx, req)
	}
	result := newBackfill()
	repo, err := p.store.EnsureRepo(ctx, req.Repo)
	if err != nil {
		return result, err
	}
	task, err := p.addBackfill(ctx, repo, backfillParams{Full: req.Full})
	if err == nil {
		result.Tasks = []TaskState{task}
	}
	return result, err
}

func (p *Pipeline) addBackfill(ctx context.Context, repo store.Repo, params backfillParams) (TaskState, error) {
	task := TaskState{Repo: repo.Name, Status: store.Queued}
	err := p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) (err error) {
		// Lifted now, so that a purge which is asked for later holds.
		if err := tx.LiftBars(ctx, params.Full); err != nil {
			return err
		}
		if params == (backfillParams{}) {
			if task.ID, err = p.resumeBackfill(ctx, tx); task.ID != 0 || err != nil {
				return err
			}
		}
		if task.ID, err = p.addTask(ctx, tx, StageBackfill, params); err != nil || params.Import == 0 {
			return err
		}
		return tx.HandOverImport(ctx, params.Import, task.ID)
	})
	return task, err
}

// backfillRun is one slice of a backfill.
type backfillRun struct {
	*Pipeline
	Slice
	params backfillParams
	cursor backfillCursor
	result Backfill
}

// commit runs fn, and saves the cursor and the counts that it leaves. If that
// fails the slice must end, as they are then ahead of the database.
func (b *backfillRun) commit(ctx context.Context, fn func(*store.Tx) error) error {
	return b.store.Write(ctx, b.Fence, func(tx *store.Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		return b.save(ctx, tx)
	})
}

func (b *backfillRun) save(ctx context.Context, tx *store.Tx) error {
	return tx.SaveTask(ctx, b.Slice.Task.ID, b.cursor, b.result)
}

// BackfillSlice imports history, and then embeds the findings that lack a vector.
func (p *Pipeline) BackfillSlice(ctx context.Context, s Slice) (done bool, err error) {
	b := &backfillRun{Pipeline: p, Slice: s, result: newBackfill()}
	if err := s.resume(&b.params, &b.cursor, &b.result); err != nil {
		return false, err
	}
	step := b.importStaged
	if b.params.Import == 0 {
		step = (&githubImport{backfillRun: b}).step
	}
	for !b.cursor.Imported {
		if err := step(ctx); err != nil || s.due() {
			return false, err
		}
	}
	return b.embed(ctx)
}

// heldBack lists the refusals that leave findings waiting, and the import a success.
var heldBack = []fault.Code{fault.EmbeddingOff, fault.IndexingOff, fault.CatalogInvalid, fault.ManifestInvalid, fault.EvidenceInvalid}

func (b *backfillRun) embed(ctx context.Context) (done bool, err error) {
	done, err = b.vectors.EmbedMissing(ctx, slice.Slice(b.Slice), b.cursor.FindingID, func(tx *store.Tx, lastID int64, embedded, rejected int) error {
		b.cursor.FindingID = lastID
		b.result.Embedded += embedded
		b.result.NotEmbedded += rejected
		return b.save(ctx, tx)
	})
	if why := fault.From(err); why != nil && slices.Contains(heldBack, why.Code) {
		b.result.Waiting = why
		return true, b.commit(ctx, func(*store.Tx) error { return nil })
	}
	return done, err
}
