package gitlab

import (
	"net/http"

	"precedent/pipeline/internal/forge"
)

// reserve is a transport that holds back work which can wait, once little is left of the rate limit.
type reserve struct {
	next  http.RoundTripper
	site  forge.Site
	quota forge.Quota
}

func (r *reserve) RoundTrip(req *http.Request) (*http.Response, error) {
	if wait := r.quota.Wait(req.Context()); wait > 0 {
		return nil, r.site.Limited(wait)
	}
	resp, err := r.next.RoundTrip(req)
	if err == nil {
		r.quota.Note(resp, "RateLimit-")
	}
	return resp, err
}
