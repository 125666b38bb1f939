package main

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
	"precedent/store"
)

// signedIn returns a browser that has signed in.
func (s *service) signedIn() browser {
	b := newBrowser(s.t)
	b.load(401, chromedp.Navigate(s.url))
	b.load(200, press("[name=token]", s.token+"\r"))
	return b
}

func (b browser) want(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("on %s, %s is %q, want %q", b.eval("location.href"), expression, got, want)
	}
}

func texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector)
}

func TestSearchingThreadsAndCodeInChromium(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	b := s.signedIn()
	const markup = `<img class=planted alt=x>`
	b.load(200, click(`nav [href="/code"]`))
	b.shows("No code is indexed yet")

	s.ok("backfill", "--repo", nestedRepo, "--from", s.write("history.jsonl", `{"id":"1","pr":4,"file":"total.go","line":207,"quoted_code":"return sum","author":"ann",`+
		`"url":"https://git.example/4",`+
		`"rationale":"Round this down.","outcome":"accepted","outcome_note":"Done.","replies":[{"id":"2","author":"bob","body":"The ledger wants whole cents `+markup+`"}]}`))
	b.load(200, chromedp.Navigate(s.url))
	b.load(200, click(".repo h3 a"))
	for query, marked := range map[string]string{"ledger": "ledger", `"whole cents"`: "whole cents", "@bob rounding": "Round", "total.go:207": ""} {
		b.load(200, fill("[name=query]", query), click("[role=search] button"))
		b.shows("1 thread", "Round this down.", "accepted")
		b.want(texts("mark"), marked)
		b.want(`document.querySelector("[name=repo]").value`, nestedRepo)
	}
	b.load(200, fill("[name=query]", "planted"), click("[role=search] button"))
	b.shows("bob replied:", markup)
	b.want(texts(`[href="https://git.example/4"]`), "on #4 ↗")

	b.load(200, click("a.entry"))
	b.do(click("[value=dismissed]"))
	b.want(`document.querySelector("[name=note]").value`, "")
	b.do(click("[value=accepted]"))
	b.want(`document.querySelector("[name=note]").value`, "Done.")
	// A browser with no script sends the old note along.
	b.load(200, click("[value=dismissed]"), fill("[name=note]", "Done."), click("#save"))
	if thread := rest[store.ListedThread](s, http.StatusOK, "GET /v1"+b.eval("location.pathname"), nil); thread.Outcome != "dismissed" || !thread.OutcomeNote.IsZero() {
		t.Errorf("the thread is %s, with the note %q", thread.Outcome, thread.OutcomeNote)
	}

	b.load(200, click(`nav [href="/code"]`))
	b.load(200, press("[name=query]", "Total\r"))
	b.shows(nestedRepo + " has no code index")
	s.write("shop/total.go", "package shop\n\n// Total adds up. "+markup+"\nfunc Total() int { return 1 }\n")
	s.write("shop/checkout.go", "package shop\n\nfunc Checkout() int { return Total() }\n")
	s.ok("index", "shop", "--repo", nestedRepo)
	b.load(200, fill("[name=query]", "who calls Total"), click("[role=search] button"))
	b.shows("checkout.go:3", "The index has 2 files")
	b.load(200, fill("[name=query]", "adds up"), click("[role=search] button"))
	b.shows(markup)
	b.want(texts(`.result [data-line="4"]`), "func Total() int { return 1 }")
	b.load(200, click(".result a"))
	b.shows("Round this down.")
}

func TestAReviewIsAskedForOnceAndShowsItsStateInChromium(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	s := newService(t, localMemory+model+"usd_per_million_input_tokens = 100\n")
	b, pool := s.signedIn(), s.pool()
	queue := func(action string) {
		eventually(t, "the queue", func() bool {
			return s.authorized("PUT /river/api/queues/reviews/"+action, "{}").status == http.StatusOK
		})
	}
	queue("pause")

	// The session ends while the diff is being pasted.
	b.load(200, chromedp.Navigate(s.url+"/reviews/new"))
	b.eval(`fetch("/logout", {method: "POST"})`)
	b.load(401, fill("[name=repo]", nestedRepo), fill("[name=diff]", leakyDiff("é.go")), click("button.primary"))
	b.load(401, press("[name=token]", "a guess\r"))
	b.shows("What you sent is kept")
	b.load(200, press("[name=token]", s.token+"\r"))
	b.shows(nestedRepo, "The queue is paused")
	for page, words := range map[string]string{"/": "Paused: reviews", "/reviews": "Paused: reviews", "/jobs": "queue paused"} {
		b.load(200, chromedp.Navigate(s.url+page))
		b.shows(words, nestedRepo)
	}
	wantWords(t, s.ok("status"), "Paused: reviews")

	// The first call may be billed, and the second ends the review.
	ai.Fail(*fakeopenai.Error(http.StatusInternalServerError, "", "Something broke."), *fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "The key has been replaced."))
	ai.Script(fakeopenai.Review("", leakFinding("é.go")))
	queue("resume")
	s.settle()
	b.load(200, chromedp.Navigate(s.url))
	b.shows("Spent today\n$0.00", "Uncertain: up to $")
	wantWords(t, s.ok("status"), "$0.00  up to $")
	b.load(200, click("a.entry"))
	b.shows("The review failed", "The key has been replaced")
	b.load(200, click(`[formaction$="/retry"]`))
	b.do(chromedp.WaitVisible(chromedp.CSS(".badge.found")))
	b.shows("leaves the body open", "é.go")

	pgtest.Exec(t, s.dsn, `UPDATE reviews SET result = result || jsonb_build_object('notices', '["No guidelines were read."]'::jsonb, 'refuted',
		jsonb_build_array(result->'findings'->0 || '{"title": "A false alarm", "reason": "The caller closes it. <img class=planted>"}'))`)
	b.load(200, chromedp.Navigate(s.url+"/reviews/1"))
	b.do(click("#refuted summary"))
	b.shows("No guidelines were read.", "refuted 1 finding", "A false alarm", "The caller closes it. <img class=planted>", "1 finding")
	if shown := rest[pipeline.Review](s, http.StatusOK, "GET /v1/reviews/1", nil); len(shown.Refuted) != 1 || len(shown.Notices) != 1 {
		t.Errorf("over REST: %+v", shown)
	}

	b.load(200, chromedp.Navigate(s.url+"/reviews/new"))
	b.do(fill("[name=diff]", leakyDiff("a.go")))
	b.want(`(form => [1, 2].map(() => form.dispatchEvent(new SubmitEvent("submit", {bubbles: true, cancelable: true}))))(document.querySelector("main form"))`, "true,false")
	if n := pgtest.Value[int](t, pool, `SELECT count(*) FROM reviews`); n != 1 {
		t.Errorf("%d reviews were asked for", n)
	}
}

func TestAFormThatIsSentTwiceActsOnce(t *testing.T) {
	t.Parallel()
	s := newService(t, localMemory)
	s.remember(map[string]any{"rationale": "Leaks.", "outcome": "accepted", "outcome_note": "Done."})
	twice := func(page, action string, form url.Values) {
		t.Helper()
		form.Set("once", regexp.MustCompile(`name="once" value="(\w+)"`).FindStringSubmatch(s.authorized("GET "+page, "").body)[1])
		var (
			senders sync.WaitGroup
			replies [2]httpReply
		)
		for i := range replies {
			senders.Go(func() { replies[i] = s.authorized("POST "+action, form.Encode(), "Content-Type", formType) })
		}
		senders.Wait()
		if replies[0].status != http.StatusSeeOther || replies[0].header.Get("Location") != replies[1].header.Get("Location") {
			t.Errorf("%s: got %+v", action, replies)
		}
	}
	// Each showing of the form is a request of its own.
	for range 2 {
		twice("/reviews/new", "/reviews", url.Values{"repo": {"acme/shop"}, "diff": {leakyDiff("a.go")}})
	}
	if n := pgtest.Value[int](t, s.pool(), `SELECT count(*) FROM reviews`); n != 2 {
		t.Errorf("%d reviews were asked for", n)
	}
	twice("/findings/1", "/findings/1/outcome", url.Values{"outcome": {"dismissed"}, "note": {"Done."}})
	if note := rest[store.ListedThread](s, http.StatusOK, "GET /v1/findings/1", nil).OutcomeNote; !note.IsZero() {
		t.Errorf("the note is %q", note)
	}
	for range 2 {
		if r := s.authorized("POST /findings/1/forget", ""); r.status != http.StatusSeeOther {
			t.Errorf("forgetting: %d", r.status)
		}
	}
}

func TestAKeptFormNeedsTheTokenAndHasALimit(t *testing.T) {
	t.Parallel()
	s := newService(t, "", "--no-workers")
	send := func(diff string) string {
		form := url.Values{"repo": {"acme/shop"}, "diff": {diff}}
		return s.ask("POST /reviews", form.Encode(), "Content-Type", formType, "Accept", "text/html").body
	}
	wantWords(t, send(strings.Repeat("x", 9<<20)), "too large to keep")
	kept := regexp.MustCompile(`name="form" value="([\w-]+)"`).FindStringSubmatch(send(strings.Repeat("Some words of a commit message.\n", 5000) + leakyDiff("a.go")))[1]
	for reviews, token := range []string{"a guess", s.token} {
		s.ask("POST /login?kept", url.Values{"token": {token}, "next": {"/reviews"}, "form": {kept}}.Encode(), "Content-Type", formType)
		if n := pgtest.Value[int](t, s.pool(), `SELECT count(*) FROM reviews`); n != reviews {
			t.Errorf("got %d reviews, want %d", n, reviews)
		}
	}
}

func TestInsightsInChromium(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	shop, github := followedRepo(t)
	s := newService(t, localMemory+model+github)
	b := s.signedIn()
	rows := []map[string]any{{"pr": 90, "rationale": "Close the body before you return.", "outcome": "accepted", "created_at": "2205-01-01"}}
	for _, point := range []struct {
		words, call  string
		times, pulls int
	}{
		{"Use `safeCompare` instead of `memcmp`.", "memcmp", 7, 2}, {"Use `clock.Now` instead of `time.Now`.", "time.Now", 12, 12}, {"Use `log.Info` instead of `fmt.Println`.", "fmt.Println", 3, 3},
	} {
		for i := range point.times {
			rows = append(rows, map[string]any{
				"pr": 100*point.times + i%point.pulls, "file": fmt.Sprintf("part%d.go", len(rows)), "rationale": point.words, "outcome": "accepted",
				"quoted_code": fmt.Sprintf("\tvalue%d := %s(input%[1]d)", len(rows), point.call), "created_at": fmt.Sprintf("2024-%02d-01", i+1),
			})
		}
	}
	s.remember(rows...)

	grounded := leakFinding("refunds.go")
	grounded.BasedOn = []string{"P1"}
	ai.Script(fakeopenai.Review("", grounded, fakeopenai.Finding{File: "tax.go", QuotedCode: "const rate = 19", Severity: "high", Rationale: "Too large."}), fakeopenai.Review(""))
	for i, diff := range []string{leakyDiff("refunds.go"), addingDiff("refunds.go", "// Nothing is sent.")} {
		shop.SetPull(fakegithub.Pull{Number: 1, Head: fmt.Sprint("head", i), Diff: diff + addingDiff("tax.go", "const rate = 19")})
		s.deliver(shop.PullEvent([]string{"opened", "synchronize"}[i], 1))
		s.settle()
	}

	b.load(200, click(`nav [href="/insights"]`))
	b.shows("100% 1 of 1", "0% 0 of 1", "1\u00a0undecided", "safeCompare")
	b.want(texts("#raised b"), "12×|3×|2×")
	b.want(`document.querySelectorAll(".plot")[0].querySelectorAll("g").length >= 13`, "true")
	if in := rest[pipeline.Insights](s, http.StatusOK, "GET /v1/insights", nil); len(in.OwnFindings) != 1 || in.OwnFindings[0].WithMemory.ActedOn != 1 || in.Rules[0].TimesRaised != 12 {
		t.Errorf("over REST: %+v", in)
	}
	b.load(200, click("#raised a"))
	b.shows("raised 12 times")
}
