package judge

import (
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// Code is a later version of a file, or some stretches of it.
type Code struct {
	lines []scrub.Text
	bare  []string // each line without white space
	at    map[string][]int
}

// NewCode prepares lines for Follow. It leaves out the blank ones.
func NewCode(lines []scrub.Text) *Code {
	c := &Code{at: map[string][]int{}}
	for _, line := range lines {
		if key := bare(line.String()); key != "" {
			c.at[key] = append(c.at[key], len(c.lines))
			c.lines, c.bare = append(c.lines, line), append(c.bare, key)
		}
	}
	return c
}

const (
	// telling is how many bytes of code it takes to know a place by.
	telling = 20
	// A line that shares this much with a flagged one is its successor.
	successor = 0.5
)

// Follow finds what became of a thread's flagged lines. It answers only if it
// finds them, their suggested fix, or the lines that led up to them. That the
// lines are missing proves nothing by itself: the code may have moved.
func (c *Code) Follow(t *store.Thread) finding.Sequel {
	asked := *t
	asked.Sequel = finding.Sequel{}
	flaw := FlawOf(&asked)
	old, fix := bareLines(flaw.Lines), bareLines(flaw.Fix)
	lead := leadUp(t, old)
	if len(old) == 0 || flaw.Fixed && slices.Equal(old, fix) {
		return finding.Sequel{} // It is about white space, which is not compared.
	}
	fixAt := -1
	if len(fix) > 0 {
		fixAt = c.find(lead, fix)
	}
	switch oldAt := c.find(lead, old); {
	case fixAt >= 0 && (oldAt < 0 || len(fix) > len(old)):
		return finding.Sequel{Fate: finding.Changed, Fix: scrub.Join(c.lines[fixAt:fixAt+len(fix)], "\n")}
	case oldAt >= 0:
		return finding.Sequel{Fate: finding.Kept}
	}
	at := c.find(lead, nil)
	if at < 0 {
		return finding.Sequel{}
	}
	next := c.lines[at:min(at+len(old), len(c.lines))]
	if text := scrub.Join(next, "\n"); Likeness(Tokens(flaw.Lines), Tokens([]string{text.String()})) >= successor {
		return finding.Sequel{Fate: finding.Changed, Fix: text}
	}
	return finding.Sequel{Fate: finding.Changed}
}

// HasFlagged reports whether the code holds the thread's flagged lines.
func (c *Code) HasFlagged(t *store.Thread) bool {
	return c.find(nil, bareLines(FlawOf(t).Lines)) >= 0
}

// HoldsPull reports whether the code has lines that the thread's pull request added.
func (c *Code) HoldsPull(t *store.Thread) bool {
	if !t.LeadAdded {
		return false
	}
	lead := leadUp(t, bareLines(FlawOf(t).Lines))
	lead = lead[max(len(lead)-finding.LeadLines, 0):]
	return len(strings.Join(lead, "")) >= telling && c.find(nil, lead) >= 0
}

// Adopts reports whether a thread's sequel is its own suggestion.
func Adopts(t *store.Thread) bool {
	return !t.SuggestedPatch.IsZero() && finding.Bare(t.Sequel.Fix) == finding.Bare(t.SuggestedPatch)
}

// find returns where lines start. Lines that say too little must follow as much
// of their lead-up as it takes to know the place. With no lines, it returns
// where the lead-up ends, if that is in one place only.
func (c *Code) find(lead, lines []string) int {
	wanted := lines
	for i := len(lead) - 1; i >= 0 && len(strings.Join(wanted, "")) < telling; i-- {
		wanted = append([]string{lead[i]}, wanted...)
	}
	if len(wanted) == 0 || len(lines) == 0 && len(strings.Join(wanted, "")) < telling {
		return -1
	}
	found := -1
	for _, start := range c.at[wanted[0]] {
		if !slices.Equal(c.bare[start:min(start+len(wanted), len(c.bare))], wanted) {
			continue
		}
		if found >= 0 {
			return -1
		}
		if found = start + len(wanted) - len(lines); len(lines) > 0 {
			break
		}
	}
	return found
}

// leadUp returns the stored lines above the flagged ones.
func leadUp(t *store.Thread, flagged []string) []string {
	for _, code := range []scrub.Text{t.Context, t.QuotedCode} {
		lines := bareLines(strings.Split(code.String(), "\n"))
		if n := len(lines) - len(flagged); n >= 0 && slices.Equal(lines[n:], flagged) {
			return lines[:n]
		}
	}
	return nil
}

func bareLines(lines []string) (keys []string) {
	for _, line := range lines {
		if key := bare(line); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// bare is a line's tokens, joined.
func bare(line string) string {
	return strings.Join(strings.Fields(line[:min(len(line), maxLineBytes)]), "")
}
