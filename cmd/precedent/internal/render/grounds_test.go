package render

import (
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/golden"
	"precedent/pipeline"
	"precedent/store"
)

// someGrounds has of each kind one that a finding can cite, one that speaks for itself, and one that does not.
func someGrounds() finding.Grounds {
	here := []finding.Matched{{File: "cart.go", Line: 12, EndLine: 12, Code: scrub.Const("\tnow := time.Now()")}}
	precedent := func(id, said string, back bool) finding.Precedent {
		return finding.Precedent{
			SourceID: id, PR: 2, URL: "https://github.example/acme/shop/pull/2#" + id, File: "order.go", Outcome: finding.Accepted,
			QuotedCode: scrub.Const("1\n2\n3\n4\n5\n6\n7\n\tflagged()\n"), Rationale: scrub.Clean(said),
			Match: finding.Match{Reason: "same code", Confidence: 0.9, Matched: here, Back: back},
		}
	}
	g := finding.Grounds{
		Precedents: []finding.Precedent{
			precedent("cited", "Money is\nkept in cents.", false), precedent("back", "```suggestion\nfixed()\n```", true), precedent("near", "Typo.", false),
		},
		Rules: []finding.Rule{
			{ID: "r00000001", Status: finding.Approved, Text: scrub.Const("Keep money in cents.")},
			{
				ID: "r00000002", Status: finding.Proposed, Text: scrub.Const("Use `clock.Now`.\x1b[2J"), Matched: here,
				TimesRaised: 2, PullRequests: []int{5, 9}, Links: []string{"https://github.example/acme/shop/pull/5#r1\x1b[2J"},
			},
		},
	}
	g.Precedents[0].Outcome, g.Precedents[0].OutcomeNote = finding.Dismissed, scrub.Const("These are weights.")
	g.Precedents[1].OutcomeNote = scrub.Const("fixed()")
	return g
}

func TestAReviewShowsGroundsBesideFindingsAndCountsTheRest(t *testing.T) {
	t.Parallel()
	g, findings := someGrounds(), []finding.Finding{{
		File: "cart.go", Line: 3, EndLine: 3, Severity: finding.High, Category: "bug", Title: scrub.Const("A float for money"),
		QuotedCode: scrub.Const("total += 0.1"), Rationale: scrub.Const("It drifts."),
		Precedents: finding.NewIDs("cited"), Rules: finding.NewIDs("r00000001"),
	}}
	g.MarkApplied(findings)
	page := NewPage(false)
	Review(page, pipeline.Review{
		Status: store.Done, Findings: findings, Precedents: g.Precedents, Rules: g.Rules,
		Files: []pipeline.ReviewFile{{Status: pipeline.FileReviewed}}, Stats: pipeline.ReviewStats{Model: "reviewer", Unshown: 2, SemanticWrite: "off"},
	})
	golden.Equal(t, "review.txt", page.buf.String())
}

func TestRecallTellsWhatIsOfferedFromWhatIsShown(t *testing.T) {
	t.Parallel()
	g, page := someGrounds(), NewPage(false)
	Recalled(page, pipeline.Recalled{Status: pipeline.RecallInjected, Precedents: g.Precedents[1:], Rules: g.Rules})
	golden.Equal(t, "recall_all.txt", page.buf.String())
}
