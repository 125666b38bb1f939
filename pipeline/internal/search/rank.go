package search

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
)

// candidate is a result in the making.
type candidate struct {
	place
	score   float64
	reasons []string
	from    []retriever
	symbol  *symbolHit
	// lines, if any, are the very lines that answer.
	lines []int
	// exact is set for the symbol that the query names, or a sure reference to it.
	exact bool
	// linked is set for a reference that the graph gave, and outline for a file's summary.
	linked, outline bool
}

func (s *searcher) candidateAt(at place) *candidate {
	if i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.place == at }); i >= 0 {
		return s.candidates[i]
	}
	s.candidates = append(s.candidates, &candidate{place: at})
	return s.candidates[len(s.candidates)-1]
}

// fuse merges the lists by reciprocal rank, each hit scaled by its strength.
// Rank alone would put a weak hit in two lists above the clear best of one.
func fuse(lists [retrievers][]hit, weights [retrievers]float64) (candidates []*candidate) {
	// A path speaks for its whole file, so it comes last, and joins the file's best hit.
	for _, r := range []retriever{bySymbol, byText, byVector, byPath} {
		ranking := lexical.Ranking[place]{Weight: weights[r]}
		for _, h := range lists[r] {
			ranking.Keys = append(ranking.Keys, h.place)
		}
		for _, ranked := range lexical.Fuse(ranking) {
			h := lists[r][slices.Index(ranking.Keys, ranked.Key)]
			i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.place == h.place || r == byPath && c.file == h.file })
			if i < 0 {
				i, candidates = len(candidates), append(candidates, &candidate{place: h.place, symbol: h.symbol})
			}
			c := candidates[i]
			c.score, c.from = c.score+ranked.Score*h.strength, append(c.from, r)
		}
		sortCandidates(candidates)
	}
	return candidates
}

// agreement counts the retrievers that have the file among their leading hits.
func agreement(lists [retrievers][]hit, file int) (n int) {
	for _, hits := range lists {
		top := 0.0
		for _, h := range hits {
			top = max(top, h.strength)
		}
		if slices.ContainsFunc(hits, func(h hit) bool { return h.file == file && h.strength >= agreeing*top }) {
			n++
		}
	}
	return n
}

const (
	// agreeing is the share of a list's best strength that makes a hit a leading one.
	agreeing = 0.9

	// fileBonus is for a query that is the end of the file's path.
	fileBonus = 2

	// The best hit of a list scores about 1, so these settle near ties.
	kindBonus, exactBonus, namedBonus, folderBonus = 0.05, 0.2, 0.05, 0.05
	generatedPenalty, testPenalty                  = 0.15, 0.15
	callersScale, callersCap                       = 0.03, 0.08
	hubScale, hubCap                               = 0.04, 0.12
)

func (c *candidate) adjust(by float64, reason string, args ...any) {
	c.score += by
	c.reasons = append(c.reasons, fmt.Sprintf(reason, args...))
}

// rerank adjusts a candidate's score, and says why.
func (q *query) rerank(c *candidate, file codeindex.File) {
	if h := c.symbol; h != nil {
		q.rerankSymbol(c, h)
	}
	if slices.Contains(c.from, byPath) && strings.HasSuffix("/"+file.Path, "/"+q.text) {
		c.adjust(fileBonus, "is this file")
	}
	folder := path.Dir(file.Path)
	for part := range strings.SplitSeq(strings.TrimSuffix(file.Path, path.Ext(file.Path)), "/") {
		if slices.ContainsFunc(q.words, func(word string) bool { return strings.EqualFold(word, part) }) {
			c.adjust(folderBonus, "path names %s, in %s/", part, folder)
			break
		}
	}
	if file.Traits.Has(codeindex.Generated) {
		c.adjust(-generatedPenalty, "generated file")
	}
	if file.Traits.Has(codeindex.Test) && !q.tests {
		c.adjust(-testPenalty, "test file")
	}
}

func (q *query) rerankSymbol(c *candidate, h *symbolHit) {
	// A name that shares one word of ten earns a tenth of what is due to its kind and callers.
	share := min(1, float64(h.covered)/float64(max(1, len(q.symbolTerms()))))
	if h.Kind.Callable() || h.Kind.IsType() {
		c.score += kindBonus * share
	}
	if c.exact = h.exact; h.exact {
		c.adjust(exactBonus, "exact symbol")
	} else if h.named || slices.ContainsFunc(q.words, func(word string) bool { return strings.EqualFold(word, h.Name) }) {
		c.adjust(namedBonus, "named in the query")
	}
	if h.callers > 0 {
		c.adjust(share*min(callersCap, callersScale*math.Log1p(float64(h.callers))), "%s", count(h.callers, "caller"))
	} else if h.mentions > 0 {
		c.adjust(share*min(callersCap, callersScale*math.Log1p(float64(h.mentions)))/2, "~%s by name", count(h.mentions, "reference"))
	}
	if total := max(h.callers, h.mentions) + h.Calls; q.summaries && total > 0 {
		c.adjust(min(hubCap, hubScale*math.Log1p(float64(total))), "%s in the graph", count(total, "link"))
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func sortCandidates(candidates []*candidate) {
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.score, a.score) })
}

// A plain question is less sure of its file, so its page has room for more files.
const resultsPerFile, answersPerFile = 3, 2

// diversify moves each file's hits beyond its first few to the end, in order.
func diversify(candidates []*candidate, perFile int) []*candidate {
	var head, tail []*candidate
	seen := map[int]int{}
	for _, c := range candidates {
		if seen[c.file]++; seen[c.file] <= perFile {
			head = append(head, c)
		} else {
			tail = append(tail, c)
		}
	}
	return append(head, tail...)
}
