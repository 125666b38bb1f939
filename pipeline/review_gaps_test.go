package pipeline

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
)

func TestAFileThatGitHubLeavesOutIsNeitherCleanNorFixed(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("store.go")
	r.push("a", injectableDiff("store.go"))
	r.settle()
	huge := strings.Repeat("x\n", 21_000)
	r.push("b", newFileDiff("store.go", injectable, huge)+newFileDiff("go.sum", huge))
	r.settle()

	review := r.read(2)
	wantSame(t, "unread, open and fixed", [3]int{review.Stats.Unread, len(review.Findings), len(review.Fixed)}, [3]int{1, 1, 0})
	if summary := r.summary(); !strings.Contains(summary, "is incomplete:** 1 file") {
		t.Errorf("the summary:\n%s", summary)
	}
}

// lintLog is a log with one result in db.go.
func lintLog(tool, message string, line, endLine int, snippet string) *strings.Reader {
	return strings.NewReader(fmt.Sprintf(`{"runs": [{"tool": {"driver": {"name": %q}}, "results": [{"message": {"text": %q}, "locations": [
		{"physicalLocation": {"artifactLocation": {"uri": "db.go"}, "region": {"startLine": %d, "endLine": %d, "snippet": {"text": %q}}}}]}]}]}`,
		tool, message, line, endLine, snippet))
}

func noModel(cfg *config.Config) { cfg.Review.Model = "" }

func TestASecretScannersFindingIsKeptAndItsSnippetIsNot(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, noModel)
	secret := "Tr0ub4dor" + "x9Kq2mZ"
	change := newFileDiff("db.go", `password := "`+secret+`"`)
	id := r.request(ReviewRequest{Diff: strings.NewReader(change), Findings: lintLog("Gitleaks", "Found "+secret, 1, 1, secret)})
	wantSame(t, "queued requests that hold it", r.count(`SELECT count(*) FROM reviews WHERE strpos(request::text, $1) > 0`, secret), 0)
	r.settle()
	wantSame(t, "findings", len(r.read(id).Findings), 1)

	review := r.review(ReviewRequest{Diff: strings.NewReader(change), Findings: lintLog("lint", "A magic string.", 1, 1, secret)})
	wantSame(t, "findings of a linter that points at it by chance", len(review.Findings), 1)
}

func TestACredentialInAPathIsScrubbedAndItsFindingKept(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	token := "ghp_" + "R8x2LmQ9vT4kWz7NpB3cYd6HsJ1fGa5UeK0o"
	r.ai.Script(fakeopenai.Review("", injection("cache/[REDACTED]/store.go")))
	review := r.reviewDiff(injectableDiff("cache/" + token + "/store.go"))
	wantSame(t, "findings", len(review.Findings), 1)
	wantSame(t, "reviews that hold it", r.count(`SELECT count(*) FROM reviews WHERE strpos(result::text, $1) > 0`, token), 0)
}

func TestWhatALinterNoLongerReportsIsFixed(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, noModel)
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: newFileDiff("db.go", `import "os"`)})
	unused := func() io.Reader { return lintLog("vet", "Unused.", 1, 1, "") }
	clean := func(tool string) io.Reader {
		return strings.NewReader(`{"runs": [{"tool": {"driver": {"name": "` + tool + `"}}, "results": []}]}`)
	}
	var got []string
	for _, log := range []io.Reader{unused(), unused(), clean("other"), clean("vet")} {
		review := r.review(ReviewRequest{PR: 1, Post: true, Findings: log})
		got = append(got, fmt.Sprint(len(review.Findings), "/", len(review.Fixed)))
	}
	wantSame(t, "open/fixed", strings.Join(got, " "), "1/0 1/0 1/0 0/1")
	wantSame(t, "comments", len(r.shop.Comments(1)), 1)
}

func TestAPullRequestsNeverSendFileHoldsNoFinding(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.ai.Script(fakeopenai.Review("", fakeopenai.Finding{File: ".env", QuotedCode: "REGION=", Title: "A guess", Rationale: "Made up."}))
	r.push("a", injectableDiff("store.go")+newFileDiff(".env", "REGION=withheld"))
	r.settle()
	wantSame(t, "reviews that hold its text", r.count(`SELECT count(*) FROM reviews WHERE result::text LIKE '%withheld%'`), 0)
	wantSame(t, "comments", len(r.shop.Comments(1)), 0)
	if summary := r.summary(); !strings.Contains(summary, "A guess *(unplaced") || strings.Contains(summary, "no findings") {
		t.Errorf("the summary:\n%s", summary)
	}
}
