package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/symbols"
)

const (
	// These bound the work for a large change, of which no budget would show more.
	changedFiles   = 30
	changedSymbols = 12
	usedNames      = 150

	callersShown    = 4
	callerContext   = 3
	definitionLines = 30
)

// piece is an excerpt before its lines are read.
type piece struct {
	codeindex.Span
	why string
}

// Around returns what a reviewer should see beside a change, the most useful
// first and within the budget: who uses what it changes, the definitions that
// its new lines use, and the rest of the changed definitions.
func Around(ctx context.Context, index *codeindex.Reader, files []diff.File, budget lexical.Budget) ([]prompt.Excerpt, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f diff.File) bool { return symbols.Language(f.Path) == "" })
	files = files[:min(len(files), changedFiles)]
	changed, shown, err := findChanged(ctx, index, files)
	if err != nil {
		return nil, err
	}
	lists := [][]piece{nil}
	var bodies []piece
	for _, d := range changed[:min(len(changed), changedSymbols)] {
		users, err := usersOf(ctx, index, d)
		if err != nil {
			return nil, err
		}
		lists, bodies = append(lists, users), append(bodies, definitionPiece(d, "the changed "+d.Kind.String()+" "+d.Qualified()+", as indexed"))
	}
	used, err := resolveAll(ctx, index, namesAdded(index, files))
	if err != nil {
		return nil, err
	}
	for _, r := range used {
		if !slices.ContainsFunc(changed, r.target.is) && r.target.Kind != symbols.Module {
			lists[0] = append(lists[0], definitionPiece(r.target, "defines "+r.target.Qualified()+", which the change uses"))
		}
	}
	// Every changed symbol gets its first caller before any gets a second.
	var pieces []piece
	for turn := range callersShown {
		for _, list := range lists[1:] {
			pieces = append(pieces, list[min(turn, len(list)):min(turn+1, len(list))]...)
		}
		n := min(len(lists[0]), callersShown)
		pieces, lists[0] = append(pieces, lists[0][:n]...), lists[0][n:]
	}
	return readPieces(ctx, index, slices.Concat(pieces, bodies, lists[0]), shown, budget)
}

func definitionPiece(d definition, why string) piece {
	return piece{codeindex.Span{File: d.file, Line: d.Line, EndLine: min(d.EndLine, d.Line+definitionLines-1)}, why}
}

// findChanged returns the indexed definitions that the change touches, and the
// indexed lines that its hunks already show.
func findChanged(ctx context.Context, index *codeindex.Reader, files []diff.File) (changed []definition, shown []codeindex.Span, err error) {
	var spans []codeindex.Span
	var hunks [][]diff.Hunk
	for _, f := range files {
		if file, ok := findEither(index, f); ok {
			spans, hunks = append(spans, codeindex.Span{File: file, Line: 1, EndLine: index.Files[file].Size}), append(hunks, f.Hunks)
		}
	}
	texts, err := index.Lines(ctx, spans)
	if err != nil {
		return nil, nil, err
	}
	for i, span := range spans {
		outline, numbers := index.Outline(span.File), numberLines(texts[i])
		for _, hunk := range hunks[i] {
			touched, seen := alignHunk(hunk, numbers)
			shown = append(shown, codeindex.Span{File: span.File, Line: seen.Line, EndLine: seen.EndLine})
			for _, t := range touched {
				n := outline.Enclosing(t.Line)
				if n < 0 || outline.Definitions[n].EndLine < t.EndLine || outline.Definitions[n].Kind == symbols.Module {
					continue
				}
				if d := (definition{site{span.File, n}, outline.Definitions[n]}); !slices.ContainsFunc(changed, d.is) {
					changed = append(changed, d)
				}
			}
		}
	}
	slices.SortStableFunc(changed, func(a, b definition) int {
		return compareBools(index.Files[a.file].Traits.Has(codeindex.Test), index.Files[b.file].Traits.Has(codeindex.Test))
	})
	return changed, shown, nil
}

func findEither(index *codeindex.Reader, f diff.File) (file int, ok bool) {
	if file, ok = index.Find(f.Path); ok {
		return file, true
	}
	return index.Find(f.OldPath)
}

// numberLines gives the numbers at which each line's text occurs, indent aside.
func numberLines(lines []scrub.Text) map[string][]int {
	numbers := map[string][]int{}
	for i, line := range lines {
		text := strings.TrimSpace(line.String())
		numbers[text] = append(numbers[text], i+1)
	}
	return numbers
}

// alignHunk finds a hunk in the indexed file by its text, as the index may be
// of the base, of the head or of neither. A changed line that the file lacks
// touches the gap after the last line found.
func alignHunk(hunk diff.Hunk, numbers map[string][]int) (touched []Lines, seen Lines) {
	// The rarest line that the file has fixes where the hunk starts.
	at, rarest := -1, 0
	for i, line := range hunk.Lines {
		if found := numbers[strings.TrimSpace(line.Text.String())]; len(found) > 0 && (at < 0 || len(found) < rarest) {
			stated := cmp.Or(line.Old, line.New)
			nearest := slices.MinFunc(found, func(a, b int) int { return cmp.Compare(max(a-stated, stated-a), max(b-stated, stated-b)) })
			at, rarest = nearest-1, len(found)
			for _, before := range slices.Backward(hunk.Lines[:i]) {
				if hasLine(numbers, before, at) {
					at--
				}
			}
		}
	}
	if at < 0 {
		return nil, Lines{}
	}
	seen.Line = at + 1
	for _, line := range hunk.Lines {
		found := hasLine(numbers, line, at+1)
		if found {
			at++
		}
		switch {
		case line.Op == diff.Context:
		case found:
			touched = append(touched, Lines{at, at})
		default:
			touched = append(touched, Lines{at, at + 1})
		}
	}
	seen.EndLine = at
	return touched, seen
}

func hasLine(numbers map[string][]int, line diff.Line, number int) bool {
	_, has := slices.BinarySearch(numbers[strings.TrimSpace(line.Text.String())], number)
	return has
}

// usersOf returns the surest references to d from outside it.
func usersOf(ctx context.Context, index *codeindex.Reader, d definition) (pieces []piece, err error) {
	const maxFiles = 20
	mentions, _, err := findMentions(ctx, index, d.Name, d.is, maxFiles)
	mentions = slices.DeleteFunc(mentions, func(m mention) bool { return m.confidence == Ambiguous || m.within.Name != "" && m.within.is(d) })
	for _, m := range spread(index, mentions) {
		why := strings.TrimSpace(m.within.Qualified() + " " + mentionReason(m))
		pieces = append(pieces, piece{codeindex.Span{File: m.file, Line: max(1, m.Line-callerContext), EndLine: m.Line + callerContext}, why})
	}
	return pieces, err
}

// namesAdded reads references off the added lines, calls first. A hunk is no
// whole file, so it is read as tokens and not parsed.
func namesAdded(index *codeindex.Reader, files []diff.File) (mentions []mention) {
	seen := map[symbols.Reference]bool{}
	for _, f := range files {
		file, indexed := findEither(index, f)
		if !indexed {
			file = -1
		}
		for _, hunk := range f.Hunks {
			for _, line := range hunk.Lines {
				for _, r := range namesIn(line) {
					if !seen[r] {
						seen[r], mentions = true, append(mentions, mention{file: file, path: f.Path, Reference: r})
					}
				}
			}
		}
	}
	slices.SortStableFunc(mentions, func(a, b mention) int { return compareBools(b.Call, a.Call) })
	return mentions[:min(len(mentions), usedNames)]
}

func namesIn(line diff.Line) (references []symbols.Reference) {
	if line.Op != diff.Added {
		return nil
	}
	text := line.Text.Truncate(maxLineBytes).String()
	tokens := slices.Collect(lexical.Scan(text))
	for i, token := range tokens {
		if token.Kind != lexical.Name || lexical.Commonness(token.Text) == lexical.Keyword {
			continue
		}
		n, _ := nameAt(text, tokens, i)
		// A plain word in lower case is nearly always a local variable, or prose.
		call := i+1 < len(tokens) && tokens[i+1].Text == "("
		if call || token.Text != strings.ToLower(token.Text) || strings.Contains(token.Text, "_") {
			references = append(references, symbols.Reference{Name: n.name, Qualifier: n.owner, Call: call})
		}
	}
	return references
}

// readPieces passes over each piece that would only repeat what is shown.
func readPieces(ctx context.Context, index *codeindex.Reader, pieces []piece, shown []codeindex.Span, budget lexical.Budget) ([]prompt.Excerpt, error) {
	spans := make([]codeindex.Span, len(pieces))
	for i, p := range pieces {
		spans[i] = p.Span
	}
	texts, err := index.Lines(ctx, spans)
	if err != nil {
		return nil, err
	}
	var excerpts []prompt.Excerpt
	for i, p := range pieces {
		p.EndLine = p.Line + len(texts[i]) - 1
		if slices.ContainsFunc(shown, func(s codeindex.Span) bool {
			return s.File == p.File && 4*(min(s.EndLine, p.EndLine)-max(s.Line, p.Line)+1) >= 3*len(texts[i])
		}) {
			continue
		}
		e := prompt.Excerpt{Path: scrub.Valid(index.Files[p.File].Path), Line: p.Line, Why: p.why, Code: scrub.Join(clipLines(texts[i]), "\n")}
		if budget.Take(e.Path + ":000 (" + e.Why + ")\n" + e.Code.String() + "\n\n") {
			excerpts, shown = append(excerpts, e), append(shown, p.Span)
		}
	}
	return excerpts, nil
}

// ReadLines returns lines of an indexed file, long ones cut short, and how many
// it has. It reports false for a path that is not in the index.
func ReadLines(ctx context.Context, index *codeindex.Reader, path string, want Lines) (lines []scrub.Text, total int, ok bool, err error) {
	file, ok := index.Find(path)
	if !ok {
		return nil, 0, false, nil
	}
	texts, err := index.Lines(ctx, []codeindex.Span{{File: file, Line: want.Line, EndLine: want.EndLine}})
	if err != nil {
		return nil, 0, false, err
	}
	return clipLines(texts[0]), index.Outline(file).Lines(), true, nil
}
