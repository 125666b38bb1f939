package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/faketeam"
	"precedent/pipeline/internal/lexical"
)

var ruleLine = regexp.MustCompile(`(?m)^R\d+ .*$`)

// ruleLines returns those of a prompt.
func ruleLines(prompt string) []string { return ruleLine.FindAllString(prompt, -1) }

func TestWithNoRuleForTheChangeTheRequestIsTheSameByteForByte(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	request := func(r teamRig) string {
		r.reviewDiff(injectableDiff("store.go"))
		requests := r.ai.Requests(fakeopenai.Chat)
		return requests[len(requests)-1].Body
	}
	memoryOff := r.with(func(cfg *config.Config) { cfg.Embedding.Enabled = false })
	want := request(memoryOff)
	wantSame(t, "with nothing remembered", request(r), want)

	r.writeRule("Annotate types.", "", "*.py")
	wantSame(t, "with a rule for other files", request(r), want)

	rule := r.writeRule("Pass values as parameters.", "")
	wantHolds(t, "with a rule for all files", request(r), "Pass values as parameters.", true)
	wantSame(t, "with that rule and memory off", request(memoryOff), want)

	r.changeRule(rule.ID, RuleEdit{Status: finding.Retired})
	wantSame(t, "with that rule retired", request(r), want)
}

func TestEachPromptGetsTheRulesOfItsOwnFiles(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t, func(cfg *config.Config) { cfg.Review.MaxInputTokens = 8000 })
	r.writeRule("For billing.", "", "billing/")
	r.writeRule("For the web.", "", "./web/**/*.{go,ts}")
	r.writeRule("For the docs.", "", "*.md")
	r.writeRule("For secrets.", "", ".env")
	r.reviewDiff(newFileDiff("billing/tax.go", fillerLines("tax", 350)) + newFileDiff("web/app/cart.go", fillerLines("cart", 350)) + newFileDiff(".env", "A=1"))

	var got []string
	for _, prompt := range r.prompts() {
		got = append(got, strings.Join(ruleLines(prompt), " "))
	}
	wantSame(t, "rules of each prompt", strings.Join(got, " | "), "R1 For billing. | R1 For the web.")
}

func TestRulesKeepToTheirBudgetAndTheBrokenComeFirst(t *testing.T) {
	t.Parallel()
	const written = 30
	r := newTeamRig(t, func(cfg *config.Config) { cfg.Review.MaxInputTokens = 8000 })
	r.remember(faketeam.Go.Threads(1, 2))
	for n := range written {
		r.writeRule(fmt.Sprintf("Rule number %d asks that every handler of a request says in its log who sent it and why.", n), "")
	}
	r.reviewDiff(mistakeDiff(faketeam.Go))

	lines := ruleLines(r.prompts()[0])
	if used := lexical.Tokens(strings.Join(lines, "\n")); len(lines) < 2 || len(lines) > written || used > r.p.budget().Rules {
		t.Fatalf("%d rules took %d tokens of %d", len(lines), used, r.p.budget().Rules)
	}
	wantHolds(t, "the first rule", lines[0], faketeam.Go.Right, true)
}

// citing is an answer with a finding on each line, which rests on the ids.
func citing(path string, basedOn map[string]any) fakeopenai.Answer {
	var findings []map[string]any
	for line, ids := range basedOn {
		findings = append(findings, map[string]any{"file": path, "quoted_code": line, "category": "bug", "rationale": "Wrong.", "based_on": ids})
	}
	return faketeam.JSON(map[string]any{"summary": "Adds a check.", "findings": findings})
}

func TestAFindingRestsOnlyOnWhatTheModelWasShown(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	threads := faketeam.Go.Threads(1, 2)
	threads[0].Code = "\tcoupon := ledger.lookupCoupon(customer, campaign)\n" + threads[0].Code
	r.remember(threads)
	learned, written := r.ruleFrom("1"), r.writeRule("Name every limit.", "")
	r.writeRule("Keep handlers short.", "", "web")
	lines := []string{threads[0].Code, "\tlimit := 40", "\tretries := 3", "\tpause := 9"}
	r.ai.Script(citing("codes.go", map[string]any{
		lines[0]: []any{"P1", "R1", "R1", "P77"},
		lines[1]: "r2",
		lines[2]: []any{"R3", "P0", "step1", 1, learned.ID, "1", nil},
		lines[3]: nil,
	}))
	review := r.reviewDiff(newFileDiff("codes.go", lines...))

	var got []string
	for _, f := range review.Findings {
		got = append(got, fmt.Sprint(f.Precedents.List(), f.Rules.List()))
	}
	wantSame(t, "what the findings rest on", strings.Join(got, " "), fmt.Sprintf("[1] [%s] [] [%s] [] [] [] []", learned.ID, written.ID))
	for _, p := range review.Precedents {
		wantSame(t, "precedent "+p.SourceID+" applies", p.Applies, p.SourceID == "1")
	}
	if len(review.Precedents) == 0 || len(review.Rules) != 2 || !review.Rules[0].Applies || !review.Rules[1].Applies {
		t.Errorf("%d precedents, and the rules %+v", len(review.Precedents), review.Rules)
	}
}

func TestAPrecedentThatHadNoRoomInThePromptCannotBeCited(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t, func(cfg *config.Config) { cfg.Recall.MaxTokens = 100 })
	threads := faketeam.Go.Threads(1, 1)
	threads[0].Code = "\tcoupon := ledger.lookupCoupon(customer, campaign)\n" + threads[0].Code
	r.remember(threads)
	r.ai.Script(citing("codes.go", map[string]any{threads[0].Code: []string{"P1"}}))
	review := r.reviewDiff(newFileDiff("codes.go", threads[0].Code))
	wantHolds(t, "prompt", r.prompts()[0], "P1", false)
	wantSame(t, "precedents, and those cited", [2]int{len(review.Precedents), len(review.Findings[0].Precedents.List())}, [2]int{1, 0})
}

func TestOnlyAnApprovedRuleMakesAFinding(t *testing.T) {
	t.Parallel()
	p := faketeam.TypeScript
	r := newTeamRig(t)
	r.remember(p.Threads(1, 3))
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: mistakeDiff(p)})
	review := r.review(ReviewRequest{PR: 1, Post: true})
	if len(review.Findings)+len(r.shop.Comments(1)) != 0 || len(review.Rules) != 1 || review.Rules[0].Applies || review.Rules[0].Matched[0].Line != 1 {
		t.Fatalf("with a proposed rule the review is %+v", review)
	}

	rule := r.approveFrom("1")
	for range 2 {
		review = r.review(ReviewRequest{PR: 1, Post: true})
		if len(review.Findings) != 1 || !slices.Equal(review.Findings[0].Rules.List(), []string{rule.ID}) || !review.Rules[0].Applies {
			t.Fatalf("with an approved rule the review is %+v", review)
		}
		wantSame(t, "comments", len(r.shop.Comments(1)), 1)
	}

	moved := "diff --git a/old.ts b/old.ts\n--- a/old.ts\n+++ b/old.ts\n@@ -1,2 +1,1 @@\n keep();\n-" + p.Flawed("incoming") + "\n" + mistakeDiff(p)
	for name, diff := range map[string]string{
		"the fix":            newFileDiff("lib/fresh.ts", p.Fixed("incoming")),
		"another language":   newFileDiff("lib/fresh.py", p.Flawed("incoming")),
		"a line that moved":  moved,
		"a mention in prose": newFileDiff("lib/fresh.ts", "// parseFloat(x) loses cents."),
	} {
		wantSame(t, "findings on "+name, len(r.reviewDiff(diff).Findings), 0)
	}
}

func TestAReviewThatCannotReadTheRulesFails(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	r.writeRule("Draw codes securely.", `weakRandom\(`)
	id := r.request(ReviewRequest{Diff: strings.NewReader(newFileDiff("codes.go", "code := weakRandom()"))})
	rename := func(from, to string) {
		_, err := r.store.Pool().Exec(t.Context(), "ALTER TABLE rules RENAME pattern"+from+" TO pattern"+to)
		check(t, err)
	}
	rename("", "_away")
	job, err := r.step(StageReview)
	if err == nil {
		t.Fatal("the review went on without the rule that it breaks")
	}
	rename("_away", "")
	check(t, r.runJob(job))
	r.settle()
	wantSame(t, "findings after a retry", len(r.read(id).Findings), 1)
}

func TestAModelCannotSpeakForARule(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	rule := r.writeRule("Draw codes securely.", `weakRandom\(`)
	r.ai.Script(fakeopenai.Review("", fakeopenai.Finding{
		File: "codes.go", QuotedCode: "limit := 40", Category: finding.RuleCategory(rule.ID), Rationale: "The team forbids this.",
	}))
	review := r.reviewDiff(newFileDiff("codes.go", "limit := 40"))
	wantSame(t, "made by a rule", finding.MadeByRule(review.Findings[0].Category), false)
}

func TestARuleWhoseFindingsAreDismissedIsFlagged(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	r.remember(faketeam.Go.Threads(1, 2))
	r.approveFrom("1")
	answer := func(pr int, reply string) finding.Rule {
		r.shop.SetPull(fakegithub.Pull{Number: pr, Head: "a", Diff: newFileDiff("dice.go", faketeam.Go.Flawed(fmt.Sprint("sides", pr)))})
		r.review(ReviewRequest{PR: pr, Post: true})
		r.overhear(pastComment{id: 9000 + pr, replyTo: int(r.shop.Comments(pr)[0].ID), author: "author", body: reply})
		r.drain()
		return r.ruleFrom("1")
	}
	const refusal = "This is intentional: a game needs no secure dice."
	answer(1, "Done.")
	answer(2, refusal)
	wantSame(t, "flagged after two dismissals", answer(3, refusal).ShouldRetire, false)
	rule := answer(4, refusal)
	wantSame(t, "accepted and dismissed", [2]int{rule.Accepted, rule.Dismissed}, [2]int{1, 3})
	wantSame(t, "flagged after three", rule.ShouldRetire, true)

	r.with(distilling).learn()
	wantSame(t, "rules, none of which is learned from a rule's own findings", r.ruleSources(), "1 2")
	wantSame(t, "status", r.ruleFrom("1").Status, finding.Approved)
	wantSame(t, "flagged once retired", r.changeRule(rule.ID, RuleEdit{Status: finding.Retired}).ShouldRetire, false)
}
