package pipeline

import (
	"context"
	"errors"
)

// BackfillSlice PLACEHOLDER
func (p *Pipeline) BackfillSlice(ctx context.Context, s Slice) (done bool, err error) {
	return false, errors.ErrUnsupported
}
