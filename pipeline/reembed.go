package pipeline

import (
	"context"
	"errors"
)

// ReembedSlice PLACEHOLDER
func (p *Pipeline) ReembedSlice(ctx context.Context, s Slice) (done bool, err error) {
	return false, errors.ErrUnsupported
}
