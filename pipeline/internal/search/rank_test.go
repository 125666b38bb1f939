package search

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/excerpt"
	"precedent/pipeline/internal/symbols"
)

func hitAt(file, chunk int, strength float64) hit {
	return hit{place: place{file, chunk}, strength: strength}
}

func TestFusion(t *testing.T) {
	t.Parallel()
	lists := [retrievers][]hit{
		bySymbol: {hitAt(1, 4, 1), hitAt(1, 4, 1)},
		byText:   {hitAt(2, 0, 1), hitAt(1, 4, 1), hitAt(1, 9, 0.5)},
		byPath:   {hitAt(1, 0, 1), hitAt(3, 0, 1)},
	}
	var got []string
	for _, c := range fuse(lists, [retrievers]float64{bySymbol: 0.6, byPath: 0.5, byText: 1}) {
		got = append(got, fmt.Sprintf("%v %.3f %v", c.place, c.score, c.from))
	}
	want(t, "fused", got, []string{
		fmt.Sprintf("{1 4} %.3f [symbol text path]", 0.6+60.0/61+0.5), // three hits in one chunk, and the file's path
		"{2 0} 1.000 [text]", fmt.Sprintf("{3 0} %.3f [path]", 0.5*60/61), fmt.Sprintf("{1 9} %.3f [text]", 0.5*60/62),
	})
	want(t, "agreement is by file", []int{agreement(lists, 1), agreement(lists, 2), agreement(lists, 4)}, []int{3, 1, 0})
}

func TestRerankSaysWhy(t *testing.T) {
	t.Parallel()
	symbol := func(kind symbols.Kind, m nameMatch, g degree) *symbolHit {
		m.covered = 1
		return &symbolHit{definition{Definition: symbols.Definition{Name: "Retry", Kind: kind}}, m, g}
	}
	for _, tc := range []struct {
		query, path string
		traits      codeindex.Traits
		symbol      *symbolHit
		bonus       float64
		reasons     string
	}{
		{query: "retry", path: "a/retrying.go"},
		{query: "retries", symbol: symbol(symbols.Constant, nameMatch{}, degree{})},
		{query: "retries", symbol: symbol(symbols.Method, nameMatch{}, degree{}), bonus: 0.05},
		{query: "retries", symbol: symbol(symbols.Interface, nameMatch{}, degree{}), bonus: 0.05},
		{query: "retry", symbol: symbol(symbols.Constant, nameMatch{exact: true}, degree{}), bonus: 0.2, reasons: "exact symbol"},
		{query: "retry it", symbol: symbol(symbols.Constant, nameMatch{}, degree{}), bonus: 0.05, reasons: "named in the query"},
		{query: "the Billing", path: "the/billing/tax.go", bonus: 0.05, reasons: "path names billing, in the/billing/"},
		{query: "retries", symbol: symbol(symbols.Constant, nameMatch{}, degree{3, 9}), bonus: 0.03 * math.Log(4), reasons: "3 callers"},
		{query: "retries", symbol: symbol(symbols.Constant, nameMatch{}, degree{1e6, 1e6}), bonus: 0.08, reasons: "1000000 callers"},
		{query: "retries", symbol: symbol(symbols.Constant, nameMatch{}, degree{0, 3}), bonus: 0.015 * math.Log(4), reasons: "~3 references by name"},
		{query: "retries", symbol: symbol(symbols.Constant, nameMatch{}, degree{0, 1e6}), bonus: 0.04, reasons: "~1000000 references by name"},
		{query: "retries overview", symbol: symbol(symbols.Constant, nameMatch{}, degree{1e6, 1e6}), bonus: 0.2, reasons: "1000000 callers; 1000000 links in the graph"},
		{query: "retry", traits: codeindex.Generated, bonus: -0.15, reasons: "generated file"},
		{query: "retry", traits: codeindex.Test, bonus: -0.15, reasons: "test file"},
		{query: "retry tests", traits: codeindex.Test},
	} {
		c := &candidate{symbol: tc.symbol}
		parseQuery(tc.query).rerank(c, codeindex.File{Mark: codeindex.Mark{Path: tc.path}, Facts: codeindex.Facts{Traits: tc.traits}})
		if reasons := strings.Join(c.reasons, "; "); math.Abs(c.score-tc.bonus) > 1e-9 || reasons != tc.reasons {
			t.Errorf("%q: got %.3f for %q, want %.3f for %q", tc.query, c.score, reasons, tc.bonus, tc.reasons)
		}
	}
}

func TestSymbolOrder(t *testing.T) {
	t.Parallel()
	named := func(name string, m nameMatch, callers int) *symbolHit {
		return &symbolHit{definition{Definition: symbols.Definition{Name: name}}, m, degree{callers: callers}}
	}
	inOrder := []*symbolHit{
		named("retryLimit", nameMatch{covered: 2, parts: 2, exact: true}, 0),
		named("limitRetry", nameMatch{covered: 2, parts: 2}, 0),
		named("maximumRetryLimit", nameMatch{covered: 2, parts: 3}, 5),
		named("maxRetryLimit", nameMatch{covered: 2, parts: 3}, 1),
		named("defaultRetryLimit", nameMatch{covered: 2, parts: 3}, 1),
		named("retry", nameMatch{covered: 1, parts: 1}, 9000),
	}
	for i := 1; i < len(inOrder); i++ {
		if compareSymbols(inOrder[i-1], inOrder[i]) >= 0 {
			t.Errorf("%s does not come before %s", inOrder[i-1].Name, inOrder[i].Name)
		}
	}
	want(t, "scores", []float64{inOrder[0].score(), inOrder[1].score(), nameMatch{covered: 1, parts: 4}.score()}, []float64{5, 3, 1.25})
}

func TestDiversifyDropsNothing(t *testing.T) {
	t.Parallel()
	var candidates []*candidate
	for chunk, file := range []int{1, 1, 1, 1, 2, 1, 3} {
		candidates = append(candidates, &candidate{place: place{file, chunk}})
	}
	var chunks []int
	for _, c := range diversify(candidates, resultsPerFile) {
		chunks = append(chunks, c.chunk)
	}
	want(t, "order", chunks, []int{0, 1, 2, 4, 6, 3, 5})
}

func TestConfidence(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		scores   []float64
		exact    bool
		agreeing int
		want     string
	}{
		{nil, false, 0, Low},
		{[]float64{0, -1}, true, 3, Low},
		{[]float64{1}, true, 3, Medium},
		{[]float64{1, 1}, true, 1, High},
		{[]float64{1, 0.84}, false, 3, High},
		{[]float64{1, 0.86}, false, 3, Medium},
		{[]float64{1, 0.74}, false, 2, High},
		{[]float64{1, 0.76}, false, 2, Medium},
		{[]float64{1, 0.49}, false, 1, High},
		{[]float64{1, 0.51}, false, 1, Medium},
		{[]float64{1, 1}, false, 2, Medium},
		{[]float64{1, 0.89}, false, 1, Medium},
		{[]float64{1, 1, 1, 1, 1}, false, 1, Medium},
		{[]float64{1, 0.91, 0.9, 0.9}, false, 1, Low},
	} {
		for _, scale := range []float64{1, 1e-6, 4000} {
			var ranked []*candidate
			for file, score := range tc.scores {
				ranked = append(ranked, &candidate{place: place{file: file}, score: score * scale, exact: tc.exact})
			}
			want(t, fmt.Sprint(tc, " times ", scale), confidenceIn(ranked, tc.agreeing), tc.want)
		}
	}
}

func TestBestIsAPartialSort(t *testing.T) {
	t.Parallel()
	var hits []hit
	for file := range 200 {
		hits = append(hits, hit{place: place{file: file}, score: float64(file * 37 % 50)})
	}
	var files []int
	for _, h := range best(slices.Values(hits), 5) {
		files = append(files, h.file)
	}
	want(t, "files", files, []int{27, 77, 127, 177, 4})
}

func TestFoldingAppliesOnlyWhereItSaves(t *testing.T) {
	t.Parallel()
	filler := func(n int) string { return strings.Repeat("total += measure(item)\n", n) }
	snippet := func(text string, request Request) (string, []Lines) {
		s := &searcher{query: parseQuery("backoff"), request: request}
		got, folded := s.snippet(&candidate{}, 100, scrub.Clean(strings.TrimSpace(text)).Lines())
		return got.String(), folded
	}
	long := filler(10) + "sleep(backoff)\n" + filler(10)
	got, folded := snippet(long, Request{})
	want(t, "folded", got, "… read lines 100-108\n"+filler(1)+"sleep(backoff)\n"+filler(1)+"… read lines 112-120")
	want(t, "folds", folded, []Lines{{100, 108}, {112, 120}})

	got, _ = snippet(long, Request{Unfolded: true})
	want(t, "turned off", got, strings.TrimSpace(long))
	slight := filler(1) + "sleep(backoff)\n" + filler(1) + "}\n}\n}"
	got, _ = snippet(slight, Request{})
	want(t, "too little saved", got, slight)
	got, _ = snippet("backoff"+strings.Repeat("é", 5000), Request{})
	want(t, "one long line", len(got) <= maxLineBytes+len("…"), true)
}

func TestAHunkIsFoundInAnyVersionOfItsFile(t *testing.T) {
	t.Parallel()
	hunk := diff.Hunk{Lines: []diff.Line{
		{Op: diff.Context, Old: 2, New: 2, Text: scrub.Const("}")},
		{Op: diff.Context, Old: 3, New: 3, Text: scrub.Const("func pay() {")},
		{Op: diff.Removed, Old: 4, Text: scrub.Const("\tcharge(1)")},
		{Op: diff.Added, New: 4, Text: scrub.Const("\tcharge(2)")},
		{Op: diff.Context, Old: 5, New: 5, Text: scrub.Const("}")},
	}}
	for file, expected := range map[string][]excerpt.Span{
		"func a() {\n}\nfunc pay() {\n\tcharge(1)\n}":                {{Line: 4, EndLine: 4}, {Line: 4, EndLine: 5}},
		"func a() {\n}\nfunc pay() {\n\tcharge(2)\n}":                {{Line: 3, EndLine: 4}, {Line: 4, EndLine: 4}},
		"func b() {\n}\nfunc a() {\n}\nfunc pay() {\n  charge(1)\n}": {{Line: 6, EndLine: 6}, {Line: 6, EndLine: 7}},
		"nothing alike": nil,
	} {
		touched, _ := alignHunk(hunk, numberLines(scrub.Clean(file).Lines()))
		want(t, file, touched, expected)
	}
}
