// Package api is the REST API. Its caller authenticates, and bounds the bodies.
//
// No route reads the server's files: each request that could name a folder
// leaves that field empty.
package api

import (
	_ "embed"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/internal/fault"
	"precedent/pipeline"
)

//go:embed openapi.yaml
var openAPI []byte

// route is one operation of openapi.yaml.
type route struct {
	method, path string
	kind         string // of the envelope
	query        []string
	handle       func(*api, *http.Request) (any, error)
}

var routes = []route{
	{"GET", "/v1/status", "status", nil, (*api).status},
	{"POST", "/v1/reviews", "review", nil, (*api).addReview},
	{"GET", "/v1/reviews", "reviews", []string{"repo", "before", "limit"}, (*api).reviews},
	{"GET", "/v1/reviews/{id}", "review", nil, (*api).review},
	{"POST", "/v1/recall", "recall", nil, (*api).recall},
	{"GET", "/v1/search", "search", []string{"repo", "query", "mode", "offset", "limit", "budget"}, (*api).searchByQuery},
	{"POST", "/v1/search", "search", nil, (*api).search},
	{"GET", "/v1/history", "history", []string{"repo", "query", "outcome", "offset", "limit"}, (*api).history},
	{"GET", "/v1/findings", "findings", []string{"repo", "query", "outcome", "fingerprint", "rule", "before", "limit"}, (*api).findings},
	{"GET", "/v1/findings/{id}", "finding", nil, (*api).finding},
	{"DELETE", "/v1/findings/{id}", "forget", nil, (*api).forget},
	{"PUT", "/v1/findings/{id}/outcome", "finding", nil, (*api).setOutcome},
	{"GET", "/v1/rules", "rules", []string{"repo", "path"}, (*api).rules},
	{"POST", "/v1/rules", "rules.add", nil, (*api).addRule},
	{"GET", "/v1/rules/{id}", "rules.show", []string{"repo"}, (*api).rule},
	{"PATCH", "/v1/rules/{id}", "rules.edit", []string{"repo"}, (*api).editRule},
	{"POST", "/v1/rules/{id}/approve", "rules.approve", []string{"repo"}, (*api).approveRule},
	{"POST", "/v1/rules/{id}/retire", "rules.retire", []string{"repo"}, (*api).retireRule},
	{"POST", "/v1/learn", "rules.learn", nil, (*api).learn},
	{"GET", "/v1/insights", "insights", []string{"repo"}, (*api).insights},
	{"POST", "/v1/backfill", "backfill", nil, (*api).backfill},
	{"POST", "/v1/backfill/file", "backfill", []string{"repo", "dates"}, (*api).backfillFile},
	{"POST", "/v1/purge", "purge", nil, (*api).purge},
	{"GET", "/v1/tasks/{id}", "task", nil, (*api).task},
	{"GET", "/v1/jobs", "jobs", []string{"repo"}, (*api).jobs},
	{"GET", "/v1/jobs/{id}", "job", nil, (*api).job},
	{"POST", "/v1/jobs/{id}/cancel", "jobs.cancel", nil, (*api).cancelJob},
	{"POST", "/v1/jobs/{id}/retry", "jobs.retry", nil, (*api).retryJob},
}

type api struct {
	pipeline *pipeline.Pipeline
	log      *slog.Logger
}

// New returns the handler of every path under /v1.
func New(p *pipeline.Pipeline, log *slog.Logger) http.Handler {
	a := &api{pipeline: p, log: log}
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, rt := range routes {
		mux.HandleFunc(rt.method+" "+rt.path, func(w http.ResponseWriter, r *http.Request) { a.serve(rt, w, r) })
		methods[rt.path] = append(methods[rt.path], rt.method)
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			wrong := fault.New(fault.Usage, "%s takes %s", path, strings.Join(allowed, " or "))
			envelope.New("", nil, wrong).Send(w, http.StatusMethodNotAllowed)
		})
	}
	mux.HandleFunc("GET /v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(openAPI) // the caller has gone
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		envelope.Fail(w, "", fault.New(fault.NotFound, "there is no route %.100q", r.URL.Path).WithHint("/v1/openapi.yaml lists the routes"))
	})
	return mux
}

// queued is the result of a request whose work goes on. Its state is at location.
type queued struct {
	data     any
	location string
}

// ended is work that was found, and may have failed. Its envelope then has both
// the data and the error, as the command's has.
type ended struct {
	data    any
	failure error
}

func (a *api) serve(rt route, w http.ResponseWriter, r *http.Request) {
	var result any
	err := rt.checkQuery(r)
	if err == nil {
		result, err = rt.handle(a, r)
	}
	if err != nil {
		why := envelope.Describe(err)
		if envelope.Status(why) >= http.StatusInternalServerError && r.Context().Err() == nil {
			a.log.Warn("request failed", "route", r.Pattern, "code", why.Code)
		}
		envelope.Fail(w, rt.kind, why)
		return
	}
	switch result := result.(type) {
	case queued:
		if result.location != "" {
			w.Header().Set("Location", result.location)
		}
		envelope.New(rt.kind, result.data, nil).Send(w, http.StatusAccepted)
	case ended:
		envelope.New(rt.kind, result.data, result.failure).Send(w, http.StatusOK)
	default:
		envelope.New(rt.kind, result, nil).Send(w, http.StatusOK)
	}
}

// checkQuery refuses what the route would ignore, such as ?dry_run=true on a purge.
func (rt route) checkQuery(r *http.Request) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.Usage, "the URL's query is malformed").WithHint("percent-encode its values")
	}
	for name, values := range query {
		switch {
		case !slices.Contains(rt.query, name):
			return fault.New(fault.Usage, "%s %s has no parameter %.40q", rt.method, rt.path, name).
				WithHint("/v1/openapi.yaml describes each request")
		case len(values) > 1 && name != "path": // the one parameter that is a list
			return fault.New(fault.Usage, "%s is given more than once", name)
		}
	}
	return nil
}
