package judge

import (
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// on returns a thread on the last line of the code.
func on(file, code, comment string) *store.Thread {
	t := &store.Thread{}
	t.File, t.Line, t.EndLine = file, 30, 30
	t.QuotedCode, t.Context, t.Rationale = scrub.Clean(code), scrub.Clean(code), scrub.Clean(comment)
	return t
}

func suggest(code string) string { return "```suggestion\n" + code + "\n```" }

func TestKinds(t *testing.T) {
	t.Parallel()
	const code = "func load(path string) Config {\n\tdata := readAll(path)"
	for want, comments := range map[finding.Kind][]string{
		finding.Chatter: {
			"ACK", "LGTM", "Thanks!", "Nice, good catch.", "Fixed in 3f9a2c1d.", "Note to reviewers: this only moved.", "@lee",
			"N.B. the caller has already checked this.", "Tested locally with a large file.", "I think this is fine.",
		},
		finding.OneOff: {"Typo: recieve", "What does this return for a folder?", "This reads the wrong file after a rotation."},
		finding.Lesson: {
			"Use `readAllLimited` instead.", "We usually pass a context first.", "Please check the error.", "nit: trailing whitespace",
			suggest("\tdata := readAllLimited(path)"),
		},
	} {
		for _, comment := range comments {
			if got := Read(on("config.go", code, comment)).Kind; got != want {
				t.Errorf("%q: got %s, want %s", comment, got, want)
			}
		}
	}
}

func TestTheFlawIsWhatTheFixRemovedOrTheCommentNames(t *testing.T) {
	t.Parallel()
	const code = "raw = fetch(url)\ndoc = yaml.load(raw)"
	later := on("a.py", code, "Unsafe.")
	later.Sequel = finding.Sequel{Fate: finding.Changed, Fix: scrub.Clean("doc = yaml.safe_load(raw)")}
	for name, thread := range map[string]*store.Thread{"a suggestion": on("a.py", code, suggest("doc = yaml.safe_load(raw)")), "a later commit": later} {
		f := FlawOf(thread)
		if !slices.Equal(f.Lines, []string{"doc = yaml.load(raw)"}) || !slices.Equal(f.Removed, []string{"load"}) || !slices.Equal(f.Added, []string{"safe_load"}) {
			t.Errorf("%s: got %+v", name, f)
		}
	}
	if f := FlawOf(on("a.py", code, "`load` runs any code, unlike `fetch`.")); f.Fixed || !slices.Equal(f.Named, []string{"load"}) {
		t.Errorf("a name: got %+v", f)
	}
	whole := on("a.py", code, "Unsafe.")
	whole.EndLine = 0
	if f := FlawOf(whole); len(f.Lines) != 2 {
		t.Errorf("a quotation with no range: got %q", f.Lines)
	}
}

func TestOneAskInManyWordings(t *testing.T) {
	t.Parallel()
	for want, threads := range map[string][]*store.Thread{
		"Use `parseStrict` where it applies.": {
			on("a.ts", "const n = parse(text);", "Use `parseStrict` instead."),
			on("b.ts", "return parse(body);", suggest("return parseStrict(body);")),
		},
		"Put a space between a keyword and its parenthesis.": {
			on("A.java", "if(ready) {", suggest("if (ready) {")), on("b.c", "while(more) {", "nit: missing space"),
		},
		"Remove imports that the file does not need.": {
			on("a.py", "import os", "Not needed."), on("b.c", "#include <time.h>", "```suggestion\n```"),
		},
		"Leave no white space at the end of a line.": {on("a.rb", "# Copyright 2024 Shop", "Trailing whitespace here and below.")},
	} {
		for _, thread := range threads {
			if asks := Read(thread).Asks; len(asks) == 0 || asks[0].Key != want {
				t.Errorf("%q on %q: got %+v, want %q", thread.Rationale, thread.QuotedCode, asks, want)
			}
		}
	}
}

func TestAWordInPassingIsNoAsk(t *testing.T) {
	t.Parallel()
	for _, comment := range []string{
		"The title is cut after sanitize_ref has run.",
		"These codes leak into the core package.",
		"The deadlock report came from the old scheduler. " + strings.Repeat("It ran every job on the first worker. ", 5),
	} {
		if asks := Read(on("a.go", "run(job)", comment)).Asks; len(asks) > 0 {
			t.Errorf("%q: got %q", comment, asks[0].Key)
		}
	}
}

func TestProseIsTheWritersOwnWords(t *testing.T) {
	t.Parallel()
	for comment, want := range map[string]string{
		"> Why is it so?\n\n@lee see [the guide](https://example.com/g), ~~not~~ now":                            "see the guide, now",
		"_⚠️ Potential issue_ | _🟠 Major_\n\n**Close the file**\n\nIt stays open.\n<details>Run this.</details>": "Close the file. It stays open.",
		"**[Suggestion]** Close it.":                   "Close it.",
		"![high](https://example.com/h.svg) Close it.": "Close it.",
		"In 3f9a2c1d: `**kwargs` is _not_ needed":      "`**kwargs` is _not_ needed",
	} {
		if got := Read(on("a.py", "f = open(p)", comment)).Prose; got != want {
			t.Errorf("%q: got %q, want %q", comment, got, want)
		}
	}
}

func TestLaterCodeSaysWhatBecameOfTheLines(t *testing.T) {
	t.Parallel()
	const lead, flagged = "let session = store.open_session(user)?;\n", "let token = session.token().unwrap();"
	for name, c := range map[string]struct {
		later string
		want  finding.Sequel
	}{
		"kept":       {lead + "  " + flagged, finding.Sequel{Fate: finding.Kept}},
		"mended":     {lead + "let token = session.token()?;", finding.Sequel{Fate: finding.Changed, Fix: scrub.Clean("let token = session.token()?;")}},
		"taken out":  {lead + "audit(&user);", finding.Sequel{Fate: finding.Changed}},
		"not there":  {"fn main() {}", finding.Sequel{}},
		"led to two": {lead + "audit(&user);\n" + lead + "drop(guard);", finding.Sequel{}},
	} {
		if got := NewCode(scrub.Clean(c.later).Lines()).Follow(on("a.rs", lead+flagged, "This can panic.")); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzAnyThreadCanBeRead(f *testing.F) {
	f.Add("a.c", "if(x) {", suggest("if (x) {"))
	f.Add("", "", "")
	f.Add("a.md", "\n", "**\n# \n<details>`` ```suggestion")
	f.Add("x", "İ(ASSERTs)", "İİİİ missing `s` `ASSERTs`. rename. "+strings.Repeat("a ", 40))
	f.Fuzz(func(t *testing.T, file, code, comment string) {
		if r := Read(on(file, code, comment)); r.Kind == "" || len(r.Lines) == 0 {
			t.Errorf("got %+v", r)
		}
	})
}
