package lexical

import (
	"cmp"
	"slices"
)

// FusionK damps the lead of a list's first places over its later ones.
const FusionK = 60

// Ranking is one retriever's answer, best first.
type Ranking[K comparable] struct {
	Keys   []K
	Weight float64
}

// Fused is a key and what the rankings together make of it.
type Fused[K comparable] struct {
	Key   K
	Score float64
	// From holds the indexes of the rankings that list the key, in order.
	From []int
}

// Fuse merges rankings by weighted reciprocal rank, best first. Scores are
// scaled by FusionK, so first place in a list is worth that list's weight. A
// key counts once in each list, and ties keep the order of first appearance.
func Fuse[K comparable](rankings ...Ranking[K]) []Fused[K] {
	var fused []Fused[K]
	index := map[K]int{}
	for from, ranking := range rankings {
		for rank, key := range ranking.Keys {
			i, seen := index[key]
			if !seen {
				i = len(fused)
				index[key] = i
				fused = append(fused, Fused[K]{Key: key})
			}
			if f := &fused[i]; !slices.Contains(f.From, from) {
				f.Score += ranking.Weight * FusionK / float64(FusionK+rank)
				f.From = append(f.From, from)
			}
		}
	}
	slices.SortStableFunc(fused, func(a, b Fused[K]) int { return cmp.Compare(b.Score, a.Score) })
	return fused
}
