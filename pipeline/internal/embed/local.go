package embed

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
)

// LocalDim is the width of the local embedder's vectors, unless one is configured.
const LocalDim = 512

// localVersion is part of the model key. Raise it with any change, here or in
// lexical, that alters a vector.
const localVersion = 1

// local hashes the words, names and token pairs of code into a vector. It
// knows spelling and not meaning, and it needs no key, download or statistics.
type local struct{ dim int }

// NewLocal returns the built-in embedder. A dim of 0 means LocalDim.
func NewLocal(dim int) Embedder {
	if dim == 0 {
		dim = LocalDim
	}
	return local{dim}
}

func (l local) Space() Space {
	return Space{Key: fmt.Sprintf("local/v%d/%d", localVersion, l.dim), Dim: l.dim}
}

func (l local) Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		vectors[i] = l.vector(localFeatures(text.String()))
	}
	return vectors, nil
}

// A feature is a hash with its weight, in sixteenths, in the low byte.
type feature uint64

const (
	wordWeight   = 16
	nameWeight   = 12
	pairWeight   = 5
	commonWeight = 3
	punctWeight  = 1
)

func weighted(hash uint64, weight feature) feature { return feature(hash)&^0xFF | weight }

func localFeatures(code string) []feature {
	var (
		features = make([]feature, 0, len(code)/2)
		words    []string
		previous uint64
	)
	for token := range lexical.Scan(code) {
		hash := xxhash.Sum64String(token.Text)
		if previous != 0 {
			features = append(features, weighted(lexical.Mix(previous, hash), pairWeight))
		}
		previous = hash
		switch {
		case token.Kind == lexical.Punct:
			features = append(features, weighted(hash, punctWeight))
		case token.Kind == lexical.Number || lexical.Commonness(token.Text) != lexical.Distinctive:
			features = append(features, weighted(hash, commonWeight))
		default:
			features = append(features, weighted(lexical.Mix(hash, 0), nameWeight))
			words = lexical.AppendSplit(words[:0], token.Text)
			for _, word := range words {
				features = append(features, weighted(xxhash.Sum64String(word), wordWeight))
			}
		}
	}
	return features
}

// vector adds each feature at two places with signs of its own, which halves
// the harm of a collision. A repeat counts by its square root. The sums are of
// integers, so that every processor gives the same vector.
func (l local) vector(features []feature) []float32 {
	if len(features) == 0 {
		return nil
	}
	slices.Sort(features)
	sums := make([]int32, l.dim)
	for start, end := 0, 0; start < len(features); start = end {
		f := features[start]
		for end < len(features) && features[end] == f {
			end++
		}
		amount := int32(f&0xFF) * int32(math.Sqrt(float64(256*(end-start))))
		for _, place := range [2]uint32{uint32(f >> 8 & (1<<28 - 1)), uint32(f >> 36)} {
			sums[int(place>>1)%l.dim] += amount * (int32(place&1)*2 - 1)
		}
	}
	var squares int64
	for _, sum := range sums {
		squares += int64(sum) * int64(sum)
	}
	if squares == 0 {
		sums[0], squares = 1, 1
	}
	vector, norm := make([]float32, l.dim), math.Sqrt(float64(squares))
	for i, sum := range sums {
		vector[i] = float32(float64(sum) / norm)
	}
	return vector
}
