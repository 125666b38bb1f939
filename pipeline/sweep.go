package pipeline

import (
	"context"
	"errors"

	"precedent/store"
)

// Sweep PLACEHOLDER
func (p *Pipeline) Sweep(ctx context.Context, ref store.Ref) error { return errors.ErrUnsupported }

// RequestDueSweeps PLACEHOLDER
func (p *Pipeline) RequestDueSweeps(ctx context.Context) error { return nil }
