package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/excerpt"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/symbols"
)

const (
	// These bound the work for a large change, of which no budget would show more.
	changedFiles   = 30
	changedSymbols = 12
	usedNames      = 150

	callersShown  = 4
	callerContext = 3
	// leadLines is how far above its name a definition may start.
	leadLines = 200
)

// piece is an excerpt before its lines are read.
type piece struct {
	codeindex.Span
	why string
	// whole is set if the piece is a definition, of which edits are the changed lines.
	whole *definition
	edits []excerpt.Span
}

// Around returns what a reviewer should see beside a change, within the budget: who uses
// what it changes, the definitions that its new lines use, and the rest of the changed
// definitions. It leaves out the last for the current files, of which the caller has newer text.
func Around(ctx context.Context, index *codeindex.Reader, files []diff.File, current []string, budget int) ([]prompt.Excerpt, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f diff.File) bool { return symbols.Language(f.Path) == "" })
	files = files[:min(len(files), changedFiles)]
	changed, shown, err := findChanged(ctx, index, files)
	if err != nil {
		return nil, err
	}
	var users [][]piece
	var bodies, used []piece
	for i, body := range changed {
		if slices.ContainsFunc(files, func(f diff.File) bool {
			return slices.Contains(current, f.Path) && slices.Contains([]string{f.Path, f.OldPath}, index.Files[body.File].Path)
		}) {
			shown = append(shown, body.Span)
		} else if i < changedSymbols {
			bodies = append(bodies, body)
		}
		if i < changedSymbols {
			list, err := usersOf(ctx, index, *body.whole)
			if err != nil {
				return nil, err
			}
			users = append(users, list)
		}
	}
	resolved, err := resolveAll(ctx, index, namesAdded(index, files))
	if err != nil {
		return nil, err
	}
	for _, r := range resolved {
		if !slices.ContainsFunc(changed, func(p piece) bool { return p.whole.is(r.target) }) && r.target.Kind != symbols.Module {
			used = append(used, definitionPiece(r.target, "defines "+r.target.Qualified()+", which the change uses"))
		}
	}
	// Every changed symbol gets its first caller before any gets a second.
	var pieces []piece
	for turn := range callersShown {
		for _, list := range users {
			pieces = append(pieces, list[min(turn, len(list)):min(turn+1, len(list))]...)
		}
		n := min(len(used), callersShown)
		pieces, used = append(pieces, used[:n]...), used[n:]
	}
	// The changed definitions stand last, next to the diff, but are served first.
	reader := pieceReader{index: index, shown: shown, left: budget / 2}
	last, err := reader.read(ctx, bodies, budget/2)
	if err != nil {
		return nil, err
	}
	reader.left += budget - budget/2
	first, err := reader.read(ctx, slices.Concat(pieces, used), budget/3)
	return append(first, last...), err
}

func definitionPiece(d definition, why string) piece {
	return piece{Span: codeindex.Span{File: d.file, Line: d.Line, EndLine: d.EndLine}, why: why, whole: &d}
}

// findChanged returns the indexed definitions that the change touches, and the
// indexed lines that its hunks already show.
func findChanged(ctx context.Context, index *codeindex.Reader, files []diff.File) (changed []piece, shown []codeindex.Span, err error) {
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
		var edits []excerpt.Span
		for _, hunk := range hunks[i] {
			touched, seen := alignHunk(hunk, numbers)
			shown = append(shown, codeindex.Span{File: span.File, Line: seen.Line, EndLine: seen.EndLine})
			edits = append(edits, touched...)
		}
		for _, n := range excerpt.Enclosing(texts[i], outline.Definitions, edits) {
			d := definition{site{span.File, n}, outline.Definitions[n]}
			body := definitionPiece(d, "the changed "+d.Kind.String()+" "+d.Qualified()+", as indexed")
			body.edits = edits
			changed = append(changed, body)
		}
	}
	slices.SortStableFunc(changed, func(a, b piece) int {
		return compareBools(index.Files[a.File].Traits.Has(codeindex.Test), index.Files[b.File].Traits.Has(codeindex.Test))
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
func alignHunk(hunk diff.Hunk, numbers map[string][]int) (touched []excerpt.Span, seen Lines) {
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
			touched = append(touched, excerpt.Span{Line: at, EndLine: at})
		default:
			touched = append(touched, excerpt.Span{Line: at, EndLine: at + 1})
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
		pieces = append(pieces, piece{Span: codeindex.Span{File: m.file, Line: max(1, m.Line-callerContext), EndLine: m.Line + callerContext}, why: why})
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

// pieceReader turns pieces into excerpts while it has tokens left.
type pieceReader struct {
	index *codeindex.Reader
	shown []codeindex.Span
	left  int
}

// read passes over each piece that would only repeat what is shown. A definition
// comes whole, unless it would take more than most tokens or more than are left.
func (r *pieceReader) read(ctx context.Context, pieces []piece, most int) (excerpts []prompt.Excerpt, err error) {
	spans := make([]codeindex.Span, len(pieces))
	for i, p := range pieces {
		if spans[i] = p.Span; p.whole != nil {
			spans[i].Line = max(1, p.Line-leadLines)
		}
	}
	texts, err := r.index.Lines(ctx, spans)
	if err != nil {
		return nil, err
	}
	for i, p := range pieces {
		e := prompt.Excerpt{Path: scrub.Valid(r.index.Files[p.File].Path), Line: p.Line, Why: p.why}
		p.EndLine = spans[i].Line + len(texts[i]) - 1
		if p.whole == nil {
			e.Code = scrub.Join(clipLines(texts[i]), "\n")
		} else {
			d := excerpt.Of(slices.Concat(make([]scrub.Text, spans[i].Line-1), texts[i]), p.whole.Definition)
			e.Line, p.Line = d.Line, d.Head
			e.Code = d.Fit(p.edits, min(max(most, minDefinitionTokens), r.left)-e.Tokens())
		}
		if cost := e.Tokens(); !e.Code.IsZero() && cost <= r.left && !r.repeats(p) {
			excerpts, r.shown, r.left = append(excerpts, e), append(r.shown, p.Span), r.left-cost
		}
	}
	return excerpts, nil
}

// minDefinitionTokens keeps a small budget from cutting every definition.
const minDefinitionTokens = 400

// repeats reports whether all of a definition is shown already, or most of another piece.
func (r *pieceReader) repeats(p piece) bool {
	size := p.EndLine - p.Line + 1
	return slices.ContainsFunc(r.shown, func(s codeindex.Span) bool {
		shared := min(s.EndLine, p.EndLine) - max(s.Line, p.Line) + 1
		return s.File == p.File && (shared >= size || p.whole == nil && 4*shared >= 3*size)
	})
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
