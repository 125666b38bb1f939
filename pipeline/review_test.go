package pipeline

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/store"
)

func smallPrompts(cfg *config.Config) { cfg.Review.MaxInputTokens = 3000 }

func TestFindingsArePlacedDroppedAndDeduped(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	graver, invented := injection("store.go"), injection("store.go")
	graver.Severity, graver.Rationale, graver.QuotedCode = "critical", "Anyone can read every refund.", strings.ReplaceAll(injectable, "\t", "")
	invented.QuotedCode = "os.RemoveAll(root)"
	minor := fakeopenai.Finding{File: "store.go", QuotedCode: "return scan(rows, err)", Severity: "low", Rationale: "Close the rows.",
		SuggestedPatch: "return scan(rows, err)"}
	r.ai.Script(fakeopenai.Review("Adds a lookup.", minor, injection("store.go"), invented, graver))

	review := r.reviewDiff(injectableDiff("store.go"))
	var got []string
	for _, f := range review.Findings {
		got = append(got, fmt.Sprintf("%s:%d-%d %s %s%s", f.File, f.Line, f.EndLine, f.Severity, f.Rationale, f.SuggestedPatch))
	}
	want := []string{"store.go:2-3 critical Anyone can read every refund.", "store.go:4-4 low Close the rows."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	wantSame(t, "unplaced and duplicates", [2]int{len(review.Unplaced), review.Stats.Duplicates}, [2]int{1, 1})
	wantSame(t, "findings stored without --remember", r.count(`SELECT count(*) FROM findings`), 0)
	wantSame(t, "diffs kept after the review", r.count(`SELECT count(*) FROM reviews WHERE request <> '{}'`), 0)
}

func TestEveryFileIsAccountedFor(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"pricing/**"} })
	id := r.request(ReviewRequest{Diff: strings.NewReader(injectableDiff("store.go") +
		newFileDiff(".env", "REGION=withheld") + newFileDiff("go.sum", "checksums") +
		"diff --git a/pricing/rule.go b/rule.go\nrename from pricing/rule.go\nrename to rule.go\n--- a/pricing/rule.go\n+++ b/rule.go\n@@ -1 +1 @@\n-withheld\n+margin\n" +
		"diff --git a/old.go b/new.go\nsimilarity index 100%\nrename from old.go\nrename to new.go\n")})
	wantSame(t, "queued never-send text", r.count(`SELECT count(*) FROM reviews WHERE request::text LIKE '%withheld%'`), 0)
	r.settle()

	review := r.read(id)
	wantSame(t, "files", fileStatuses(review), "store.go reviewed, .env skipped, go.sum skipped, rule.go skipped, new.go skipped")
	wantSame(t, "old path", review.Files[4].OldPath, "old.go")
	if sent := strings.Join(r.prompts(), ""); strings.Contains(sent, "withheld") || strings.Contains(sent, "checksums") {
		t.Errorf("a skipped file was sent:\n%s", sent)
	}
}

func TestAFailedAnswerIsNeverACleanReview(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]fakeopenai.Answer{
		"cut off":  {Content: `{"summary": "", "findings": []}`, FinishReason: "length"},
		"filtered": {FinishReason: "content_filter"},
		"refused":  {Refusal: "No."},
		"prose":    {Content: "Looks good to me!"},
		"no list":  {Content: `{"summary": "fine"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReviewRig(t)
			r.ai.Respond = func(fakeopenai.Request) fakeopenai.Answer { return answer }
			review := r.reviewDiff(injectableDiff("store.go"))
			if review.Status != store.Failed || review.Error == nil || fileStatuses(review) != "store.go failed" {
				t.Errorf("status %s, error %v, files %s", review.Status, review.Error, fileStatuses(review))
			}
		})
	}
}

func TestARetryKeepsWhatWasFoundAndPaysOnlyForTheRest(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, smallPrompts)
	down := true
	r.ai.Intercept = func(request fakeopenai.Request) *fakeopenai.Fault {
		if down && strings.Contains(request.Body, "second0") {
			return fakeopenai.Error(http.StatusServiceUnavailable, "", "busy")
		}
		return nil
	}
	r.ai.Script(fakeopenai.Review("First.", injection("a.go")))
	id := r.request(ReviewRequest{Diff: strings.NewReader(
		newFileDiff("a.go", injectable, fillerLines("first", 70)) + newFileDiff("b.go", fillerLines("second", 70)))})
	job, err := r.step(StageReview)
	wantCode(t, err, fault.ProviderUnavailable)
	wantSame(t, "files", fileStatuses(r.read(id)), "a.go reviewed, b.go failed")

	down = false
	check(t, r.runJob(job))
	review := r.read(id)
	wantSame(t, "files", fileStatuses(review), "a.go reviewed, b.go reviewed")
	wantSame(t, "findings", len(review.Findings), 1)
	wantSame(t, "times that a.go was sent", strings.Count(strings.Join(r.prompts(), ""), "first0"), 1)
}

func TestALintersFindingsStandAloneOrBesideTheModels(t *testing.T) {
	t.Parallel()
	result := func(uri string, line int) string {
		return fmt.Sprintf(`{"ruleId": "rows-close", "level": "error", "message": {"text": "Rows are not closed."},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": %q}, "region": {"startLine": %d}}}]}`, uri, line)
	}
	lint := `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [` +
		result("file:///build/shop/db/store.go", 4) + "," + result("db/store.go", 90) + "," + result("other/db/store.go", 1) + `]}]}`
	for model, want := range map[string]int{"": 1, "reviewer": 2} {
		r := newReviewRig(t, func(cfg *config.Config) { cfg.Review.Model = model })
		r.ai.Script(fakeopenai.Review("", injection("db/store.go")))
		review := r.review(ReviewRequest{Diff: strings.NewReader(injectableDiff("db/store.go")), Findings: strings.NewReader(lint)})
		if len(review.Findings) != want || review.Stats.Dropped != 2 {
			t.Fatalf("model %q: %d findings and %d dropped, want %d and 2", model, len(review.Findings), review.Stats.Dropped, want)
		}
		wantSame(t, "the linter's code", review.Findings[want-1].QuotedCode.String(), "\treturn scan(rows, err)")
	}
}

func TestRecallOnlyAdvises(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.ai.Respond = func(fakeopenai.Request) fakeopenai.Answer { return fakeopenai.Review("", injection("store.go")) }
	off := *r
	off.rig = r.restarted(r.wire, func(cfg *config.Config) { cfg.Embedding.Enabled = false })
	diff := injectableDiff("store.go")

	empty := r.review(ReviewRequest{Diff: strings.NewReader(diff), Remember: true})
	recalled, without := r.reviewDiff(diff), off.reviewDiff(diff)
	local, err := New(r.cfg, nil, nil, r.p.log).Review(t.Context(), ReviewRequest{Diff: strings.NewReader(diff)})
	check(t, err)

	wantSame(t, "states", fmt.Sprintln(empty.Stats.SemanticRecall, empty.Stats.SemanticWrite, recalled.Stats.SemanticRecall,
		without.Stats.SemanticRecall, local.Stats.SemanticRecall), "no_matches upserted=1 injected off off\n")
	prompts := r.prompts()
	if prompts[0] != prompts[2] || prompts[0] != prompts[3] {
		t.Error("with nothing recalled, the prompt differs from that of a review without recall")
	}
	calls := r.ai.Requests(fakeopenai.Chat)
	if !strings.Contains(prompts[1], "formatted into SQL") || calls[1].Said("system") != calls[2].Said("system") {
		t.Errorf("the precedent belongs in the user turn alone:\n%s", prompts[1])
	}
	for _, other := range [][]finding.Finding{without.Findings, local.Findings} {
		if diff := cmp.Diff(other, recalled.Findings); diff != "" {
			t.Errorf("recall changed the findings:\n%s", diff)
		}
	}
}

func TestWithNoModelAReviewShowsItsPrecedents(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.ai.Script(fakeopenai.Review("", injection("store.go")))
	r.review(ReviewRequest{Diff: strings.NewReader(injectableDiff("store.go")), Remember: true})
	r.rig = r.restarted()

	review := r.reviewDiff(injectableDiff("coupons.go"))
	if len(review.Precedents) != 1 || review.Stats.Model != "" || review.Files[0].Reason != "no model ran" {
		t.Fatalf("%d precedents, model %q, files %v", len(review.Precedents), review.Stats.Model, review.Files)
	}
	_, err := r.store.Pool().Exec(t.Context(), `DELETE FROM occurrences`)
	check(t, err)
	wantSame(t, "precedents of the stored review once their comment is gone", len(r.read(review.ID).Precedents), 0)
}

func TestNoCredentialOrNULGetsThrough(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	inCode, inAnswer := rand.Text(), rand.Text()
	line := `	req.Header.Set("Authorization", "Bearer ` + inCode + `")`
	r.ai.Script(fakeopenai.Review("Uses password = \""+inAnswer+"\"\x00", fakeopenai.Finding{
		File: "client.go", QuotedCode: line, Severity: "high", Rationale: "The password `" + inAnswer + "` is in the source.\x00",
	}))
	r.push("head", newFileDiff("client.go", line, "\tsend(req) // \x00"))
	r.settle()
	later := r.reviewDiff(newFileDiff("other.go", line, "\tsend(req)"))

	wantSame(t, "comments", len(r.shop.Comments(1)), 1)
	everything, err := json.Marshal([]any{later, r.prompts(), r.github.Requests("", ""), pgtest.Value[string](t, r.store.Pool(), `
		SELECT string_agg(query_to_xml('TABLE ' || quote_ident(tablename), false, false, '')::text, '') FROM pg_tables WHERE schemaname = 'public'`)})
	check(t, err)
	for _, secret := range []string{inCode, inAnswer} {
		if at := strings.Index(string(everything), secret); at >= 0 {
			t.Errorf("a credential got through: %s", everything[max(at-200, 0):at+len(secret)])
		}
	}
}
