package search

import (
	"slices"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
)

const (
	pathHits = 20
	// folderMatch is the worth of a word in a folder's name, against one in the file's.
	folderMatch = 0.5
	// pathStrength is that of the best path: most words of a question are in some path by chance.
	pathStrength = 0.25
)

// pathStems adds, to the query's stems, the ways in which a path writes two words as one.
func (q *query) pathStems() (stems []string) {
	stems = append(stems, q.stems...)
	for i, word := range q.words {
		stems = appendNew(stems, codeindex.Join(word))
		if i > 0 {
			stems = appendNew(stems, codeindex.Join(q.words[i-1]+"_"+word))
		}
	}
	return stems[:min(len(stems), 3*maxWords)]
}

// retrievePaths ranks files by the query's words in their paths, a rare word
// and one in the file's own name counting for more. Its hits are at the top of the file.
func (s *searcher) retrievePaths() []hit {
	type match struct {
		weight            float64
		inName, nameParts int
	}
	matches := map[int]match{}
	for _, stem := range s.pathStems() {
		postings := s.index.Postings(codeindex.PathTerm(stem))
		rarity := idf(len(postings), len(s.index.Files)) / idf(1, len(s.index.Files))
		for _, p := range postings {
			m := matches[p.File()]
			inName, nameParts := p.Path()
			if m.nameParts = nameParts; inName {
				m.weight, m.inName = m.weight+rarity, m.inName+1
			} else {
				m.weight += rarity * folderMatch
			}
			matches[p.File()] = m
		}
	}
	hits := make([]hit, 0, len(matches))
	for file, m := range matches {
		whole := min(1, float64(m.inName)/float64(max(m.nameParts, 1)))
		hits = append(hits, hit{place: place{file: file}, score: s.prior(file) * m.weight * (1 + whole) / 2})
	}
	hits = best(slices.Values(hits), pathHits)
	for rank := range hits {
		hits[rank].strength = pathStrength * hits[rank].score / max(1, hits[0].score)
		hits[rank].score *= lexical.FusionK / float64(lexical.FusionK+rank)
	}
	return hits
}
