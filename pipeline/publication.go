package pipeline

import (
	"precedent/internal/finding"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/provider"
	"precedent/pipeline/internal/review"
)

// publication leaves out what the team has already dismissed on this pull request.
func (r *heldReview) publication(known []finding.Occurrence) forge.Publication {
	pub := forge.Publication{PR: r.PR, HeadSHA: r.HeadSHA, Summary: forge.Summary{
		Text: r.result.Summary, Fixed: r.result.Fixed, Unread: r.result.Stats.Unread, ModelRan: r.result.Stats.Model != "",
		Unshown: r.result.Stats.Unshown, Refuted: r.result.RefutedFindings(), Notices: r.result.Notices,
	}}
	if r.result.Failure != nil {
		pub.Summary.Failure = provider.WithoutReason(r.result.Failure.Message)
	}
	for _, f := range r.result.Findings {
		if dismissed(known, f.Finding) {
			pub.Summary.Dismissed++
			continue
		}
		pub.Summary.Findings = append(pub.Summary.Findings, f.Finding)
		if !f.Adrift {
			pub.Inline = append(pub.Inline, forge.Inline{Finding: f.Finding, Removed: f.Removed, Suggestion: f.SuggestedPatch})
		}
	}
	// The findings come most severe first, and those without a comment are in the summary.
	if most := r.result.Team.MaxComments; most != nil {
		pub.Inline = pub.Inline[:min(len(pub.Inline), *most)]
	}
	for _, f := range r.result.Unplaced {
		pub.Summary.Findings = append(pub.Summary.Findings, f.Finding)
	}
	for _, file := range r.result.Files {
		// The summary says once that no model ran, and need not say it of each file.
		if file.Status != FileReviewed && file.Reason != review.NoModel {
			pub.Summary.NotReviewed = append(pub.Summary.NotReviewed,
				forge.Unreviewed{Path: file.Path, Reason: provider.WithoutReason(file.Reason), Failed: file.Status == FileFailed})
		}
	}
	return pub
}
