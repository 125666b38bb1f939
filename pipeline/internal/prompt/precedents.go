package prompt

import (
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

const advisory = `Earlier review comments on code that resembles this change, best match first. They are advisory, and most will not apply: check whether the mistake that each one names is made here. If it is, raise it. If the team dismissed one, raise it only where their reason does not apply. Review the rest of the change as you would without them.`

const rulesAdvisory = `Points that this team keeps raising in its reviews. They are advisory: check the added lines against each. Where one is broken, raise it, even if it is a matter of style, as this team has asked for it. A line that a pattern matched may still be sound.`

// citing follows the precedents and rules. The system turn does not mention
// them, so that it is the same with memory on or off.
const citing = `Give each finding one more field, "based_on": the ids of the precedents and rules that it rests on, such as ["P2", "R1"], or [] for none.`

// PrecedentID and RuleID name the items of an Input, by their places from 0.
func PrecedentID(i int) string { return scrub.Sprintf("P%d", i+1).String() }

// RuleID is as PrecedentID.
func RuleID(i int) string { return scrub.Sprintf("R%d", i+1).String() }

// What one precedent's parts may take, at the most and at the least. When the
// budget is tight each is shortened, before any precedent is left out.
const (
	maxPrecedentTokens = 700
	minPrecedentTokens = 150
)

func precedents(list []finding.Precedent, budget int) scrub.Text {
	budget -= tokens(scrub.Const(advisory)) + tokens(scrub.Const(citing))
	var parts []scrub.Text
	for i, p := range list {
		room := budget/(len(list)-i) - tokens(precedent(i, p, 0))
		part := precedent(i, p, min(max(room, minPrecedentTokens), maxPrecedentTokens))
		if cost := tokens(part); cost <= budget {
			parts = append(parts, part)
			budget -= cost
		}
	}
	return scrub.Join(parts, "\n\n")
}

// precedent words one precedent, with room tokens for what others wrote. Each
// such part has a fence of its own, so a comment cannot forge an outcome.
func precedent(i int, p finding.Precedent, room int) scrub.Text {
	heading := scrub.Sprintf("Precedent %s, in %s", PrecedentID(i), name(p.File))
	if !p.CreatedAt.IsZero() {
		heading = scrub.Sprintf("%s, %s", heading, p.CreatedAt.UTC().Format(time.DateOnly))
	}
	if p.TimesRaised > 1 {
		heading = scrub.Sprintf("%s, raised %d times", heading, p.TimesRaised)
	}
	lines := []scrub.Text{heading}
	if p.URL != "" {
		lines = append(lines, scrub.Sprintf("Link: %s", name(p.URL)))
	}
	if len(p.Matched) > 0 {
		m := p.Matched[0]
		lines = append(lines, scrub.Sprintf("Resembles: %s lines %d-%d (%s)", name(m.File), m.Line, m.EndLine, name(p.Reason)))
	}

	note := shorten(p.OutcomeNote, room/4)
	code := lastLines(p.QuotedCode, max(room/3, room-tokens(note)-tokens(p.Rationale)))
	comment := shorten(p.Rationale, max(room-tokens(note)-tokens(code), room/3))
	lines = append(lines, Fence(scrub.Const("code"), code), Fence(scrub.Const("comment"), comment),
		scrub.Sprintf("Outcome: %s", p.Outcome))
	if !p.OutcomeNote.IsZero() {
		tag := scrub.Const("fix")
		if p.Outcome == finding.Dismissed {
			tag = scrub.Const("reason")
		}
		lines = append(lines, Fence(tag, note))
	}
	return scrub.Join(lines, "\n")
}

// lastLines returns the whole lines that fit, from the end. A comment points at
// the last line, so that one stays whole unless it is too long for any precedent.
func lastLines(code scrub.Text, budget int) scrub.Text {
	lines := code.Lines()
	from := max(len(lines)-1, 0)
	for from > 0 && tokens(scrub.Join(lines[from-1:], "\n")) <= budget {
		from--
	}
	return shorten(scrub.Join(lines[from:], "\n"), maxPrecedentTokens)
}

// rules words as many as fit, a line each. No text of a rule holds a line break.
func rules(list []finding.Rule, budget int) scrub.Text {
	budget -= tokens(scrub.Const(rulesAdvisory))
	var lines []scrub.Text
	for i, r := range list {
		line := rule(i, r)
		if cost := tokens(line); cost <= budget {
			lines, budget = append(lines, line), budget-cost
		}
	}
	return scrub.Join(lines, "\n")
}

func rule(i int, r finding.Rule) scrub.Text {
	const detailTokens, mostPlaces = 30, 3
	detail := func(t scrub.Text) scrub.Text { return name(shorten(t, detailTokens).String()) }
	line := scrub.Sprintf("%s %s", RuleID(i), name(r.Text.String()))
	switch {
	case r.DoNotRaise:
		line = scrub.Sprintf("%s Do not raise this, which the team keeps dismissing: %s Their reason: %s", RuleID(i), name(r.Text.String()), detail(r.Reason))
	case r.WordedBy == finding.BySummary:
		line = scrub.Sprintf("%s As in: %s", line, detail(r.Quote))
	case r.WordedBy == finding.ByComment && !r.Example.IsZero():
		line = scrub.Sprintf("%s On: %s", line, detail(r.Example))
	}
	if len(r.Matched) > 0 && r.Status == finding.Approved {
		return scrub.Sprintf("%s (Already reported where its pattern matches.)", line)
	}
	for _, m := range r.Matched[:min(len(r.Matched), mostPlaces)] {
		line = scrub.Sprintf("%s (Its pattern matches %s:%d.)", line, name(m.File), m.Line)
	}
	return line
}

// Fitting returns the first of the rules, as many as one prompt has room for.
func (b Budget) Fitting(list []finding.Rule) []finding.Rule {
	left := b.Rules - tokens(scrub.Const(rulesAdvisory))
	for i, r := range list {
		if left -= tokens(rule(i, r)); left < 0 {
			return list[:i]
		}
	}
	return list
}
