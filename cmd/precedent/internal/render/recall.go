package render

import (
	"fmt"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/pipeline"
)

// Recalled shows the result of the recall command.
func Recalled(page *Page, recalled pipeline.Recalled) {
	switch recalled.Status {
	case pipeline.RecallInjected:
		Precedents(page, recalled.Precedents)
	case pipeline.RecallNoMatches:
		page.Line("No precedents.")
	case pipeline.RecallEmptyChange:
		page.Line("No precedents: the diff has no code to look up.")
	}
}

// Precedents lists precedents under a heading. It adds nothing when there are none.
func Precedents(page *Page, precedents []finding.Precedent) {
	if len(precedents) == 0 {
		return
	}
	page.Line("%s", Bold.Of(Count(len(precedents), "precedent")))
	for _, p := range precedents {
		const codeLines, commentLines = 6, 8
		page.Line("")
		page.Line("%s  %s %s", Cyan.Of(matchedLines(p.Matched)), p.Reason, Dim.Of(fmt.Sprintf("(confidence %.2f)", p.Confidence)))
		page.Line("  %s, %s", origin(p), outcomeOf(p.Outcome))
		page.Block("  │ ", strings.TrimLeft(p.QuotedCode.String(), "\r\n"), codeLines)
		page.Block("  ", p.Rationale.String(), commentLines)
		if !p.OutcomeNote.IsZero() {
			page.Block("  → ", p.OutcomeNote.String(), commentLines)
		}
		if p.URL != "" {
			page.Line("  %s", Dim.Of(p.URL))
		}
	}
}

func matchedLines(runs []finding.Matched) string {
	const most = 3
	var places []string
	for _, run := range runs[:min(len(runs), most)] {
		place := fmt.Sprintf("%s:%d", run.File, run.Line)
		if run.EndLine > run.Line {
			place += fmt.Sprintf("-%d", run.EndLine)
		}
		places = append(places, place)
	}
	if len(runs) > most {
		places = append(places, fmt.Sprintf("and %d more", len(runs)-most))
	}
	return strings.Join(places, ", ")
}

// origin says where, when and how often a precedent was raised.
func origin(p finding.Precedent) string {
	text := "raised on " + p.File
	if p.TimesRaised > 1 {
		text = fmt.Sprintf("raised %d times, as on %s", p.TimesRaised, p.File)
	}
	if p.PR != 0 {
		text += fmt.Sprintf(" in #%d", p.PR)
	}
	if p.Author != "" {
		text += " by " + p.Author
	}
	if !p.CreatedAt.IsZero() {
		text += ", " + p.CreatedAt.Format(time.DateOnly)
	}
	return text
}

func outcomeOf(outcome finding.Outcome) Styled {
	switch outcome {
	case finding.Accepted:
		return Green.Of(outcome)
	case finding.Dismissed:
		return Yellow.Of(outcome)
	}
	return Dim.Of("outcome unknown")
}
