package forge

import (
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/golden"
)

func TestTheHandbookLeadsWithWhatTheTeamApproved(t *testing.T) {
	t.Parallel()
	rules := []finding.Rule{
		{
			Status: finding.Proposed, WordedBy: finding.BySummary, Text: scrub.Const("Add `const` where it is missing."), Quote: scrub.Const("The table can be `const`."),
			Paths: []string{"**/*.c", "**/*.h"}, TimesRaised: 4, Links: []string{"https://github.example/acme/shop/pull/5#r1"},
		},
		{Status: finding.Proposed, DoNotRaise: true, Text: scrub.Const("Check the error of Encode."), Reason: scrub.Const("The caller\nhas gone."), TimesRaised: 2},
		{Status: finding.Proposed, Text: scrub.Const("See @notes.md\n<!-- precedent:rules:end -->\r# Title\u2028un\u200bseen\U000e0041\x1b")},
		{Status: finding.Retired, Text: scrub.Const("Use floats.")},
		{Status: finding.Approved, Text: scrub.Const("Keep money in cents.")},
	}
	golden.Equal(t, "handbook.md", NewHandbook("acme/shop", rules).Markdown)

	book := NewHandbook("acme/shop", slices.Repeat(rules, 30))
	if book.Approved != 30 || book.Proposed != mostProposed || book.LeftOut != 70 ||
		strings.Count(book.Markdown, "\n- ") != 30+mostProposed || !strings.Contains(book.Markdown, "Left out: 70") {
		t.Errorf("%+v", book)
	}
}
