package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
)

func TestWebhooksTakeADismissalToALaterPrompt(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	shop, github := followedRepo(t)
	s := newService(t, localMemory+model+github)
	happens := func(d fakegithub.Delivery) (lastPrompt string) {
		t.Helper()
		if r := s.deliver(d); r.status != http.StatusAccepted {
			t.Fatalf("%s: %d %s", d.Event, r.status, r.body)
		}
		s.settle()
		calls := ai.Requests(fakeopenai.Chat)
		return calls[len(calls)-1].Said("user")
	}
	addition := func(path, line string) string {
		return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1,1 +1,2 @@\n package shop\n+%[2]s\n", path, line)
	}

	const wrongRate, rightRate = "const taxRate = 19", "const taxRate = 0.19"
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("gateway.go") + addition("tax.go", wrongRate)})
	ai.Script(fakeopenai.Review("Charges a card.", leakFinding("gateway.go"),
		fakeopenai.Finding{File: "tax.go", QuotedCode: wrongRate, Severity: "medium", Title: "A percentage for a rate", Rationale: "This is a hundred times too large."}))
	happens(shop.PullEvent("opened", 1))
	posted := shop.Comments(1)
	if len(posted) != 2 || posted[0].Path != "gateway.go" || len(shop.Reviews(1)) != 1 {
		t.Fatalf("posted: %+v", posted)
	}

	shop.SetPull(fakegithub.Pull{Number: 1, Head: "b", Diff: leakyDiff("gateway.go") + addition("tax.go", rightRate)})
	if prompt := happens(shop.PullEvent("synchronize", 1)); !strings.Contains(prompt, rightRate) || strings.Contains(prompt, "ErrGateway") {
		t.Errorf("after a push, the model should read only what changed:\n%s", prompt)
	}
	summaries := shop.IssueComments(1)
	if len(summaries) != 1 || len(shop.Comments(1)) != 2 {
		t.Fatalf("after a push: %+v", summaries)
	}
	_, fixed, _ := strings.Cut(strings.ToLower(summaries[0].Body), "fixed")
	wantWords(t, fixed, "a percentage for a rate")

	const reason = "Not a problem: our transport closes the body of every failed response."
	happens(shop.CommentEvent("created", shop.AddComment(fakegithub.Comment{PR: 1, InReplyTo: posted[0].ID, Body: reason})))

	shop.SetPull(fakegithub.Pull{Number: 2, Head: "c", Diff: leakyDiff("refunds.go")})
	wantWords(t, happens(shop.PullEvent("opened", 2)), "leaves the body open", "dismissed", "our transport closes the body of every failed response")
}

func TestFiftyCopiesOfADeliveryGiveOneReview(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	shop, github := followedRepo(t)
	s := newService(t, model+github)
	second := s.serve()
	second.secret = s.secret
	ai.Script(fakeopenai.Review("Charges a card.", leakFinding("gateway.go")))
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("gateway.go")})
	opened := shop.PullEvent("opened", 1)

	var (
		senders  sync.WaitGroup
		accepted atomic.Int32
	)
	for i := range 50 {
		senders.Go(func() {
			if r := []*service{s, second}[i%2].deliver(opened); r.status == http.StatusAccepted {
				accepted.Add(1)
			} else if r.status != http.StatusOK {
				t.Errorf("copy %d: %d %s", i, r.status, r.body)
			}
		})
	}
	senders.Wait()
	s.settle()
	for what, n := range map[string]int{
		"accepted deliveries": int(accepted.Load()), "stored reviews": pgtest.Value[int](t, s.pool(), `SELECT count(*) FROM reviews`),
		"model calls": len(ai.Requests(fakeopenai.Chat)), "comments": len(shop.Comments(1)), "summaries": len(shop.IssueComments(1)),
	} {
		if n != 1 {
			t.Errorf("%d %s", n, what)
		}
	}
}

func TestAWebhookIsStoredOnlyIfItIsSignedAndSound(t *testing.T) {
	t.Parallel()
	shop, github := followedRepo(t)
	s := newService(t, github, "--no-workers")
	pool := s.pool()
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Title: "100% + more & less", Diff: leakyDiff("gateway.go")})
	payload := string(shop.PullEvent("opened", 1).Body)
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	asItIs, asForm := func(*http.Request) {}, header("Content-Type", formType)
	stored := 0
	for name, c := range map[string]struct {
		body   string
		change func(*http.Request)
		status int
	}{
		"JSON":                  {payload, asItIs, http.StatusAccepted},
		"a form":                {url.Values{"payload": {payload}}.Encode(), asForm, http.StatusAccepted},
		"JSON called a form":    {payload, asForm, http.StatusAccepted},
		"a large payload":       {payload + strings.Repeat(" ", 2<<20), asItIs, http.StatusAccepted},
		"a ping":                {`{"zen":"Hello."}`, header("X-GitHub-Event", "ping"), http.StatusOK},
		"another repo":          {strings.NewReplacer("acme/shop", "acme/other", `"id":1,`, `"id":2,`).Replace(payload), asItIs, http.StatusOK},
		"no signature":          {payload, header("X-Hub-Signature-256", ""), http.StatusUnauthorized},
		"an empty signature":    {payload, header("X-Hub-Signature-256", "sha256="), http.StatusUnauthorized},
		"a form of other words": {"body=1", asForm, http.StatusBadRequest},
		"broken JSON":           {payload[:40], asItIs, http.StatusBadRequest},
		"no id":                 {payload, header("X-GitHub-Delivery", ""), http.StatusBadRequest},
		"too much":              {strings.Repeat(" ", 32<<20+1), asItIs, http.StatusRequestEntityTooLarge},
		"a changed body": {payload, func(r *http.Request) {
			r.Body = io.NopCloser(strings.NewReader(strings.Replace(payload, "100%", "200%", 1)))
		}, http.StatusUnauthorized},
	} {
		req, err := fakegithub.Delivery{ID: name, Event: "pull_request", Body: []byte(c.body)}.Request(t.Context(), s.url+"/webhooks/github", s.secret)
		check(t, err)
		c.change(req)
		if r := s.do(req); r.status != c.status {
			t.Errorf("%s: got %d, want %d: %s", name, r.status, c.status, r.body)
		}
		if c.status == http.StatusAccepted {
			stored++
		}
		if jobs := pgtest.Value[int](t, pool, `SELECT count(*) FROM river_job`); jobs != stored {
			t.Fatalf("after %s there are %d jobs, want %d", name, jobs, stored)
		}
	}
}
