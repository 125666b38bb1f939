package codeindex

import (
	"slices"
	"sort"
	"strings"

	"precedent/pipeline/internal/symbols"
	"precedent/store"
)

// Outline is the shape of one file.
type Outline struct {
	// cuts holds the start of each chunk, and then the end of the file.
	cuts        []cut
	Definitions []symbols.Definition
	// References is nil unless they were asked for.
	References []symbols.Reference
}

type cut struct{ line, offset int }

// Lines returns the number of lines in the file.
func (o *Outline) Lines() int { return o.cuts[len(o.cuts)-1].line - 1 }

// Chunk returns the first and last line of a chunk.
func (o *Outline) Chunk(n int) (line, endLine int) {
	n = max(0, min(n, len(o.cuts)-2))
	return o.cuts[n].line, o.cuts[n+1].line - 1
}

// ChunkAt returns the chunk that holds a line, or the nearest.
func (o *Outline) ChunkAt(line int) int {
	return sort.Search(len(o.cuts)-2, func(n int) bool { return o.cuts[n+1].line > line })
}

// Enclosing returns the innermost definition around a line, fields aside, or -1.
func (o *Outline) Enclosing(line int) int {
	for i, d := range slices.Backward(o.Definitions) {
		if d.Line <= line && line <= d.EndLine && d.Kind != symbols.Field {
			return i
		}
	}
	return -1
}

const (
	// Definitions shorter than minChunkLines share a chunk.
	minChunkLines = 8
	maxChunkLines = 60
	maxChunkBytes = 6000
)

// cutChunks divides a file at its definitions, and a long one at blank lines.
func cutChunks(content string, definitions []symbols.Definition, prose bool) []cut {
	lines := slices.Collect(strings.Lines(content))
	offsets := make([]int, len(lines)+1)
	for i, line := range lines {
		offsets[i+1] = offsets[i] + len(line)
	}
	opens := openings(lines, definitions, prose)
	cuts := []cut{{1, 0}}
	for start, blank, i := 0, 0, 1; i < len(lines); i++ {
		if strings.TrimSpace(lines[i-1]) == "" {
			blank = i
		}
		switch {
		case opens[i] >= minChunkLines || opens[i] > 0 && i-start >= minChunkLines:
			start = i
		case i-start < maxChunkLines && offsets[i+1]-offsets[start] <= maxChunkBytes:
			continue
		case 2*(blank-start) >= i-start:
			start = blank
		default:
			start = i
		}
		cuts = append(cuts, cut{start + 1, offsets[start]})
	}
	return append(cuts, cut{len(lines) + 1, len(content)})
}

// openings gives, for each line, the length of the definition or section that
// opens there with its comment, or 0.
func openings(lines []string, definitions []symbols.Definition, prose bool) []int {
	opens := make([]int, len(lines))
	bodyEnd, floor := 0, 0
	for _, d := range definitions {
		if d.Line <= bodyEnd || d.Line > len(lines) || d.Kind == symbols.Field {
			continue
		}
		start := d.Line - 1
		for start > floor && isPreamble(strings.TrimSpace(lines[start-1])) {
			start--
		}
		opens[start], floor = max(opens[start], d.EndLine-start), d.Line
		if d.Kind.Callable() {
			bodyEnd, floor = d.EndLine, d.EndLine
		}
	}
	for i, line := range lines {
		if prose && strings.HasPrefix(line, "#") {
			opens[i] = 1
		}
	}
	return opens
}

// isPreamble reports whether a line may belong to the definition below it.
func isPreamble(line string) bool {
	return isComment(line) || strings.HasPrefix(line, "@") || strings.HasPrefix(line, "[") || strings.HasPrefix(line, "template")
}

func (o *Outline) encode() (outline, refs encoder) {
	outline.ints(len(o.cuts))
	var previous cut
	for _, c := range o.cuts {
		outline.ints(c.line-previous.line, c.offset-previous.offset)
		previous = c
	}
	outline.ints(len(o.Definitions))
	for _, d := range o.Definitions {
		outline.strings(d.Name, d.Owner, d.Signature)
		outline.ints(int(d.Kind), d.Calls, d.Line, d.EndLine-d.Line)
	}

	// Each name is spelled once, and is then known by its number.
	numbers := map[string]int{}
	spell := func(name string) {
		n, known := numbers[name]
		if !known {
			n = len(numbers)
			numbers[name] = n
		}
		if refs.ints(n); !known {
			refs.strings(name)
		}
	}
	refs.ints(len(o.References))
	line := 0
	for _, r := range o.References {
		spell(r.Name)
		spell(r.Qualifier)
		step := 2 * (r.Line - line)
		if r.Call {
			step++
		}
		refs.ints(step)
		line = r.Line
	}
	return outline, refs
}

func decodeOutline(stored store.CodeOutline) (*Outline, error) {
	d := &decoder{rest: string(stored.Outline)}
	o := &Outline{cuts: make([]cut, d.count())}
	var at cut
	for i := range o.cuts {
		at = cut{at.line + d.int(), at.offset + d.int()}
		o.cuts[i] = at
	}
	if len(o.cuts) < 2 {
		d.fail()
	}
	o.Definitions = make([]symbols.Definition, d.count())
	for i := range o.Definitions {
		def := symbols.Definition{Name: d.string(), Owner: d.string(), Signature: d.string()}
		def.Kind, def.Calls, def.Line = symbols.Kind(d.int()), d.int(), d.int()
		def.EndLine = def.Line + d.int()
		o.Definitions[i] = def
	}
	if stored.Refs != nil && !d.damaged {
		d = &decoder{rest: string(stored.Refs)}
		o.References = decodeReferences(d)
	}
	return o, d.err()
}

func decodeReferences(d *decoder) []symbols.Reference {
	var names []string
	spelled := func() string {
		n := d.int()
		if n >= len(names) {
			n, names = len(names), append(names, d.string())
		}
		return names[n]
	}
	references := make([]symbols.Reference, d.count())
	line := 0
	for i := range references {
		name, qualifier, step := spelled(), spelled(), d.int()
		line += step / 2
		references[i] = symbols.Reference{Name: name, Qualifier: qualifier, Line: line, Call: step%2 == 1}
	}
	return references
}
