// Package vectors embeds the code that findings quote, and commits the vectors
// that make them recallable.
package vectors

import (
	"context"
	"slices"

	"precedent/internal/config"
	"precedent/internal/together"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/recall"
	"precedent/store"
)

// Writer embeds findings and stores their vectors.
type Writer struct {
	Store   *store.Store
	Models  *models.Models
	Privacy config.Privacy
}

// Write makes findings recallable. It embeds their quoted code, then
// commits the vectors together with whatever then writes.
//
// A finding gets no vector if its file must never be sent, if the provider
// rejects its code, or if it is deleted meanwhile.
func (w Writer) Write(ctx context.Context, fence store.Fence, e embed.Embedder, findings []store.Finding,
	then func(tx *store.Tx, written int) error) error {
	return w.commitBatch(ctx, fence, w.embedBatch(ctx, e, findings), then)
}

// sketch pairs each embedding that is not nil with its sketches.
func sketch(findings []store.Finding, embeddings [][]float32) []store.Vector {
	vectors := make([]store.Vector, len(findings))
	together.Each(len(findings), func(i int) {
		if embeddings[i] != nil {
			vectors[i] = store.Vector{
				FindingID: findings[i].ID, Embedding: embeddings[i],
				Terms: recall.SketchTerms(findings[i]), Signs: recall.SketchSigns(embeddings[i]),
			}
		}
	})
	return slices.DeleteFunc(vectors, func(v store.Vector) bool { return v.Embedding == nil })
}

// EmbedOwed embeds the findings that an embed request still lists.
func (w Writer) EmbedOwed(ctx context.Context, repo store.Repo, id int64) error {
	owed, err := w.Store.OwedVectors(ctx, id)
	if err != nil || len(owed) == 0 {
		return err
	}
	e, err := w.Models.Embedder(ctx, repo, models.Write)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(owed, PerCommit(e)) {
		findings, err := w.Store.FindingsByID(ctx, repo, ids)
		if err != nil {
			return err
		}
		b := w.embedBatch(ctx, e, findings)
		err = w.commitBatch(ctx, store.Fence{Repo: repo}, b, func(tx *store.Tx, written int) error {
			if b.err != nil {
				return nil // the next attempt finds these vectors, and counts them
			}
			return tx.AdvanceEmbedRequest(ctx, id, ids[len(ids)-1], written)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
