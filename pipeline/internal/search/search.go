// Package search answers questions about code from its index: ranked search,
// symbols, references, and what a reviewer should see around a change.
package search

import (
	"cmp"
	"context"
	"slices"

	"precedent/pipeline/internal/codeindex"
)

// Mode picks the retrievers.
type Mode string

// The modes. Each but Hybrid runs one retriever alone.
const (
	Hybrid Mode = "hybrid"
	Text   Mode = "text"
	Symbol Mode = "symbol"
	Vector Mode = "vector"
)

// Request is one search.
type Request struct {
	Query         string
	Mode          Mode
	Offset, Limit int
	// Budget is the tokens that the page's snippets may take; the intent's if not above 0.
	Budget                  int
	Unfolded, NoSuggestions bool
	// Threads lets review threads bear on the rank. A review's tools leave it
	// unset, as what they show the model must not depend on memory.
	Threads bool
	// Vector is the query's embedding in Space. Without one, that retriever is skipped.
	Vector []float32
	Space  string
}

// searcher is one search of one index.
type searcher struct {
	*query
	request    Request
	index      *codeindex.Reader
	candidates []*candidate
	pins       []pin
	// question is nil unless the query is a plain question.
	question *question
}

// Run answers a request.
func Run(ctx context.Context, index *codeindex.Reader, request Request) (Answer, error) {
	s := &searcher{query: parseQuery(request.Query), request: request, index: index}
	switch request.Mode {
	case Text:
		s.weights, s.graph = [retrievers]float64{byText: 1}, 0
	case Symbol:
		s.weights, s.graph = [retrievers]float64{bySymbol: 1}, 0
	case Vector:
		s.weights, s.graph = [retrievers]float64{byVector: 1}, 0
	}
	answer := Answer{
		Query: request.Query, Intent: s.name, Mode: request.Mode, Confidence: Low,
		Budget: cmp.Or(max(request.Budget, 0), s.budget), Results: []Result{}, Reads: []Read{}, Suggestions: []string{},
	}
	lists, err := s.retrieve(ctx)
	if err != nil {
		return answer, err
	}
	if err := s.rank(ctx, lists); err != nil {
		return answer, err
	}
	if len(s.candidates) > 0 {
		answer.Confidence = s.confidence(lists)
	}
	if answer.Confidence == Low && !request.NoSuggestions {
		answer.Suggestions = append(answer.Suggestions, s.ripgrep()...)
	}
	perFile := resultsPerFile
	if s.question != nil {
		perFile = answersPerFile
	}
	ranked := diversify(s.candidates, perFile)
	if s.summaries && request.Mode == Hybrid {
		ranked = slices.Concat(s.outlines(), ranked)
	}
	return answer, s.fillPage(ctx, &answer, ranked)
}

func (s *searcher) retrieve(ctx context.Context) (lists [retrievers][]hit, err error) {
	if len(s.words) == 0 {
		return lists, nil
	}
	if err := s.index.LoadPostings(ctx, s.lookups()); err != nil {
		return lists, err
	}
	if s.weights[bySymbol] > 0 {
		if lists[bySymbol], err = s.retrieveSymbols(ctx); err != nil {
			return lists, err
		}
	}
	if s.weights[byText] > 0 {
		if s.pins, err = s.findMessages(ctx); err != nil {
			return lists, err
		}
		s.pins = append(s.pins, s.findFrames()...)
		if !s.isPlainQuestion(lists[bySymbol]) {
			lists[byText] = s.retrieveText()
		} else if lists[byText], err = s.retrieveAnswers(ctx); err != nil {
			return lists, err
		}
	}
	if s.weights[byPath] > 0 {
		lists[byPath] = s.retrievePaths()
	}
	if s.weights[byVector] > 0 && s.request.Vector != nil {
		lists[byVector], err = s.retrieveVectors(ctx)
	}
	return lists, err
}

// lookups lists what the retrievers will read, so that one round trip fetches it.
func (s *searcher) lookups() (terms []codeindex.Term) {
	if s.weights[byText] > 0 {
		terms = s.pairTerms()
		for _, t := range s.textTerms() {
			terms = append(terms, t.term)
		}
	}
	if s.weights[byPath] > 0 {
		for _, stem := range s.pathStems() {
			terms = append(terms, codeindex.PathTerm(stem))
		}
	}
	if s.weights[bySymbol] > 0 {
		terms = append(terms, s.symbolLookups()...)
	}
	return terms
}

// rank leaves the candidates in order. They do not depend on the page asked
// for, so pages neither overlap nor skip.
func (s *searcher) rank(ctx context.Context, lists [retrievers][]hit) error {
	s.candidates = fuse(lists, s.weights)
	if err := s.addPins(ctx); err != nil {
		return err
	}
	for _, c := range s.candidates {
		s.rerank(c, s.index.Files[c.file])
		if s.question != nil {
			c.reasons = append(c.reasons, s.question.reasons(c.file)...)
		}
	}
	if s.graph != 0 {
		if err := s.addNeighbours(ctx, lists[bySymbol]); err != nil {
			return err
		}
	}
	sortCandidates(s.candidates)
	return nil
}

func (s *searcher) addPins(ctx context.Context) error {
	for _, p := range s.pins {
		if err := s.index.LoadOutlines(ctx, []int{p.file}, false); err != nil {
			return err
		}
		outline := s.index.Outline(p.file)
		if p.line < 1 || p.line > outline.Lines() {
			continue
		}
		c := s.candidateAt(place{p.file, outline.ChunkAt(p.line)})
		c.from, c.lines = appendNew(c.from, byText), appendNew(c.lines, p.line)
		if !slices.Contains(c.reasons, p.reason) {
			c.adjust(p.bonus, "%s", p.reason)
		}
	}
	return nil
}

// outlines summarises the best file of each of the best few folders.
func (s *searcher) outlines() (outlines []*candidate) {
	const maxOutlines = 3
	var folders []string
	for _, c := range s.candidates {
		file := s.index.Files[c.file]
		if folder := folderOf(file.Path); file.Traits.Has(codeindex.Parsed) && !slices.Contains(folders, folder) && len(folders) < maxOutlines {
			folders = append(folders, folder)
			outlines = append(outlines, &candidate{place: place{file: c.file}, score: c.score, from: c.from, outline: true, reasons: []string{"outline"}})
		}
	}
	return outlines
}
