package review

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/config"
)

func location(uri string, line int, snippet string) string {
	return fmt.Sprintf(`"locations": [{"physicalLocation": {"artifactLocation": {"uri": %q}, "region": {"startLine": %d, "snippet": {"text": %q}}}}]`, uri, line, snippet)
}

// hit is a result on line 2.
func hit(uri string) string { return quoting(uri, 2, "") }

func quoting(uri string, line int, snippet string) string {
	return fmt.Sprintf(`{"message": {"text": %q}, %s}`, uri, location(uri, line, snippet))
}

func linted(t *testing.T, invocation string, results ...string) (ch Change) {
	t.Helper()
	log := fmt.Sprintf(`{"runs": [{"tool": {"driver": {"name": "lint"}}, "invocations": [{%s}], "results": [%s]}]}`, invocation, strings.Join(results, ","))
	if err := ch.ReadLint(strings.NewReader(log)); err != nil {
		t.Fatal(err)
	}
	return ch
}

var lintedChange = added("api/shop/mean.go", "a()", "sum(xs)") + added("api/util.go", "b()", "one(x)") + added("web/util.go", "c()", "two(x)") +
	added("main.go", "d()", "three(x)") + added("n.ipynb", "{", `"cells": [`, `"print(x)"`) + added(".env", "A=north", "B=south")

func TestALintersResultsAreAllAccountedFor(t *testing.T) {
	t.Parallel()
	const fix = `"fixes": [{"artifactChanges": [{"replacements": [{"deletedRegion": {"startLine": 2, "endLine": 3}, "insertedContent": {"text": "f()"}}]}]}]`
	for _, c := range [][]string{
		{"api/shop/mean.go:2", hit("shop/mean.go")},
		{"api/shop/mean.go:2", hit("../shop/mean.go")},
		{"api/shop/mean.go:2", hit("file:///app/shop/mean.go")},
		{"api/shop/mean.go:2", hit(`C:\ci\shop\api\shop\mean.go`)},
		{"api/shop/mean.go:2, api/util.go:2", hit("shop/mean.go"), hit("util.go")},
		{"main.go:2, 1 dropped", hit("main.go"), hit("util.go")},
		{"2 dropped, 1 warning", hit("/ci/shop/tools/main.go"), hit("/ci/shop/other.go")},
		{"web/util.go:2", quoting("util.go", 2, "two(x)")},
		{"util.go:0", hit("util.go")},
		{"mean.go:0", hit("mean.go")},
		{"1 dropped, 1 warning", hit("other.go")},
		{"1 dropped", quoting("main.go", 9, "")},
		{"main.go:0", quoting("main.go", 0, "")},
		{"main.go:0", quoting("main.go", 2, "older(x)")},
		{"main.go:1", quoting("main.go", 2, "d()")},
		{"main.go:2", quoting("main.go", 2, "d()\nthree(x)\ne()")},
		{"n.ipynb:0", hit("n.ipynb")},
		{"n.ipynb:3", quoting("n.ipynb", 1, "print(x)")},
		{"main.go:2", `{"message": {"text": "m"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "main.go"}, "region": {"startLine": 2, "endLine": 3}}}], ` + fix + `}`},
		{"main.go failed, 1 dropped, 1 unread", `{"ruleId": "invalid-syntax", "message": {"text": "m"}, ` + location("main.go", 9, "") + `}`},
	} {
		if got := outline(run(t, nil, linted(t, "", c[1:]...), lintedChange, Result{})); got != c[0] {
			t.Errorf("%s: got %q, want %q", c[1:], got, c[0])
		}
	}
}

func TestACheckoutSettlesALintersPaths(t *testing.T) {
	t.Parallel()
	files := []string{"api/main.go", "api/shop/mean.go", "api/util.go", "main.go", "mean.go", "web/util.go"}
	for _, c := range [][3]string{
		{"web/", "util.go", "web/util.go:2"},
		{"api/", "main.go", "1 dropped"},
		{"api/", "web/util.go", "web/util.go:2"},
		{"", "mean.go", "1 dropped"},
		{"", "/ci/shop/api/main.go", "1 dropped"},
		{"", "/ci/shop/main.go", "main.go:2"},
		{"", "util.go", "util.go:0"},
		{"", "nowhere.go", "api/shop/mean.go failed, api/util.go failed, web/util.go failed, main.go failed, n.ipynb failed, 1 dropped, 5 unread"},
	} {
		ch := linted(t, "", hit(c[1]))
		ch.LocateLint(Checkout{Top: t.TempDir(), Prefix: c[0], Files: files}, true)
		if got := outline(run(t, nil, ch, lintedChange, Result{})); got != c[2] {
			t.Errorf("%s in %q: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestAFileThatALinterCouldNotCheckIsNotClean(t *testing.T) {
	t.Parallel()
	change := added("a.js", "a()", "b()") + added("web/broken.js", "(")
	const one = "a.js:2, web/broken.js failed, 1 unread"
	for notification, want := range map[string]string{
		`"level": "error", "message": {"text": "No."}, ` + location("web/broken.js", 1, ""):                     one,
		`"level": "warning", "message": {"text": "Syntax error at line web/broken.js:1: unexpected"}`:           one,
		`"level": "error", "message": {"text": "A rule crashed."}`:                                              "a.js:2, a.js failed, web/broken.js failed, 2 unread",
		`"level": "error", "message": {"text": "No."}, ` + location("old.js", 1, ""):                            "a.js:2",
		`"level": "warning", "message": {"text": "A rule is deprecated."}, ` + location("web/broken.js", 1, ""): "a.js:2",
	} {
		ch := linted(t, `"executionSuccessful": false, "toolExecutionNotifications": [{`+notification+`}]`, hit("a.js"))
		if got := outline(run(t, nil, ch, change, Result{})); got != want {
			t.Errorf("%s: got %q, want %q", notification, got, want)
		}
	}
}

func TestOfANeverSendFileOnlyALintersLinesAreKept(t *testing.T) {
	t.Parallel()
	first := run(t, nil, linted(t, "", hit(".env")), lintedChange, Result{})
	if got := first.Findings[0].Context.String(); got != "B=south" {
		t.Errorf("the finding's context is %q", got)
	}
	if got := outline(run(t, nil, Change{}, lintedChange, first)); got != ".env:2" {
		t.Errorf("after a review without the linter: %q", got)
	}
	var order Order
	if err := order.ReadDiff(strings.NewReader("--- .env\n+++ new.txt\n@@ -1 +1 @@\n-a\n+b\n"), config.Privacy{}); err != nil || order.Files[0].Hunks != nil {
		t.Errorf("a file that was compared with one: %v, %v", order.Files, err)
	}
}
