package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/embed"
	"precedent/store"
)

const (
	// localBatch is large enough that a commit's cost hardly shows.
	localBatch = 1024
	// commitReserve is kept back from a job's time, to store what was paid for.
	commitReserve = 4 * time.Second
)

// findingsPerCommit is one request's worth for a remote model, so that a crash
// wastes no more than that.
func findingsPerCommit(e embed.Embedder) int {
	if remote, ok := e.(*embed.Remote); ok {
		return remote.BatchSize
	}
	return localBatch
}

// batch is findings with the vectors of their code. It is an embed.Embedder
// that knows only those.
type batch struct {
	space   embed.Space
	paid    bool
	vectors map[scrub.Text][]float32
	// embedded are the findings that have a vector, by id.
	embedded []store.Finding
	// settled is how many of the leading findings need no further attempt.
	settled int
	// err is why the rest have none.
	err error
}

func (b *batch) Space() embed.Space { return b.space }

func (b *batch) Embed(_ context.Context, texts []scrub.Text) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = b.vectors[text]
	}
	return vectors, nil
}

// embedBatch embeds the findings' code. Every stored text passes through here
// on its way out, so a never-send rule also covers what was stored before it.
func (p *Pipeline) embedBatch(ctx context.Context, e embed.Embedder, findings []store.Finding) *batch {
	b := &batch{space: e.Space(), vectors: make(map[scrub.Text][]float32, len(findings))}
	_, b.paid = e.(*embed.Remote)
	withheld := make([]bool, len(findings))
	var texts []scrub.Text
	for i, f := range findings {
		if withheld[i] = p.cfg.Privacy.Withholds(f.Path); !withheld[i] {
			texts = append(texts, f.QuotedCode)
		}
	}
	if b.paid {
		if b.vectors, b.err = p.store.KnownVectors(ctx, b.space.Key, texts); b.err != nil {
			return b
		}
		texts = slices.DeleteFunc(texts, func(text scrub.Text) bool { return b.vectors[text] != nil })
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > 2*commitReserve {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-commitReserve))
		defer cancel()
	}
	var vectors [][]float32
	vectors, b.err = e.Embed(ctx, texts)
	for i, vector := range vectors {
		b.vectors[texts[i]] = vector
	}
	for i, f := range findings {
		has := !withheld[i] && b.vectors[f.QuotedCode] != nil
		if has {
			b.embedded = append(b.embedded, f)
		}
		if b.settled == i && (has || withheld[i] || b.err == nil) {
			b.settled++
		}
	}
	return b
}

// commitBatch stores the batch's vectors and runs then, in one transaction. If
// the batch stopped short, what it did get is stored before its error is returned.
func (p *Pipeline) commitBatch(ctx context.Context, fence store.Fence, b *batch, then func(tx *store.Tx, written int) error) error {
	if b.err != nil && len(b.embedded) == 0 {
		return b.err
	}
	err := p.writeVectors(ctx, fence, b, b.embedded, func(tx *store.Tx, written int) error {
		if written > 0 {
			if err := tx.NoteVectors(ctx, b.space.Key, b.embedded[0].ID); err != nil {
				return err
			}
		}
		if b.paid {
			if err := tx.ShareVectors(ctx, idsOfFindings(b.embedded)); err != nil {
				return err
			}
		}
		return then(tx, written)
	})
	return cmp.Or(err, b.err)
}

func idsOfFindings(findings []store.Finding) []int64 {
	ids := make([]int64, len(findings))
	for i, f := range findings {
		ids[i] = f.ID
	}
	return ids
}
