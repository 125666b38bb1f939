package vectors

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

// PerCommit is how many texts to embed between commits. For a remote
// model it is one request, so that a crash wastes no more than that.
func PerCommit(e embed.Embedder) int {
	if remote, ok := e.(*embed.Remote); ok {
		return remote.BatchSize
	}
	return localBatch
}

// batch is findings whose vectors are ready to be stored.
type batch struct {
	space string
	paid  bool
	// vectors are in the order of their findings' ids.
	vectors []store.Vector
	// settled is how many of the leading findings need no further attempt, and
	// rejected how many of those got no vector.
	settled, rejected int
	// err is why the rest need one.
	err error
}

func (b batch) findingIDs() []int64 {
	ids := make([]int64, len(b.vectors))
	for i, v := range b.vectors {
		ids[i] = v.FindingID
	}
	return ids
}

// embedBatch embeds the findings' quoted code. This is the only way that stored
// code reaches an embedder, so a new never-send rule covers old findings too.
func (w Writer) embedBatch(ctx context.Context, e embed.Embedder, findings []store.Finding) batch {
	b := batch{space: e.Space().Key}
	_, b.paid = e.(*embed.Remote)
	// Blank text is never sent, and gets no vector.
	texts := make([]scrub.Text, len(findings))
	for i, f := range findings {
		if !w.Privacy.Withholds(f.Path) {
			texts[i] = f.QuotedCode
		}
	}
	var embeddings [][]float32
	if b.paid {
		embeddings, b.err = w.embedUnknown(ctx, e, texts)
	} else {
		embeddings, b.err = e.Embed(ctx, texts)
	}
	if embeddings == nil {
		return b
	}
	for _, embedding := range embeddings {
		if embedding == nil {
			if b.err != nil {
				break
			}
			b.rejected++
		}
		b.settled++
	}
	b.vectors = sketch(findings, embeddings)
	return b
}

// EmbedInTime gives up early enough that what was paid for can still be stored before ctx ends.
func EmbedInTime(ctx context.Context, e embed.Embedder, texts []scrub.Text) ([][]float32, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-commitReserve))
		defer cancel()
	}
	return e.Embed(ctx, texts)
}

// embedUnknown pays only for the texts of which no vector is stored.
func (w Writer) embedUnknown(ctx context.Context, e embed.Embedder, texts []scrub.Text) ([][]float32, error) {
	known, err := w.Store.KnownVectors(ctx, e.Space().Key, texts)
	if err != nil {
		return nil, err
	}
	unknown := slices.DeleteFunc(slices.Clone(texts), func(text scrub.Text) bool { return known[text] != nil })
	fresh, err := EmbedInTime(ctx, e, unknown)
	for i, embedding := range fresh {
		known[unknown[i]] = embedding
	}
	embeddings := make([][]float32, len(texts))
	for i, text := range texts {
		embeddings[i] = known[text]
	}
	return embeddings, err
}

// commitBatch stores the batch's vectors and runs then, in one transaction. If
// the batch stopped short, what it did get is stored before its error is returned.
func (w Writer) commitBatch(ctx context.Context, fence store.Fence, b batch, then func(tx *store.Tx, written int) error) error {
	if b.err != nil && len(b.vectors) == 0 {
		return b.err
	}
	err := w.Store.Write(ctx, fence, func(tx *store.Tx) error {
		written, err := tx.PutVectors(ctx, b.space, b.vectors)
		if err == nil && written > 0 {
			err = tx.NoteVectors(ctx, b.space, b.vectors[0].FindingID)
		}
		if err == nil && b.paid {
			err = tx.ShareVectors(ctx, b.findingIDs())
		}
		if err != nil {
			return err
		}
		return then(tx, written)
	})
	return cmp.Or(err, b.err)
}
