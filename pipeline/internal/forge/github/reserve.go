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

// reservedPart is the part of a rate limit that is kept for reviews: one fifth.
const reservedPart = 5

// reserve is a transport that holds back sparing work once little is left of
// one credential's rate limit. REST and GraphQL have a limit each.
type reserve struct {
	next http.RoundTripper

	mu            sync.Mutex
	rest, graphQL time.Time // until when the limit is low
}

func (r *reserve) RoundTrip(req *http.Request) (*http.Response, error) {
	low := &r.rest
	if strings.HasSuffix(req.URL.Path, "/graphql") && req.Method == http.MethodPost {
		low = &r.graphQL
	}
	r.mu.Lock()
	until := *low
	r.mu.Unlock()
	if forge.IsSparing(req.Context()) && time.Now().Before(until) {
		return nil, fault.New(fault.ForgeRateLimited, "the rest of GitHub's rate limit is kept for reviews until %s", clock(until)).
			WithHint(rateLimitHint).Until(until)
	}
	resp, err := r.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	header := func(name string) int64 {
		n, _ := strconv.ParseInt(resp.Header.Get("X-RateLimit-"+name), 10, 64) // a server with no limit sends none
		return n
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if *low = (time.Time{}); header("Remaining") < header("Limit")/reservedPart {
		*low = time.Now().Add(min(time.Unix(header("Reset"), 0).Sub(theirTime(resp)), maxWait))
	}
	return resp, nil
}
