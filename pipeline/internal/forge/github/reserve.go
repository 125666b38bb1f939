package github

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// reserve is a transport that holds back work which can wait, once little is left
// of one credential's rate limit. REST and GraphQL have a limit each.
type reserve struct {
	next http.RoundTripper

	mu            sync.Mutex
	rest, graphQL quota
}

// quota is a rate limit as the last answer gave it.
type quota struct {
	limit, left float64
	reset       time.Time
}

func (r *reserve) RoundTrip(req *http.Request) (*http.Response, error) {
	shared := &r.rest
	if strings.HasSuffix(req.URL.Path, "/graphql") && req.Method == http.MethodPost {
		shared = &r.graphQL
	}
	r.mu.Lock()
	q := *shared
	r.mu.Unlock()
	if q.left < q.limit*forge.Reserve(req.Context()) && time.Now().Before(q.reset) {
		return nil, fault.New(fault.ForgeRateLimited, "the rest of GitHub's rate limit is kept for reviews until %s", clock(q.reset)).
			WithHint(rateLimitHint).Until(q.reset)
	}
	resp, err := r.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	header := func(name string) int64 {
		n, _ := strconv.ParseInt(resp.Header.Get("X-RateLimit-"+name), 10, 64) // a server with no limit sends none
		return n
	}
	wait := min(time.Unix(header("Reset"), 0).Sub(theirTime(resp)), maxWait)
	r.mu.Lock()
	defer r.mu.Unlock()
	*shared = quota{limit: float64(header("Limit")), left: float64(header("Remaining")), reset: time.Now().Add(wait)}
	return resp, nil
}
