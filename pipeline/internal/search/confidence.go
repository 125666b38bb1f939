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

// confidence judges the first of the candidates, of which there must be one.
func (s *searcher) confidence(lists [retrievers][]hit) string {
	first := s.candidates[0].file
	level := confidenceIn(s.candidates, agreement(lists, first))
	if s.question == nil || len(s.candidates) == 1 || level == Low {
		return level
	}
	// Names and paths share a plain question's words by chance, so their agreement proves nothing.
	// A long file can lead by words that lie far apart, so it must also have the best chunk of all.
	// That chunk must score as one does that has two thirds of the question, each word once.
	const clearLead, enough = 0.35, 2.0 / 3 / (chunkK1 + 1)
	best := slices.Max(s.question.of(first))
	if best >= enough && best == slices.Max(s.question.chunks) && leadOf(s.candidates) > clearLead {
		return High
	}
	return Medium
}

// leadOf is the share of its score by which the first result beats
// the best in another file or, if there is none, the second.
func leadOf(ranked []*candidate) float64 {
	rival := max(1, slices.IndexFunc(ranked, func(c *candidate) bool { return c.file != ranked[0].file }))
	return (ranked[0].score - ranked[rival].score) / ranked[0].score
}

// confidenceIn judges by ratios, so the scale of the scores does not matter.
func confidenceIn(ranked []*candidate, agreeing int) string {
	switch {
	case len(ranked) == 0 || ranked[0].score <= 0:
		return Low
	case len(ranked) == 1:
		return Medium
	case ranked[0].exact:
		return High
	}
	switch lead := leadOf(ranked); {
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
