package review

import (
	"bytes"
	"slices"
	"strings"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/excerpt"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/symbols"
)

const (
	// These bound the files that are read for the definitions around their edits.
	// On a forge each is a request.
	maxCheckoutReads = 300
	maxForgeReads    = 50
	maxSourceBytes   = 1 << 20
)

// readEnclosing stores the definitions around the edits of each file that a model may see.
func (o *Order) readEnclosing(changed FileReader, privacy config.Privacy) {
	privacy = o.Team.Narrow(privacy)
	for _, file := range o.Team.Heeded(o.Files) {
		if len(o.Enclosing) < maxCheckoutReads && !Withheld(privacy, file) && plan.Skip(file) == "" {
			o.enclose(file, changed)
		}
	}
}

// enclose reads a file for Enclosing. That is only advice, so the review goes on without it after a failure.
func (o *Order) enclose(file diff.File, changed FileReader) (failed bool) {
	if !symbols.Parses(symbols.Language(file.Path)) {
		return false
	}
	content, _, err := changed(file.Path)
	if failed = err != nil && !fault.Is(err, fault.InputTooLarge); failed {
		o.notice(scrub.Const("Some changed files could not be read whole, so the model saw only their diffs."))
	}
	if o.Enclosing == nil {
		o.Enclosing = map[string][]excerpt.Definition{}
	}
	o.Enclosing[file.Path] = definitionsAround(file, content)
	return failed
}

func definitionsAround(file diff.File, content []byte) (around []excerpt.Definition) {
	if len(content) > maxSourceBytes {
		return nil
	}
	decoded, err := textfile.ReadAll(bytes.NewReader(content), 0)
	if err != nil {
		return nil
	}
	source := scrub.Clean(strings.ReplaceAll(string(decoded), "\r\n", "\n"))
	lines := source.Lines()
	if !overlay(lines, file) {
		return nil
	}
	definitions := symbols.Extract(file.Path, source.String()).Definitions
	for _, i := range excerpt.Enclosing(lines, definitions, edits(file)) {
		around = append(around, excerpt.Of(lines, definitions[i]))
	}
	return around
}

// overlay puts the diff's own text on the lines that it shows, so that what was scrubbed
// there stays scrubbed. It reports false if the file is not the one that the diff leads to.
func overlay(lines []scrub.Text, file diff.File) bool {
	agree := 0
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			switch {
			case line.New == 0:
				continue
			case line.New > len(lines):
				return false
			case sameCode(lines[line.New-1], line.Text):
				agree++
			default:
				agree--
			}
			lines[line.New-1] = line.Text
		}
	}
	return agree > 0
}

// edits returns each added line of the new file, and the two lines around each removal.
func edits(file diff.File) (spans []excerpt.Span) {
	for _, hunk := range file.Hunks {
		last, removed := 0, false
		for _, line := range hunk.Lines {
			switch {
			case line.Op == diff.Added:
				spans = append(spans, excerpt.Span{Line: line.New, EndLine: line.New})
			case line.Op == diff.Context && removed:
				spans = append(spans, excerpt.Span{Line: max(line.New-1, 1), EndLine: line.New})
			}
			last, removed = max(last, line.New), line.Op == diff.Removed
		}
		if removed && last > 0 {
			spans = append(spans, excerpt.Span{Line: last, EndLine: last})
		}
	}
	return spans
}

// enclosing returns the definitions around a batch's edits, but for those that its hunks show whole.
// It also returns the files for which they are known.
func (p *pass) enclosing(batch plan.Batch) (around []prompt.Enclosing, known []string) {
	for _, file := range batch {
		whole := p.Files[slices.IndexFunc(p.Files, func(f diff.File) bool { return f.Path == file.Path })]
		shown := newLines(file)
		if len(whole.Hunks) == 1 && whole.Hunks[0].OldStart == 0 && len(shown) == len(whole.Hunks[0].Lines) {
			known = append(known, file.Path)
			continue // a new file, which is all there
		}
		if _, read := p.Enclosing[file.Path]; !read && p.Changed != nil && len(p.Enclosing) < maxForgeReads && p.enclose(whole, p.Changed) {
			p.Changed = nil // The next request would most likely fail too.
		}
		if len(p.Enclosing[file.Path]) > 0 {
			known = append(known, file.Path)
		}
		edited := edits(file)
		for _, d := range p.Enclosing[file.Path] {
			span, hidden := d.Span(), false
			for line := d.Head; line <= span.EndLine; line++ {
				hidden = hidden || !shown[line]
			}
			if hidden && slices.ContainsFunc(edited, span.Holds) {
				around = append(around, prompt.Enclosing{Path: file.Path, Definition: d, Edits: edited})
			}
		}
	}
	return around, known
}

func newLines(file diff.File) map[int]bool {
	numbers := map[int]bool{}
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if line.New > 0 {
				numbers[line.New] = true
			}
		}
	}
	return numbers
}
