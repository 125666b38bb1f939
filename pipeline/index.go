package pipeline

import (
	"context"
	"errors"
)

// IndexSlice PLACEHOLDER
func (p *Pipeline) IndexSlice(ctx context.Context, s Slice) (done bool, err error) {
	return false, errors.ErrUnsupported
}
