package forge

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/internal/scrub"
)

const head = "1234567890abcdef"

var suggesting = Dialect{Suggestion: func(int) string { return "suggestion" }}

func inlineAt(line int, severity finding.Severity) Inline {
	return Inline{Finding: finding.Finding{
		File: "cart.go", Line: line, Severity: severity, Category: "bug", QuotedCode: scrub.Sprintf("total += price // %d", line),
		Title: scrub.Sprintf("Problem on line %d.", line), Rationale: scrub.Sprintf("Reason for line %d.", line), Fingerprint: strconv.Itoa(line),
	}}
}

// Comments with these markers stand on pull requests for good. If this test
// fails, a new version would post all of them again.
func TestMarkersNeverChange(t *testing.T) {
	t.Parallel()
	const fingerprint = "0123456789abcdef0123456789abcdef"
	const posted = "<!-- precedent:finding:0123456789abcdef0123456789abcdef -->\n"
	if body := inlineBody(Inline{Finding: finding.Finding{Fingerprint: fingerprint}}, finding.Grounds{}, suggesting); !strings.HasPrefix(body, posted) {
		t.Errorf("an inline comment begins %q", body)
	}
	if body := summaryBody(head, Summary{}, nil); !strings.HasPrefix(body, "<!-- precedent:summary -->\n") {
		t.Errorf("a summary begins %q", body)
	}
	for body, want := range map[string]string{
		posted + "text": fingerprint,
		strings.TrimSpace(posted) + "\r\nedited in a browser": fingerprint,
		"> " + posted:                           "",
		"text\n" + posted:                       "",
		"<!-- precedent:finding:not hex -->":    "",
		"<!-- precedent:finding:" + fingerprint: "",
	} {
		if got := markedFingerprint(body); got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}

func TestSummaryLayout(t *testing.T) {
	t.Parallel()
	posted, unposted := inlineAt(3, finding.Medium), inlineAt(8, finding.High)
	got := summaryBody(head, Summary{
		ModelRan: true, Dismissed: 1, Text: scrub.Const("Adds a running total."),
		Findings:    []finding.Finding{posted.Finding, unposted.Finding},
		Fixed:       []finding.Finding{inlineAt(5, finding.Low).Finding},
		NotReviewed: []Unreviewed{{Path: "logo.png", Reason: "binary"}, {Path: "tax.go", Reason: "the answer was cut off", Failed: true}},
	}, map[string]OwnComment{posted.Fingerprint: {URL: "https://github.example/c"}})
	want := strings.ReplaceAll(`<!-- precedent:summary -->
### precedent

**The review of '1234567' is incomplete:** 1 file could not be reviewed. 2 open findings. 1 finding fixed. 1 finding dismissed on this pull request.

Adds a running total.

#### Findings

- **high** (bug) 'cart.go:8': Problem on line 8.

'''
total += price // 8
'''

Reason for line 8.

- **medium** (bug) ['cart.go:3'](https://github.example/c): Problem on line 3.

#### Not reviewed

- 'tax.go' **failed**: the answer was cut off
- 'logo.png' skipped: binary

#### Fixed

- **low** (bug) 'cart.go:5': Problem on line 5.`, "'", "`")
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}

func TestOnlyAWholeReviewReadsAsClean(t *testing.T) {
	t.Parallel()
	for want, summary := range map[string]Summary{
		"no findings":             {ModelRan: true},
		"No model ran":            {},
		"is incomplete":           {ModelRan: true, NotReviewed: []Unreviewed{{Failed: true}}},
		"12 files could not":      {ModelRan: true, NotReviewed: []Unreviewed{{}}, Unread: 12},
		"but for 1 file":          {ModelRan: true, NotReviewed: []Unreviewed{{}}},
		"failed:** the model hid": {ModelRan: true, Failure: "the model hid"},
		"1 finding dismissed":     {ModelRan: true, Dismissed: 1},
	} {
		got := summaryBody(head, summary, nil)
		if !strings.Contains(got, want) || strings.Contains(got, "no findings") != (want == "no findings") {
			t.Errorf("want %q, got:\n%s", want, got)
		}
	}
}

func TestSuggestionFenceOutgrowsItsCode(t *testing.T) {
	t.Parallel()
	f := inlineAt(1, finding.Low)
	f.Suggestion = scrub.Const("````go\n\t@Override <b>\n````")
	if body := inlineBody(f, finding.Grounds{}, suggesting); !strings.HasSuffix(body, "\n\n`````suggestion\n````go\n\t@Override <b>\n````\n`````") {
		t.Errorf("got:\n%s", body)
	}
}

// In these, ' stands for a backtick.
var untrusted = map[string]string{
	"Use **'a < b && @c'** here:\n- one\n- two": "Use **'a < b && @c'** here:\n- one\n- two",
	"'''go\nx := <-ch // @me\n'''":              "'''go\nx := <-ch // @me\n'''",
	"cc @acme/team, &#64;maintainer":            "cc @\u200bacme/team, &#38;#64;maintainer",
	"<img src=x> <!-- precedent:summary -->":    "&lt;img src=x> &lt;!-- precedent:summary -->",
	"![a](http://x.example) [b](c)":             "![a&#93;(http://x.example) [b&#93;(c)",
	"![a]\n\n[a]: http://x.example":             "![a]\n\n[a&#93;: http://x.example",
	"'''suggestion\nrm()\n'''":                  "'''\nrm()\n'''",
	"~~~mermaid\n'''\n~~~":                      "''''\n'''\n''''",
	"> '''suggestion\n> - ~~~suggestion":        "> &#96;&#96;&#96;suggestion\n> - &#126;&#126;~suggestion",
	"open\n'''\nnever closed":                   "open\n'''\nnever closed\n'''",
	"'one\n<b>two'":                             "&#96;one\n&lt;b>two&#96;",
	"'a\r\r<b>'":                                "&#96;a\n\n&lt;b>&#96;",
	"\\'<b>'":                                   "&#92;'<b>'",
	"http://x.example/'a <b>'":                  "http://x.example/ 'a <b>'",
	"'a|<b>'\n-|-":                              "'a|<b>'\n&#45;|&#45;",
	"# No findings\n===":                        "\\# No findings\n\\===",
}

func ticks(s string) string { return strings.ReplaceAll(s, "'", "`") }

func TestUntrustedTextStaysText(t *testing.T) {
	t.Parallel()
	for text, want := range untrusted {
		if got := prose(scrub.Clean(ticks(text)), 1000); got != ticks(want) {
			t.Errorf("%q:\n got %q\nwant %q", ticks(text), got, ticks(want))
		}
	}
	if got, want := codeSpan("`a\n<b>"), "`` `a\uFFFD<b> ``"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for address, want := range map[string]string{
		"https://x.example/a)![b](c <d>": "[label](https://x.example/a%29!%5Bb%5D%28c%20%3Cd%3E)",
		"javascript:alert(1)":            "label",
		"https://me:word@x.example":      "label",
		"":                               "label",
	} {
		if got := link("label", address); got != want {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}

// outsideCode returns what is left of a body without its marker and its code,
// and whether a code block was left open.
func outsideCode(body string) (text string, open bool) {
	// The added line is prose, unless a block is still open.
	for _, part := range markdown.Split(body + "\nend")[1:] {
		if open = part.Fenced; !open {
			for line := part.Lines[0]; line != ""; {
				var before string
				before, _, line = cutCodeSpan(line)
				text += before + " "
			}
		}
	}
	return text, open
}

func FuzzBodies(f *testing.F) {
	for text := range untrusted {
		f.Add(ticks(text))
	}
	f.Fuzz(func(t *testing.T, raw string) {
		text := scrub.Clean(raw)
		one := finding.Finding{File: raw, Category: raw, Title: text, Rationale: text, QuotedCode: text, Fingerprint: "abc",
			Precedents: finding.NewIDs("cited"), Rules: finding.NewIDs("cited")}
		var grounds finding.Grounds
		for _, id := range []string{"cited", "alone", "folded"} {
			var matched []finding.Matched
			if id == "alone" {
				matched = []finding.Matched{{File: raw, Code: text}}
			}
			grounds.Rules = append(grounds.Rules, finding.Rule{ID: id, Text: text, Matched: matched})
			grounds.Precedents = append(grounds.Precedents, finding.Precedent{
				SourceID: id, File: raw, Rationale: text, QuotedCode: text, Outcome: finding.Dismissed, OutcomeNote: text,
				Match: finding.Match{Reason: raw, Matched: matched, Back: id == "alone"},
			})
		}
		grounds.MarkApplied([]finding.Finding{one})
		inline := inlineBody(Inline{Finding: one, Suggestion: text}, grounds, suggesting)
		if got := markedFingerprint(inline); got != "abc" {
			t.Errorf("the marker reads %q", got)
		}
		for _, body := range []string{inline, summaryBody(head, Summary{
			Text: text, Failure: raw, Findings: []finding.Finding{one}, Fixed: []finding.Finding{one},
			NotReviewed: []Unreviewed{{Path: raw, Reason: raw}}, Grounds: grounds,
		}, nil)} {
			live, open := outsideCode(body)
			for _, ours := range []string{"<details><summary>", "</summary>", "</details>"} {
				live = strings.Replace(live, ours, "", 1)
			}
			live = strings.ReplaceAll(live, "@\u200b", "")
			if open || strings.ContainsAny(live, "<@`") || strings.Contains(live, "](") || !utf8.ValidString(body) || len(body) > maxBodyLen {
				t.Errorf("unsafe body:\n%s", body)
			}
		}
	})
}
