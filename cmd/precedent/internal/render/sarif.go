package render

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"precedent/internal/finding"
	"precedent/pipeline"
)

var sarifLevels = map[finding.Severity]string{
	finding.Critical: "error", finding.High: "error", finding.Medium: "warning", finding.Low: "note", finding.Info: "note",
}

// SARIF writes a review as SARIF 2.1.0, in the form that GitHub's code scanning takes.
func SARIF(w io.Writer, r pipeline.Review, version string) error {
	driver := sarif.NewToolComponent().WithName("precedent").WithVersion(version)
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver)).AddInvocation(sarifInvocation(r))
	for _, f := range r.Findings {
		rule := slices.IndexFunc(driver.Rules, func(d *sarif.ReportingDescriptor) bool { return *d.ID == f.Category })
		if rule < 0 {
			rule = len(driver.Rules)
			about := sarif.NewMultiformatMessageString().WithText("Review finding: " + f.Category)
			driver.AddRule(sarif.NewReportingDescriptor().WithID(f.Category).
				WithShortDescription(about).WithFullDescription(about).WithHelp(about))
		}
		run.Results = append(run.Results, sarifResult(f).WithRuleIndex(rule))
	}
	// An empty list of results says "clean", and a null one that nothing was established.
	if len(r.Findings) == 0 && (!whole(r) || r.Stats.Model == "" && !r.Stats.Linter) {
		run.Results = nil
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(map[string]any{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []*sarif.Run{run},
	})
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
	properties := sarif.NewPropertyBag()
	properties.Add("severity", f.Severity)
	result := sarif.NewResult().WithRuleID(f.Category).WithLevel(sarifLevels[f.Severity]).WithProperties(properties).
		WithMessage(sarif.NewTextMessage(cmp.Or(f.Rationale, f.Title).String())).
		WithPartialFingerprints(map[string]string{"primaryLocationLineHash": f.Fingerprint}).
		AddLocation(sarif.NewLocation().WithPhysicalLocation(sarif.NewPhysicalLocation().WithArtifactLocation(file).
			WithRegion(lines().WithSnippet(sarif.NewArtifactContent().WithText(f.QuotedCode.String())))))
	if !f.SuggestedPatch.IsZero() {
		result.AddFixe(sarif.NewFix().AddArtifactChange(sarif.NewArtifactChange().WithArtifactLocation(file).
			AddReplacement(sarif.NewReplacement().WithDeletedRegion(lines()).
				WithInsertedContent(sarif.NewArtifactContent().WithText(f.SuggestedPatch.String())))))
	}
	return result
}
