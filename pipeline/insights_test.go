package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/store"
)

func (r *rig) insights() Insights {
	r.t.Helper()
	in, err := r.p.Insights(r.t.Context(), "acme/shop")
	check(r.t, err)
	return in
}

func TestOwnFindingsCountOnceAndOnlyIfTheyWerePosted(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.importFile(said("1", "Bind the address, and do not format it into SQL.", map[string]any{"file": "old.go", "quoted_code": injectable, "outcome": "accepted", "pr": 90}))
	code := func(name string) string { return fmt.Sprintf("\t%[1]s := load(%[1]q)", name) }
	flag := func(name string) fakeopenai.Finding {
		return fakeopenai.Finding{File: name + ".go", QuotedCode: code(name), Severity: "high", Title: name, Rationale: "This may be nil."}
	}
	change := func(names ...string) (diff string) {
		for _, name := range names {
			diff += newFileDiff(name+".go", code(name))
		}
		return diff
	}
	counts := func() string {
		months := r.insights().OwnFindings
		if len(months) != 1 {
			t.Fatalf("got %+v, want one month", months)
		}
		words := func(n store.Reception) string {
			return fmt.Sprintf("%d of %d acted on, %d dismissed, %d undecided", n.ActedOn, n.Posted, n.Dismissed, n.Undecided)
		}
		return words(months[0].WithMemory) + "; " + words(months[0].WithoutMemory)
	}
	correct := func(name string, outcome finding.Outcome) {
		_, err := r.p.SetOutcome(t.Context(), r.history(name + ".go:1").Threads[0].ID, outcome, "")
		check(t, err)
	}

	// Nobody is shown these on a pull request.
	r.ai.Script(fakeopenai.Review("", flag("pasted")), fakeopenai.Review("", flag("unposted")))
	r.review(ReviewRequest{Diff: strings.NewReader(change("pasted")), Remember: true})
	r.shop.SetPull(fakegithub.Pull{Number: 2, Head: "z", Diff: change("unposted")})
	r.review(ReviewRequest{PR: 2, Remember: true})
	wantSame(t, "months before any post", len(r.insights().OwnFindings), 0)

	grounded := injection("store.go")
	grounded.BasedOn = []string{"P1"}
	r.ai.Script(fakeopenai.Review("", grounded, flag("mended"), flag("refused"), flag("ignored"), flag("agreed")), fakeopenai.Review(""), fakeopenai.Review(""))
	r.push("a", injectableDiff("store.go")+change("mended", "refused", "ignored", "agreed"))
	r.settle()
	wantSame(t, "posted", counts(), "0 of 1 acted on, 0 dismissed, 1 undecided; 0 of 4 acted on, 0 dismissed, 4 undecided")

	for _, c := range r.shop.Comments(1) {
		if reply, ok := map[string]string{"refused.go": "This is by design.", "agreed.go": "Good catch, fixed."}[c.Path]; ok {
			r.overhear(pastComment{id: int(c.ID) + 1000, replyTo: int(c.ID), author: "author", body: reply})
		}
	}
	r.push("b", change("ignored", "agreed", "other"))
	r.settle()
	wantSame(t, "after a push", counts(), "1 of 1 acted on, 0 dismissed, 0 undecided; 2 of 4 acted on, 1 dismissed, 1 undecided")
	wantSame(t, "share", *r.insights().OwnFindings[0].WithoutMemory.Share, 0.5)

	correct("mended", finding.Unknown)
	correct("ignored", finding.Dismissed)
	wantSame(t, "corrected", counts(), "1 of 1 acted on, 0 dismissed, 0 undecided; 1 of 4 acted on, 2 dismissed, 1 undecided")
	check(t, r.p.Forget(t.Context(), r.history("agreed.go:1").Threads[0].ID))
	wantSame(t, "forgotten", counts(), "1 of 1 acted on, 0 dismissed, 0 undecided; 0 of 3 acted on, 2 dismissed, 1 undecided")
}

func TestALintersResultsAreNotOurFindings(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.ai.Script(fakeopenai.Review(""))
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: injectableDiff("store.go")})
	const log = `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"vet"}},"results":[{"ruleId":"long","message":{"text":"The line is long."},
		"locations":[{"physicalLocation":{"artifactLocation":{"uri":"store.go"},"region":{"startLine":2}}}]}]}]}`
	wantSame(t, "posted", r.review(ReviewRequest{PR: 1, Post: true, Findings: strings.NewReader(log)}).Stats.Posted, 1)
	wantSame(t, "months", len(r.insights().OwnFindings), 0)
}

func TestAConversationCountsOnceAndIsShownByItsOpening(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	remark := func(id string, pr int, words string) string {
		return said(id, words, map[string]any{"quoted_code": injectable, "pr": pr, "created_at": "2024-01-0" + id})
	}
	const point = "Bind the address, and do not format it into SQL."
	r.importFile(remark("2", 7, point) + remark("3", 7, "A prepared statement would be quicker too.") +
		remark("4", 7, "Our driver has named parameters for that.") + remark("5", 7, "Patches welcome."))
	shown := func() string {
		var all []string
		for _, p := range r.reviewDiff(injectableDiff("new.go")).Precedents {
			all = append(all, fmt.Sprint(p.SourceID, " raised ", p.TimesRaised))
		}
		return strings.Join(all, ", ")
	}
	wantSame(t, "the review's precedents", shown(), "2 raised 1")
	wantSame(t, "times in the list", r.history("welcome").Threads[0].TimesRaised, 1)

	r.importFile(remark("1", 3, point))
	most := r.insights().MostRaised
	wantSame(t, "most raised", fmt.Sprint(len(most), most[0].Rationale, most[0].TimesRaised), fmt.Sprint(1, " ", point, " ", 2))
}

func TestTheThreadThatAPersonCorrectedSpeaksForItsPoint(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	var file string
	for i, path := range []string{"a.go", "a.go", "b.go"} {
		file += said(fmt.Sprint(i+1), "Bind the address, and do not format it into SQL.",
			map[string]any{"file": path, "quoted_code": injectable, "pr": i + 1, "created_at": fmt.Sprint("2024-01-0", i+1), "outcome": "accepted"})
	}
	r.importFile(file)
	_, err := r.p.SetOutcome(t.Context(), r.history("#1").Threads[0].ID, finding.Dismissed, "The address is checked at the door.")
	check(t, err)
	r.drain()
	var shown []string
	for _, p := range r.reviewDiff(injectableDiff("new.go")).Precedents {
		shown = append(shown, fmt.Sprint(p.SourceID, " ", p.Outcome, " ", p.TimesRaised))
	}
	wantSame(t, "precedents", strings.Join(shown, ", "), "1 dismissed 3")
}
