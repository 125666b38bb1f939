package anchor

import (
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
	if p.Removed || p.Repeated || patch.TrimSpace().IsZero() {
		return scrub.Text{}, false
	}
	ok := true
	if p.Whole {
		patch = indentLike(p.Code, patch)
	} else {
		patch, ok = widen(p.Code, squeeze(unfence(quoted.String())), patch)
	}
	if !ok || !safe(p, patch.String()) {
		return scrub.Text{}, false
	}
	return patch, true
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
