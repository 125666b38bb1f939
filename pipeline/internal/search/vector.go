package search

import "context"

const (
	vectorHits = 30
	// vectorStrength is that of the nearest chunk, which may still be unrelated.
	vectorStrength = 0.5
)

// retrieveVectors ranks chunks by nearness. Models differ in what cosine means
// "unrelated", so strength is measured from the last hit of the list.
func (s *searcher) retrieveVectors(ctx context.Context) ([]hit, error) {
	near, err := s.index.Nearest(ctx, s.request.Space, s.request.Vector, vectorHits)
	if err != nil || len(near) == 0 {
		return nil, err
	}
	floor := 0.0
	if len(near) == vectorHits {
		floor = max(0, 0.9*near[len(near)-1].Similarity)
	}
	var hits []hit
	for _, n := range near {
		if n.Similarity > floor {
			strength := vectorStrength * (n.Similarity - floor) / (near[0].Similarity - floor)
			if s.request.Mode == Hybrid {
				strength *= s.prior(n.File)
			}
			hits = append(hits, hit{place: place{n.File, n.Chunk}, score: n.Similarity, strength: strength})
		}
	}
	return hits, nil
}
