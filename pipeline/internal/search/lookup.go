package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/symbols"
)

// parseName reads Name, Owner.Name, owner::name, Owner#name and (*Owner).Name().
func parseName(text string) name {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n.:#()*`\\/->", r) })
	switch len(words) {
	case 0:
		return name{}
	case 1:
		return name{name: words[0]}
	}
	return name{words[len(words)-2], words[len(words)-1]}
}

// FindDefinitions looks a symbol up by name. Unless exact is set, case and
// underscores do not matter, and longer names that hold every word follow.
func FindDefinitions(ctx context.Context, index *codeindex.Reader, text string, kind symbols.Kind, exact bool, limit int) (Definitions, error) {
	answer := Definitions{Name: text, Symbols: []Definition{}}
	found, err := definitionsNamed(ctx, index, text, kind, exact)
	if err != nil {
		return answer, err
	}
	if !exact && len(found) <= limit {
		longer, err := definitionsHolding(ctx, index, text, kind, len(found)+limit+1)
		if err != nil {
			return answer, err
		}
		found = append(found, slices.DeleteFunc(longer, func(d definition) bool { return slices.ContainsFunc(found, d.is) })...)
	}
	answer.More, found = len(found) > limit, found[:min(len(found), limit)]
	var lookups []codeindex.Term
	for _, d := range found {
		lookups = append(lookups, degreeLookups(d.Name)...)
	}
	if err := index.LoadPostings(ctx, lookups); err != nil {
		return answer, err
	}
	for _, d := range found {
		answer.Symbols = append(answer.Symbols, describe(index, d))
	}
	return answer, nil
}

// definitionsNamed puts first those that are spelled as text is.
func definitionsNamed(ctx context.Context, index *codeindex.Reader, text string, kind symbols.Kind, exact bool) ([]definition, error) {
	n := parseName(text)
	terms := []codeindex.Term{codeindex.NameTerm(text)}
	if n.owner != "" {
		terms = append(terms, codeindex.MemberTerm(n.String()))
	}
	lists, err := loadDefinitions(ctx, index, terms, maxDefinitions)
	spelled := func(d definition) bool { return d.Name == n.name || d.Name == text }
	found := slices.DeleteFunc(slices.Concat(lists...), func(d definition) bool { return !d.Kind.Is(kind) || exact && !spelled(d) })
	slices.SortStableFunc(found, func(a, b definition) int {
		return cmp.Or(compareBools(spelled(b), spelled(a)), compareBools(a.Kind == symbols.Field, b.Kind == symbols.Field))
	})
	return found, err
}

// definitionsHolding returns the names that hold every word of text, shortest first.
func definitionsHolding(ctx context.Context, index *codeindex.Reader, text string, kind symbols.Kind, limit int) ([]definition, error) {
	stems, _ := codeindex.Variants(text)
	var terms []codeindex.Term
	for _, stem := range stems {
		terms = appendNew(terms, codeindex.PartTerm(stem))
	}
	if err := index.LoadPostings(ctx, terms); err != nil {
		return nil, err
	}
	type match struct {
		site
		parts int
	}
	var matches []match
	covered := map[site]int{}
	for _, term := range terms {
		for _, p := range index.Postings(term) {
			i, is, parts := p.Name()
			key := site{p.File(), i}
			if covered[key]++; covered[key] == len(terms) && is.Is(kind) {
				matches = append(matches, match{key, parts})
			}
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.parts, b.parts), compareFiles(index, a.file, b.file), cmp.Compare(a.index, b.index))
	})
	matches = matches[:min(len(matches), limit)]
	files, found := make([]int, len(matches)), make([]definition, len(matches))
	for i, m := range matches {
		files[i] = m.file
	}
	if err := index.LoadOutlines(ctx, files, false); err != nil {
		return nil, err
	}
	for i, m := range matches {
		found[i] = definition{m.site, index.Outline(m.file).Definitions[m.index]}
	}
	return found, nil
}

// The kinds of site.
const (
	Call    = "call"
	Defined = "definition"
	Use     = "use"
)

// FindReferences lists where a name is called. What cannot be called, such as
// a type, gives its uses too. With all set, so does anything, and its
// definitions are added.
func FindReferences(ctx context.Context, index *codeindex.Reader, text string, all bool, limit int) (References, error) {
	answer := References{Name: text, Sites: []Site{}}
	n := parseName(text)
	defined, err := definitionsNamed(ctx, index, text, 0, true)
	if err != nil {
		return answer, err
	}
	var only func(definition) bool
	if n.owner != "" && len(defined) > 0 {
		only = func(d definition) bool { return slices.ContainsFunc(defined, d.is) }
	}
	const maxFiles = 2000
	mentions, whole, err := findMentions(ctx, index, n.name, only, maxFiles)
	if err != nil {
		return answer, err
	}
	if n.owner != "" && only == nil {
		// Defined elsewhere, as fmt.Errorf is.
		mentions = slices.DeleteFunc(mentions, func(m mention) bool { return m.Qualifier != n.owner })
		for i := range mentions {
			mentions[i].confidence = Extracted
		}
	}
	called := slices.ContainsFunc(mentions, func(m mention) bool { return m.Call })
	uses := all || !called || slices.ContainsFunc(defined, func(d definition) bool { return !d.Kind.Callable() })
	var listed []definition
	if all {
		listed = defined
	}
	sites := collectSites(mentions, uses, listed)
	answer.More, sites = !whole || len(sites) > limit, sites[:min(len(sites), limit)]

	spans := make([]codeindex.Span, len(sites))
	for i, s := range sites {
		spans[i] = codeindex.Span{File: s.file, Line: s.Line, EndLine: s.Line}
	}
	lines, err := index.Lines(ctx, spans)
	if err != nil {
		return answer, err
	}
	for i, s := range sites {
		s.Path, s.Code = scrub.Valid(index.Files[s.file].Path), scrub.Join(clipLines(lines[i]), "\n").TrimSpace()
		answer.Sites = append(answer.Sites, s.Site)
	}
	answer.Coverage, err = coverageOf(ctx, index, n.name, defined, mentions)
	return answer, err
}

type fileSite struct {
	file int
	Site
}

// collectSites returns one site for each line and kind, by path, line and kind.
func collectSites(mentions []mention, uses bool, defined []definition) (sites []fileSite) {
	for _, m := range mentions {
		s := fileSite{m.file, Site{Line: m.Line, Kind: Use, Confidence: m.confidence, Within: m.within.Qualified()}}
		if m.Call {
			s.Kind = Call
		}
		if m.Call || uses {
			sites = append(sites, s)
		}
	}
	for _, d := range defined {
		sites = append(sites, fileSite{d.file, Site{Line: d.Line, Kind: Defined, Confidence: Extracted, Within: d.Owner}})
	}
	order := func(a, b fileSite) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind))
	}
	slices.SortStableFunc(sites, order)
	return slices.CompactFunc(sites, func(a, b fileSite) bool { return order(a, b) == 0 })
}

// coverageOf judges by the languages that define the name or, if none does, by
// those that mention it. Files that were not parsed show only as text.
func coverageOf(ctx context.Context, index *codeindex.Reader, name string, defined []definition, mentions []mention) (Coverage, error) {
	coverage := Coverage{Level: "full", Languages: []string{}, Unparsed: []string{}}
	languageOf := func(file int) string { return symbols.Language(index.Files[file].Path) }
	for _, d := range defined {
		coverage.Languages = appendNew(coverage.Languages, languageOf(d.file))
	}
	for i := 0; i < len(mentions) && len(defined) == 0; i++ {
		coverage.Languages = appendNew(coverage.Languages, languageOf(mentions[i].file))
	}
	terms := codeindex.WordTerms(name)
	terms = terms[max(0, len(terms)-1):] // the whole name
	if err := index.LoadPostings(ctx, terms); err != nil {
		return coverage, err
	}
	for _, term := range terms {
		for _, p := range index.Postings(term) {
			if index.Files[p.File()].Traits.Has(codeindex.Parsed) {
				continue
			}
			language := languageOf(p.File())
			related := slices.ContainsFunc(coverage.Languages, func(l string) bool { return symbols.Family(l) == symbols.Family(language) })
			if language != "" && (related || len(defined) == 0) {
				coverage.Level = "partial"
				coverage.Languages, coverage.Unparsed = appendNew(coverage.Languages, language), appendNew(coverage.Unparsed, language)
			}
		}
	}
	slices.Sort(coverage.Languages)
	slices.Sort(coverage.Unparsed)
	return coverage, nil
}
