package pipeline

import (
	"context"
	"errors"

	"precedent/store"
)

// Purge PLACEHOLDER
func (p *Pipeline) Purge(ctx context.Context, ref store.Ref) error { return errors.ErrUnsupported }

// RequestDuePurges PLACEHOLDER
func (p *Pipeline) RequestDuePurges(ctx context.Context) error { return nil }
