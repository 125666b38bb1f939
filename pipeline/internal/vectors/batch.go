package vectors

import (
	"cmp"
	"context"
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

// PerCommit is how many texts to embed between commits. For a remote model it is
// the requests that may be in flight now, so that a crash wastes no more than those.
func PerCommit(e embed.Embedder) int {
	if remote, ok := e.(*embed.Remote); ok {
		return remote.BatchSize * remote.Width()
	}
	return localBatch
}

// perBatch is how many texts make one of a stream's batches.
func perBatch(e embed.Embedder) int {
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

// sendable returns the findings' quoted code. This is the only way that stored
// code reaches an embedder, so a new never-send rule covers old findings too.
func (w Writer) sendable(findings []store.Finding) []scrub.Text {
	// Blank text is never sent, and gets no vector.
	texts := make([]scrub.Text, len(findings))
	for i, f := range findings {
		if !w.Privacy.Withholds(f.Path) {
			texts[i] = f.QuotedCode
		}
	}
	return texts
}

// embedBatch embeds the findings' quoted code.
func (w Writer) embedBatch(ctx context.Context, e embed.Embedder, findings []store.Finding) batch {
	s := w.newStream(e)
	if err := s.start(ctx, findings, 0); err != nil {
		return batch{err: err}
	}
	return s.take().batch
}

// newBatch pairs findings with their embeddings, of which err may have left some out.
func newBatch(e embed.Embedder, findings []store.Finding, embeddings [][]float32, err error) batch {
	b := batch{space: e.Space().Key, paid: isPaid(e), err: err}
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

func isPaid(e embed.Embedder) bool {
	_, paid := e.(*embed.Remote)
	return paid
}

// knownVectors returns the stored vectors that save paying for a text again.
func (w Writer) knownVectors(ctx context.Context, e embed.Embedder, texts []scrub.Text) (map[scrub.Text][]float32, error) {
	if !isPaid(e) {
		return nil, nil
	}
	return w.Store.KnownVectors(ctx, e.Space().Key, texts)
}

// embedByText has an entry for each text, which is nil if it got no vector.
func embedByText(ctx context.Context, e embed.Embedder, texts []scrub.Text) (byText map[scrub.Text][]float32, err error) {
	var embeddings [][]float32
	if isPaid(e) {
		embeddings, err = EmbedInTime(ctx, e, texts)
	} else {
		embeddings, err = e.Embed(ctx, texts)
	}
	byText = make(map[scrub.Text][]float32, len(texts))
	for i, text := range texts {
		if byText[text] = nil; embeddings != nil {
			byText[text] = embeddings[i]
		}
	}
	return byText, err
}

// commitBatch stores the batch's vectors and runs then, in one transaction. If
// the batch stopped short, what it did get is stored before its error is returned.
func (w Writer) commitBatch(ctx context.Context, fence store.Fence, b batch, then func(tx *store.Tx, written int) error) error {
	return cmp.Or(w.storeBatch(ctx, fence, b, then), b.err)
}

// storeBatch returns only the error of storing.
func (w Writer) storeBatch(ctx context.Context, fence store.Fence, b batch, then func(tx *store.Tx, written int) error) error {
	if b.err != nil && len(b.vectors) == 0 {
		return nil
	}
	return w.Store.Write(ctx, fence, func(tx *store.Tx) error {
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
}
