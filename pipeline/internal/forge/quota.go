package forge

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// longestLimit is a little over any forge's longest window. A longer wait comes from a wrong header.
const longestLimit = 65 * time.Minute

// The shares of a rate limit that work which can wait leaves for other work.
const (
	// ForReviews is what the reading of comments and threads leaves.
	ForReviews = 0.2
	// ForImports is what the reading of final diffs leaves, which is the least urgent.
	ForImports = 0.5
)

type reserveKey struct{}

// Leaving marks work that can wait. An adapter gives it a rate limit's error
// once only that share of the limit is left.
func Leaving(ctx context.Context, share float64) context.Context {
	return context.WithValue(ctx, reserveKey{}, share)
}

// Quota is a rate limit as the last answer gave it. Its zero value holds nothing back.
type Quota struct {
	mu          sync.Mutex
	limit, left float64
	reset       time.Time
}

// Wait returns how long the work of ctx must wait, which is above zero only if it is Leaving what is left.
func (q *Quota) Wait(ctx context.Context) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if share, _ := ctx.Value(reserveKey{}).(float64); q.left >= q.limit*share {
		return 0
	}
	return time.Until(q.reset)
}

// Note reads an answer's Limit, Remaining and Reset headers, whose names begin with prefix.
func (q *Quota) Note(resp *http.Response, prefix string) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(resp.Header.Get(prefix+name), 10, 64) // a server with no limit sends none
		return n
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limit, q.left = float64(number("Limit")), float64(number("Remaining"))
	q.reset = time.Now().Add(min(time.Unix(number("Reset"), 0).Sub(TheirTime(resp)), longestLimit))
}

// TheirTime is the time of an answer on the forge's clock, as ours may differ.
func TheirTime(resp *http.Response) time.Time {
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}
