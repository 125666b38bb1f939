package review

import (
	"slices"

	"precedent/internal/finding"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/provider"
)

// Publication leaves out what the team has already dismissed on this pull request.
func (r Result) Publication(pr int, head string, known []finding.Occurrence) forge.Publication {
	pub := forge.Publication{PR: pr, HeadSHA: head, Summary: forge.Summary{
		Text: r.Summary, Fixed: r.Fixed, Unread: r.Stats.Unread, ModelRan: r.Stats.Model != "",
		Unshown: r.Stats.Unshown, Refuted: r.RefutedFindings(), Notices: r.Notices,
	}}
	if r.Failure != nil {
		pub.Summary.Failure = provider.WithoutReason(r.Failure.Message)
	}
	for _, f := range r.Findings {
		if Dismissed(known, f.Finding) {
			pub.Summary.Dismissed++
			continue
		}
		pub.Summary.Findings = append(pub.Summary.Findings, f.Finding)
		if !f.Adrift {
			pub.Inline = append(pub.Inline, forge.Inline{Finding: f.Finding, Removed: f.Removed, Suggestion: f.SuggestedPatch})
		}
	}
	// The findings come most severe first, and those without a comment are in the summary.
	if most := r.Team.MaxComments; most != nil {
		pub.Inline = pub.Inline[:min(len(pub.Inline), *most)]
	}
	for _, f := range r.Unplaced {
		pub.Summary.Findings = append(pub.Summary.Findings, f.Finding)
	}
	for _, file := range r.Files {
		// The summary says once that no model ran, and need not say it of each file.
		if file.Status != FileReviewed && file.Reason != NoModel {
			pub.Summary.NotReviewed = append(pub.Summary.NotReviewed,
				forge.Unreviewed{Path: file.Path, Reason: provider.WithoutReason(file.Reason), Failed: file.Status == FileFailed})
		}
	}
	return pub
}

// Dismissed reports whether the team turned a finding down in one of a pull request's threads.
func Dismissed(known []finding.Occurrence, f finding.Finding) bool {
	return slices.ContainsFunc(known, func(o finding.Occurrence) bool {
		return o.Fingerprint == f.Fingerprint && o.Outcome == finding.Dismissed
	})
}
