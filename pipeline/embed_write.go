package pipeline

import (
	"context"
	"errors"

	"precedent/store"
)

// EmbedWrite PLACEHOLDER
func (p *Pipeline) EmbedWrite(ctx context.Context, ref store.Ref) error { return errors.ErrUnsupported }
