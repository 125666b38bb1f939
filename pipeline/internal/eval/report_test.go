package eval

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakehistory"
)

func reportOf(t *testing.T, comments []finding.Occurrence) string {
	t.Helper()
	var page strings.Builder
	if err := WriteReport(&page, (&toy{}).run(t, comments, NewPlan(true)), "<i>model</i>"); err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|%!|="-\d+\.\d`).FindString(page.String()); bad != "" {
		t.Errorf("the page holds %q", bad)
	}
	return page.String()
}

func TestReportKeepsUsersTextAsTextAndLoadsNothing(t *testing.T) {
	t.Parallel()
	const markup = `</pre><script src="x"></script><img src=x>`
	comments := fakehistory.Comments(24)
	for i := range comments {
		c := &comments[i]
		c.File, c.URL = markup, []string{"javascript:go()", `https://forge.example/"><img src=x>`}[i%2]
		c.Rationale, c.QuotedCode = scrub.Sprintf("%s %s", c.Rationale, markup), scrub.Sprintf("%s\n%s", c.QuotedCode, markup)
		c.Context = c.QuotedCode
	}
	page := reportOf(t, comments)
	if live := regexp.MustCompile(`<(script|img|link|iframe|i>)|javascript:|url\(|@import`).FindString(page); live != "" {
		t.Errorf("the page holds %q", live)
	}
	for _, want := range []string{"&lt;script", "default-src 'none'", "Recalled</b>", "A renamed copy", "Jan 2024", "TF-IDF", "of 20 points that read like a repeat"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestAReportThatRecallsNothingDoesNotLeadWithItsGates(t *testing.T) {
	t.Parallel()
	r := (&toy{flaw: "tells only a model"}).run(t, fakehistory.Comments(toyComments), NewPlan(true))
	var page strings.Builder
	if err := WriteReport(&page, r, "model"); err != nil {
		t.Fatal(err)
	}
	lead, _, _ := strings.Cut(page.String(), `<div class="tiles">`)
	want := regexp.MustCompile(`(?s)It speaks on 0 of 38 .* on fixed code is not known.* for 0 of 36 points.* do not count on it`)
	if !r.Evidence.Passed || !want.MatchString(lead) || strings.Contains(lead, "gate") {
		t.Errorf("the report begins:\n%s", lead[strings.Index(lead, "<body>"):])
	}
}

func TestOnlyAPerfectShareReadsAsAHundred(t *testing.T) {
	t.Parallel()
	if got := percent(299.0/300) + " " + percent(1); got != "99% 100%" {
		t.Errorf("got %s", got)
	}
}

func TestReportOfAHistoryWithNoDatesOrNoRepeats(t *testing.T) {
	t.Parallel()
	comments := fakehistory.Comments(21)
	for i := range comments {
		comments[i].CreatedAt, comments[i].PR = time.Time{}, 0
	}
	if page := reportOf(t, comments); strings.Contains(page, "Jan 0001") || !strings.Contains(page, "too few repeats") {
		t.Error("the page shows the zero date, or trusts 17 repeats")
	}
	for i := range comments {
		comments[i].Rationale = scrub.Const("Hm?")
	}
	if page := reportOf(t, comments); !strings.Contains(page, "says nothing about repeated points") {
		t.Error("the page does not say that nothing was repeated")
	}
}
