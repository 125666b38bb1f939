package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline"
	"precedent/store"
)

// rememberAHabit imports three threads that ask for the same thing, from which one rule with a pattern is learned.
func (s *service) rememberAHabit() {
	s.t.Helper()
	var rows []map[string]any
	for i, code := range []string{"\tif memcmp(sig, want, 64) != 0 {", "\tok := memcmp(left.key, right.key, n) == 0", "\treturn memcmp(digest, stored, size)"} {
		rows = append(rows, map[string]any{
			"pr": i + 1, "file": fmt.Sprintf("keys/part%d.go", i), "quoted_code": code, "outcome": "accepted", "author": fmt.Sprint("reviewer", i),
			"rationale": "Use `safeCompare` instead of `memcmp`.", "suggested_patch": strings.Replace(code, "memcmp", "safeCompare", 1),
			"url": fmt.Sprintf("https://github.example/acme/shop/pull/%d#r%d", i+1, i),
		})
	}
	s.remember(append(rows, map[string]any{"pr": 9, "rationale": "This leaks a connection."})...)
}

func TestRESTLearnsAndKeepsRules(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	s.rememberAHabit()
	if estimate := rest[pipeline.LearningEstimate](s, http.StatusOK, "POST /v1/learn", `{"repo":"acme/shop","dry_run":true}`); estimate.Threads != 4 {
		t.Errorf("the estimate: %+v", estimate)
	}
	task := rest[learned](s, http.StatusAccepted, "POST /v1/learn", `{"repo":"acme/shop"}`).Task
	s.settle()
	if done := rest[store.Task](s, http.StatusOK, fmt.Sprint("GET /v1/tasks/", task.ID), nil); done.Status != store.Done {
		t.Fatalf("the task: %+v", done)
	}
	list := func(query string) []finding.Rule {
		return rest[ruleList](s, http.StatusOK, "GET /v1/rules?repo=acme/shop"+query, nil).Rules
	}
	listed := list("")
	if len(listed) != 1 || listed[0].Status != finding.Proposed || listed[0].Pattern == "" {
		t.Fatalf("learned: %+v", listed)
	}
	path := "/v1/rules/" + listed[0].ID
	if sources := rest[pipeline.FindingsPage](s, http.StatusOK, "GET /v1/findings?rule="+listed[0].ID, nil).Findings; len(sources) != 3 {
		t.Errorf("the sources: %+v", sources)
	}

	rest[finding.Rule](s, http.StatusOK, "POST "+path+"/approve", nil)
	rest[finding.Rule](s, http.StatusOK, "PATCH "+path, `{"text":"Compare secrets in constant time."}`)
	change := map[string]any{"repo": "acme/shop", "diff": addingDiff("keys/new.go", "\tsame := memcmp(a, b, 32)")}
	if r := s.reviewed(change); len(r.Findings) != 1 || r.Findings[0].Title.String() != "Compare secrets in constant time." || len(r.Rules) != 1 {
		t.Errorf("the review: %+v", r)
	}

	const written = `{"repo":"acme/shop","text":"Say why.","paths":["docs/**"]}`
	added := rest[finding.Rule](s, http.StatusOK, "POST /v1/rules", written)
	rest[finding.Rule](s, http.StatusOK, "POST /v1/rules", written)
	rest[finding.Rule](s, http.StatusOK, "POST "+path+"/retire?repo=acme/shop", nil)
	if inUse := list("&path=keys/new.go&path=docs/a.md"); len(list("")) != 2 || len(inUse) != 1 || inUse[0].ID != added.ID {
		t.Errorf("in use: %+v", inUse)
	}

	for _, bad := range []struct {
		route, body string
		code        fault.Code
	}{
		{"GET /v1/rules", "", fault.Usage},
		{"GET /v1/rules?repo=acme/other", "", fault.NotFound},
		{"GET /v1/rules/r00000000", "", fault.NotFound},
		{"POST /v1/rules/%00/approve", "", fault.NotFound},
		{"POST /v1/rules", `{"repo":"acme/shop"}`, fault.InputInvalid},
		{"POST /v1/learn", `{"repo":"acme/shop","dryrun":true}`, fault.Usage},
		{"PATCH " + path, `{}`, fault.Usage},
		{"PATCH " + path, `{"paths":"docs/**"}`, fault.Usage},
		{"PATCH " + path, `{"status":"fine"}`, fault.InputInvalid},
		{"PATCH " + path, `{"pattern":"("}`, fault.InputInvalid},
		{"PATCH " + path, `{"pattern":"a\u0000b"}`, fault.InputInvalid},
		{"PATCH " + path, `{"pattern":"neverFlagged"}`, fault.InputInvalid},
	} {
		if r := s.authorized(bad.route, bad.body); r.code() != bad.code {
			t.Errorf("%s %s: %s", bad.route, bad.body, r.body)
		}
	}
	if kept := rest[finding.Rule](s, http.StatusOK, "GET "+path, nil); kept.Status != finding.Retired || kept.Pattern != listed[0].Pattern {
		t.Errorf("after the refusals: %+v", kept)
	}
}

func TestTheRulesPageInChromium(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	b := newBrowser(t)
	s.rememberAHabit()
	id := rest[ruleList](s, http.StatusOK, "GET /v1/rules?repo=acme/shop", nil).Rules[0].ID
	card := func(within string) chromedp.CSS { return chromedp.CSS("#" + id + " " + within) }
	stored := func() finding.Rule { return rest[finding.Rule](s, http.StatusOK, "GET /v1/rules/"+id, nil) }
	const markup = `</textarea>"><img class=planted alt=rule>`

	b.load(401, chromedp.Navigate(s.url+"/rules"))
	b.load(200, press("[name=token]", s.token+"\r"))
	b.shows("safeCompare", "proposed", "raised 3 times", "#2", "matches 3 of 3 flagged passages")
	b.load(200, click(card(`a[href^="/findings"]`)))
	if n := b.eval(`document.querySelectorAll("a.entry").length`); n != "3" {
		t.Errorf("the rule leads to %s threads", n)
	}
	b.load(200, chromedp.Navigate(s.url+"/rules"))
	b.load(200, click("[form=learn]"))
	b.do(chromedp.WaitVisible(chromedp.CSS("#learning.done")))

	// A double click sends one request, whether its second click comes before the answer or after it.
	b.eval(`(window.sent = 0, window.fetch = (send => (...args) => (sent++, send(...args)))(window.fetch.bind(window)), 0)`)
	b.eval(`(button => (button.click(), button.click()))(document.querySelector("[value=approved][name=status]"))`)
	b.do(chromedp.WaitVisible(card(".badge.approved")))
	b.eval(`document.querySelector("button[value=proposed]").dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, detail: 2}))`)
	if sent := b.eval("sent"); sent != "1" || stored().Status != finding.Approved {
		t.Errorf("after %s requests: %+v", sent, stored())
	}

	b.do(click(card("summary")), fill(card("[name=text]"), markup), fill(card("[name=pattern]"), "neverFlagged"), click(card("button.primary")))
	b.do(chromedp.WaitVisible(card("[role=alert]")))
	b.shows("fails its backtest")
	b.do(fill(card("[name=pattern]"), `memcmp\(`), fill(card("[name=paths]"), "keys/**\n"+strings.ReplaceAll(markup, "/", "")), click(card("button.primary")))
	b.do(chromedp.WaitVisible(card("details:not([open])")))
	b.shows(markup, `memcmp\(`)
	if rule := stored(); rule.Text.String() != markup || len(rule.Paths) != 2 || rule.Paths[0] != "keys/**" || rule.Status != finding.Approved {
		t.Errorf("edited: %+v", rule)
	}

	for i := range 3 {
		s.reviewed(map[string]any{"repo": "acme/shop", "remember": true, "diff": addingDiff(fmt.Sprintf("keys/new%d.go", i), "\tsame := memcmp(a, b, 32)")})
		made := rest[pipeline.FindingsPage](s, http.StatusOK, "GET /v1/findings?limit=1", nil).Findings[0]
		rest[any](s, http.StatusOK, fmt.Sprintf("PUT /v1/findings/%d/outcome", made.ID), `{"outcome":"dismissed"}`)
	}
	b.load(200, chromedp.Navigate(s.url+"/reviews/1"))
	b.shows("Rests on", "approved rule", markup)
	b.load(200, click(`.ground a[href^="/rules/"]`))
	b.shows("Retire it?", "0 accepted, 3 dismissed")
	b.do(click(card("button.danger")), chromedp.WaitVisible(card(".badge.retired")))
	b.load(200, chromedp.Navigate(s.url+"/rules?status=retired"))
	b.shows(markup, "Restore")
	b.load(200, chromedp.Navigate(s.url+"/rules"))
	b.shows("No rules")

	b.load(400, click("#new summary"), fill("#new [name=text]", "Say why."), fill("#new [name=pattern]", "("), click("#new button"))
	b.shows("is not RE2")
	b.load(200, fill("#new [name=pattern]", "TODO$"), click("#new button"))
	b.shows("Say why.", "approved", "written down by a person")

	// A rule that is gone by the time of the click is not passed over in silence.
	s.ok("purge", "--repo", "acme/shop", "--yes")
	b.load(404, click("[value=retired]"))
}
