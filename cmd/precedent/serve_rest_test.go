package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline"
	"precedent/store"
)

// reviewed asks for a review, and returns it once it has ended.
func (s *service) reviewed(body map[string]any) pipeline.Review {
	s.t.Helper()
	id := rest[pipeline.Review](s, http.StatusAccepted, "POST /v1/reviews", body).ID
	s.settle()
	return rest[pipeline.Review](s, http.StatusOK, fmt.Sprint("GET /v1/reviews/", id), nil)
}

func TestRESTReviewsRecallsAndCorrects(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	shop, github := followedRepo(t)
	s := newService(t, localMemory+model+github)
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("gateway.go")})
	shop.AddComment(fakegithub.Comment{PR: 1, Path: "gateway.go", StartLine: 9, Line: 12, Body: "This leaks a connection."})
	backfill := rest[pipeline.Backfill](s, http.StatusAccepted, "POST /v1/backfill", `{"repo":"Acme/Shop"}`)
	s.settle()
	if task := rest[store.Task](s, http.StatusOK, fmt.Sprint("GET /v1/tasks/", backfill.Tasks[0].ID), nil); !strings.Contains(string(task.Progress), `"imported":1`) {
		t.Fatalf("the backfill: %+v", task)
	}

	listed := rest[pipeline.FindingsPage](s, http.StatusOK, "GET /v1/findings?repo=acme/shop&query=LEAKS&outcome=unknown", nil).Findings
	if len(listed) != 1 {
		t.Fatalf("listed: %+v", listed)
	}
	entry := fmt.Sprint("/v1/findings/", listed[0].ID)
	rest[store.ListedThread](s, http.StatusOK, "PUT "+entry+"/outcome", `{"outcome":"dismissed","note":"The transport closes it."}`)
	if got := rest[store.ListedThread](s, http.StatusOK, "GET "+entry, nil); got.Outcome != finding.Dismissed {
		t.Errorf("corrected: %+v", got)
	}
	if months := rest[pipeline.Insights](s, http.StatusOK, "GET /v1/insights", nil).Months; len(months) != 1 || months[0].Dismissed != 1 {
		t.Errorf("months: %+v", months)
	}

	change := map[string]any{"repo": "acme/shop", "diff": leakyDiff("refunds.go")}
	ai.Script(fakeopenai.Review("Refunds.", leakFinding("refunds.go")))
	if r := s.reviewed(change); r.Status != store.Done || len(r.Findings) != 1 || len(r.Precedents) != 1 {
		t.Errorf("a diff: %+v", r)
	}
	if p := rest[pipeline.Recalled](s, http.StatusOK, "POST /v1/recall", change).Precedents; len(p) != 1 || p[0].OutcomeNote.String() != "The transport closes it." {
		t.Errorf("recalled: %+v", p)
	}
	rest[any](s, http.StatusOK, "DELETE "+entry, nil)
	if p := rest[pipeline.Recalled](s, http.StatusOK, "POST /v1/recall", change).Precedents; len(p) != 0 {
		t.Errorf("recalled after it was forgotten: %+v", p)
	}
	if r := s.reviewed(map[string]any{"repo": "acme/shop", "pr": 1, "post": true}); r.URL == "" || len(shop.IssueComments(1)) != 1 {
		t.Errorf("a pull request: %+v", r)
	}

	ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "Wrong key."))
	failed := s.reviewed(change)
	if r := s.authorized(fmt.Sprint("GET /v1/reviews/", failed.ID), ""); failed.Status != store.Failed || r.code() != fault.ProviderAuth {
		t.Errorf("a failed review: %s", r.body)
	}
	wantWords(t, s.authorized(fmt.Sprint("GET /reviews/", failed.ID), "").body, "The review failed")

	type page struct {
		Reviews []pipeline.Review
		Next    int64
	}
	first := rest[page](s, http.StatusOK, "GET /v1/reviews?limit=2", nil)
	if last := rest[page](s, http.StatusOK, fmt.Sprint("GET /v1/reviews?limit=2&before=", first.Next), nil); len(first.Reviews) != 2 || len(last.Reviews) != 1 || last.Next != 0 {
		t.Errorf("pages: %+v, then %+v", first, last)
	}
	if status := rest[pipeline.Status](s, http.StatusOK, "GET /v1/status", nil); len(status.Repos) != 1 || len(status.Workers) != 1 {
		t.Errorf("status: %+v", status)
	}
}

func TestRESTReadsNoFileOfTheServers(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	s.write("checkout/refund.go", "package shop\n\nfunc RefundOrder() {}\n")
	s.ok("index", "checkout", "--repo", "acme/shop")
	s.write("checkout/later.go", "package shop\n")
	for route, body := range map[string]any{
		"GET /v1/search?repo=acme/shop&query=RefundOrder&limit=1": nil, "POST /v1/search": `{"repo":"acme/shop","query":"RefundOrder"}`,
	} {
		if a := rest[pipeline.SearchAnswer](s, http.StatusOK, route, body); a.Results[0].Path != "refund.go" || a.Index.Staleness != "unknown" {
			t.Errorf("%s: %+v", route, a)
		}
	}

	const pointsAtAFile = `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"lint"}},"results":[{"ruleId":"r","message":{"text":"Look."},
		"locations":[{"physicalLocation":{"artifactLocation":{"uri":"checkout/refund.go"},"region":{"startLine":3}}}]}]}]}`
	task := s.authorized("POST /v1/backfill/file?repo=acme/shop", pointsAtAFile).header.Get("Location")
	s.settle()
	wantWords(t, s.authorized("GET "+task, "").body, "no snippet")
	if found := rest[pipeline.FindingsPage](s, http.StatusOK, "GET /v1/findings", nil).Findings; len(found) != 0 {
		t.Errorf("imported from the server's folder: %+v", found)
	}
}

func TestRESTPurgesOnlyWhatIsMeant(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	s.remember(map[string]any{"rationale": "Leaks.", "author": "maintainer"}, map[string]any{"rationale": "Leaks too.", "author": "contributor"})
	wantLeft := func(want int) {
		t.Helper()
		s.settle()
		if left := len(rest[pipeline.FindingsPage](s, http.StatusOK, "GET /v1/findings", nil).Findings); left != want {
			t.Fatalf("%d findings are left, want %d", left, want)
		}
	}
	const confirmed = `{"repo":"acme/shop","confirm":"acme/shop"`
	for _, body := range []string{
		``, `{}`, `{"repo":"acme/shop"}`, `{"repo":"acme/shop","confirm":true}`, `{"repo":"acme/shop","confirm":"acme/other"}`, `{"all":true}`,
		confirmed + `,"author":""}`, confirmed + `,"author":" "}`, confirmed + `,"author":null}`, confirmed + `,"author":"@"}`,
		confirmed + `,"older_than":""}`, confirmed + `,"older_than":null}`, confirmed + `,"older_than":"0d"}`, confirmed + `,"older_than":365}`,
		confirmed + `,"dryrun":true}`, confirmed + `,"dry_run":"true"}`, confirmed + `}{"dry_run":true}`,
	} {
		if r := s.authorized("POST /v1/purge", body); r.status != http.StatusBadRequest {
			t.Errorf("%s: %d %s", body, r.status, r.body)
		}
	}
	if r := s.authorized("POST /v1/purge?dry_run=true", confirmed+"}"); r.status != http.StatusBadRequest {
		t.Errorf("dry_run in the URL: %d", r.status)
	}
	if counted := rest[pipeline.PurgeResult](s, http.StatusOK, "POST /v1/purge", `{"repo":"acme/shop","dry_run":true}`); counted.Threads != 2 {
		t.Errorf("a dry run: %+v", counted)
	}
	wantLeft(2)
	rest[pipeline.PurgeResult](s, http.StatusAccepted, "POST /v1/purge", confirmed+`,"author":"contributor"}`)
	wantLeft(1)
	location := s.authorized("POST /v1/purge", confirmed+"}").header.Get("Location")
	wantLeft(0)
	wantWords(t, string(rest[store.Task](s, http.StatusOK, "GET "+location, nil).Progress), `"threads":1`)
}

func TestRESTAnswersEveryMistakeInTheEnvelope(t *testing.T) {
	t.Parallel()
	s := newService(t, "", "--no-workers")
	for _, c := range []struct {
		route, body string
		status      int
		code        fault.Code
		says        string
	}{
		{"GET /v1", "", 404, fault.NotFound, "openapi.yaml"},
		{"GET /v1/nowhere", "", 404, fault.NotFound, "openapi.yaml"},
		{"GET /v1/purge", "", 405, fault.Usage, "takes POST"},
		{"GET /v1/reviews/7", "", 404, fault.NotFound, "no review 7"},
		{"GET /v1/reviews/99999999999999999999", "", 404, fault.NotFound, "id"},
		{"GET /v1/reviews?limit=-1", "", 400, fault.Usage, "limit"},
		{"GET /v1/reviews?limit=201", "", 400, fault.Usage, "200"},
		{"GET /v1/findings?repo=a/b&repo=a/c", "", 400, fault.Usage, "more than once"},
		{"GET /v1/findings?query=100%", "", 400, fault.Usage, "percent-encode"},
		{"GET /v1/findings?outcome=maybe", "", 400, fault.Usage, "outcome"},
		{"GET /v1/search?repo=acme/shop&query=a", "", 404, fault.NotFound, "no code index"},
		{"POST /v1/reviews", leakyDiff("a.go"), 400, fault.InputInvalid, "not a JSON object"},
		{"POST /v1/reviews", `{"repo":"acme/shop","diff":"a` + "\n" + `"}`, 400, fault.InputInvalid, "escaped"},
		{"POST /v1/reviews", `{"repo":"acme/shop"}`, 400, fault.Usage, "exactly one"},
		{"POST /v1/reviews", `{"diff":""}`, 400, fault.Usage, "owner/name"},
		{"POST /v1/reviews", `{"repo":"acme/shop","pr":"7"}`, 400, fault.Usage, "pr must be a whole number"},
		{"POST /v1/reviews", `{"repo":"acme/shop","diff":"","post":true}`, 400, fault.Usage, "remember"},
		{"POST /v1/reviews", `{"repo":"acme/shop","git":{"dir":"."}}`, 400, fault.Usage, "no field"},
		{"POST /v1/reviews", `{"repo":"acme/shop","diff":"Dear reviewer"}`, 400, fault.InputInvalid, "diff"},
		{"POST /v1/recall", `{"repo":"acme/shop"}`, 400, fault.Usage, "no diff"},
		{"POST /v1/recall", "\ufeff" + `{"repo":"acme/shop","diff":""}`, 409, fault.EmbeddingOff, "enabled"},
		{"PUT /v1/findings/7/outcome", `{"outcome":"accepted"}`, 404, fault.NotFound, "no finding 7"},
	} {
		if r := s.authorized(c.route, c.body); r.status != c.status || r.code() != c.code || !strings.Contains(r.body, c.says) {
			t.Errorf("%s %.60s: got %d %s", c.route, c.body, r.status, r.body)
		}
	}
}
