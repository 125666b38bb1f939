package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"precedent/internal/scrub"
)

// header is a hunk's "@@" line. For a merge, old is the first parent.
type header struct {
	parents            int
	oldStart, oldCount int
	newStart, newCount int
	section            string
}

func parseHeader(line string) (h header, ok bool) {
	rest := strings.TrimLeft(line, "@")
	fence := line[:len(line)-len(rest)]
	ranges, section, closed := strings.Cut(rest, " "+fence)
	fields := strings.Fields(ranges)
	if len(fence) < 2 || !closed || len(fields) != len(fence) {
		return header{}, false
	}
	h = header{parents: len(fence) - 1, section: strings.TrimSpace(section)}
	var oldOK, newOK bool
	h.oldStart, h.oldCount, oldOK = parseRange(fields[0], "-")
	h.newStart, h.newCount, newOK = parseRange(fields[h.parents], "+")
	if h.parents > 1 && !oldOK { // git's count for a parent can wrap below zero with -U0
		h.oldStart, oldOK = h.newStart, true
	}
	return h, oldOK && newOK
}

func parseRange(field, sign string) (start, count int, ok bool) {
	field, signed := strings.CutPrefix(field, sign)
	first, second, _ := strings.Cut(field, ",")
	// 30 bits keep every line number inside a Postgres integer.
	s, startErr := strconv.ParseUint(first, 10, 30)
	c, countErr := strconv.ParseUint(cmp.Or(second, "1"), 10, 30)
	return int(s), int(c), signed && startErr == nil && countErr == nil
}

// rawLine is a line that has not been scrubbed yet.
type rawLine struct {
	op   Op
	text string
}

// marked splits a line from its marker. An empty line is context whose space
// was trimmed, by diff.suppressBlankEmpty or by an editor.
func marked(line string) (rawLine, bool) {
	if line == "" {
		return rawLine{op: Context}, true
	}
	for _, op := range [...]Op{Context, Added, Removed} {
		if line[0] == op[0] {
			return rawLine{op, line[1:]}, true
		}
	}
	return rawLine{Context, line}, false
}

// isRemark reports a "\ No newline at end of file", in whatever language.
func isRemark(line string) bool { return strings.HasPrefix(line, `\ `) }

func changes(lines []rawLine) bool {
	return slices.ContainsFunc(lines, func(l rawLine) bool { return l.op != Context })
}

// hunk reads the hunk at the cursor. It has no lines if it is a merge's and
// changes nothing in the first parent.
func (p *parser) hunk() (Hunk, error) {
	h, ok := parseHeader(p.line)
	if !ok {
		return Hunk{}, p.invalid("the hunk header is malformed", hintCut)
	}
	p.advance()
	read := p.unifiedLines
	if h.parents > 1 {
		read = p.combinedLines
	}
	lines, err := read(h)
	if err != nil || !changes(lines) {
		return Hunk{}, err
	}
	hunk := build(h, lines)
	for i, line := range hunk.Lines {
		hunk.Lines[i].Text = withoutData(line.Text)
	}
	return hunk, nil
}

// DataMark ends what stands in a line for data that was left out.
const DataMark = " characters of base64]"

// minData is longer than any key or hash, and shorter than nearly any image.
const minData = 1000

var base64Run = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:[A-Za-z0-9+/]|\\[n/]){64,}`) })

// withoutData shortens embedded files, such as a notebook's plots and the images
// in a data: URL. A reviewer can read nothing in them, and would be paid to try.
func withoutData(line scrub.Text) scrub.Text {
	if line.Len() < minData {
		return line
	}
	var parts []scrub.Text
	done := 0
	for _, m := range base64Run().FindAllStringIndex(line.String(), -1) {
		run := line.String()[m[0]:m[1]]
		if len(run) >= minData && strings.ContainsAny(run, "0123456789") && strings.ToLower(run) != run {
			parts, done = append(parts, line.Slice(done, m[0]), scrub.Sprintf("[%d"+DataMark, len(run))), m[1]
		}
	}
	return scrub.Join(append(parts, line.Slice(done, line.Len())), "")
}

func (p *parser) unifiedLines(h header) ([]rawLine, error) {
	var lines []rawLine
	for oldLeft, newLeft := h.oldCount, h.newCount; oldLeft > 0 || newLeft > 0 || isRemark(p.line); p.advance() {
		if isRemark(p.line) {
			continue
		}
		if p.done || p.at("diff --") || p.at("@@ ") {
			return nil, p.cutShort()
		}
		line, ok := marked(p.line)
		if !ok {
			return nil, p.invalid(`a line of a hunk does not start with "+", "-" or a space`, hintFormat)
		}
		if line.op != Added {
			oldLeft--
		}
		if line.op != Removed {
			newLeft--
		}
		if oldLeft < 0 || newLeft < 0 {
			return nil, p.invalid("the hunk's lines do not agree with its header", hintFormat)
		}
		lines = append(lines, line)
	}
	if !changes(lines) {
		return nil, p.invalid("the hunk before this line adds and removes nothing", hintFormat)
	}
	return lines, nil
}

// combinedLines reads a merge's hunk, which has a column of markers for each
// parent, as the change from the first parent.
func (p *parser) combinedLines(h header) ([]rawLine, error) {
	var lines []rawLine
	for left := h.newCount; ; p.advance() {
		markers := p.line[:min(h.parents, len(p.line))]
		valid := !p.done && strings.Trim(markers, " +-") == ""
		switch lost := strings.Contains(markers, "-"); {
		case isRemark(p.line):
		case valid && lost:
			if markers[0] == '-' {
				lines = append(lines, rawLine{Removed, p.line[len(markers):]})
			}
		case left == 0:
			return lines, nil
		case !valid:
			return nil, p.cutShort()
		default:
			line, _ := marked(markers)
			lines = append(lines, rawLine{line.op, p.line[len(markers):]})
			left--
		}
	}
}

// CommentHunk reads the diff_hunk of a GitHub review comment. That stops at
// the commented line whatever its header says, so nothing here is an error.
// Without a header, lines are numbered from 1.
func CommentHunk(raw string) []Line {
	var (
		h     header
		lines []rawLine
		all   = []Line{}
	)
	for text := range strings.Lines(raw) {
		text = strings.TrimRight(text, "\r\n")
		if next, ok := parseHeader(text); ok {
			all = append(all, build(h, lines).Lines...)
			h, lines = next, nil
		} else if !isRemark(text) {
			line, _ := marked(text)
			lines = append(lines, line)
		}
	}
	return append(all, build(h, lines).Lines...)
}

// build numbers and scrubs a hunk. Each side is scrubbed as the text that it
// is in its file, where no marker or line of the other side splits a secret.
func build(h header, raw []rawLine) Hunk {
	if len(raw) == 0 {
		return Hunk{}
	}
	before, after := scrubSide(h.section, raw, Added), scrubSide(h.section, raw, Removed)
	hunk := Hunk{
		Section:  stricter(h.section, before[0], after[0]),
		OldStart: h.oldStart, NewStart: h.newStart,
		Lines: make([]Line, len(raw)),
	}
	oldBase, newBase := max(h.oldStart, 1)-1, max(h.newStart, 1)-1
	o, n := 0, 0
	for i, line := range raw {
		switch line.op {
		case Added:
			n++
			hunk.Lines[i] = Line{Op: Added, New: newBase + n, Text: after[n]}
		case Removed:
			o++
			hunk.Lines[i] = Line{Op: Removed, Old: oldBase + o, Text: before[o]}
		default:
			o, n = o+1, n+1
			hunk.Lines[i] = Line{Op: Context, Old: oldBase + o, New: newBase + n, Text: stricter(line.text, before[o], after[n])}
		}
	}
	return hunk
}

// scrubSide returns the section, then every line but those of the other side.
// The section is a line of the file too, and can be part of a key.
func scrubSide(section string, raw []rawLine, other Op) []scrub.Text {
	var side strings.Builder
	side.WriteString(section + "\n")
	for _, line := range raw {
		if line.op != other {
			side.WriteString(line.text)
			side.WriteByte('\n')
		}
	}
	return scrub.Clean(side.String()).Lines()
}

// stricter chooses between two scrubbings of a line that both sides share.
func stricter(raw string, before, after scrub.Text) scrub.Text {
	if before == after {
		return after
	}
	switch scrub.Valid(raw) {
	case before.String():
		return after
	case after.String():
		return before
	}
	return scrub.Const(scrub.Placeholder)
}
