package pipeline

import (
	"context"
	"errors"

	"precedent/store"
)

// Post PLACEHOLDER
func (p *Pipeline) Post(ctx context.Context, ref store.Ref) error { return errors.ErrUnsupported }
