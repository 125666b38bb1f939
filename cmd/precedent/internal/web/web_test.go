package web

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline"
	"precedent/store"
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestOnlyAReviewThatReadSomethingIsClear(t *testing.T) {
	t.Parallel()
	model := pipeline.ReviewStats{Model: "reviewer"}
	read, skipped := []pipeline.ReviewFile{{Status: pipeline.FileReviewed}}, []pipeline.ReviewFile{{Status: pipeline.FileSkipped}}
	for want, review := range map[verdict]pipeline.Review{
		{"clear", "no findings"}:        {Status: store.Done, Stats: model, Files: read},
		{"found", "1 finding"}:          {Status: store.Done, Stats: model, Files: read, Findings: make([]finding.Finding, 1)},
		{"failed", "failed"}:            {Status: store.Failed, Stats: model, Files: read},
		{"running", "running"}:          {Status: store.Running, Stats: model, Files: read},
		{"unknown", "no model ran"}:     {Status: store.Done, Files: read},
		{"unknown", "incomplete"}:       {Status: store.Done, Stats: pipeline.ReviewStats{Model: "reviewer", Unread: 1}, Files: read},
		{"unknown", "no file reviewed"}: {Status: store.Done, Stats: model, Files: skipped},
	} {
		same(t, verdictOf(review), want)
	}
}

func TestOnlyWebLinksAreFollowed(t *testing.T) {
	t.Parallel()
	for _, link := range []string{"https://github.example/1#r2", "HTTP://github.example"} {
		same(t, webLink(link), link)
	}
	for _, link := range []string{"javascript:void(0)", "javascript://github.example/%0A", " https://a", "data:text/html,a", "mailto:a@b", "//github.example", "/logout", "https:logout"} {
		same(t, webLink(link), "")
	}
}

func TestProseAndListings(t *testing.T) {
	t.Parallel()
	const comment = "> Why?\r\n\r\nUse `<b>`:\n```suggestion\na := `x`\n\nb\n```\nDone\u202e"
	same(t, prose(comment), []span{{"quote", "Why?"}, {"", "Use "}, {"code", "<b>"}, {"", ":"}, {"block", "a := `x`\n\nb"}, {"", "Done\ufffd"}})
	same(t, excerpt(strings.Repeat("é", 300)+"`more`"), []span{{"", strings.Repeat("é", 240) + "…"}})
	same(t, listing(scrub.Clean("\t\treturn \"//\" // 1\n\n\tx\n\ty\n"), 7, 3), codeListing{More: 1, Lines: []codeLine{
		{7, []span{{"", "\t"}, {"keyword", "return"}, {"", " "}, {"string", `"//"`}, {"", " "}, {"comment", "// 1"}}},
		{Number: 8}, {9, []span{{"", "x"}}},
	}})
}

func TestAQuotationEndsWithTheFlaggedLine(t *testing.T) {
	t.Parallel()
	same(t, quotation(scrub.Const("a\nb\n\tc\n\tflagged\n\n"), 2), codeListing{Earlier: 2, Lines: []codeLine{
		{Spans: []span{{"", "c"}}}, {Spans: []span{{"", "flagged"}}},
	}})
}

func FuzzTextLosesOnlyItsMarkup(f *testing.F) {
	for _, seed := range []string{"", "`", "``", "```\n```", "```go\na\n", ">", "> `a`\n>b", `x = "a\"" /* 'b`, "\xff# 1.5"} {
		f.Add(seed)
	}
	join := func(spans []span) (text string) {
		for _, s := range spans {
			text += s.Text
		}
		return text
	}
	f.Fuzz(func(t *testing.T, text string) {
		same(t, join(cut(codePattern(), text)), text)
		// No fence, language or marker holds a bracket.
		shown := join(prose(text))
		same(t, strings.Count(shown, "("), strings.Count(text, "("))
		if !utf8.ValidString(shown + join(excerpt(text))) {
			t.Errorf("%q is cut inside a character", text)
		}
	})
}

func TestOutcomeChartFitsAnySpanAndKeepsItsTotals(t *testing.T) {
	t.Parallel()
	for months, want := range map[string]string{
		"2026-12": "1: Dec 2026 to Dec 2026", "2026-01 2026-12": "12: Jan 2026 to Dec 2026", "2022-05 2026-12": "19: Q2 2022 to Q4 2026",
		"2014-01 2018-01 2022-01 2026-12": "13: 2014 to 2026",
		// A wrong date leaves the scale alone.
		"0001-01 1970-01 2026-01 2026-12": "13: earlier to Dec 2026", "2026-01 2026-12 2205-06": "13: Jan 2026 to later", "2026-01 2026-12 20245-06": "13: Jan 2026 to later",
	} {
		var counts []store.MonthOutcomes
		for month := range strings.FieldsSeq(months) {
			counts = append(counts, store.MonthOutcomes{Month: month, Accepted: 1, Dismissed: 2})
		}
		c := outcomeChart(counts)
		same(t, fmt.Sprint(len(c.Bars), ": ", c.Bars[0].Label, " to ", c.Bars[len(c.Bars)-1].Label), want)
		same(t, c.Series[0].Total+" "+c.Series[1].Total, fmt.Sprint(len(counts), 2*len(counts)))
	}
	same(t, outcomeChart(nil), chart{})
}

func TestSpendChartStacksEachDay(t *testing.T) {
	t.Parallel()
	c := spendChart([]store.Spend{
		{Day: "2026-03-01", Purpose: "review", Cost: store.Cost{USD: 0.009}}, {Day: "2026-03-01", Purpose: "bulk", Cost: store.Cost{USD: 0.003}},
	}, time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
	same(t, c.Ticks, []tick{{"100.00%", "$0.00"}, {"66.67%", "$0.005"}, {"33.33%", "$0.01"}, {"0.00%", "$0.015"}})
	day := c.Bars[spendDays-2]
	same(t, day.Label, "1 Mar")
	same(t, []part{day.Parts[0], day.Parts[3]}, []part{
		{"reviews", "review", "$0.009", "40.00%", "60.00%"}, {"bulk embedding", "bulk", "$0.003", "20.00%", "20.00%"},
	})
}

func TestSpendChartKeepsWhatIsUncertainApart(t *testing.T) {
	t.Parallel()
	c := spendChart([]store.Spend{{Day: "2026-03-01", Purpose: "review", Cost: store.Cost{USD: 3}, Uncertain: store.Uncertain{USD: 2}}},
		time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
	same(t, []series{c.Series[0], c.Series[5]}, []series{{"reviews", "review", "$1.00"}, {"uncertain, at most", "unknown", "$2.00"}})
}

func TestASnippetKeepsItsLineNumbersAcrossAFold(t *testing.T) {
	t.Parallel()
	var result pipeline.SearchResult
	if err := json.Unmarshal([]byte(`{"line": 7, "snippet": "a\n...\nb", "folded": [{"line": 8, "end_line": 19}]}`), &result); err != nil {
		t.Fatal(err)
	}
	same(t, snippet(result).Lines, []codeLine{{7, []span{{"", "a"}}}, {0, []span{{"comment", "⋮ 12 lines"}}}, {20, []span{{"", "b"}}}})
}
