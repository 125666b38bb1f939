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

// run has the model, if there is one, review a change.
func run(t *testing.T, ai *fakeopenai.Server, ch Change, change string, earlier Result, adjust ...func(*Reviewer)) Result {
	t.Helper()
	cfg := config.Default()
	if ai != nil {
		server := httptest.NewServer(ai)
		defer server.Close()
		cfg.Review.Model, cfg.Review.BaseURL = "reviewer", server.URL+"/v1"
	}
	if err := ch.ReadDiff(strings.NewReader(change), cfg.Privacy); err != nil {
		t.Fatal(err)
	}
	reviewer := Reviewer{
		Chat:   models.New(cfg, nil, nil, admission.Build{}).Chat(store.Repo{}, models.Account{}),
		Budget: prompt.NewBudget(cfg.Review.MaxInputTokens, cfg.Recall.MaxTokens),
	}
	for _, fn := range adjust {
		fn(&reviewer)
	}
	return reviewer.Run(t.Context(), ch, earlier)
}

// reviewAll fails unless the model read every file.
func reviewAll(t *testing.T, ai *fakeopenai.Server, change string) {
	t.Helper()
	result := run(t, ai, Change{}, change, Result{})
	if result.Failure != nil || len(result.Files) != 2 || slices.ContainsFunc(result.Files, func(f File) bool { return f.Status != FileReviewed }) {
		t.Fatalf("failure %v, files %v", result.Failure, result.Files)
	}
}

// added is the diff that adds a file with these lines.
func added(path string, lines ...string) string {
	return fmt.Sprintf("--- /dev/null\n+++ b/%s\n@@ -0,0 +1,%d @@\n+%s\n", path, len(lines), strings.Join(lines, "\n+"))
}

// outline says in one line what became of a review's findings.
func outline(r Result) string {
	var all []string
	for _, f := range slices.Concat(r.Findings, r.Unplaced) {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s:%d %s", f.File, f.Line, f.SuggestedPatch.TrimSpace())))
	}
	for _, f := range r.Files {
		if f.Status == FileFailed {
			all = append(all, f.Path+" failed")
		}
	}
	for i, n := range []int{len(r.Fixed), r.Stats.Dropped, r.Stats.Unread, min(len(r.Stats.LinterWarning), 1)} {
		if n > 0 {
			all = append(all, fmt.Sprint(n, " ", []string{"fixed", "dropped", "unread", "warning"}[i]))
		}
	}
	return strings.Join(all, ", ")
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

func TestTheSummaryDescribesTheWholeChangeAfterEachPush(t *testing.T) {
	t.Parallel()
	ai, first := &fakeopenai.Server{}, hunks("a.go", "pay", 10)
	var result Result
	for _, push := range []struct{ change, said, want string }{
		{first, "Pays.", "Pays."},
		{first + added("README", "typo"), "Mends a typo.", "Pays."},
		{first + hunks("b.go", "refund", 10), "Refunds.", "Pays.\n\nRefunds."},
		{hunks("c.go", "bill", 1), "Bills.", "Bills."},
	} {
		ai.Script(fakeopenai.Review(push.said))
		if result = run(t, ai, Change{}, push.change, result); result.Summary.String() != push.want {
			t.Errorf("after %q the summary is %q, want %q", push.said, result.Summary, push.want)
		}
	}
}

func TestAFileWithoutItsContentIsUnread(t *testing.T) {
	t.Parallel()
	change := "Only in new: fresh.py\nOnly in old: gone.py\nOnly in new: go.sum\n--- old/a.py\n+++ new/a.py\n@@ -1 +1 @@\n-x\n+y\n"
	if got := outline(run(t, &fakeopenai.Server{}, Change{}, change, Result{})); got != "1 unread" {
		t.Errorf("got %q", got)
	}
}

func TestANotebooksOutputsAreCutShort(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	ai.Script(fakeopenai.Review("", fakeopenai.Finding{File: "n.ipynb", QuotedCode: "hits / total", Rationale: "Zero."}))
	lines := slices.Concat([]string{`   "outputs": [`}, slices.Repeat([]string{`     "<tr>",`}, 500), []string{`   ],`, `    "hits / total"`})
	result := run(t, ai, Change{}, added("n.ipynb", lines...), Result{})
	if rows := strings.Count(ai.Requests("")[0].Said("user"), "<tr>"); rows > 20 || outline(result) != "n.ipynb:503" {
		t.Errorf("%d rows were sent, and the result is %q", rows, outline(result))
	}
}

func TestARulesFindingIsFixedOnlyIfItsLineChanged(t *testing.T) {
	t.Parallel()
	const line = "seed := rand.Int() "
	broken := finding.Rule{ID: "r00000001", Status: finding.Approved, Matched: []finding.Matched{{File: "a.go", Line: 1, EndLine: 1, Code: scrub.Clean(line)}}}
	first := run(t, nil, Change{Rules: []finding.Rule{broken}}, added("a.go", line), Result{})
	for name, c := range map[string]struct {
		change     Change
		line, want string
	}{
		"still broken": {Change{Rules: []finding.Rule{broken}}, line, "a.go:1"},
		"retired":      {Change{}, line, ""},
		"mended":       {Change{}, "seed := secureInt()", "1 fixed"},
		"respaced":     {Change{}, "seed := rand.Int()", "1 fixed"},
	} {
		if got := outline(run(t, nil, c.change, added("a.go", c.line), first)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
