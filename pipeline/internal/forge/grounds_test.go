package forge

import (
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/golden"
)

func TestGroundsStandBesideTheirFindingsAndTheRestIsFolded(t *testing.T) {
	t.Parallel()
	here := []finding.Matched{{File: "cart.go", Line: 12, Code: scrub.Const("\tnow := time.Now()")}, {File: "tax.go", Line: 4}}
	precedent := func(id string, back bool) finding.Precedent {
		return finding.Precedent{
			SourceID: id, PR: 2, URL: "https://github.example/acme/shop/pull/2#" + id, File: "order.go", Outcome: finding.Accepted,
			QuotedCode: scrub.Const("for range items {\n\tsum += 0.1\n"), Rationale: scrub.Const("> Why?\n\nMoney is\nkept in cents."),
			Match: finding.Match{TimesRaised: 7, Reason: "same code", Matched: here[:1], Back: back},
		}
	}
	grounds := finding.Grounds{
		Precedents: []finding.Precedent{precedent("cited", false), precedent("back", true)},
		Rules: []finding.Rule{{ID: "r00000001", Status: finding.Approved, Text: scrub.Const("Keep money in cents.")}, {
			ID: "r00000002", Status: finding.Proposed, Text: scrub.Const("Use `clock.Now`."), Matched: here, TimesRaised: 3,
			Links: []string{"https://github.example/acme/shop/pull/5#r1", "mailto:maintainer@shop.example"},
		}},
	}
	grounds.Precedents[1].Outcome, grounds.Precedents[1].OutcomeNote = finding.Dismissed, scrub.Const("These are weights.")
	for range mostFolded + 2 {
		grounds.Precedents = append(grounds.Precedents, finding.Precedent{Rationale: scrub.Const("Typo.")})
	}
	posted, unposted := inlineAt(3, finding.Medium), inlineAt(8, finding.High)
	posted.Precedents, posted.Suggestion, unposted.Rules = finding.NewIDs("cited"), scrub.Const("total += cents"), finding.NewIDs("r00000001")
	summary := Summary{ModelRan: true, Findings: []finding.Finding{posted.Finding, unposted.Finding}, Grounds: grounds, Unshown: 4}
	grounds.MarkApplied(summary.Findings)

	golden.Equal(t, "grounds.md", strings.Join([]string{
		inlineBody(posted, grounds, suggesting), summaryBody(head, summary, map[string]OwnComment{posted.Fingerprint: {}}), "",
	}, "\n"))
}

func TestAClosingBracketIsNotQuotedAlone(t *testing.T) {
	t.Parallel()
	if got := lastLine(scrub.Const("if failed {\n\treturn nil\n\t}\n});")); got != "`return nil`" {
		t.Errorf("got %s", got)
	}
}
