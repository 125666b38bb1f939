package anchor

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"precedent/internal/scrub"
)

// Suggestion returns the lines that should replace p's, given the patch that
// was offered for the quoted code. One click applies a suggestion, so any doubt
// means that there is none.
func Suggestion(p Placement, quoted, patch scrub.Text) (scrub.Text, bool) {
	patch = trimBlankLines(patch.Slice(insideFence(patch.String())).ReplaceAll("\r\n", "\n"))
	if isDiff(patch.String(), p.Code.String()) {
		patch = newSideOf(patch)
	}
	if p.Removed || patch.TrimSpace().IsZero() {
		return scrub.Text{}, false
	}
	ok := true
	if p.Whole {
		patch = indentLike(p.Code, patch)
	} else {
		patch, ok = widen(p.Code, squeeze(unfence(quoted.String())), patch)
	}
	if !ok || !safe(p.File, p.Code.String(), patch.String()) {
		return scrub.Text{}, false
	}
	return patch, true
}

func safe(file, code, patch string) bool {
	switch {
	case strings.Contains(patch, scrub.Placeholder): // it would overwrite the real value
		return false
	case slices.Equal(trimmedLines(code), trimmedLines(patch)):
		return false
	case strings.Count(patch, "```")%2 != strings.Count(code, "```")%2:
		return false
	case elides(patch) && !elides(code):
		return false
	case slices.Contains([]string{".md", ".mdx", ".rst", ".txt", ".adoc"}, path.Ext(file)):
		return true
	}
	return endingOf(patch).continues(endingOf(code))
}

func trimmedLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRightFunc(line, unicode.IsSpace)
	}
	return lines
}

// elides reports a line that stands for code left out, such as "// ... as before".
func elides(text string) bool {
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		words := strings.TrimLeft(bare, "/#*<!- ")
		if bare == "..." || strings.HasPrefix(words, "…") || words != bare && strings.HasPrefix(words, "...") {
			return true
		}
	}
	return false
}

func trimBlankLines(t scrub.Text) scrub.Text {
	s := strings.TrimRightFunc(t.String(), unicode.IsSpace)
	lead := len(s) - len(strings.TrimLeftFunc(s, unicode.IsSpace))
	return t.Slice(strings.LastIndexByte(s[:lead], '\n')+1, len(s))
}

// isDiff reports a patch that was written with markers, which code lacks.
func isDiff(patch, code string) bool {
	return strings.Contains("\n"+patch, "\n+") && !strings.Contains("\n"+code, "\n+")
}

func newSideOf(patch scrub.Text) scrub.Text {
	var kept []scrub.Text
	for _, line := range patch.Lines() {
		switch s := line.String(); {
		case strings.HasPrefix(s, "-"), strings.HasPrefix(s, "@@ "), strings.HasPrefix(s, "+++ "):
		case strings.HasPrefix(s, "+"), strings.HasPrefix(s, " "):
			kept = append(kept, line.Slice(1, line.Len()))
		default:
			kept = append(kept, line)
		}
	}
	return scrub.Join(kept, "\n")
}

func indentOf(t scrub.Text) scrub.Text {
	return t.Truncate(t.Len() - len(strings.TrimLeft(t.String(), " \t")))
}

// indentLike gives code's indentation to a patch that came without it. Either
// its first line alone was trimmed, or all were moved to the margin.
func indentLike(code, patch scrub.Text) scrub.Text {
	indent := indentOf(code)
	if indent.IsZero() || !indentOf(patch).IsZero() {
		return patch
	}
	lines := patch.Lines()
	atMargin := slices.ContainsFunc(lines[1:], func(l scrub.Text) bool {
		return !l.IsZero() && !strings.HasPrefix(l.String(), indent.String())
	})
	// The body of a block must end up deeper than the line that opens it.
	opens := strings.HasSuffix(lines[0].String(), ":") || strings.HasSuffix(lines[0].String(), "{")
	atMargin = atMargin || opens && len(lines) > 1 && indentOf(lines[1]).Len() <= indent.Len()
	for i, line := range lines {
		if i == 0 || atMargin && !line.IsZero() {
			lines[i] = scrub.Sprintf("%s%s", indent, line)
		}
	}
	return scrub.Join(lines, "\n")
}

// widen turns a patch for part of code into one for all of it. The quote must
// occur exactly once, or there is no telling what the patch replaces.
func widen(code scrub.Text, quote string, patch scrub.Text) (scrub.Text, bool) {
	squeezed := squeeze(code.String())
	before, after, _ := strings.Cut(squeezed, quote)
	if quote == "" || strings.Count(squeezed, quote) != 1 {
		return scrub.Text{}, false
	}
	// Models often quote a part and then rewrite the whole line.
	offered := squeeze(patch.String())
	hasBefore, hasAfter := strings.HasPrefix(offered, before), strings.HasSuffix(offered, after)
	const telling = 4 // a shorter end, such as ")", is as likely to be the patch's own
	switch {
	case hasBefore && hasAfter && (before != "" || len(after) >= telling || strings.ContainsAny(after, ";{,")):
		return indentLike(code, patch), true
	case hasBefore && len(before) >= telling, hasAfter && len(after) >= telling:
		return scrub.Text{}, false
	case len(before) >= 2*telling && strings.HasPrefix(offered, before[:2*telling]):
		return scrub.Text{}, false
	}
	start, end := offsetAfter(code.String(), len(before)), offsetAfter(code.String(), len(before)+len(quote))
	start = code.Len() - len(strings.TrimLeftFunc(code.String()[start:], unicode.IsSpace))
	return scrub.Sprintf("%s%s%s", code.Truncate(start), patch.TrimSpace(), code.Slice(end, code.Len())), true
}

// offsetAfter returns the offset in s that follows n bytes of what squeeze keeps.
func offsetAfter(s string, n int) int {
	for i, r := range s {
		if n <= 0 {
			return i
		}
		if !unicode.IsSpace(r) {
			n -= utf8.RuneLen(r)
		}
	}
	return len(s)
}

// ending is what a run of lines leaves open for the lines after it.
type ending struct {
	depth    [3]int // of (), [] and {}
	inString bool
	last     string // the last line's code, without comments or what strings hold
}

// continues reports whether what followed old can follow e instead.
func (e ending) continues(old ending) bool {
	if e.depth != old.depth || e.inString && !old.inString {
		return false
	}
	if strings.HasSuffix(old.last, ";") && e.last != "" && !strings.ContainsAny(e.last[len(e.last)-1:], ";{}") {
		return false
	}
	return !e.dangles() || old.dangles()
}

func (e ending) dangles() bool {
	if strings.HasSuffix(e.last, "++") || strings.HasSuffix(e.last, "--") || strings.HasSuffix(e.last, "...") {
		return false
	}
	word := e.last[strings.LastIndexAny(e.last, " \t")+1:]
	return e.last != "" && strings.ContainsAny(e.last[len(e.last)-1:], `=+-*/%&|,.:\`) ||
		slices.Contains([]string{"and", "or", "not", "if", "in", "new", "await", "=>", "->", "<", ">", "?"}, word)
}

// endingOf reads code in no language in particular. A quote mark that nothing
// closes on its line opens a string only if it is a double one: the others are
// as often apostrophes and lifetimes.
func endingOf(code string) (e ending) {
	for line := range strings.Lines(code) {
		var bare []byte
		e.inString = false
		for i := 0; i < len(line) && !startsComment(line, i); i++ {
			c := line[i]
			if k := strings.IndexByte("([{", c); k >= 0 {
				e.depth[k]++
			} else if k := strings.IndexByte(")]}", c); k >= 0 {
				e.depth[k]--
			} else if c == '"' || c == '\'' || c == '`' {
				end := closingQuote(line, i)
				e.inString = e.inString || end == i && c == '"'
				i = end
			}
			bare = append(bare, c)
		}
		if last := strings.TrimSpace(string(bare)); last != "" {
			e.last = last
		}
	}
	return e
}

func startsComment(line string, i int) bool {
	rest := line[i:]
	return strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") || strings.HasPrefix(rest, "# ") && (i == 0 || line[i-1] <= ' ')
}

// closingQuote returns where the string that opens at i ends, or i if it does not.
func closingQuote(line string, i int) int {
	for j := i + 1; j < len(line); j++ {
		switch line[j] {
		case '\\':
			j++
		case line[i]:
			return j
		}
	}
	return i
}
