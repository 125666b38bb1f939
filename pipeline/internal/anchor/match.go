package anchor

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"

	"precedent/pipeline/internal/diff"
)

// maxTries bounds the occurrences weighed in one side of one hunk.
const maxTries = 1000

// side is the old or the new text of a hunk, ready to be searched.
type side struct {
	file  diff.File
	hunk  diff.Hunk
	old   bool
	lines []diff.Line
	text  string // the lines with no white space
	ends  []int  // where each line ends in text
}

func newSide(file diff.File, hunk diff.Hunk, lines []diff.Line, old bool) side {
	s := side{file: file, hunk: hunk, old: old, lines: lines}
	var text strings.Builder
	for _, line := range s.lines {
		text.WriteString(squeeze(line.Text.String()))
		s.ends = append(s.ends, text.Len())
	}
	s.text = text.String()
	return s
}

// squeeze drops white space, which models change freely when they quote.
func squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, s)
}

type match struct {
	side        *side
	first, last int // indexes into side.lines
	whole       bool
	rank        int // 0 for no match
}

// find returns the best of the places where the pieces occur in order, and of those found before.
func (s *side) find(pieces []string, best []match) []match {
	for from, tries := 0, 0; tries < maxTries; tries++ {
		start, end, ok := s.span(pieces, from)
		if !ok {
			break
		}
		from = start + 1
		m := match{side: s, first: sort.SearchInts(s.ends, start+1), last: sort.SearchInts(s.ends, end)}
		opens := start == 0 || m.first > 0 && s.ends[m.first-1] == start
		m.whole = opens && s.ends[m.last] == end && len(pieces) == 1
		switch m.rank = s.rank(m); {
		case m.rank == 0:
		case len(best) == 0 || m.rank > best[0].rank:
			best = []match{m}
		case m.rank == best[0].rank && m != best[len(best)-1] && len(best) < maxTries:
			best = append(best, m)
		}
	}
	return best
}

// span finds the pieces at or after from, starting as late as it can.
func (s *side) span(pieces []string, from int) (start, end int, ok bool) {
	end = from
	for _, piece := range pieces {
		i := strings.Index(s.text[end:], piece)
		if i < 0 {
			return 0, 0, false
		}
		end += i + len(piece)
	}
	start = end
	for _, piece := range slices.Backward(pieces) {
		start = strings.LastIndex(s.text[:start], piece)
	}
	return start, end, true
}

func (s *side) rank(m match) int {
	changed := slices.ContainsFunc(s.lines[m.first:m.last+1], func(l diff.Line) bool { return l.Op != diff.Context })
	var rank int
	switch {
	case changed && !s.old:
		rank = 6
	case !s.old: // code that is still there can be commented on and mended
		rank = 4
	case changed:
		rank = 2
	default:
		return 0
	}
	if m.whole {
		rank++
	}
	return rank
}

var (
	lineNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^([+-]?)[ \t]*L?\d+(?:[ \t]+\d+)?(?:[ \t]*[:|│→]|[ \t]|$)[ \t]*`)
	})
	elision = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^[ \t]*(?://|#|--|/\*|<!--)[ \t]*(?:\.{3}|…).*$|(?:/\*[ \t]*|\[)?(?:\.{3}|…)(?:[ \t]*\*/|\])?`)
	})
)

// readings lists what a quote may mean, the most literal first. Each reading
// is the pieces of code, squeezed, that must occur in order.
func readings(quoted string) [][]string {
	code := unfence(quoted)
	unnumbered := lineNumber().ReplaceAllString(code, "$1")
	texts := slices.Compact([]string{
		quoted, code, unmark(code, '-'), unmark(code, '+'),
		unnumbered, unmark(unnumbered, '-'), unmark(unnumbered, '+'),
	})
	var literal, elided [][]string
	for _, text := range texts {
		if whole := squeeze(text); strings.Trim(whole, ".…") != "" {
			literal = append(literal, []string{whole})
		}
		if !elision().MatchString(text) {
			continue
		}
		pieces := strings.Fields(strings.Join(squeezeAll(elision().Split(text, -1)), " "))
		if len(pieces) > 0 {
			elided = append(elided, pieces)
		}
	}
	return append(literal, elided...)
}

func squeezeAll(texts []string) []string {
	for i, text := range texts {
		texts[i] = squeeze(text)
	}
	return texts
}

// unmark reads text as lines of a diff, and keeps the side that lacks the
// marker drop.
func unmark(text string, drop byte) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		switch {
		case line[0] == drop, strings.HasPrefix(line, "@@ "), strings.HasPrefix(line, `\ No newline`):
		case line[0] == '+', line[0] == '-', line[0] == ' ':
			kept.WriteString(line[1:])
		default:
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// unfence returns what is inside a Markdown fence or code span, or else text.
func unfence(text string) string {
	from, to := insideFence(text)
	return text[from:to]
}

func insideFence(text string) (from, to int) {
	trimmed := strings.TrimSpace(text)
	start := strings.Index(text, trimmed)
	width := len(trimmed) - len(strings.TrimLeft(trimmed, "`"))
	if width == 0 {
		width = len(trimmed) - len(strings.TrimLeft(trimmed, "~"))
	}
	if width == 0 || len(trimmed) <= 2*width || !strings.HasSuffix(trimmed, trimmed[:width]) {
		return 0, len(text)
	}
	from, to = start+width, start+len(trimmed)-width
	opener, _, multiline := strings.Cut(text[from:to], "\n")
	switch {
	case multiline && width >= 3:
		return from + len(opener) + 1, to
	case !multiline && !strings.Contains(opener, "`"):
		return from, to
	}
	return 0, len(text)
}
