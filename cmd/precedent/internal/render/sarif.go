package render

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline"
)

var sarifLevels = map[finding.Severity]string{
	finding.Critical: "error", finding.High: "error", finding.Medium: "warning", finding.Low: "note", finding.Info: "note",
}

// SARIF writes a review as SARIF 2.1.0, in the form that GitHub's code scanning takes.
func SARIF(w io.Writer, r pipeline.Review, version string) error {
	driver := sarif.NewToolComponent().WithName("precedent").WithVersion(version)
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver)).AddInvocation(sarifInvocation(r))
	for _, f := range slices.Concat(r.Findings, r.Unplaced) {
		rule := slices.IndexFunc(driver.Rules, func(d *sarif.ReportingDescriptor) bool { return *d.ID == f.Category })
		if rule < 0 {
			rule = len(driver.Rules)
			about := sarif.NewMultiformatMessageString().WithText("Review finding: " + f.Category)
			driver.AddRule(sarif.NewReportingDescriptor().WithID(f.Category).
				WithShortDescription(about).WithFullDescription(about).WithHelp(about))
		}
		result := sarifResult(onALine(f, r.Files)).WithRuleIndex(rule)
		if slices.Contains(r.Dismissed, f.Fingerprint) {
			result.AddSuppression(sarif.NewSuppression().WithKind("external").WithStatus("accepted"))
		}
		run.Results = append(run.Results, result)
	}
	// An empty list of results says "clean", and a null one that nothing was established.
	if len(run.Results) == 0 && !whole(r) {
		run.Results = nil
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(map[string]any{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []*sarif.Run{run},
	})
}

// onALine gives every finding a line of the new commit, as code scanning shows no other.
func onALine(f finding.Finding, files []pipeline.ReviewFile) finding.Finding {
	switch {
	case f.RemovedAt > 0:
		f.Rationale = scrub.Sprintf("%s\n\nThis is about code that was removed here:\n%s", f.Rationale, f.QuotedCode)
		f.Line, f.EndLine, f.QuotedCode = f.RemovedAt, f.RemovedAt, scrub.Text{}
	case f.Line == 0:
		f.Rationale = scrub.Sprintf("%s\n\nUnplaced: no line of %s could be found for this.", f.Rationale, f.File)
		f.Line, f.EndLine, f.QuotedCode = 1, 1, scrub.Text{}
		if len(files) > 0 && !slices.ContainsFunc(files, func(file pipeline.ReviewFile) bool { return file.Path == f.File }) {
			f.File = files[0].Path
		}
	}
	return f
}

func whole(r pipeline.Review) bool { return r.Error == nil && r.Stats.Unread == 0 }

func sarifInvocation(r pipeline.Review) *sarif.Invocation {
	invocation := sarif.NewInvocation().WithExecutionSuccessful(whole(r))
	notify := func(level, text string) {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(level).WithMessage(sarif.NewTextMessage(text)))
	}
	if r.Error != nil {
		notify("error", r.Error.Message)
	}
	if r.Stats.LinterWarning != "" {
		notify("warning", r.Stats.LinterWarning)
	}
	for _, notice := range r.Notices {
		notify("note", notice.String())
	}
	for _, f := range r.Refuted {
		notify("note", scrub.Sprintf("Refuted by a second check, in %s: %s\n%s", f.File, cmp.Or(f.Title, f.Rationale), f.Reason).String())
	}
	for _, f := range r.Files {
		if f.Status != pipeline.FileReviewed {
			notify("warning", f.Path+" "+string(f.Status)+": "+f.Reason)
		}
	}
	return invocation
}

func sarifResult(f finding.Finding) *sarif.Result {
	file := sarif.NewSimpleArtifactLocation((&url.URL{Path: f.File}).String())
	lines := func() *sarif.Region { return sarif.NewRegion().WithStartLine(f.Line).WithEndLine(f.EndLine) }
	flagged := lines()
	if !f.QuotedCode.IsZero() {
		flagged.WithSnippet(sarif.NewArtifactContent().WithText(f.QuotedCode.String()))
	}
	properties := sarif.NewPropertyBag()
	properties.Add("severity", f.Severity)
	result := sarif.NewResult().WithRuleID(f.Category).WithLevel(sarifLevels[f.Severity]).WithProperties(properties).
		WithMessage(sarif.NewTextMessage(cmp.Or(f.Rationale, f.Title).String())).
		WithPartialFingerprints(map[string]string{"primaryLocationLineHash": f.Fingerprint}).
		AddLocation(sarif.NewLocation().WithPhysicalLocation(sarif.NewPhysicalLocation().WithArtifactLocation(file).WithRegion(flagged)))
	if !f.SuggestedPatch.IsZero() {
		result.AddFixe(sarif.NewFix().AddArtifactChange(sarif.NewArtifactChange().WithArtifactLocation(file).
			AddReplacement(sarif.NewReplacement().WithDeletedRegion(lines()).
				WithInsertedContent(sarif.NewArtifactContent().WithText(f.SuggestedPatch.String())))))
	}
	return result
}
