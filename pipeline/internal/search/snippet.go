package search

import (
	"cmp"
	"slices"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
)

const (
	// bearingLines is how many of the lines that bear on a query a folded snippet keeps.
	bearingLines = 5
	// openingLines of the very symbol that was asked for are kept.
	openingLines = 14
	// A fold takes a line itself, so it must hide more than that.
	minFold      = 3
	maxLineBytes = 300
)

// snippet returns a result's lines, which start at first, folded if that saves a quarter.
func (s *searcher) snippet(c *candidate, first int, lines []scrub.Text) (scrub.Text, []Lines) {
	lines = clipLines(lines)
	whole := scrub.Join(lines, "\n")
	if s.request.Unfolded || len(lines) == 0 {
		return whole, nil
	}
	folded, hidden := fold(lines, first, s.bearing(c, first, lines))
	if 4*lexical.Tokens(folded.String()) > 3*lexical.Tokens(whole.String()) {
		return whole, nil
	}
	return folded, hidden
}

// bearing picks the lines to keep.
func (s *searcher) bearing(c *candidate, first int, lines []scrub.Text) []bool {
	keep := make([]bool, len(lines))
	mark := func(from, to int) {
		for i := max(from, 0); i <= min(to, len(keep)-1); i++ {
			keep[i] = true
		}
	}
	for _, line := range c.lines {
		mark(line-first, line-first)
	}
	switch {
	case len(c.lines) > 0:
		return keep
	case c.symbol != nil && c.symbol.exact:
		mark(0, openingLines-1)
		return keep
	case c.symbol != nil:
		mark(c.symbol.Line-first, c.symbol.Line-first)
	}
	matches, order := make([]int, len(lines)), make([]int, len(lines))
	for i, line := range lines {
		matches[i], order[i] = s.wordsIn(line.String()), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(matches[b], matches[a]) })
	if matches[order[0]] == 0 {
		mark(0, bearingLines-1)
		return keep
	}
	mark(order[0]-1, order[0]+1)
	for _, i := range order[:min(len(order), bearingLines)] {
		if 2*matches[i] >= matches[order[0]] {
			mark(i, i)
		}
	}
	return keep
}

// wordsIn counts how many of the query's words a line holds. For a plain question, synonyms count and light words do not.
func (s *searcher) wordsIn(line string) (n int) {
	if s.question == nil {
		return len(s.finder.find(line))
	}
	found := s.question.finder.find(line)
	for _, c := range s.question.concepts {
		if c.weight > lightWeight && slices.ContainsFunc(c.stems, func(stem string) bool { return slices.Contains(found, stem) }) {
			n++
		}
	}
	return n
}

// fold replaces each run of lines that are not kept with one that says which they were.
func fold(lines []scrub.Text, first int, keep []bool) (text scrub.Text, hidden []Lines) {
	var shown []scrub.Text
	for from, to := 0, 0; from < len(lines); from = to {
		for to = from + 1; to < len(lines) && keep[to] == keep[from]; {
			to++
		}
		if keep[from] || to-from < minFold {
			shown = append(shown, lines[from:to]...)
			continue
		}
		run := Lines{first + from, first + to - 1}
		shown, hidden = append(shown, scrub.Sprintf("… read lines %d-%d", run.Line, run.EndLine)), append(hidden, run)
	}
	return scrub.Join(shown, "\n"), hidden
}

func clipLines(lines []scrub.Text) []scrub.Text {
	clipped := slices.Clone(lines)
	for i, line := range clipped {
		if line.Len() > maxLineBytes {
			clipped[i] = scrub.Sprintf("%s…", line.Truncate(maxLineBytes))
		}
	}
	return clipped
}
