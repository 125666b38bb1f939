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
	slots := make(chan struct{}, n)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			next.ServeHTTP(w, r)
		case <-time.After(longest):
			w.Header().Set("Retry-After", "5")
			envelope.Fail(w, "", fault.New(fault.Busy, "the server has too many look-ups in hand").Transient().WithHint("try again, with fewer at once"))
		case <-r.Context().Done():
		}
	})
}
