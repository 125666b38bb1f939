package search

import (
	"cmp"
	"slices"
	"strings"
)

// The levels of confidence in a search's first result.
const (
	Low    = "low"
	Medium = "medium"
	High   = "high"
)

// confidenceIn judges by ratios, so the scale of the scores does not matter.
// The lead is over the best result in another file, if there is one.
func confidenceIn(ranked []*candidate, agreeing int) string {
	switch {
	case len(ranked) == 0 || ranked[0].score <= 0:
		return Low
	case len(ranked) == 1:
		return Medium
	case ranked[0].exact:
		return High
	}
	rival := max(1, slices.IndexFunc(ranked, func(c *candidate) bool { return c.file != ranked[0].file }))
	lead := (ranked[0].score - ranked[rival].score) / ranked[0].score
	switch {
	case agreeing >= 3 && lead > 0.15, agreeing == 2 && lead > 0.25, lead > 0.5:
		return High
	case agreeing >= 2, lead > 0.1, len(ranked) >= 5:
		return Medium
	}
	return Low
}

// ripgrep suggests commands for a query that the index answered poorly.
func (q *query) ripgrep() (commands []string) {
	if len(q.words) == 0 {
		return nil
	}
	// A word holds no quote and nothing that a pattern treats specially.
	command := func(pattern string) string { return "rg -n -i -e '" + pattern + "'" }
	commands = append(commands, command(slices.MaxFunc(q.words, func(a, b string) int { return cmp.Compare(len(a), len(b)) })))
	if len(q.words) > 1 {
		commands = append(commands, command(strings.Join(q.words[:min(3, len(q.words))], ".*")))
	}
	return commands
}
