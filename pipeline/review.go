package pipeline

import (
	"context"
	"errors"

	"precedent/store"
)

// RunReview PLACEHOLDER
func (p *Pipeline) RunReview(ctx context.Context, ref store.Ref) error { return errors.ErrUnsupported }

// ReviewLeasePrefix begins the name of the lease that a running review holds.
const ReviewLeasePrefix = "review:"
