package prompt

import (
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

const advisory = `Earlier review comments on code that resembles this change, best match first. They are advisory: check whether each point holds here. If one does, raise it and mention the earlier review. If the team dismissed one, raise it only where their reason does not apply. Review the rest of the change as you would without them.`

// What one precedent's parts may take, at the most and at the least. When the
// budget is tight each is shortened, before any precedent is left out.
const (
	maxPrecedentTokens = 700
	minPrecedentTokens = 150
)

func precedents(list []finding.Precedent, budget int) scrub.Text {
	budget -= tokens(scrub.Const(advisory))
	var parts []scrub.Text
	for i, p := range list {
		room := budget/(len(list)-i) - tokens(precedent(i+1, p, 0))
		part := precedent(i+1, p, min(max(room, minPrecedentTokens), maxPrecedentTokens))
		if cost := tokens(part); cost <= budget {
			parts = append(parts, part)
			budget -= cost
		}
	}
	return scrub.Join(parts, "\n\n")
}

// precedent words one precedent, with room tokens for what others wrote. Each
// such part has a fence of its own, so a comment cannot forge an outcome.
func precedent(number int, p finding.Precedent, room int) scrub.Text {
	heading := scrub.Sprintf("Precedent %d, in %s", number, name(p.File))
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
	code := shorten(p.QuotedCode, max(room/3, room-tokens(note)-tokens(p.Rationale)))
	comment := shorten(p.Rationale, room-tokens(note)-tokens(code))
	lines = append(lines, fence(scrub.Const("code"), code), fence(scrub.Const("comment"), comment),
		scrub.Sprintf("Outcome: %s", p.Outcome))
	if !p.OutcomeNote.IsZero() {
		tag := scrub.Const("fix")
		if p.Outcome == finding.Dismissed {
			tag = scrub.Const("reason")
		}
		lines = append(lines, fence(tag, note))
	}
	return scrub.Join(lines, "\n")
}
