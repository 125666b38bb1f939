package github

import (
	"net/http"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// reserve is a transport that holds back work which can wait, once little is left
// of one credential's rate limit. REST and GraphQL have a limit each.
type reserve struct {
	next          http.RoundTripper
	rest, graphQL forge.Quota
}

func (r *reserve) RoundTrip(req *http.Request) (*http.Response, error) {
	quota := &r.rest
	if strings.HasSuffix(req.URL.Path, "/graphql") && req.Method == http.MethodPost {
		quota = &r.graphQL
	}
	if wait := quota.Wait(req.Context()); wait > 0 {
		reset := time.Now().Add(wait)
		return nil, fault.New(fault.ForgeRateLimited, "the rest of GitHub's rate limit is kept for reviews until %s", reset.UTC().Format("15:04:05 MST")).
			WithHint(rateLimitHint).Until(reset)
	}
	resp, err := r.next.RoundTrip(req)
	if err == nil {
		quota.Note(resp, "X-RateLimit-")
	}
	return resp, err
}
