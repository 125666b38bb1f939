package render

import (
	"fmt"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/internal/scrub"
)

const (
	maxGistLen     = 400
	maxFixLen      = 160
	maxCodeLineLen = 400
	mostPlaces     = 3
)

// groundsOf shows what a finding rests on, under the finding.
func groundsOf(page *Page, f finding.Finding, all finding.Grounds) {
	grounds := all.Of(f)
	for _, r := range grounds.Rules {
		page.Line("  %s %s; %s", Cyan.Of("Rule "+r.ID), ruleStatus(r), ruleOrigin(r))
		if r.Text != f.Title {
			page.Line("    %s", ruleText(r))
		}
		links(page, "    ", r.Links...)
	}
	for _, p := range grounds.Precedents {
		page.Line("  %s %s, %s", Cyan.Of("Precedent"), origin(p), outcomeOf(p.Outcome))
		precedentBody(page, "    ", p)
	}
}

// groundsAlone lists rules and precedents under a heading for each kind. Each entry ends with an empty line.
func groundsAlone(page *Page, g finding.Grounds) {
	if len(g.Rules) > 0 {
		page.Line("%s\n", Bold.Of(Count(len(g.Rules), "rule")+" matched"))
	}
	for _, r := range g.Rules {
		page.Line("%s  %s", Cyan.Of(matchedLines(r.Matched)), ruleText(r))
		for _, m := range r.Matched[:min(len(r.Matched), mostPlaces)] {
			codeLine(page, "  ", m.Code)
		}
		page.Line("  rule %s, %s; %s", r.ID, ruleStatus(r), ruleOrigin(r))
		links(page, "  ", r.Links...)
		page.Line("")
	}
	if len(g.Precedents) > 0 {
		page.Line("%s\n", Bold.Of(Count(len(g.Precedents), "precedent")))
	}
	for _, p := range g.Precedents {
		precedent(page, p)
	}
}

func precedent(page *Page, p finding.Precedent) {
	page.Line("%s  %s %s", Cyan.Of(matchedLines(p.Matched)), p.Reason, Dim.Of(fmt.Sprintf("(confidence %.2f)", p.Confidence)))
	page.Line("  %s, %s", origin(p), outcomeOf(p.Outcome))
	precedentBody(page, "  ", p)
	page.Line("")
}

func precedentBody(page *Page, indent string, p finding.Precedent) {
	// A comment points at the last line that it quotes.
	const codeLines = 4
	code := p.QuotedCode.Slice(0, len(strings.TrimRight(p.QuotedCode.String(), " \t\r\n"))).Lines()
	if earlier := len(code) - codeLines; earlier > 1 {
		page.Line("%s%s", indent, Dim.Of("│ … "+Count(earlier, "earlier line")))
		code = code[earlier:]
	}
	for len(code) > 0 && code[0].TrimSpace().IsZero() {
		code = code[1:]
	}
	for _, line := range code {
		codeLine(page, indent, line)
	}
	said, note := markdown.Gist(p.Rationale), markdown.Gist(p.OutcomeNote)
	page.Line("%s%s", indent, scrub.Shorten(said, maxGistLen))
	// The note of an accepted suggestion is that suggestion again.
	if !strings.Contains(said.String(), note.String()) {
		room := maxFixLen
		if p.Outcome == finding.Dismissed {
			room = maxGistLen
		}
		page.Line("%s%s %s", indent, Dim.Of("→"), scrub.Shorten(note, room))
	}
	links(page, indent, p.URL)
}

func codeLine(page *Page, indent string, line scrub.Text) {
	text := strings.TrimRight(line.Truncate(maxCodeLineLen).String(), "\r")
	if line.Len() > maxCodeLineLen {
		text += "…"
	}
	page.Line("%s%s %s", indent, Dim.Of("│"), text)
}

func links(page *Page, indent string, urls ...string) {
	for _, url := range urls {
		if url != "" {
			page.Line("%s%s", indent, Dim.Of(url))
		}
	}
}

// moreGrounds counts what is not shown, and says how to see it.
func moreGrounds(page *Page, n int) {
	if n > 0 {
		page.Line("%s", Dim.Of(fmt.Sprintf("%d more from earlier reviews: `precedent recall --all` lists them.", n)))
	}
}

func matchedLines(runs []finding.Matched) string {
	var places []string
	for _, run := range runs[:min(len(runs), mostPlaces)] {
		place := fmt.Sprintf("%s:%d", run.File, run.Line)
		if run.EndLine > run.Line {
			place += fmt.Sprintf("-%d", run.EndLine)
		}
		places = append(places, place)
	}
	if len(runs) > mostPlaces {
		places = append(places, fmt.Sprintf("and %d more", len(runs)-mostPlaces))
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
