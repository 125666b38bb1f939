package forge

import (
	"fmt"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/internal/scrub"
)

// A forge notes each link to a pull request in that pull request's own timeline,
// and e-mail shows a fold open. So even what is folded is kept short.
const (
	mostBesideFinding = 3
	mostFolded        = 8
	maxGistLen        = 300
	maxRuleLen        = 1000
)

// groundsOf words what a finding rests on, to stand under it.
func groundsOf(f finding.Finding, all finding.Grounds) string {
	grounds := all.Of(f)
	var entries []string
	for _, r := range grounds.Rules {
		entry := "- " + ruleOrigin(r)
		if r.Text != f.Title || r.Text.Len() > maxPhraseLen {
			entry += ": " + ruleText(r)
		}
		entries = append(entries, entry)
	}
	for _, p := range grounds.Precedents {
		entries = append(entries, "- "+precedentText(p))
	}
	if len(entries) == 0 {
		return ""
	}
	return paragraphs("This rests on:", strings.Join(entries[:min(len(entries), mostBesideFinding)], "\n"))
}

// groundsApart words the precedents and rules that no finding rests on.
func groundsApart(s Summary) string {
	alone, folded := s.Grounds.Apart(s.ModelRan)
	text := list("From earlier reviews", groundsEntries(alone), maxListLen)
	if n := folded.Len(); n > 0 {
		entries := groundsEntries(folded)
		text = paragraphs(text,
			fmt.Sprintf("<details><summary>%d more from earlier reviews, on which no finding rests</summary>", n),
			fitting(entries, mostFolded, maxListLen), "</details>")
	}
	if s.Unshown > 0 {
		text = paragraphs(text, fmt.Sprintf("%d more from earlier reviews: `precedent recall --all` lists them.", s.Unshown))
	}
	return text
}

func groundsEntries(g finding.Grounds) []string {
	return slices.Concat(each(g.Rules, ruleEntry), each(g.Precedents, precedentEntry))
}

func ruleEntry(r finding.Rule) string {
	if len(r.Matched) == 0 {
		return fmt.Sprintf("- %s: %s", ruleOrigin(r), ruleText(r))
	}
	return fmt.Sprintf("- %s: %s\n  - Here: %s\n  - %s", places(r.Matched), ruleText(r), lastLine(r.Matched[0].Code), ruleOrigin(r))
}

func ruleText(r finding.Rule) string {
	if r.DoNotRaise {
		return "Do not raise: " + phrase(r.Text, maxRuleLen)
	}
	return phrase(r.Text, maxRuleLen)
}

func ruleOrigin(r finding.Rule) string {
	kind := "Proposed rule "
	if r.Status != finding.Proposed {
		kind = "Team rule "
	}
	if r.TimesRaised == 0 {
		return kind + codeSpan(r.ID)
	}
	return kind + codeSpan(r.ID) + ", " + raised(r)
}

// raised says how often a rule was raised, with the links to where.
func raised(r finding.Rule) string {
	text := "raised " + count(r.TimesRaised, "time")
	var links []string
	for _, l := range r.Labelled() {
		if linked := link(l.Label, l.URL); linked != l.Label {
			links = append(links, linked)
		}
	}
	if len(links) == 0 {
		return text
	}
	return text + ", as in " + strings.Join(links, ", ")
}

func precedentEntry(p finding.Precedent) string {
	if len(p.Matched) == 0 {
		return "- " + precedentText(p)
	}
	return fmt.Sprintf("- %s: %s. %s", places(p.Matched), phrase(scrub.Clean(p.Reason), maxPhraseLen), precedentText(p))
}

// precedentText is the body of a list's item: who was told what, of which line, and what came of it.
func precedentText(p finding.Precedent) string {
	text := link("An earlier comment", p.URL)
	if p.PR > 0 {
		text = link(fmt.Sprintf("Pull request %d", p.PR), p.URL)
	}
	if p.TimesRaised > 1 {
		text += fmt.Sprintf(", raised %d times", p.TimesRaised)
	}
	if p.Outcome == finding.Accepted || p.Outcome == finding.Dismissed {
		text += fmt.Sprintf(", **%s**", p.Outcome)
	}
	text += ": " + phrase(markdown.Gist(p.Rationale), maxGistLen)
	if !p.QuotedCode.TrimSpace().IsZero() {
		text += fmt.Sprintf("\n  - Flagged in %s: %s", place(p.File, 0), lastLine(p.QuotedCode))
	}
	if p.Outcome == finding.Dismissed && !p.OutcomeNote.IsZero() {
		text += "\n  - Why it was dismissed: " + phrase(markdown.Gist(p.OutcomeNote), maxGistLen)
	}
	return text
}

// lastLine is the line that a comment points at or, if that only closes a block, the nearest above that says something.
func lastLine(code scrub.Text) string {
	lines := code.TrimSpace().Lines()
	if len(lines) == 0 {
		return "a blank line"
	}
	for len(lines) > 1 && strings.Trim(lines[len(lines)-1].String(), " \t)]};,") == "" {
		lines = lines[:len(lines)-1]
	}
	return codeSpan(scrub.Shorten(lines[len(lines)-1], maxGistLen).ReplaceAll("\t", " ").String())
}

func places(runs []finding.Matched) string {
	text := place(runs[0].File, runs[0].Line)
	if len(runs) > 1 {
		text += fmt.Sprintf(" and %d more", len(runs)-1)
	}
	return text
}
