package server

import (
	"net/http"
	"time"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/internal/fault"
)

const (
	// A recall or a search holds several megabytes and connections, and keeps every processor busy.
	lookupsAtOnce = 4
	lookupWait    = 30 * time.Second
)

// inTurn lets n requests in at a time. The others wait in order, with their bodies
// unread, and get 429 if their turn has not come after longest.
func inTurn(n int, longest time.Duration, next http.Handler) http.Handler {
	slots := make(turns, n)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slots.take(w, r, longest) {
			defer slots.release()
			next.ServeHTTP(w, r)
		}
	})
}

// turns has a place for each request that may be in hand.
type turns chan struct{}

// take waits for a turn. If none comes, it has answered the request.
func (t turns) take(w http.ResponseWriter, r *http.Request, longest time.Duration) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-time.After(longest):
		w.Header().Set("Retry-After", "5")
		envelope.Fail(w, "", fault.New(fault.Busy, "the server has too many such requests in hand").Transient().WithHint("try again, with fewer at once"))
	case <-r.Context().Done():
	}
	return false
}

func (t turns) release() { <-t }
