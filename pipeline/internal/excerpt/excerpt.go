// Package excerpt cuts definitions out of a source file for a prompt: whole
// where there is room, and else the lines around an edit.
package excerpt

import (
	"slices"
	"sort"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/symbols"
)

// Span is a run of lines, which count from 1.
type Span struct{ Line, EndLine int }

// Holds reports whether all of other is in s.
func (s Span) Holds(other Span) bool { return s.Line <= other.Line && other.EndLine <= s.EndLine }

// Definition is a function, a type or a value with all its text. A queued review stores it as JSON.
type Definition struct {
	// Name is the kind and the name, as in "method Cart.Total".
	Name string     `json:"name"`
	Line int        `json:"line"`
	Code scrub.Text `json:"code"`
	// Head is the line of the name, which is shown however much is cut.
	Head int `json:"head"`
}

// Span returns the lines that d takes in its file.
func (d Definition) Span() Span { return Span{d.Line, d.Line + strings.Count(d.Code.String(), "\n")} }

// Of returns a definition of the file with these lines.
func Of(lines []scrub.Text, d symbols.Definition) Definition {
	span, head := extent(lines, d)
	clipped := slices.Clone(lines[span.Line-1 : span.EndLine])
	for i, line := range clipped {
		if line.Len() > maxLineBytes {
			clipped[i] = scrub.Sprintf("%s…", line.Truncate(maxLineBytes))
		}
	}
	return Definition{Name: d.Kind.String() + " " + d.Qualified(), Line: span.Line, Code: scrub.Join(clipped, "\n"), Head: head}
}

const (
	maxLineBytes = 300
	// maxPreamble bounds the comment above a definition, which may be a licence or an essay.
	maxPreamble = 30
)

// extent widens a definition, whose Line is that of its name, to all that belongs
// to it. That is the comment and the attributes above, and in C the body of
// "typedef struct { ... } name;". It also returns the line that opens it.
func extent(lines []scrub.Text, d symbols.Definition) (span Span, head int) {
	span.EndLine = min(d.EndLine, len(lines))
	if head = min(d.Line, span.EndLine); head < 1 {
		return Span{1, 0}, 0
	}
	text := func(line int) string { return strings.TrimSpace(lines[line-1].String()) }
	if strings.HasPrefix(text(head), "}") {
		depth := strings.Count(text(head), "}")
		for line := head - 1; line >= 1 && depth > 0; line-- {
			if depth += strings.Count(text(line), "}") - strings.Count(text(line), "{"); depth <= 0 {
				head = line
			}
		}
	}
	span.Line = head
	for inComment := false; span.Line > max(1, head-maxPreamble); span.Line-- {
		above := text(span.Line - 1)
		inComment = inComment || strings.HasSuffix(above, "*/") && strings.Index(above, "/*") <= 0
		if !inComment && !introduces(above) {
			break
		}
		inComment = inComment && !strings.Contains(above, "/*")
	}
	return span, head
}

// introduces reports whether a line belongs to the definition below it.
func introduces(line string) bool {
	return slices.ContainsFunc([]string{"//", "# ", "#[", "@", "template"}, func(start string) bool { return strings.HasPrefix(line, start) }) ||
		!strings.HasSuffix(line, ";") && (strings.HasPrefix(line, "typedef ") || strings.HasPrefix(line, "static ") && !strings.ContainsAny(line, "={}"))
}

// Enclosing returns the indexes of the definitions around some edits, each once. For an
// edit that is its outermost function, or else the innermost type or value.
func Enclosing(lines []scrub.Text, definitions []symbols.Definition, edits []Span) (found []int) {
	spans := make([]Span, len(definitions))
	for i, d := range definitions {
		if d.Kind != symbols.Field && d.Kind != symbols.Module {
			spans[i], _ = extent(lines, d)
		}
	}
	for _, edit := range edits {
		best := -1
		for i, span := range spans {
			if span.Line > 0 && span.Holds(edit) && (best < 0 || explainsBetter(definitions[i].Kind, span, definitions[best].Kind, spans[best])) {
				best = i
			}
		}
		if best >= 0 && !slices.Contains(found, best) {
			found = append(found, best)
		}
	}
	return found
}

func explainsBetter(kind symbols.Kind, span Span, otherKind symbols.Kind, other Span) bool {
	// One line of an enum or a class says nothing by itself.
	yields := func(k symbols.Kind, inner Span) bool { return !k.Callable() && inner.Line == inner.EndLine }
	if span.Holds(other) {
		return kind.Callable() || yields(otherKind, other)
	}
	return other.Holds(span) && !otherKind.Callable() && !yields(kind, span)
}

// Fit returns d whole if it is within the budget. Otherwise it keeps the head and as many
// lines around the edits as fit, and says which it left out. It is empty if even that is too much.
func (d Definition) Fit(edits []Span, budget int) scrub.Text {
	if lexical.Tokens(d.Code.String()) <= budget {
		return d.Code
	}
	lines := d.Code.Lines()
	// A line's distance from the nearest edit decides how long it stays.
	distances := make([]int, len(lines))
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit Span) bool { return !d.Span().Holds(edit) })
	if len(edits) == 0 {
		edits = []Span{{d.Head, d.Head}}
	}
	for i := range lines {
		distances[i] = len(lines)
		for _, edit := range edits {
			distances[i] = min(distances[i], max(edit.Line-d.Line-i, d.Line+i-edit.EndLine, 0))
		}
	}
	within := func(reach int) scrub.Text {
		keeps := func(i int) bool { return distances[i] <= reach || d.Line+i == d.Head }
		var shown []scrub.Text
		for i := 0; i < len(lines); i++ {
			if keeps(i) {
				shown = append(shown, lines[i])
				continue
			}
			from := i
			for i+1 < len(lines) && !keeps(i+1) {
				i++
			}
			shown = append(shown, scrub.Sprintf("[… lines %d-%d left out]", d.Line+from, d.Line+i))
		}
		return scrub.Join(shown, "\n")
	}
	reach := sort.Search(len(lines), func(reach int) bool { return lexical.Tokens(within(reach).String()) > budget }) - 1
	if reach < minReach {
		return scrub.Text{}
	}
	return within(reach)
}

// minReach is more than the three lines of context that a diff has already.
const minReach = 4
