package pipeline

import (
	"context"
	"errors"

	"precedent/store"
)

// HandleDelivery PLACEHOLDER
func (p *Pipeline) HandleDelivery(ctx context.Context, ref store.Ref) error {
	return errors.ErrUnsupported
}
