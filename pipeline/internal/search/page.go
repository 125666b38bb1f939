package search

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/symbols"
)

// fillPage writes the requested page of ranked. Each page has the whole budget,
// so the budget up to a page grows with its offset.
func (s *searcher) fillPage(ctx context.Context, answer *Answer, ranked []*candidate) error {
	offset, limit := s.request.Offset, s.request.Limit
	from := min(offset, len(ranked))
	to := min(from+limit, len(ranked))
	if more := to < len(ranked); more || offset > 0 {
		if answer.Page = (&Page{Offset: offset, Limit: limit, More: more}); more {
			answer.Page.NextOffset = &to
		}
	}
	page := ranked[from:to]
	spans, err := s.describePage(ctx, answer, page)
	if err != nil {
		return err
	}
	texts, err := s.index.Lines(ctx, spans)
	if err != nil {
		return err
	}
	budget := lexical.Budget(answer.Budget)
	for i, c := range page {
		result := &answer.Results[i]
		snippet, folded := s.snippet(c, result.Line, texts[i])
		result.Tokens = max(1, lexical.Tokens(scrub.Join(texts[i], "\n").String()))
		if c.outline {
			snippet, folded = s.summarise(c.file), nil
			result.Tokens = lexical.Tokens(snippet.String())
		}
		fits := budget.Take(snippet.String())
		if fits {
			result.Snippet, result.Folded = snippet, append(result.Folded, folded...)
		}
		if !fits || len(folded) > 0 {
			answer.Reads = append(answer.Reads, Read{result.Path, result.Lines})
		}
	}
	return nil
}

// describePage adds a result with no snippet for each candidate, and returns the lines to read.
func (s *searcher) describePage(ctx context.Context, answer *Answer, page []*candidate) ([]codeindex.Span, error) {
	files := make([]int, len(page))
	for i, c := range page {
		files[i] = c.file
	}
	if err := s.index.LoadOutlines(ctx, files, false); err != nil {
		return nil, err
	}
	var lookups []codeindex.Term
	spans, within := make([]codeindex.Span, len(page)), make([]*definition, len(page))
	for i, c := range page {
		if spans[i], within[i] = s.locate(c); within[i] != nil {
			lookups = append(lookups, degreeLookups(within[i].Name)...)
		}
	}
	if err := s.index.LoadPostings(ctx, lookups); err != nil {
		return nil, err
	}
	for i, c := range page {
		file := s.index.Files[c.file]
		result := Result{
			Path: scrub.Valid(file.Path), Lines: Lines{spans[i].Line, spans[i].EndLine}, Score: math.Round(c.score*1000) / 1000,
			Generated: file.Traits.Has(codeindex.Generated), Test: file.Traits.Has(codeindex.Test), Outline: c.outline, Folded: []Lines{},
		}
		for _, r := range c.from {
			result.Retrievers = append(result.Retrievers, r.String())
		}
		if c.linked || len(c.from) == 0 {
			result.Retrievers = append(result.Retrievers, "graph")
		}
		result.Reason = strings.Join(append([]string{strings.Join(result.Retrievers, "+")}, c.reasons...), "; ")
		if within[i] != nil {
			result.Symbol = new(describe(s.index, *within[i]))
		}
		if c.outline {
			result.EndLine = s.index.Outline(c.file).Lines()
		}
		answer.Results = append(answer.Results, result)
	}
	return spans, nil
}

// locate gives a candidate's lines, and the definition that they are or are in.
func (s *searcher) locate(c *candidate) (codeindex.Span, *definition) {
	const maxDefinitionLines = 150
	outline := s.index.Outline(c.file)
	span := codeindex.Span{File: c.file}
	span.Line, span.EndLine = outline.Chunk(c.chunk)
	var within int
	switch {
	case c.outline:
		return span, nil
	case len(c.lines) > 0:
		span.Line, span.EndLine = slices.Min(c.lines), slices.Max(c.lines)
		within = outline.Enclosing(span.Line)
	case c.symbol != nil && (c.symbol.exact || !slices.Contains(c.from, byText)):
		if span.Line = c.symbol.Line; c.symbol.EndLine-span.Line < maxDefinitionLines {
			span.EndLine = c.symbol.EndLine
		}
		return span, &c.symbol.definition
	case c.symbol != nil:
		// The text may have matched anywhere in the chunk.
		return span, &c.symbol.definition
	default:
		within = slices.IndexFunc(outline.Definitions, func(d symbols.Definition) bool {
			return span.Line <= d.Line && d.Line <= span.EndLine && d.Kind != symbols.Field
		})
		if around := outline.Enclosing(span.Line); within < 0 || around >= 0 && outline.Definitions[around].Kind.Callable() {
			within = around
		}
	}
	if within < 0 {
		return span, nil
	}
	return span, &definition{site{c.file, within}, outline.Definitions[within]}
}

// describe needs the definition's degreeLookups to be loaded.
func describe(index *codeindex.Reader, d definition) Definition {
	file, g := index.Files[d.file], degreeOf(index, d)
	return Definition{
		Name: d.Name, QualifiedName: d.Qualified(), Kind: d.Kind.String(), Path: scrub.Valid(file.Path), Lines: Lines{d.Line, d.EndLine},
		Signature: d.Signature, Callers: g.callers, References: g.mentions, Callees: d.Calls, Generated: file.Traits.Has(codeindex.Generated),
	}
}

// summarise lists a file's neighbours in its folder, and what it defines.
func (s *searcher) summarise(file int) scrub.Text {
	const maxNames, maxSignatures = 15, 15
	folder := folderOf(s.index.Files[file].Path)
	var names, signatures []string
	first, _ := s.index.Find(folder)
	for _, f := range s.index.Files[first:] {
		if folderOf(f.Path) == folder && !f.Traits.Has(codeindex.Test) {
			names = append(names, path.Base(f.Path))
		}
	}
	// Types say most about a design, so they are the last to be cut.
	for _, types := range []bool{true, false} {
		for _, d := range s.index.Outline(file).Definitions {
			if types && d.Kind.IsType() || !types && d.Kind.Callable() {
				signatures = append(signatures, d.Signature)
			}
		}
	}
	shorten := func(items []string, n int) []string {
		if len(items) > n {
			return append(items[:n], "… "+count(len(items)-n, "other"))
		}
		return items
	}
	heading := path.Clean(folder) + "/: " + strings.Join(shorten(names, maxNames), ", ")
	return scrub.Clean(strings.Join(append([]string{heading}, shorten(signatures, maxSignatures)...), "\n"))
}
