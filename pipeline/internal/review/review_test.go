package review

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/prompt"
	"precedent/store"
)

func TestAnUnlistedFileMayBeOneThatTheForgeLeftOut(t *testing.T) {
	t.Parallel()
	cut := Change{Order: Order{Files: []diff.File{{Path: "a.go"}}}, Omitted: []forge.Omitted{{Unlisted: 12}}}
	if cut.lacksDiff("a.go") || !cut.lacksDiff("z.go") {
		t.Errorf("no diff for the listed file: %t; for another: %t", cut.lacksDiff("a.go"), cut.lacksDiff("z.go"))
	}
}

// reviewAll has the model review a change, and fails unless it read every file.
func reviewAll(t *testing.T, ai *fakeopenai.Server, change string) {
	t.Helper()
	server := httptest.NewServer(ai)
	defer server.Close()
	cfg := config.Default()
	cfg.Review.Model, cfg.Review.BaseURL = "reviewer", server.URL+"/v1"
	var ch Change
	if err := ch.ReadDiff(strings.NewReader(change), cfg.Privacy); err != nil {
		t.Fatal(err)
	}
	result := Reviewer{
		Chat:   models.New(cfg, nil, nil, admission.Build{}).Chat(store.Repo{}, models.Account{}),
		Budget: prompt.NewBudget(cfg.Review.MaxInputTokens, cfg.Recall.MaxTokens),
	}.Run(t.Context(), ch, Result{})
	if result.Failure != nil || len(result.Files) != 2 || slices.ContainsFunc(result.Files, func(f File) bool { return f.Status != FileReviewed }) {
		t.Fatalf("failure %v, files %v", result.Failure, result.Files)
	}
}

// hunks is a change of n separate lines in one file. Each new line starts with text.
func hunks(path, text string, n int) string {
	var change strings.Builder
	fmt.Fprintf(&change, "diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n", path)
	for i := range n {
		fmt.Fprintf(&change, "@@ -%[1]d +%[1]d @@\n-old()\n+%[2]s%[3]d()\n", 10*i+1, text, i)
	}
	return change.String()
}

func TestAHugeDiffIsSplitAndAllOfItIsRead(t *testing.T) {
	t.Parallel()
	ai, sent := &fakeopenai.Server{}, ""
	reviewAll(t, ai, hunks("many.go", "hunk", 2500)+hunks("wide.js", strings.Repeat("f(1);", 42000)+"theEnd", 1))
	for _, request := range ai.Requests(fakeopenai.Chat) {
		if sent += request.Said("user"); request.InputTokens > config.Default().Review.MaxInputTokens {
			t.Errorf("a prompt of %d tokens", request.InputTokens)
		}
	}
	if n, whole := strings.Count(sent, "\n+hunk"), strings.Contains(sent, "theEnd0()"); n != 2500 || !whole {
		t.Errorf("%d hunks were sent; the long line's end: %t", n, whole)
	}
}

func TestACutOffAnswerIsAskedForAgainInHalves(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{Respond: func(request fakeopenai.Request) fakeopenai.Answer {
		if said := request.Said("user"); strings.Contains(said, "left0") && strings.Contains(said, "right0") {
			return fakeopenai.Answer{Content: `{"findings": [`, FinishReason: "length"}
		}
		return fakeopenai.Review("Fine.")
	}}
	if reviewAll(t, ai, hunks("a.go", "left", 60)+hunks("b.go", "right", 60)); len(ai.Requests("")) != 3 {
		t.Errorf("%d calls, want the whole and its halves", len(ai.Requests("")))
	}
}

func TestALintersRangeMayReachPastTheHunk(t *testing.T) {
	t.Parallel()
	files, err := diff.Parse(strings.NewReader("--- a/db.go\n+++ b/db.go\n@@ -2 +2 @@\n-\tone()\n+\ttwo()\n"))
	for snippet, want := range map[string]int{"func f() {\n\ttwo()\n}": 1, "func f() {\n\tother()\n}": 0} {
		c := collector{files: files, result: &Result{}}
		c.addLinted(LintFinding{Finding: finding.Finding{File: "db.go", Line: 1, EndLine: 3, QuotedCode: scrub.Clean(snippet)}})
		if err != nil || len(c.result.Findings) != want {
			t.Errorf("%q: got %d findings and %v, want %d", snippet, len(c.result.Findings), err, want)
		}
	}
}
