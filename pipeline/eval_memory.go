package pipeline

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/retry"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/eval"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/github"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/rules"
	"precedent/pipeline/internal/slice"
	"precedent/pipeline/internal/vectors"
	"precedent/store"
)

// patient rides out a hiccup or a short rate limit, as a job's retries would.
var patient = retry.Policy{Attempts: 4, FirstWait: 500 * time.Millisecond, LongestWait: 2 * time.Minute}

// scratchMemory is an eval.Memory: the real importer, writer and recall, on a scratch store.
type scratchMemory struct {
	*eval.Tap
	store   *store.Store
	vectors vectors.Writer
	budget  prompt.Budget
	learn   func(context.Context, *store.Tx, []forge.Comment) ([]int64, error)
	recall  func(context.Context, store.Repo, []diff.File, recallOptions) Recalled
	book    rules.Book
	// repo is the one that is evaluated, and threads holds all that it has stored of the replayed comments.
	repo    string
	threads map[string]store.Thread
	// written holds the findings that have had their turn at a vector.
	written map[int64]bool
}

// scratchMemory keeps the settings, and e's meter on the real ledger. The caller closes its store.
func (p *Pipeline) scratchMemory(ctx context.Context, e embed.Embedder, in eval.Input) (*scratchMemory, error) {
	scratch, err := p.store.Scratch(ctx)
	if err != nil {
		return nil, err
	}
	noJobs := func(context.Context, *store.Tx, Stage, int64) error { return nil }
	// Learning must call no model: that would be paid for, and on no real ledger.
	cfg := *p.cfg
	cfg.Rules.Distil = false
	on := New(&cfg, scratch, noJobs, p.log)
	return &scratchMemory{
		Tap: eval.NewTap(e), store: scratch, vectors: on.vectors, budget: p.reviewer(store.Repo{}).Budget,
		learn: on.learnComments, recall: on.recall, book: on.book(), repo: in.Repo, threads: in.Threads, written: map[int64]bool{},
	}, nil
}

func (m *scratchMemory) Remember(ctx context.Context, repo string, comments []finding.Occurrence) error {
	records := make([]history.Record, len(comments))
	for i, c := range comments {
		var t store.Thread
		if repo == m.repo {
			t = m.threads[c.SourceID]
		}
		t.Occurrence = c
		records[i] = history.Record{ThreadID: c.SourceID, Thread: &t}
	}
	return m.add(ctx, repo, func(tx *store.Tx) ([]int64, error) {
		learned, err := memory.Learn(ctx, tx, records)
		return learned.FindingIDs, err
	})
}

func (m *scratchMemory) Learn(ctx context.Context, name string) error {
	repo, err := m.store.Repo(ctx, name)
	if err != nil {
		return err
	}
	// No task stands behind this slice, and nothing waits for it to end.
	nothing, never := json.RawMessage("null"), time.Now().AddDate(1, 0, 0)
	task := store.Task{Params: nothing, Cursor: nothing, Progress: nothing}
	_, err = m.book.Learn(ctx, slice.Slice{Task: task, Fence: store.Fence{Repo: repo}, StopAt: never})
	return err
}

func (m *scratchMemory) Import(ctx context.Context, repo string, comment json.RawMessage) error {
	comments := []forge.Comment{github.DecodeComment(comment)}
	return m.add(ctx, repo, func(tx *store.Tx) ([]int64, error) { return m.learn(ctx, tx, comments) })
}

func (m *scratchMemory) add(ctx context.Context, name string, put func(*store.Tx) ([]int64, error)) error {
	repo, err := m.store.EnsureRepo(ctx, name)
	if err != nil {
		return err
	}
	var ids []int64
	fence := store.Fence{Repo: repo}
	if err := m.store.Write(ctx, fence, func(tx *store.Tx) (err error) { ids, err = put(tx); return err }); err != nil {
		return err
	}
	findings, err := m.store.FindingsByID(ctx, repo, slices.DeleteFunc(ids, func(id int64) bool { return m.written[id] }))
	if err != nil {
		return err
	}
	for _, f := range findings {
		m.written[f.ID] = true
	}
	return patient.Do(ctx, func() *fault.Error {
		return fault.From(m.vectors.Write(ctx, fence, m.Tap, findings, func(*store.Tx, int) error { return nil }))
	})
}

func (m *scratchMemory) Recall(ctx context.Context, name string, change []diff.File, how eval.Ranking) (eval.Recalled, error) {
	repo, err := m.store.Repo(ctx, name)
	if err != nil {
		return eval.Recalled{}, err
	}
	options := recallOptions{Embedder: m.Tap, ForModel: how == eval.Offered, All: how == eval.Ranked || how == eval.VectorsOnly}
	if how == eval.VectorsOnly {
		options.Retrievers = []string{"vector"}
	}
	var recalled Recalled
	// A review goes on without its precedents. A measurement must not.
	err = patient.Do(ctx, func() *fault.Error {
		recalled = m.recall(ctx, repo, change, options)
		return recalled.Err
	})
	return eval.Recalled{Precedents: recalled.Precedents, Rules: recalled.Rules}, err
}

func (m *scratchMemory) Prompt(change []diff.File, precedents []finding.Precedent) string {
	return prompt.User(prompt.Input{Files: change, Precedents: precedents}, m.budget).String()
}
