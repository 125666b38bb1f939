package recall

import (
	"iter"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// A part is a hunk, or a stretch of a long one. Each part gets its own precedents.
type part struct {
	file string
	// lines are the new side of the hunk, or the old side if it only removes.
	lines   []diff.Line
	removes bool
	tokens  []token
	around  []token // the other side's changed lines, and the hunk's heading
	windows []window
	// edit gives the whole hunk before and after. It is nil if the hunk removes nothing.
	edit func() *edit
}

// A window is a few changed lines: about as much as a comment quotes.
type window struct {
	lines  []int // indexes into the part's lines
	tokens []token
}

const (
	partLines   = 150
	partOverlap = 10
	partTokens  = 4000
	windowLines = 4
)

// HasCode reports whether the files change any line that is not blank.
func HasCode(files []diff.File) bool {
	for _, file := range files {
		for _, hunk := range file.Hunks {
			if !file.Deleted && slices.ContainsFunc(hunk.Lines, isChange) {
				return true
			}
		}
	}
	return false
}

func isChange(line diff.Line) bool { return line.Op != diff.Context && !line.Text.TrimSpace().IsZero() }

// eachPart yields the parts that have something to match.
func eachPart(files []diff.File) iter.Seq[*part] {
	return func(yield func(*part) bool) {
		for _, file := range files {
			if file.Deleted {
				continue
			}
			for _, hunk := range file.Hunks {
				lines, other := sides(hunk)
				edit := newEdit(hunk)
				around := tokenize(append(first(other, partLines), hunk.Section.String()))
				for start, end := 0, 0; end < len(lines); start = max(end-partOverlap, (start+end+1)/2) {
					end = partEnd(lines, start)
					p := newPart(file.Path, lines[start:end], around)
					if p.edit = edit; len(p.windows) > 0 && !yield(p) {
						return
					}
				}
			}
		}
	}
}

// partEnd keeps a part of very long lines within about partTokens.
func partEnd(lines []diff.Line, start int) int {
	end := start
	for size := 0; end < len(lines) && end-start < partLines && size < 4*partTokens; end++ {
		size += min(lines[end].Text.Len(), maxLineLen)
	}
	return end
}

// sides returns the lines to match, and the text of the changed lines that they
// replace. A removed line is numbered as the new line that takes its place.
func sides(hunk diff.Hunk) (lines []diff.Line, other []string) {
	adds := slices.ContainsFunc(hunk.Lines, func(l diff.Line) bool { return l.Op == diff.Added && isChange(l) })
	next := 0
	for _, line := range hunk.Lines {
		switch {
		case line.Op != diff.Removed:
			next = line.New + 1
		case adds:
			other = append(other, line.Text.String())
			continue
		case next == 0:
			line.New = line.Old
			if at := slices.IndexFunc(hunk.Lines, func(l diff.Line) bool { return l.New > 0 }); at >= 0 {
				line.New = hunk.Lines[at].New
			}
			next = line.New
		default:
			line.New = next
		}
		lines = append(lines, line)
	}
	return lines, other
}

func newPart(file string, lines []diff.Line, around []token) *part {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text.String()
	}
	p := &part{file: file, lines: lines, tokens: tokenize(texts), around: around}

	p.removes = slices.ContainsFunc(lines, func(l diff.Line) bool { return l.Op == diff.Removed })

	var changed []window // one for each changed line that has tokens
	for start, end := 0, 0; start < len(p.tokens); start = end {
		line := p.tokens[start].line
		for end < len(p.tokens) && p.tokens[end].line == line {
			end++
		}
		if lines[line].Op != diff.Context {
			changed = append(changed, window{lines: []int{int(line)}, tokens: p.tokens[start:end]})
		}
	}
	for end := 0; end < len(changed); {
		end = min(end+windowLines, len(changed))
		some, size := changed[max(end-windowLines, 0):end], 0
		for _, line := range some {
			size += len(line.tokens)
		}
		w := window{lines: make([]int, 0, windowLines), tokens: make([]token, 0, size)}
		for _, line := range some {
			w.lines, w.tokens = append(w.lines, line.lines...), append(w.tokens, line.tokens...)
		}
		if slices.ContainsFunc(w.tokens, func(t token) bool { return t.class != punct }) {
			p.windows = append(p.windows, w)
		}
	}
	return p
}

// text is what is embedded for the window.
func (p *part) text(w window) scrub.Text {
	texts := make([]scrub.Text, len(w.lines))
	for i, line := range w.lines {
		texts[i] = p.lines[line].Text.Truncate(maxLineLen)
	}
	return scrub.Join(texts, "\n")
}

// terms returns all that the part could share with a finding.
func (p *part) terms() []term {
	terms := appendWords(appendWords(pathTerms(p.file), p.tokens), p.around)
	for _, v := range views {
		terms = v.appendGrams(terms, p.tokens, 0)
	}
	return distinct(terms)
}

// matched returns the runs of changed lines from one line to another.
func (p *part) matched(from, to int) []finding.Matched {
	var runs []finding.Matched
	for start := from; start <= to; start++ {
		var texts []scrub.Text
		end := start
		for ; end <= to && p.lines[end].Op != diff.Context; end++ {
			texts = append(texts, p.lines[end].Text.Truncate(maxLineLen))
		}
		if code := scrub.Join(texts, "\n"); strings.TrimSpace(code.String()) != "" {
			runs = append(runs, finding.Matched{File: p.file, Line: p.lines[start].New, EndLine: p.lines[end-1].New, Code: code})
		}
		start = end
	}
	return runs
}
