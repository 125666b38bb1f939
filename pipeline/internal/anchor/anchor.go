// Package anchor finds the lines of a diff that a finding is about, and
// decides whether its fix can be offered as a replacement for them.
package anchor

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// contextLines is how far a placement's context reaches on each side.
const contextLines = 7

// Placement is a run of lines on one side of one hunk.
type Placement struct {
	File          string
	Line, EndLine int
	// Removed says that the lines are numbered in the old file.
	Removed bool
	// RemovedAt is then the nearest line of the new file.
	RemovedAt int
	// Repeated says that the quote fits other lines as well as these.
	Repeated bool
	// Whole says that the quote covered whole lines and left none out.
	Whole bool
	// Code is the diff's own lines, and Context those with their neighbours.
	Code, Context scrub.Text

	before, after []diff.Line // the neighbours
	recoded       bool
}

// Previous returns the last line before p that is not blank.
func (p Placement) Previous() scrub.Text {
	for _, line := range slices.Backward(p.before) {
		if text := line.Text.TrimSpace(); !text.IsZero() {
			return text
		}
	}
	return scrub.Text{}
}

// Place finds quoted code in the named file. Of several places, it takes the
// one nearest to line, and for line 0 the first that is indented as the quote is.
func Place(files []diff.File, path string, quoted scrub.Text, line int) (Placement, bool) {
	all := Places(files, path, quoted)
	if len(all) == 0 {
		return Placement{}, false
	}
	distance := func(p Placement) int {
		if line > 0 {
			return max(p.Line-line, line-p.EndLine, 0)
		}
		if indentOf(p.Code) == indentOf(quoted) {
			return 0
		}
		return 1
	}
	return slices.MinFunc(all, func(a, b Placement) int { return distance(a) - distance(b) }), true
}

// Places returns the places that fit a quote best, in order. Changed lines
// win over context, and then whole lines over parts.
func Places(files []diff.File, path string, quoted scrub.Text) (all []Placement) {
	var sides []side
	for _, file := range named(files, path) {
		for _, hunk := range file.Hunks {
			sides = append(sides, newSide(file, hunk, sideLines(hunk, false), false), newSide(file, hunk, sideLines(hunk, true), true))
		}
	}
	for _, reading := range readings(quoted.String()) {
		var best []match
		for i := range sides {
			best = sides[i].find(reading, best)
		}
		for _, m := range best {
			p := m.side.placement(m.first, m.last, m.whole)
			p.Repeated = len(best) > 1
			all = append(all, p)
		}
		if all != nil {
			return all
		}
	}
	if p, ok := acrossSides(files, path, squeeze(unfence(quoted.String()))); ok {
		return []Placement{p}
	}
	return nil
}

// File returns the path of the changed file that a model means by name, or "".
func File(files []diff.File, name string) string {
	if found := named(files, name); len(found) > 0 {
		return found[0].Path
	}
	return ""
}

// acrossSides finds a quote that runs through removed and added lines as the
// diff shows them, without their markers, and places it on those that remain.
func acrossSides(files []diff.File, path, quote string) (Placement, bool) {
	if strings.Trim(quote, ".…") == "" {
		return Placement{}, false
	}
	for _, file := range named(files, path) {
		for _, hunk := range file.Hunks {
			s := newSide(file, hunk, hunk.Lines, false)
			found := s.find([]string{quote}, nil)
			if found == nil {
				continue
			}
			m := found[0]
			if kept := sideLines(diff.Hunk{Lines: s.lines[m.first : m.last+1]}, false); len(kept) > 0 {
				file.Hunks = []diff.Hunk{hunk}
				place, ok := Lines([]diff.File{file}, file.Path, kept[0].New, kept[len(kept)-1].New)
				place.Whole = false
				return place, ok
			}
		}
	}
	return Placement{}, false
}

// Lines places a finding that has line numbers in the new file, as a linter's
// has. A range is cut to the first hunk that it touches.
func Lines(files []diff.File, path string, line, endLine int) (Placement, bool) {
	endLine = max(line, endLine)
	for _, file := range named(files, path) {
		for _, hunk := range file.Hunks {
			lines := sideLines(hunk, false)
			if len(lines) == 0 {
				continue
			}
			top := lines[0].New
			first, last := max(line-top, 0), min(endLine-top, len(lines)-1)
			if first <= last {
				s := side{file: file, lines: lines}
				return s.placement(first, last, last-first == endLine-line), true
			}
		}
	}
	return Placement{}, false
}

// named returns the changes to the file that name means, trying the strictest
// reading first. A reading that fits two different files names neither.
func named(files []diff.File, name string) []diff.File {
	tidy := path.Clean(strings.ReplaceAll(strings.Trim(name, " `\"'"), `\`, "/"))
	bare := tidy
	if strings.HasPrefix(tidy, "a/") || strings.HasPrefix(tidy, "b/") {
		bare = tidy[2:]
	}
	for _, fits := range []func(diff.File) bool{
		func(f diff.File) bool { return f.Path == name },
		// A prompt shows a name that has unprintable characters as a Go string.
		func(f diff.File) bool { return strings.Trim(strconv.Quote(f.Path), `"`) == strings.Trim(name, `"`) },
		func(f diff.File) bool { return f.Path == tidy },
		func(f diff.File) bool { return f.Path == bare },
		func(f diff.File) bool { return f.OldPath == tidy || f.OldPath == bare },
		func(f diff.File) bool { return strings.HasSuffix(f.Path, "/"+bare) },
		func(f diff.File) bool { return path.IsAbs(tidy) && strings.HasSuffix(tidy, "/"+f.Path) },
	} {
		var found []diff.File
		for _, file := range files {
			if fits(file) {
				found = append(found, file)
			}
		}
		if len(found) > 0 && !slices.ContainsFunc(found, func(f diff.File) bool { return f.Path != found[0].Path }) {
			return found
		}
	}
	return nil
}

func sideLines(hunk diff.Hunk, old bool) []diff.Line {
	other := diff.Removed
	if old {
		other = diff.Added
	}
	return slices.DeleteFunc(slices.Clone(hunk.Lines), func(l diff.Line) bool { return l.Op == other })
}

func (s *side) placement(first, last int, whole bool) Placement {
	p := Placement{
		File: s.file.Path, Line: s.lines[first].New, EndLine: s.lines[last].New, Removed: s.old, Whole: whole,
		Code:    joined(s.lines[first : last+1]),
		Context: joined(s.lines[max(first-contextLines, 0):min(last+1+contextLines, len(s.lines))]),
		before:  s.lines[:first], after: s.lines[last+1:], recoded: s.file.Recoded,
	}
	if s.old {
		p.Line, p.EndLine = s.lines[first].Old, s.lines[last].Old
		p.RemovedAt = remainingLine(s.hunk, p.Line)
	}
	return p
}

// remainingLine returns the line of the new file that follows an old line, or
// the hunk's last if none does.
func remainingLine(hunk diff.Hunk, old int) int {
	nearest, passed := max(hunk.NewStart, 1), false
	for _, line := range hunk.Lines {
		if passed = passed || line.Old == old; line.New > 0 {
			if nearest = line.New; passed {
				break
			}
		}
	}
	return nearest
}

func joined(lines []diff.Line) scrub.Text {
	texts := make([]scrub.Text, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return scrub.Join(texts, "\n")
}
