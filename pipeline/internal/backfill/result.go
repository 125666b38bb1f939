package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// Result is what a backfill has done so far. It counts threads, and also
// counts as skipped each row that is too broken to belong to one.
type Result struct {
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
	// Rules counts those of a file that were new, or changed the stored ones.
	Rules int `json:"rules"`
	// UnreadPulls counts the pull requests of which the forge would not give all thumbs and resolutions.
	UnreadPulls int `json:"unread_pulls"`
	// UnsettledPulls counts those whose final diff a rate limit or a failure left for the next backfill.
	UnsettledPulls int `json:"unsettled_pulls"`
	// Waiting says why work is left, and what to do next.
	Waiting *fault.Error `json:"waiting"`
	// Tasks has an entry for each repo. A task's own progress has none.
	Tasks []slice.TaskState `json:"tasks,omitzero"`
}

// Problem is a row that was skipped.
type Problem struct {
	Line    int    `json:"line"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

const maxProblems = 100

// NewResult returns a result with nothing counted.
func NewResult() Result { return Result{Skipped: map[string]int{}, Problems: []Problem{}} }

// With adds the progress of the request's tasks, in their order, to what the request returned.
func (res Result) With(tasks []store.Task) (Result, error) {
	sum := NewResult()
	sum.add(res)
	sum.Tasks = slice.UpdatedStates(res.Tasks, tasks)
	for _, task := range tasks {
		var part Result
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

func (res *Result) add(part Result) {
	res.Imported += part.Imported
	res.Unchanged += part.Unchanged
	res.Embedded += part.Embedded
	res.NotEmbedded += part.NotEmbedded
	res.Rules += part.Rules
	res.UnreadPulls += part.UnreadPulls
	res.UnsettledPulls += part.UnsettledPulls
	for reason, n := range part.Skipped {
		res.Skipped[reason] += n
	}
	res.Problems, res.Waiting = append(res.Problems, part.Problems...), cmp.Or(res.Waiting, part.Waiting)
}

func (res *Result) count(result string, n int) {
	switch result {
	case "":
	case memory.Imported:
		res.Imported += n
	case memory.Unchanged:
		res.Unchanged += n
	default:
		if res.Skipped[result] += n; res.Skipped[result] == 0 {
			delete(res.Skipped, result)
		}
	}
}

func (res *Result) note(r history.Record) {
	if r.Problem != "" && len(res.Problems) < maxProblems {
		res.Problems = append(res.Problems, Problem{r.Line, string(r.Skip), r.Problem})
	}
}

// skip counts a record that belongs to no thread of the import.
func (res *Result) skip(r history.Record) {
	res.count(string(r.Skip), 1)
	res.note(r)
}

// importRecords stores a batch. A thread is counted once, however many batches its comments are in.
func (b *run) importRecords(ctx context.Context, tx *store.Tx, importID int64, records []history.Record) error {
	threadIDs := make([]string, len(records))
	for i, r := range records {
		threadIDs[i] = r.ThreadID
	}
	before, err := tx.Tallies(ctx, importID, threadIDs)
	if err != nil {
		return err
	}
	opened := map[string]bool{}
	records = slices.DeleteFunc(records, func(r history.Record) bool {
		if r.ThreadID == "" {
			b.result.skip(r)
			return true
		}
		if r.Reply == nil && !r.Revisable && (opened[r.ThreadID] || before[r.ThreadID].Opened) {
			b.result.skip(duplicate(r))
			return true
		}
		opened[r.ThreadID] = opened[r.ThreadID] || r.Thread != nil
		b.result.note(r)
		return false
	})
	learned, err := memory.Learn(ctx, tx, records)
	if err != nil {
		return err
	}
	return b.tally(ctx, tx, importID, before, learned.Results, opened)
}

func duplicate(r history.Record) history.Record {
	return history.Record{Line: r.Line, Skip: history.DuplicateID, Problem: "an earlier record has the same id"}
}

// tally merges new results into the earlier ones of the same threads, and moves the counts to match.
func (b *run) tally(ctx context.Context, tx *store.Tx, importID int64, before map[string]store.Tally, results map[string]string, opened map[string]bool) error {
	changed := map[string]store.Tally{}
	for id, result := range results {
		old := before[id]
		if next := (store.Tally{Result: memory.MergeResult(old.Result, result), Opened: old.Opened || opened[id]}); next != old {
			changed[id] = next
			b.result.count(old.Result, -1)
			b.result.count(next.Result, 1)
		}
	}
	return tx.PutTallies(ctx, importID, changed)
}

func (b *run) endImport(ctx context.Context, tx *store.Tx, importID int64) error {
	b.cursor.Imported = true
	return tx.EndImport(ctx, importID, []string{memory.Imported, memory.Unchanged})
}
