package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
)

func (r *reviewRig) teamWrites(settings string) {
	r.shop.SetCommit("base", map[string]string{".precedent.toml": settings})
}

func TestATeamsSettingsLoseNoFindingSilently(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.teamWrites(`ignore = ["gen/"]
min_severity = "medium"
max_comments = 1
language = "Deutsch"
modle = "other"
[[instructions]]
paths = ["*.go", "*.ts"]
text = "Queries take parameters."
[[instructions]]
paths = ["*.py"]
text = "Annotate types."`)
	change := injectableDiff("a.go") + injectableDiff("b.go") + injectableDiff("c.go") + injectableDiff("gen/d.go")
	middling, slight := injection("a.go"), injection("c.go")
	middling.Severity, middling.Rationale, slight.Severity = "medium", "Over the cap.", "low"
	r.ai.Script(fakeopenai.Review("Sucht.", middling, injection("b.go"), slight))
	r.push("one", change)
	r.settle()
	for part, want := range map[string]bool{"For *.go:\nQueries take": true, "Deutsch": true, "Annotate": false, "gen/d.go": false} {
		wantHolds(t, "the prompt", r.prompts()[0], part, want)
	}
	// A push that the model finds nothing in changes no count.
	r.push("two", change+newFileDiff("e.go", "package e"))
	r.settle()
	if comments := r.shop.Comments(1); len(comments) != 1 || comments[0].Path != "b.go" {
		t.Errorf("the comments are %+v", comments)
	}
	for _, part := range []string{
		"2 open findings", "Over the cap.", "Left out 1 finding below the `min_severity`", "`gen/d.go` skipped: ignored by .precedent.toml",
		"line 5: there is no setting `modle`",
	} {
		wantHolds(t, "the summary", r.summary(), part, true)
	}
}

func TestATeamsNeverSendHoldsForAllThatAReviewSends(t *testing.T) {
	t.Parallel()
	embedder := newPaidModel(t, "embedder", 64)
	r := newReviewRig(t, embedder.configured)
	r.indexCode(map[string]string{
		"db/find.go":       "package db\n\nfunc Find() {\n\tlook()\n}\n",
		"pricing/rates.go": "package pricing\n\nfunc Rate() {\n\tdb.Find(secretCaller)\n}\n",
	})
	repo, _ := r.storeFindings("acme/shop", "pricing/old.go", injectable)
	_, err := r.embedRepo(repo)
	check(t, err)
	change := "diff --git a/db/find.go b/db/find.go\n--- a/db/find.go\n+++ b/db/find.go\n@@ -3,3 +3,4 @@\n func Find() {\n-\tlook()\n+" +
		strings.ReplaceAll(injectable, "\n", "\n+") + "\n }\n" + newFileDiff("pricing/new.go", "var rate = secretChange(tier, region)")
	const lint = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "vet"}}, "results": [{"ruleId": "x", "message": {"text": "Unused."},
		"locations": [{"physicalLocation": {"artifactLocation": {"uri": "pricing/new.go"}, "region": {"startLine": 1}}}]}]}]}`

	// The second round shows that each of these is sent without the setting.
	for pr, settings := range []string{`never_send = ["pricing/"]`, ""} {
		withheld := settings != ""
		r.shop.SetCommit("base", map[string]string{".precedent.toml": settings, "pricing/AGENTS.md": "secretGuideline"})
		r.shop.SetPull(fakegithub.Pull{Number: 100 + pr, Head: "head", Base: "base", Diff: change})
		r.ai.Script(fakeopenai.Answer{ToolCalls: []fakeopenai.ToolCall{{Name: "read_file", Arguments: `{"path": "pricing/rates.go"}`}}})
		got := r.review(ReviewRequest{PR: 100 + pr, Post: true, Findings: strings.NewReader(lint)})
		wantSame(t, "the linter's findings", len(got.Findings), 1)

		calls := r.ai.Requests(fakeopenai.Chat)
		last := calls[len(calls)-1]
		for _, part := range []string{"secretChange", "secretCaller", "secretGuideline", "pricing/old.go"} {
			wantHolds(t, "the prompt", last.Said("user"), part, !withheld)
		}
		wantHolds(t, "the tool's answer", last.Said("tool"), "secretCaller", !withheld)
		wantHolds(t, "the embedded text", strings.Join(embedder.embedded(), "\n"), "secretChange", !withheld)
		wantSame(t, "stored", r.count(`SELECT count(*) FROM reviews WHERE result::text LIKE '%secretChange%'`) == 0, withheld)
	}
}

func TestWithAnUnreadableNeverSendNothingIsSentAndNothingIsClean(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.teamWrites(`never_send = ["{pricing"]`)
	r.push("one", injectableDiff("a.go"))
	r.settle()
	wantSame(t, "requests", len(r.ai.Requests("")), 0)
	wantHolds(t, "the summary", r.summary(), "is incomplete", true)
	wantHolds(t, "the summary", r.summary(), "line 1: `{pricing` in `never_send` is not a glob", true)
}

func TestARefutedFindingIsMeteredAndReadableButNotPostedOrRemembered(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, func(cfg *config.Config) { cfg.Review.Verify = true })
	r.ai.Script(fakeopenai.Review("Finds refunds.", injection("a.go")), fakeopenai.Answer{
		Content: `{"verdicts": [{"id": "F1", "verdict": "refuted", "reason": "Ask @ann.", "evidence": "return scan(rows, err)"}]}`,
	})
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "one", Base: "base", Diff: injectableDiff("a.go")})
	got := r.review(ReviewRequest{PR: 1, Post: true})
	wantSame(t, "findings, refuted, calls", fmt.Sprint(len(got.Findings), len(got.Refuted), got.Stats.Refuted, got.Stats.ModelCalls), "0 1 1 2")
	wantSame(t, "metered tokens", r.count(`SELECT sum(input_tokens) FROM spend WHERE purpose = 'review'`), got.Stats.InputTokens)
	wantSame(t, "posted and remembered", len(r.shop.Comments(1))+r.count(`SELECT count(*) FROM occurrences`), 0)
	for _, part := range []string{"1 finding refuted", "SQL injection", "Refuted: Ask @\u200bann."} {
		wantHolds(t, "the summary", r.summary(), part, true)
	}
}

func TestNothingIsSentWhileTheTeamsSettingsCannotBeFetched(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.push("one", injectableDiff("a.go"))
	r.github.Fail(fakegithub.Fault{Path: "/contents/.precedent.toml", Status: 403})
	_, err := r.step(StageReview)
	wantSame(t, "the attempt failed", err != nil, true)
	wantSame(t, "requests", len(r.ai.Requests("")), 0)
}

func TestAPullRequestsFunctionComesFromItsHead(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	function := "func F() {\n" + fillerLines("step", 20) + "\n\tlast()\n}"
	r.shop.SetCommit("one", map[string]string{"a.go": "package a\n" + function + "\n"})
	r.push("one", "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -23,2 +23,2 @@\n-\told()\n+\tlast()\n }\n")
	r.settle()
	wantHolds(t, "the prompt", r.prompts()[0], function, true)
}
