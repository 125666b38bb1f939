package recall

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"precedent/internal/fault"
)

// inParallel returns nth(0) to nth(n-1), worked out on every processor.
func inParallel[T any](ctx context.Context, n int, nth func(int) T) ([]T, error) {
	var (
		results = make([]T, n)
		taken   atomic.Int64
		workers errgroup.Group
	)
	for range min(runtime.GOMAXPROCS(0), n) {
		workers.Go(func() (err error) {
			defer survive(&err)
			for i := int(taken.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				results[i] = nth(i)
			}
			return ctx.Err()
		})
	}
	return results, workers.Wait()
}

// inHalves joins what read gives for each half of n things. A recall has two
// connections, as it reads two kinds of sketch at once, and each half takes one.
func inHalves[T any](ctx context.Context, n int, read func(from, to int) ([]T, error)) ([]T, error) {
	var errs [2]error
	bounds := [...]int{0, (n + 1) / 2, n}
	halves, err := inParallel(ctx, min(n, len(errs)), func(i int) (half []T) {
		half, errs[i] = read(bounds[i], bounds[i+1])
		return half
	})
	return slices.Concat(halves...), cmp.Or(errs[0], errs[1], err)
}

// survive turns a panic into an error. Precedents are only advice, so not even
// a damaged sketch may take a review down, or its worker.
func survive(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fault.New(fault.Internal, "recall failed: %v", cause)
	default: // its text could be anyone's
		*err = fault.New(fault.Internal, "recall failed with a %T", cause)
	}
}
