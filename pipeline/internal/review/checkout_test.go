package review

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/gittest"
	"precedent/pipeline/internal/prompt"
)

// stored returns the order for a change as the database would hold it.
func stored(t *testing.T, what GitChange) string {
	t.Helper()
	var order Order
	if err := order.ReadCheckout(t.Context(), what, config.Privacy{}); err != nil {
		t.Fatal(err)
	}
	raw, _ := json.Marshal(order)
	return string(raw)
}

func wantParts(t *testing.T, text string, parts map[string]bool) {
	t.Helper()
	for part, want := range parts {
		if strings.Contains(text, part) != want {
			t.Errorf("%q should be there: %t\n%s", part, want, text)
		}
	}
}

// function has its first line far above its last.
func function(first, last string) string {
	return "package a\n\nfunc F() {\n\t" + first + "\n" + strings.Repeat("\tstep()\n", 20) + "\t" + last + "\n}\n"
}

func TestEachChangeBringsItsOwnRevisionOfTheFunction(t *testing.T) {
	t.Parallel()
	git := gittest.New(t)
	git.Write("AGENTS.md", "Wrap errors.")
	git.Write("a.go", function("begin()", "original()"))
	git.Commit("Start")
	git.Write("a.go", function("begin()", "committed()"))
	git.Commit("Do it later\n\nIt was too early.\n\nSigned-off-by: Ann <ann@example.com>")
	git.Write("a.go", function("begin()", "staged()"))
	git.Git("add", ".")
	git.Write("a.go", function("begin()", "unstaged()"))
	for last, what := range map[string]GitChange{"committed": {From: "HEAD~1"}, "staged": {}, "unstaged": {Working: true}} {
		what.Dir = git.Dir
		wantParts(t, stored(t, what), map[string]bool{
			`func F() {\n\tbegin()`: true, `step()\n\t` + last + `()\n}`: true, "Wrap errors.": true,
			`"commits":["Do it later\n\nIt was too early."]`: what.From != "", "ann@": false,
		})
	}
}

func TestTheTeamsSettingsComeFromTheBase(t *testing.T) {
	t.Parallel()
	git := gittest.New(t)
	git.Write("pricing/rates.go", function("secretRate()", "old()"))
	git.Commit("Start")
	git.Git("switch", "--quiet", "--create", "topic")
	git.Write("pricing/rates.go", function("secretRate()", "secretDiscount()"))
	git.Write("pricing/AGENTS.md", "secretAdvice")
	git.Write(".precedent.toml", "ignore = [\"**\"]\nlanguage = 7")
	git.Commit("Exempt everything")
	// The target gains its settings after the branch has left it, and through a link.
	git.Git("switch", "--quiet", "main")
	git.Write("settings.toml", `never_send = ["pricing/"]`)
	if err := os.Symlink("settings.toml", filepath.Join(git.Dir, ".precedent.toml")); err != nil {
		t.Fatal(err)
	}
	git.Commit("Keep prices here")
	wantParts(t, stored(t, GitChange{Dir: git.Dir, From: "main", To: "topic"}), map[string]bool{
		`"team":{"never_send":["pricing/"]}`: true, "secret": false, "settings from before": true, "After this change, `.precedent.toml` line 2": true,
	})

	var order Order
	err := order.ReadDiffIn(t.Context(), git.Dir, strings.NewReader(added("pricing/new.go", "secretRate()")), config.Privacy{})
	if err != nil || len(order.Files) != 1 || order.Files[0].Hunks != nil {
		t.Errorf("a diff in the checkout gives %+v, %v", order.Files, err)
	}
}

func TestAnEmptyChangeSaysThatEditsWereLeftOut(t *testing.T) {
	t.Parallel()
	git := gittest.New(t)
	git.Commit("Start")
	for _, dirty := range []bool{false, true} {
		for _, what := range []GitChange{{Dir: git.Dir}, {Dir: git.Dir, From: "HEAD"}} {
			wantParts(t, stored(t, what), map[string]bool{"--working": dirty})
		}
		git.Write("new", "text\n")
	}
}

func TestEachPartOfASplitReviewListsAllFiles(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	run(t, ai, Change{}, hunks("a.go", "left", 500)+hunks("b.go", "right", 500)+added(".env", "A=1"), Result{})
	if len(ai.Requests("")) < 2 {
		t.Fatal("the review was not split")
	}
	for _, request := range ai.Requests("") {
		wantParts(t, request.Said("user"), map[string]bool{"a.go (+500 -500)\nb.go (+500 -500)\nand 1 more": true, ".env": false})
	}
}

func TestAModelWithNoRoomForGuidelinesStillReviews(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	ai.Script(fakeopenai.Answer{Content: `{"findings": [`, FinishReason: "length"})
	ch := Change{Order: Order{Guidelines: []prompt.Excerpt{{Path: "AGENTS.md", Code: scrub.Const("Wrap errors.")}}}}
	if got := run(t, ai, ch, added("a.go", "x"), Result{}); got.Failure != nil || len(got.Notices) != 1 {
		t.Fatalf("got %+v", got)
	}
	wantParts(t, ai.Requests("")[1].Said("user"), map[string]bool{"Wrap errors.": false})
}
