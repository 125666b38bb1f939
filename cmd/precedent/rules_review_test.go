package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline"
)

// addingDiff adds lines to a file, from its line 2.
func addingDiff(path string, lines ...string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1,1 +1,%[2]d @@\n package shop\n+%[3]s\n",
		path, len(lines)+1, strings.Join(lines, "\n+"))
}

func TestAnApprovedRulesFindingIsPostedOnceGatesAndIsFollowed(t *testing.T) {
	t.Parallel()
	shop, github := followedRepo(t)
	s := newService(t, localMemory+github)
	happens := func(d fakegithub.Delivery) {
		t.Helper()
		if r := s.deliver(d); r.status != http.StatusAccepted {
			t.Fatalf("%s: %d %s", d.Event, r.status, r.body)
		}
		s.settle()
	}
	gate := func(pr int) ran { return s.run("review", "--pr", fmt.Sprint("acme/shop#", pr), "--gate", "medium") }
	const stamp = "\torder.PlacedAt = time.Now().UTC()"
	open := func(pr int) fakegithub.Comment {
		t.Helper()
		shop.SetPull(fakegithub.Pull{Number: pr, Head: fmt.Sprint("head", pr), Diff: addingDiff("order.go", stamp)})
		happens(shop.PullEvent("opened", pr))
		if len(shop.Comments(pr)) != 1 {
			t.Fatalf("on #%d: %+v", pr, shop.Comments(pr))
		}
		return shop.Comments(pr)[0]
	}
	reply := func(to fakegithub.Comment, body string) {
		happens(shop.CommentEvent("created", shop.AddComment(fakegithub.Comment{PR: to.PR, InReplyTo: to.ID, Body: body})))
	}
	rule := data[finding.Rule](s.home, "rules", "add", "--repo", "acme/shop", "--text", "Ask the <clock>, @team.", "--pattern", `\btime\.Now\(`)

	first := open(1)
	wantWords(t, first.Body, "Ask the &lt;clock>, @\u200bteam.", "Team rule `"+rule.ID+"`")
	// A push that moves the line, and a full review, find it again.
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "moved", Diff: addingDiff("order.go", "\torder.State = Placed", stamp)})
	happens(shop.PullEvent("synchronize", 1))
	if again := data[pipeline.Review](s.home, "review", "--pr", "acme/shop#1", "--post"); len(again.Findings) != 1 || again.Findings[0].Line != 3 ||
		!again.Rules[0].Applies || len(shop.Comments(1)) != 1 || len(shop.IssueComments(1)) != 1 {
		t.Fatalf("%+v with the comments %+v", again, shop.Comments(1))
	}
	if r := gate(1); r.status != exitGate {
		t.Errorf("an open finding: %+v", r)
	}
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "mended", Diff: addingDiff("order.go", "\torder.PlacedAt = clock.Now()")})
	happens(shop.PullEvent("synchronize", 1))
	reply(first, "Done, thanks.")
	wantWords(t, shop.IssueComments(1)[0].Body, "1 finding fixed")

	for pr := 2; pr <= 4; pr++ {
		comment := open(pr)
		// The rule's own earlier findings would only say the same again.
		if summary := shop.IssueComments(pr)[0].Body; strings.Contains(summary, "earlier reviews") {
			t.Errorf("on #%d:\n%s", pr, summary)
		}
		reply(comment, "Not a problem: this one is a real timestamp.")
	}
	if r := gate(4); r.status == exitGate || !strings.Contains(r.stdout, "(dismissed)") {
		t.Errorf("a dismissed finding: %+v", r)
	}
	if rule = data[finding.Rule](s.home, "rules", "show", rule.ID); rule.Accepted != 1 || rule.Dismissed != 3 || !rule.ShouldRetire {
		t.Errorf("%+v", rule)
	}

	s.ok("rules", "retire", rule.ID)
	shop.SetPull(fakegithub.Pull{Number: 5, Head: "last", Diff: addingDiff("order.go", stamp)})
	happens(shop.PullEvent("opened", 5))
	if summary := shop.IssueComments(5)[0].Body; len(shop.Comments(5)) > 0 || strings.Contains(summary, "earlier reviews") {
		t.Errorf("a retired rule still speaks: %+v\n%s", shop.Comments(5), summary)
	}
}

func TestWhatTheModelCitesIsPostedBesideItsFinding(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	shop, github := followedRepo(t)
	s := newService(t, localMemory+model+github)
	s.remember(map[string]any{"pr": 7, "rationale": "Close the body first, or it leaks.", "url": "https://github.example/acme/shop/pull/7#r1"})
	rule := data[finding.Rule](s.home, "rules", "add", "--repo", "acme/shop", "--text", "Release what you open.")
	s.ok("rules", "add", "--repo", "acme/shop", "--text", "Name things well.", "--path", "docs/**")
	found := leakFinding("refunds.go")
	found.BasedOn = []string{"P1", "R1", "P9"}
	ai.Script(fakeopenai.Review("", found))
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("refunds.go")})

	wantWords(t, s.ok("review", "--pr", "acme/shop#1", "--post"), "  Precedent raised on gateway.go in #7", "  Rule "+rule.ID)
	wantWords(t, shop.Comments(1)[0].Body, "[Pull request 7](https://github.example/acme/shop/pull/7#r1)", "Close the body first", "Release what you open.")
	if summary := shop.IssueComments(1)[0].Body; strings.Contains(summary, "Close the body") {
		t.Errorf("the summary says it again:\n%s", summary)
	}
}

func TestWithNoModelFiveAreShownAndTheRestCounted(t *testing.T) {
	t.Parallel()
	shop, github := followedRepo(t)
	s := newService(t, localMemory+github)
	var lines []string
	for i := range 7 {
		call := fmt.Sprintf("legacy%d", i)
		rule := data[finding.Rule](s.home, "rules", "add", "--repo", "acme/shop", "--text", "Do not call "+call+".", "--pattern", call)
		lines = append(lines, "\t"+call+"()")
		_, err := s.pool().Exec(t.Context(), `UPDATE rules SET status = 'proposed' WHERE id = $1`, rule.ID)
		check(t, err)
	}
	diff := addingDiff("order.go", lines...)
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: diff})
	recall := []string{"recall", "--repo", "acme/shop", "--diff", s.write("change.diff", diff)}

	for where, shown := range map[string]string{
		"review": s.ok("review", "--pr", "acme/shop#1", "--post"), "summary": shop.IssueComments(1)[0].Body,
		"page": s.authorized("GET /reviews/1", "").body, "recall": s.ok(recall...),
	} {
		if n := strings.Count(shown, "Do not call"); n != finding.MostShown {
			t.Errorf("the %s shows %d:\n%s", where, n, shown)
		}
		wantWords(t, shown, "2 more from earlier reviews", "precedent recall --all", "order.go:")
	}
	wantWords(t, s.ok(append(recall, "--all")...), "7 rules matched")
	if summary := shop.IssueComments(1)[0].Body; len(shop.Comments(1)) > 0 || strings.Count(strings.ToLower(summary), "no model ran") != 1 {
		t.Errorf("proposed rules made the comments %+v, and the summary:\n%s", shop.Comments(1), summary)
	}
}
