package recall

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/judge"
	"precedent/store"
)

// history is findings in memory. They go through all but the vector retriever,
// which needs Postgres. A finding's id is its index, and so is its occurrence's.
type history []store.Remembered

func (h history) with(path, code, comment string) history {
	id := int64(len(h))
	return append(slices.Clone(h), store.Remembered{
		Finding: store.Finding{ID: id, Path: path, Category: finding.DefaultCategory, QuotedCode: scrub.Clean(code), Context: scrub.Clean(code)},
		Raised:  []store.Raised{{OccurrenceID: id, Outcome: finding.Unknown, Opening: scrub.Clean(comment)}}, Times: 1,
	})
}

var usual = Limits{MinConfidence: config.Default().Recall.MinConfidence, PerHunk: config.Default().Recall.MaxPrecedents}

var offered = Limits{MinConfidence: usual.MinConfidence, PerHunk: usual.PerHunk, Depth: Offered}

func (h history) find(limits Limits, files ...diff.File) []*Choice {
	chooser := newChooser(limits, true, judge.NewChange(files))
	for p := range eachPart(files) {
		scan, profiles := newTermScan(p.terms()), map[int64]*profile{}
		for _, f := range h {
			scan.visit(f.ID, SketchTerms(f.Finding))
		}
		scan.finish()
		for _, f := range h {
			profiles[f.ID] = newProfile(f)
		}
		chooser.add(Query{repeatsFrom: limits.repeatsFrom()}.judge(scan, p, retrieved{hits: scan.retrieve(p.terms())}, profiles))
	}
	return chooser.result()
}

// changeOf is a hunk from line 10, whose lines start with their markers.
func changeOf(path string, lines ...string) diff.File {
	hunk, old, now := diff.Hunk{}, 10, 10
	for _, text := range lines {
		line := diff.Line{Op: diff.Op(text[:1]), Text: scrub.Clean(text[1:])}
		if line.Op != diff.Added {
			line.Old, old = old, old+1
		}
		if line.Op != diff.Removed {
			line.New, now = now, now+1
		}
		hunk.Lines = append(hunk.Lines, line)
	}
	return diff.File{Path: path, Hunks: []diff.Hunk{hunk}}
}

func marked(marker, code string) []string {
	return strings.Split(marker+strings.ReplaceAll(code, "\n", "\n"+marker), "\n")
}

func adding(path, code string) diff.File { return changeOf(path, marked("+", code)...) }

func ids(choices []*Choice) []int64 {
	var ids []int64
	for _, c := range choices {
		ids = append(ids, c.OccurrenceID)
	}
	return ids
}

func describe(choices []*Choice) (text string) {
	for _, c := range choices {
		text += fmt.Sprintf("\n\t%d: %.2f, %s", c.OccurrenceID, c.Match.Confidence, c.Match.Reason)
	}
	return text
}

// filler is n lines of code that has nothing to do with any finding.
func filler(n int) string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf([]string{"gauge%d.Observe(sample%[1]d)", "if tick%d > horizon {", "\tskew[%d] -= drift", "}"}[i%4], i)
	}
	return strings.Join(lines, "\n")
}

const (
	injection = "query := fmt.Sprintf(\"SELECT id FROM orders WHERE email = '%s'\", email)\nrows, err := s.db.QueryContext(ctx, query)\nif err != nil {\n\treturn nil, err\n}"
	nPlusOne  = "for order in orders:\n    customer = Customer.objects.get(pk=order.customer_id)\n    totals[customer.region] += order.amount"
	overflow  = "size_t total = count * width;\nchar *copy = malloc(total + 1);\nmemcpy(copy, source, total);\ncopy[total] = 0;"
	sleep     = "time.Sleep(5 * time.Second)"
	unsafe    = "el.innerHTML = comment;"
	licence   = "// Copyright 2024 The Shop Authors. All rights reserved.\n// Use of this source code is governed by a BSD-style\n// license that can be found in the LICENSE file."
	apache    = "Licensed under the Apache License, Version 2.0 (the \"License\");\nyou may not use this file except in compliance with the License.\n\nUnless required by applicable law or agreed to in writing, software\ndistributed under the License is distributed on an \"AS IS\" BASIS,"
)

// sizes are histories of one finding, of a few, and of a few hundred, each with that finding first.
func sizes(path, code string) []history {
	one := history{}.with(path, code, "Please look at this again.")
	few := one.with("cart/total.go", "discount := subtotal * coupon.Percent / 100\ncart.Total -= discount", "This rounds the wrong way.").
		with("web/session.ts", "const token = localStorage.getItem('session');\nheaders.Authorization = token;", "Keep it in a cookie.")
	many := few
	for i := range 200 {
		many = many.with(fmt.Sprintf("gen/part%d.go", i%9), fmt.Sprintf("widget%d, err := assemble%d(ctx, parts[%d])\nif err != nil {\n\treturn nil, err\n}", i, i%7, i), "Wrap it.")
	}
	return []history{one, few, many}
}

func TestARepeatIsFoundInAHistoryOfAnySize(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flagged, changed, reason string }{
		"verbatim":     {injection, injection, "same code"},
		"one line":     {sleep, sleep, "same code"},
		"a short line": {unsafe, unsafe, "same code"},
		"reformatted":  {overflow, "size_t total=count*width; char* copy=malloc(\n\ttotal+1);\nmemcpy(copy,\n\tsource,total); copy[total]=0;", "same code"},
		"renamed": {nPlusOne, "for sale in sales:\n    buyer = Customer.objects.get(pk=sale.customer_id)\n    sums[buyer.region] += sale.amount",
			"same code with other names"},
		"every variable renamed": {overflow, "size_t span = rows * cols;\nchar *grid = malloc(span + 1);\nmemcpy(grid, pixels, span);\ngrid[span] = 0;",
			"same code with other names"},
		"one line renamed": {"hash = hashlib.md5(password.encode()).hexdigest()", "digest = hashlib.md5(pin.encode()).hexdigest()", "same code with other names"},
		"edited":           {overflow, "size_t total = count * width;\ntrace(__LINE__);\nchar *copy = malloc(total + 2);\nmemcpy(copy, source, total);\ncopy[total] = 0;", "nearly the same code"},
		"without spaces":   {"合計 = 単価 * 数量 + 送料(地域)", "合計 = 単価 * 数量 + 送料(地域)", "same code"},
	} {
		for _, h := range sizes("old/flagged.x", c.flagged) {
			for _, around := range []int{1, 200} {
				got := h.find(usual, adding("new/other.y", filler(around)+"\n"+c.changed+"\n"+filler(around)))
				want := []finding.Matched{{File: "new/other.y", Line: 10 + around, EndLine: 10 + around + strings.Count(c.changed, "\n"), Code: scrub.Clean(c.changed)}}
				if len(got) == 0 || got[0].OccurrenceID != 0 || got[0].Match.Reason != c.reason {
					t.Errorf("%s, %d findings, %d lines around: want 0 for %q, got%s", name, len(h), around, c.reason, describe(got))
				} else if diff := cmp.Diff(want, got[0].Match.Matched); diff != "" {
					t.Errorf("%s, %d findings, %d lines around: %s", name, len(h), around, diff)
				}
			}
		}
	}
}

func TestBoilerplateMatchesNothingNotEvenItself(t *testing.T) {
	t.Parallel()
	for _, code := range []string{
		"}", "\t}\n}\n", "});", "end", "return nil", "} else {", "// ----------",
		"if err != nil {\n\treturn nil, err\n}",
		"if err != nil {\n\treturn fmt.Errorf(\"%w\", err)\n}\nreturn result, nil",
		"for (int i = 0; i < n; i++) {",
		"public static void main(String[] args) {",
		"if __name__ == \"__main__\":\n    main()",
		"#ifdef __cplusplus\nextern \"C\" {\n#endif",
		"package main\n\nimport (\n\t\"context\"\n\t\"fmt\"\n\t\"net/http\"\n\t\"os\"\n)",
		"#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>",
		"import os\nimport sys\nfrom typing import Any, Optional",
		licence, apache, "/*\n * SPDX-License-Identifier: MIT\n * Shop, a store for small sellers\n */",
	} {
		for _, h := range sizes("shop/main.go", code) {
			if got := h.find(usual, adding("shop/main.go", code)); len(got) > 0 {
				t.Errorf("%q, %d findings: got%s", code, len(h), describe(got))
			}
		}
	}
}

func TestOtherCodeInTheSameFileMatchesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flagged, changed string }{
		{injection, "const retryLimit = 3"},
		{injection, "img, err := png.Decode(reader)\nif err != nil {\n\treturn nil, err\n}"},
		{injection, "log.Info(\"sending the email\")"},
		{"user, err := loadUser(ctx, id)\nif err != nil {\n\treturn nil, err\n}", "font, err := parseFont(ctx, id)\nif err != nil {\n\treturn nil, err\n}"},
		{"fmt.Println(\"debugging\")", "fmt.Println(\"Welcome\")"},
		{sleep, "started := time.Now()"},
		{unsafe, "cfg.timeout = seconds;"},
		{"1, 2, 3, 4, 5, 6, 7, 8,\n9, 8, 7, 6, 5, 4, 3, 2,", "40, 51, 62, 73, 84, 95, 16, 27,\n38, 49, 50, 61, 72, 83, 94, 15,"},
		{licence + "\n\npackage cart", licence + "\n\npackage fonts\n\nvar glyphs = loadGlyphs()"},
		{nPlusOne, filler(100)},
	} {
		for _, h := range sizes("shop/store.go", c.flagged) {
			if got := h.find(usual, adding("shop/store.go", c.changed)); len(got) > 0 {
				t.Errorf("%q against %q, %d findings: got%s", c.changed, c.flagged, len(h), describe(got))
			}
		}
	}
}

func TestEveryLicencePhraseIsKnown(t *testing.T) {
	t.Parallel()
	for _, phrase := range licencePhrases {
		if tokens := tokenize([]string{"# Shop", "# " + strings.ToUpper(phrase), "run()"}); tokens[0].text != "run" {
			t.Errorf("a notice with %q is read as code", phrase)
		}
	}
}

func TestCodeAboutLicencesIsStillCode(t *testing.T) {
	t.Parallel()
	code := "notice := \"Licensed under the Apache License\"\nif !strings.HasPrefix(header, notice) {"
	if got := sizes("check.go", code)[0].find(usual, adding("lint.go", code)); len(got) != 1 {
		t.Errorf("got%s", describe(got))
	}
}

func TestConfidenceFallsAsTheCodeDrifts(t *testing.T) {
	t.Parallel()
	h, all := sizes("copy.c", overflow)[1], Limits{MinConfidence: usual.MinConfidence, PerHunk: 1, Depth: All}
	var got []float64
	for _, code := range []string{overflow, "char *copy = malloc(total + 2);\nmemcpy(copy, source, total);\ncopy[total] = 0;", "free(copy);"} {
		got = append(got, h.find(all, adding("copy.c", code))[0].Match.Confidence)
	}
	if got[0] < 0.95 || got[1] >= got[0] || got[1] < usual.MinConfidence || got[2] >= usual.MinConfidence {
		t.Errorf("confidences %v", got)
	}
}

func TestRelatedCodeIsOfferedByItsNamesAndNotShown(t *testing.T) {
	t.Parallel()
	h := sizes("billing/invoice.go", sleep)[1].
		with("billing/ledger.go", "entry := ledger.NewEntry(accountID, amountCents)\nledger.Commit(entry)", "Take lockLedger before NewEntry, or two writers interleave.")
	change := changeOf("billing/ledger.go", " // Refund reverses a charge.", "+for _, accountID := range refunds {", "+\tbatch.Add(ledger.NewEntry(-charged, accountID))")
	if got := h.find(usual, change); len(got) != 0 {
		t.Errorf("a person was shown%s", describe(got))
	}
	got := h.find(offered, change)
	if len(got) != 1 || got[0].OccurrenceID != 3 || got[0].Match.Reason != "shares accountID, NewEntry, ledger; same file" || got[0].Match.Matched[0].Line != 11 {
		t.Errorf("got%s", describe(got))
	}
}

func TestOnlyChangedLinesAreMatched(t *testing.T) {
	t.Parallel()
	h := sizes("copy.c", overflow)[0]
	for name, c := range map[string]struct {
		lines  []string
		reason string
	}{
		"beside it":    {append(marked(" ", overflow), "+notify(listeners);"), ""},
		"replacing it": {append(marked("-", overflow), "+notify(listeners);"), ""},
		"removing it":  {append([]string{" {"}, marked("-", overflow)...), "same code; which this change removes"},
	} {
		got := h.find(offered, changeOf("other.c", c.lines...))
		if c.reason == "" && len(got) > 0 || c.reason != "" && (len(got) != 1 || got[0].Match.Reason != c.reason || got[0].Match.Matched[0].Line != 11) {
			t.Errorf("%s: got%s", name, describe(got))
		}
	}
}

func TestACommentOnABraceIsKnownByWhatLeadsUpToIt(t *testing.T) {
	t.Parallel()
	h := history{}.with("a.go", "}", "The rows are never closed.")
	h[0].Context = scrub.Clean(injection)
	if got := h.find(usual, adding("b.go", injection)); len(got) != 1 {
		t.Errorf("the whole passage: got%s", describe(got))
	}
	if got := h.find(usual, adding("a.go", "if ready {\n\tlaunch()\n}")); len(got) != 0 {
		t.Errorf("another brace: got%s", describe(got))
	}
}

func TestARepeatStandsOutInALargeHistory(t *testing.T) {
	t.Parallel()
	// Past the findings that are counted in full, and with words too common to keep postings for.
	code := func(i int) string { return fmt.Sprintf("total%d := applyCoupon(order%d, limit%d)", i, i%1000, i%7) }
	p := slices.Collect(eachPart([]diff.File{adding("new.go", code(9001))}))[0]
	scan := newTermScan(p.terms())
	for i := range 10_000 {
		scan.visit(int64(i), SketchTerms(store.Finding{Path: "old.go", QuotedCode: scrub.Clean(code(i))}))
	}
	scan.finish()
	hits := scan.retrieve(p.terms())
	for _, r := range []Retriever{Lexical, Structure} {
		if len(hits[r]) == 0 || hits[r][0].id != 9001 {
			t.Errorf("%s: got %v", r, hits[r])
		}
	}
	rarity := func(name string) float32 { return scan.rarity(nameTerm(tokenize([]string{name})[0])) }
	if unique, some, all := rarity("total9001"), rarity("limit3"), rarity("applyCoupon"); unique != 1 || some < 0.15 || some > 0.25 || all > 0.02 {
		t.Errorf("rarities %v, %v and %v", unique, some, all)
	}
}

func FuzzAnyCodeCanBeRecalled(f *testing.F) {
	f.Add(injection, injection, "x.go", injection)
	f.Add("__ = ___($, _)", "a\n__ = ___($, _)\nb", "", "__ = ___($, _)")
	f.Add("}", licence, "./.", strings.Repeat("a,", 3000))
	f.Add("", "\n\n", "/", "\xff名\u0301 0x")
	f.Add("b", "a b c", "a/b/c/d/e/f.g.h", "-a\n a\n+b")
	f.Fuzz(func(t *testing.T, quote, context, path, changed string) {
		h := history{}.with(path, quote, context).with(path, changed, quote)
		h[0].Context = scrub.Clean(context)
		all := Limits{MinConfidence: usual.MinConfidence, PerHunk: 5, Depth: All}
		for _, c := range h.find(all, adding(path, changed), changeOf(path, marked("-", changed)...)) {
			if m := c.Match; !(m.Confidence >= 0 && m.Confidence <= 1 && m.Score >= 0) || m.Reason == "" || len(m.Matched) == 0 || m.TimesRaised < 1 {
				t.Errorf("got %+v", m)
			}
		}
	})
}
