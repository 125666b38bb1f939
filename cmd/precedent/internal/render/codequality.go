package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline"
)

var qualitySeverities = map[finding.Severity]string{
	finding.Critical: "blocker", finding.High: "critical", finding.Medium: "major", finding.Low: "minor",
}

type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
			End   int `json:"end"`
		} `json:"lines"`
	} `json:"location"`
}

// CodeQuality writes a review as GitLab's Code Quality report. That is a bare list, which
// reads as clean if it is empty. So gap, if the review has one, is an issue too.
// A finding that the team has dismissed is left out, as the format cannot mark it.
func CodeQuality(w io.Writer, r pipeline.Review, gap *fault.Error) error {
	findings := slices.DeleteFunc(slices.Concat(r.Findings, r.Unplaced), func(f finding.Finding) bool {
		return slices.Contains(r.Dismissed, f.Fingerprint)
	})
	// Findings that share a fingerprint are numbered by place, which outlasts a change of severity.
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	if gap != nil {
		findings = slices.Insert(findings, 0, gapFinding(r, gap))
	}
	issues := []qualityIssue{}
	seen := map[string]int{}
	for _, f := range findings {
		f = onALine(f, r.Files)
		issue := qualityIssue{
			Description: qualityDescription(f), CheckName: f.Category, Fingerprint: f.Fingerprint,
			Severity: cmp.Or(qualitySeverities[f.Severity], "info"),
		}
		// GitLab keeps one issue for each fingerprint.
		if seen[f.Fingerprint]++; seen[f.Fingerprint] > 1 {
			issue.Fingerprint += fmt.Sprint("-", seen[f.Fingerprint])
		}
		issue.Location.Path = cmp.Or(f.File, ".")
		issue.Location.Lines.Begin, issue.Location.Lines.End = f.Line, max(f.Line, f.EndLine)
		issues = append(issues, issue)
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(issues)
}

// qualityDescription is one line, as GitLab shows it.
func qualityDescription(f finding.Finding) string {
	title, text := strings.TrimSuffix(f.Title.String(), "."), f.Rationale.String()
	if !strings.HasPrefix(text, title) {
		text = title + ". " + text
	}
	return cmp.Or(strings.Join(strings.Fields(text), " "), f.Category)
}

func gapFinding(r pipeline.Review, gap *fault.Error) finding.Finding {
	f := finding.Finding{
		Line: 1, Severity: finding.Critical, Category: "review-incomplete",
		Title: scrub.Const("The review is incomplete"), Rationale: scrub.Clean(gap.Message),
	}
	if len(r.Files) > 0 {
		unread := slices.IndexFunc(r.Files, func(file pipeline.ReviewFile) bool { return file.Status != pipeline.FileReviewed })
		f.File = r.Files[max(unread, 0)].Path
	}
	// GitLab hides an issue that the target branch's report has too, so no other review may share this one.
	f.Fingerprint = finding.Fingerprint(f.File, f.Category, scrub.Clean(cmp.Or(r.HeadSHA, r.CreatedAt.String())))
	return f
}

// BesideCodeQuality says what a Code Quality report has no place for.
func BesideCodeQuality(page *Page, r pipeline.Review) {
	for _, f := range r.Files {
		if f.Status != pipeline.FileReviewed {
			page.Line("%s %s: %s", f.Path, f.Status, f.Reason)
		}
	}
	for _, f := range r.Refuted {
		page.Line("refuted by a second check, in %s: %s", f.File, f.Reason)
	}
	if r.Stats.LinterWarning != "" {
		page.Line("%s", r.Stats.LinterWarning)
	}
	for _, notice := range r.Notices {
		page.Line("%s", notice)
	}
}
