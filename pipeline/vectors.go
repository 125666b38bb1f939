package pipeline

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/recall"
	"precedent/store"
)

// writeVectors makes findings recallable. It embeds their quoted code, then
// commits the vectors together with whatever then writes.
//
// A finding gets no vector if its file must never be sent, if the provider
// rejects its code, or if it is deleted meanwhile.
func (p *Pipeline) writeVectors(ctx context.Context, fence store.Fence, e embed.Embedder, findings []store.Finding,
	then func(tx *store.Tx, written int) error) error {
	return p.commitBatch(ctx, fence, p.embedBatch(ctx, e, findings), then)
}

// sketch pairs each embedding that is not nil with its sketches.
func sketch(findings []store.Finding, embeddings [][]float32) []store.Vector {
	vectors := make([]store.Vector, len(findings))
	var workers sync.WaitGroup
	n := runtime.GOMAXPROCS(0)
	for start := range n {
		workers.Go(func() {
			for i := start; i < len(findings); i += n {
				if embeddings[i] != nil {
					vectors[i] = store.Vector{
						FindingID: findings[i].ID, Embedding: embeddings[i],
						Terms: recall.SketchTerms(findings[i]), Signs: recall.SketchSigns(embeddings[i]),
					}
				}
			}
		})
	}
	workers.Wait()
	return slices.DeleteFunc(vectors, func(v store.Vector) bool { return v.Embedding == nil })
}
