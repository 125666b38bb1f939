package review

import (
	"strings"
	"testing"

	"precedent/internal/testkit/fakeopenai"
)

var twins = []string{"if late:", "    stop()", "if broken:", "    stop()"}

func says(file, quote, patch string) fakeopenai.Answer {
	return fakeopenai.Review("", fakeopenai.Finding{File: file, QuotedCode: quote, SuggestedPatch: patch, Title: "Wrong", Rationale: "It is wrong."})
}

func TestAnUnclearQuoteIsAskedForOnce(t *testing.T) {
	t.Parallel()
	vague, twice := says("a.py", "the last call", "fail()"), says("a.py", "stop()", "fail()")
	exact := says("a.py", "if broken:\n    stop()", "if broken:\n    fail()")
	numbered := fakeopenai.Answer{Content: `{"findings": [{"file": "a.py", "quoted_code": "stop()", "line": 4, "title": "Wrong", "suggested_patch": "fail()"}]}`}
	for name, c := range map[string]struct {
		answers []fakeopenai.Answer
		want    string
	}{
		"exact":            {[]fakeopenai.Answer{exact}, "a.py:3 if broken:\n    fail()"},
		"mended":           {[]fakeopenai.Answer{vague, exact}, "a.py:3 if broken:\n    fail()"},
		"wrong file":       {[]fakeopenai.Answer{says("b.py", "if late:", ""), says("a.py", "if late:", "")}, "a.py:1"},
		"still vague":      {[]fakeopenai.Answer{vague, vague}, "a.py:0"},
		"withdrawn":        {[]fakeopenai.Answer{vague, fakeopenai.Review("")}, "a.py:0"},
		"refused":          {[]fakeopenai.Answer{vague, {Refusal: "No."}}, "a.py:0"},
		"repeated, mended": {[]fakeopenai.Answer{twice, exact}, "a.py:3 if broken:\n    fail()"},
		"still repeated":   {[]fakeopenai.Answer{twice, twice}, "a.py:2"},
		"with its line":    {[]fakeopenai.Answer{numbered}, "a.py:4"},
		"never-send":       {[]fakeopenai.Answer{says(".env", "REGION=", ""), says(".env", "REGION=", "")}, ".env:0"},
	} {
		ai := &fakeopenai.Server{}
		ai.Script(c.answers...)
		got := outline(run(t, ai, Change{}, added("a.py", twins...)+added(".env", "REGION=north"), Result{}))
		if calls := len(ai.Requests("")); got != c.want || calls != len(c.answers) {
			t.Errorf("%s: got %q after %d calls, want %q", name, got, calls, c.want)
		}
	}
}

func TestAFindingDoesNotMoveToItsTwin(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	ai.Script(fakeopenai.Answer{Content: `{"findings": [{"file": "a.py", "quoted_code": "stop()", "line": 4, "title": "Wrong"}]}`})
	first := run(t, ai, Change{}, added("a.py", twins...), Result{})
	for want, lines := range map[string][]string{
		"a.py:6":  append([]string{"import os", ""}, twins...),
		"1 fixed": {"if late:", "    stop()", "if broken:", "    fail()"},
	} {
		if got := outline(run(t, ai, Change{}, added("a.py", lines...), first)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnUnplacedFindingStaysUntilItsFileIsReadAgain(t *testing.T) {
	t.Parallel()
	ai, file := &fakeopenai.Server{}, hunks("a.go", "pay", 2)
	ai.Script(says("a.go", "the payment", ""), says("a.go", "the payment", ""))
	first := run(t, ai, Change{}, file, Result{})
	if got := outline(run(t, ai, Change{}, file+added("b.go", "x"), first)); got != "a.go:0" {
		t.Errorf("after a push to another file: %q", got)
	}
	got := outline(run(t, ai, Change{}, hunks("a.go", "pay", 3), first))
	if sent := ai.Requests("")[3].Said("user"); got != "" || !strings.Contains(sent, "pay0") {
		t.Errorf("after a push to its file: %q, from:\n%s", got, sent)
	}
}

func TestOnlyLinksFromThePromptAreKept(t *testing.T) {
	t.Parallel()
	for said, want := range map[string]string{
		"See http://shop.example/pull/12.":                 "See http://shop.example/pull/12.",
		"Use `https://shop.example/pull/12`.":              "Use `https://shop.example/pull/12`.",
		"As [before](http://shop.example/pull/12).":        "As [before](http://shop.example/pull/12).",
		"See http://shop.example/pull/1, www.shop.example": "See (link removed), (link removed)",
		"As [the guide](https://docs.example/a?b=1) says.": "As the guide says.",
		"![https://x.example](https://x.example/i.png)":    "(link removed)",
	} {
		ai := &fakeopenai.Server{}
		ai.Script(fakeopenai.Review(said, fakeopenai.Finding{File: "a.go", QuotedCode: "get(", Title: said, Rationale: said}))
		r := run(t, ai, Change{}, added("a.go", `get("http://shop.example/pull/12")`), Result{})
		if f := r.Findings[0]; r.Summary.String() != want || f.Title != r.Summary || f.Rationale != r.Summary {
			t.Errorf("got %q, %q and %q, want %q", r.Summary, f.Title, f.Rationale, want)
		}
	}
}
