// Package embed turns code into vectors, on this machine or through any
// OpenAI-compatible endpoint.
package embed

import (
	"context"

	"precedent/internal/scrub"
)

// Space is a set of vectors that may be compared with one another.
type Space struct {
	// Key is stored in the model column. It changes whenever the vectors would.
	Key string
	Dim int
}

// Embedder gives texts their vectors. It is safe for concurrent use.
type Embedder interface {
	Space() Space
	// Embed returns a unit vector for each text, in order. A text that is blank
	// or that the provider rejects gets nil, and never blocks the rest.
	Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error)
}
