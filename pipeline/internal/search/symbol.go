package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/symbols"
)

// site is a definition's place in the index.
type site struct{ file, index int }

// definition is a loaded definition.
type definition struct {
	site
	symbols.Definition
}

// nameMatch is how a definition's name answers the query.
type nameMatch struct {
	covered, parts int
	kind           symbols.Kind
	// exact says that the whole query is the name, and named that one of its words is.
	exact, named bool
}

// symbolHit is a definition that a query found.
type symbolHit struct {
	definition
	nameMatch
	degree
}

const (
	symbolHits = 25
	// Ties are broken by what only an outline tells, so more than that are loaded.
	symbolsLoaded = 40
	exactScore    = 2
)

func (h nameMatch) tightness() float64 {
	return float64(h.covered) / float64(max(h.parts, h.covered, 1))
}

func (h nameMatch) score() float64 {
	if h.exact {
		return float64(h.covered) + 1 + exactScore
	}
	return float64(h.covered) + h.tightness()
}

func (q *query) symbolLookups() (terms []codeindex.Term) {
	for _, stem := range q.symbolTerms() {
		terms = append(terms, codeindex.PartTerm(stem))
	}
	for _, spelling := range q.spellings() {
		terms = append(terms, codeindex.NameTerm(spelling), codeindex.MemberTerm(spelling))
	}
	for _, n := range q.names {
		terms = append(terms, codeindex.NameTerm(n.name), codeindex.MemberTerm(n.String()))
	}
	return terms
}

// matchSymbols finds every definition that shares a term with the query, from postings alone.
func (s *searcher) matchSymbols() map[site]nameMatch {
	stems := s.symbolTerms()
	if len(stems) == 0 {
		return nil
	}
	size := 0
	for _, stem := range stems {
		size += len(s.index.Postings(codeindex.PartTerm(stem)))
	}
	matches := make(map[site]nameMatch, size)
	var m nameMatch
	each := func(term codeindex.Term, kind symbols.Kind, update func()) (found bool) {
		for _, p := range s.index.Postings(term) {
			if index, is, parts := p.Name(); is.Is(kind) {
				m = matches[site{p.File(), index}]
				m.kind, m.parts, found = is, parts, true
				update()
				matches[site{p.File(), index}] = m
			}
		}
		return found
	}
	for _, stem := range stems {
		each(codeindex.PartTerm(stem), s.kind, func() { m.covered++ })
	}
	exact := func() { m.exact, m.covered = true, len(stems) }
	spellings := s.spellings()
	for i, spelling := range spellings {
		// In "type checker" the first word may be part of the name, and no kind.
		kind := symbols.Kind(0)
		if i == len(spellings)-1 {
			kind = s.kind
		}
		if each(codeindex.NameTerm(spelling), kind, exact) || each(codeindex.MemberTerm(spelling), kind, exact) {
			break
		}
	}
	named := func() { m.named, m.covered = true, max(m.covered, m.parts) }
	for _, n := range s.names {
		if n.owner == "" || !each(codeindex.MemberTerm(n.String()), s.kind, named) {
			each(codeindex.NameTerm(n.name), s.kind, named)
		}
	}
	return matches
}

// retrieveSymbols ranks definitions by how much of the query their names cover.
func (s *searcher) retrieveSymbols(ctx context.Context) ([]hit, error) {
	matches, terms := s.matchSymbols(), len(s.symbolTerms())
	hits := best(func(yield func(hit) bool) {
		for at, m := range matches {
			// Until the outline is loaded, the definition's index stands in for its chunk.
			if !yield(hit{place: place{at.file, at.index}, score: s.symbolStrength(at.file, m, terms)}) {
				return
			}
		}
	}, symbolsLoaded)
	files := make([]int, len(hits))
	for i, h := range hits {
		files[i] = h.file
	}
	if err := s.index.LoadOutlines(ctx, files, false); err != nil {
		return nil, err
	}
	var lookups []codeindex.Term
	for i := range hits {
		h, outline := &hits[i], s.index.Outline(hits[i].file)
		at := site{h.file, h.chunk}
		h.symbol = &symbolHit{definition: definition{at, outline.Definitions[at.index]}, nameMatch: matches[at]}
		h.chunk, h.strength, h.score = outline.ChunkAt(h.symbol.Line), h.score, h.symbol.score()
		if h.symbol.exact && len(s.names) > 0 && !slices.Contains(s.words, h.symbol.Name) {
			h.strength *= otherCase
		}
		lookups = append(lookups, degreeLookups(h.symbol.Name)...)
	}
	if err := s.index.LoadPostings(ctx, lookups); err != nil {
		return nil, err
	}
	for _, h := range hits {
		h.symbol.degree = degreeOf(s.index, h.symbol.definition)
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return compareSymbols(a.symbol, b.symbol) })
	return hits[:min(len(hits), symbolHits)], nil
}

func compareSymbols(a, b *symbolHit) int {
	return cmp.Or(
		cmp.Compare(b.score(), a.score()), compareBools(b.exact, a.exact),
		cmp.Compare(a.parts-a.covered, b.parts-b.covered), cmp.Compare(b.callers, a.callers),
		cmp.Compare(len(a.Name), len(b.Name)))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// The strengths of a symbol's match, where an exact one has 1.
const (
	// partialMatch is for a name that has all of the query's words and no other.
	partialMatch = 0.7
	// namedStrength is for a name that is one word of a longer query.
	namedStrength = 0.4
	// otherCase scales an exact match that is not spelled as the query spells it.
	otherCase     = 0.8
	fieldStrength = 0.6
)

// symbolStrength falls off steeply: most names share some word with a sentence.
func (s *searcher) symbolStrength(file int, h nameMatch, terms int) float64 {
	strength := partialMatch * min(1, float64(h.covered)/float64(terms)) * h.tightness()
	prior := s.prior(file)
	switch {
	case h.exact:
		// Whoever spells a whole name wants it, wherever it is.
		strength, prior = 1, math.Sqrt(prior)
	case h.named:
		strength = max(strength, namedStrength)
	}
	if h.kind == symbols.Field {
		strength *= fieldStrength
	}
	return strength * prior
}
