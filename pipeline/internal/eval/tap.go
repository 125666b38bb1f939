package eval

import (
	"context"
	"slices"
	"strings"
	"sync"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/embed"
)

// Tap wraps an embedder. It records each text that was sent, and sends none twice.
type Tap struct {
	embed.Embedder
	mu      sync.Mutex
	vectors map[string][]float32
}

// NewTap wraps e.
func NewTap(e embed.Embedder) *Tap { return &Tap{Embedder: e, vectors: map[string][]float32{}} }

func (t *Tap) Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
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

// Sent reports whether any text that was sent holds part.
func (t *Tap) Sent(part string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for text := range t.vectors {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
