package gitlab

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"precedent/pipeline/internal/forge"
)

// reserve is a transport that holds back work which can wait, once little is left of the rate limit.
type reserve struct {
	next http.RoundTripper
	site forge.Site

	mu          sync.Mutex
	limit, left float64
	reset       time.Time
}

func (r *reserve) RoundTrip(req *http.Request) (*http.Response, error) {
	if wait := r.wait(forge.Reserve(req.Context())); wait > 0 {
		return nil, r.site.Limited(wait)
	}
	resp, err := r.next.RoundTrip(req)
	if err == nil {
		r.note(resp.Header)
	}
	return resp, err
}

func (r *reserve) wait(share float64) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.left >= r.limit*share {
		return 0
	}
	return time.Until(r.reset)
}

func (r *reserve) note(header http.Header) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(header.Get("RateLimit-"+name), 10, 64) // a server with no limit sends none
		return n
	}
	// The time of the reset is by GitLab's clock.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit, r.left = float64(number("Limit")), float64(number("Remaining"))
	r.reset = time.Now().Add(min(time.Unix(number("Reset"), 0).Sub(now), time.Hour))
}
