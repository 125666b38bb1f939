package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline"
	"precedent/store"
)

// Review shows a review: its findings with what they rest on, what else
// earlier reviews have to say, and last what it amounts to.
func Review(p *Page, r pipeline.Review) {
	if !r.Status.Ended() && r.Error == nil {
		p.Line("Review %d of %s is %s.", r.ID, r.Repo, r.Status)
		return
	}
	if !r.Summary.IsZero() {
		p.Block("", r.Summary.String(), 0)
		p.Line("")
	}
	grounds := finding.Grounds{Precedents: r.Precedents, Rules: r.Rules}
	for _, f := range slices.Concat(r.Findings, r.Unplaced) {
		showFinding(p, f, slices.Contains(r.Dismissed, f.Fingerprint))
		groundsOf(p, f, grounds)
		p.Line("")
	}
	alone, folded := grounds.Apart(r.Stats.Model != "")
	groundsAlone(p, alone)
	moreGrounds(p, folded.Len()+r.Stats.Unshown)
	if r.Stats.RecallNotice != nil {
		p.Line("No precedents.")
		p.cause(r.Stats.RecallNotice)
	}
	for _, f := range r.Fixed {
		p.Line("%s %s %s", Green.Of("fixed"), f.File, f.Title)
	}
	for _, f := range r.Refuted {
		place := f.File
		if f.Line > 0 {
			place = fmt.Sprintf("%s:%d", f.File, f.Line)
		}
		p.Line("%s %s %s", Dim.Of("refuted"), place, cmp.Or(f.Title, scrub.Shorten(f.Rationale, 100)))
		p.Block("  ", f.Reason.String(), 0)
	}
	showFiles(p, r)
	showVerdict(p, r)
}

var severityStyles = map[finding.Severity]Style{
	finding.Critical: Red, finding.High: Red, finding.Medium: Yellow, finding.Low: Cyan, finding.Info: Dim,
}

func showFinding(p *Page, f finding.Finding, dismissed bool) {
	place, code := fmt.Sprintf("%s:%d", f.File, f.Line), f.QuotedCode.Lines()
	switch {
	case f.Line == 0:
		place, code = f.File+" (unplaced)", nil
	case dismissed:
		place += " (dismissed)"
	case f.RemovedAt > 0:
		place += " (removed)"
	}
	p.Line("%s %s %s %s", Bold.Of(place), severityStyles[f.Severity].Of(f.Severity), Dim.Of("["+f.Category+"]"), f.Title)
	width := len(strconv.Itoa(f.EndLine))
	for i, line := range code {
		p.Line("  %s %s", Dim.Of(fmt.Sprintf("%*d │", width, f.Line+i)), line)
	}
	p.Block("  ", f.Rationale.String(), 0)
	if !f.SuggestedPatch.IsZero() {
		p.Line("  %s", Dim.Of("Suggested:"))
		for _, line := range f.SuggestedPatch.Lines() {
			p.Line("  %s %s", Dim.Of(fmt.Sprintf("%*s │", width, "+")), Green.Of(line))
		}
	}
}

// showFiles lists the files that were not reviewed, one line for each reason.
func showFiles(p *Page, r pipeline.Review) {
	type group struct {
		status pipeline.FileStatus
		reason string
	}
	var order []group
	paths := map[group][]string{}
	for _, f := range r.Files {
		g := group{f.Status, f.Reason}
		if f.Status == pipeline.FileReviewed {
			continue
		}
		if paths[g] == nil {
			order = append(order, g)
		}
		paths[g] = append(paths[g], f.Path)
	}
	const maxNamed = 5
	for _, g := range order {
		named := strings.Join(paths[g][:min(len(paths[g]), maxNamed)], ", ")
		if more := len(paths[g]) - maxNamed; more > 0 {
			named += fmt.Sprintf(" and %d more", more)
		}
		style := Dim
		if g.status == pipeline.FileFailed {
			style = Red
		}
		p.Line("%s %s: %s", style.Of(g.status), named, g.reason)
	}
}

func showVerdict(p *Page, r pipeline.Review) {
	reviewed := 0
	for _, f := range r.Files {
		if f.Status == pipeline.FileReviewed {
			reviewed++
		}
	}
	tally := fmt.Sprintf("%s; %d of %s reviewed", Count(len(r.Findings)+len(r.Unplaced), "finding"), reviewed, Count(len(r.Files), "file"))
	if r.Stats.Refuted > 0 {
		tally += fmt.Sprintf("; %d refuted by a second check", r.Stats.Refuted)
	}
	switch {
	case r.Status == store.Failed:
		p.Line("%s %s.", Red.Of("The review failed:"), tally)
	case !r.Status.Ended():
		p.Line("%s %s.", Yellow.Of("The review is not finished, and stays queued:"), tally)
	case r.Stats.Unread > 0:
		p.Line("%s %s.", Yellow.Of("The review is incomplete:"), tally)
	case len(r.Files) == 0:
		p.Line("The change is empty: nothing to review.")
	case r.Stats.Model == "" && !r.Stats.Linter && len(r.Findings)+len(r.Unplaced) > 0:
		p.Line("%s. %s Set review.model, or give --findings, for a full review.", Bold.Of(Count(len(r.Findings)+len(r.Unplaced), "finding")), Yellow.Of("No model ran."))
	case r.Stats.Model == "" && !r.Stats.Linter:
		p.Line("%s Set review.model, or give --findings, to get findings.", Yellow.Of("No model ran."))
	default:
		p.Line("%s.", Bold.Of(tally))
	}
	if r.Stats.Dropped > 0 {
		p.Line("Dropped %s about code that is not in the change.", Count(r.Stats.Dropped, "finding"))
	}
	if warning := r.Stats.LinterWarning; warning != "" {
		p.Line("%s %s.", Yellow.Of("Warning:"), warning)
	}
	for _, notice := range r.Notices {
		p.Line("%s", notice)
	}
	if r.Stats.GivenUp != "" {
		p.Line("%s %s. See `precedent doctor` and docs/providers.md.", Yellow.Of("Given up to suit the model's server:"), strings.ReplaceAll(r.Stats.GivenUp, " ", ", "))
	}
	if why := r.Stats.RecallError; why != nil {
		p.Line("%s %s", Yellow.Of("Recall failed, so no precedents were used:"), why.Message)
	} else if r.Stats.SemanticRecall == pipeline.RecallNoMatches {
		p.Line("No precedent or rule applies to this change.")
	}
	if r.URL != "" {
		p.Line("Posted %s: %s", Count(r.Stats.Posted, "new comment"), r.URL)
	}
	if n, ok := strings.CutPrefix(r.Stats.SemanticWrite, "upserted="); ok {
		p.Line("Remembered for later reviews: %s.", n)
	} else if r.Stats.SemanticWrite != "off" {
		p.Line("The findings are stored, and can be recalled once `precedent worker` or a backfill has embedded them.")
	}
}
