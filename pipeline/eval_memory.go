package pipeline

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/eval"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/github"
	"precedent/pipeline/internal/prompt"
	"precedent/store"
)

// scratchMemory is an eval.Memory: the real importer, writer and recall, on a scratch store.
type scratchMemory struct {
	p *Pipeline
	*tap
	// written holds the findings that have had their turn at a vector.
	written map[int64]bool
}

// scratchMemory keeps the settings, and e's meter on the real ledger. The caller closes its store.
func (p *Pipeline) scratchMemory(ctx context.Context, e embed.Embedder) (*scratchMemory, error) {
	scratch, err := p.store.Scratch(ctx)
	if err != nil {
		return nil, err
	}
	noJobs := func(context.Context, *store.Tx, Stage, int64) error { return nil }
	return &scratchMemory{
		p:       New(p.cfg, scratch, noJobs, p.log),
		tap:     &tap{Embedder: e, vectors: map[string][]float32{}},
		written: map[int64]bool{},
	}, nil
}

func (m *scratchMemory) Remember(ctx context.Context, repo string, comments []finding.Occurrence) error {
	return m.add(ctx, repo, func(tx *store.Tx) ([]int64, error) {
		put, err := tx.PutOccurrences(ctx, comments)
		return put.FindingIDs, err
	})
}

func (m *scratchMemory) Import(ctx context.Context, repo string, comment json.RawMessage) error {
	comments := []forge.Comment{github.DecodeComment(comment)}
	return m.add(ctx, repo, func(tx *store.Tx) ([]int64, error) { return m.p.learnComments(ctx, tx, comments) })
}

func (m *scratchMemory) add(ctx context.Context, name string, put func(*store.Tx) ([]int64, error)) error {
	repo, err := m.p.store.EnsureRepo(ctx, name)
	if err != nil {
		return err
	}
	var ids []int64
	fence := store.Fence{Repo: repo}
	if err := m.p.store.Write(ctx, fence, func(tx *store.Tx) (err error) { ids, err = put(tx); return err }); err != nil {
		return err
	}
	findings, err := m.p.store.FindingsByID(ctx, repo, slices.DeleteFunc(ids, func(id int64) bool { return m.written[id] }))
	if err != nil {
		return err
	}
	for _, f := range findings {
		m.written[f.ID] = true
	}
	return patiently(ctx, func() error {
		return m.p.vectors.Write(ctx, fence, m.tap, findings, func(*store.Tx, int) error { return nil })
	})
}

func (m *scratchMemory) Recall(ctx context.Context, name string, change []diff.File, how eval.Ranking) ([]finding.Precedent, error) {
	repo, err := m.p.store.Repo(ctx, name)
	if err != nil {
		return nil, err
	}
	options := recallOptions{Embedder: m.tap, All: how != eval.Shown}
	if how == eval.VectorsOnly {
		options.Retrievers = []string{"vector"}
	}
	var recalled Recalled
	// A review goes on without its precedents. A measurement must not.
	err = patiently(ctx, func() error {
		if recalled = m.p.recall(ctx, repo, change, options); recalled.Err != nil {
			return recalled.Err
		}
		return nil
	})
	return recalled.Precedents, err
}

func (m *scratchMemory) Prompt(change []diff.File, precedents []finding.Precedent) string {
	budget := prompt.NewBudget(m.p.cfg.Review.MaxInputTokens, m.p.cfg.Recall.MaxTokens)
	return prompt.User(prompt.Input{Files: change, Precedents: precedents}, budget).String()
}

// patiently stands in for a job's retries: it rides out a hiccup or a short
// rate limit, and gives up on an outage or a ceiling.
func patiently(ctx context.Context, try func() error) error {
	const attempts, longestWait = 4, 2 * time.Minute
	for attempt := 1; ; attempt++ {
		err := try()
		why := fault.From(err)
		if why == nil || !why.Retryable || why.Code == fault.CeilingReached || why.Code == fault.Internal ||
			attempt == attempts || time.Until(why.ResumeAt) > longestWait {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(time.Until(why.ResumeAt), time.Duration(attempt*attempt)*250*time.Millisecond)):
		}
	}
}

// tap stands before an embedder. It knows each text that was sent, and sends
// none that it has an answer for.
type tap struct {
	embed.Embedder
	mu      sync.Mutex
	vectors map[string][]float32
}

func (t *tap) Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fresh := slices.DeleteFunc(slices.Clone(texts), func(text scrub.Text) bool {
		_, known := t.vectors[text.String()]
		return known
	})
	if len(fresh) > 0 {
		vectors, err := t.Embedder.Embed(ctx, fresh)
		for i, vector := range vectors {
			if err == nil || vector != nil {
				t.vectors[fresh[i].String()] = vector
			}
		}
		if err != nil {
			return nil, err
		}
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = t.vectors[text.String()]
	}
	return vectors, nil
}

func (t *tap) Sent(part string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for text := range t.vectors {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
