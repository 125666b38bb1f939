// Package retry waits and tries again, for work that runs outside the job queue.
package retry

import (
	"context"
	"time"

	"precedent/internal/fault"
)

// Sleep waits for d, or returns ctx's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Policy says how long to keep trying.
type Policy struct {
	Attempts int
	// FirstWait doubles after each attempt.
	FirstWait time.Duration
	// LongestWait is the longest rate limit that is waited out.
	LongestWait time.Duration
}

// Do calls try until it succeeds. It gives up at once on a permanent failure, a
// spending ceiling or a fault of our own.
func (p Policy) Do(ctx context.Context, try func() *fault.Error) error {
	for attempt := 1; ; attempt++ {
		why := try()
		if why == nil {
			return nil
		}
		hopeless := !why.Retryable || why.Code == fault.CeilingReached || why.Code == fault.Internal
		if hopeless || attempt == p.Attempts || time.Until(why.ResumeAt) > p.LongestWait {
			return why
		}
		if err := Sleep(ctx, max(p.FirstWait<<(attempt-1), time.Until(why.ResumeAt))); err != nil {
			return err
		}
	}
}
