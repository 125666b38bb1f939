package search

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"precedent/pipeline/internal/codeindex"
)

// place is a chunk of a file. Hits in one chunk are one result.
type place struct{ file, chunk int }

// hit is what every retriever returns, in lists that are best first.
type hit struct {
	place
	// score is on the retriever's own scale, and higher is better.
	score float64
	// strength, from 0 to 1, is how good a match the hit is, whatever its rank.
	strength float64
	symbol   *symbolHit
}

// best returns the first n of hits by score, equal ones by place. A common word
// has tens of thousands, so those that cannot make the cut are never sorted.
func best(hits iter.Seq[hit], n int) (top []hit) {
	order := func(a, b hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.chunk, b.chunk))
	}
	for h := range hits {
		if len(top) < n || order(h, top[n-1]) < 0 {
			i, _ := slices.BinarySearchFunc(top, h, order)
			top = slices.Insert(top[:min(len(top), n-1)], i, h)
		}
	}
	return top
}

const (
	// BM25's saturation and length normalisation. A long file is long because
	// it does much, so it is hardly marked down.
	chunkK1, chunkB = 1.2, 0.5
	fileK1, fileB   = 2, 0.3
	// fileShare of a chunk's score is its file's: the words of a question are
	// often spread over several functions of the right file.
	fileShare = 0.5
	// compoundWeight is for two words of the query that the code writes as one.
	compoundWeight = 0.5

	testPrior, generatedPrior, prosePrior = 0.7, 0.7, 0.5

	// sidePrior is for a plain question, and falls on tests, examples and benchmarks.
	sidePrior = 0.7

	textFiles     = 40
	chunksPerFile = 5
	textHits      = 100
)

// weightedTerm is one of the terms that the text retriever sums over.
type weightedTerm struct {
	term   codeindex.Term
	weight float64
}

// textTerms expands each word to itself and its parts. The parts share the
// word's weight, so that one long name does not drown the words beside it.
func (q *query) textTerms() (terms []weightedTerm) {
	add := func(stem string, weight float64) {
		term := codeindex.WordTerm(stem)
		if i := slices.IndexFunc(terms, func(t weightedTerm) bool { return t.term == term }); i >= 0 {
			terms[i].weight = max(terms[i].weight, weight)
		} else {
			terms = append(terms, weightedTerm{term, weight})
		}
	}
	for i, word := range q.words {
		parts, whole := codeindex.Variants(word)
		if whole != "" {
			add(whole, 1)
		}
		for _, part := range parts {
			add(part, 1/math.Sqrt(float64(len(parts))))
		}
		if i > 0 {
			add(codeindex.Join(q.words[i-1]+"_"+word), compoundWeight)
		}
	}
	return terms[:min(len(terms), 3*maxWords)]
}

func idf(matching, all int) float64 {
	return math.Log(1 + (float64(all-matching)+0.5)/(float64(matching)+0.5))
}

func saturate(count, relativeLength, k1, b float64) float64 {
	return count * (k1 + 1) / (count + k1*(1-b+b*relativeLength))
}

// textScores holds BM25 for every file and every chunk of an index.
type textScores struct {
	files  []float64
	chunks []float32
	// first gives each file's first index in chunks.
	first []int
}

func (t textScores) of(file int) []float32 { return t.chunks[t.first[file]:t.first[file+1]] }

func newTextScores(index *codeindex.Reader) textScores {
	_, chunks := index.Totals()
	scores := textScores{files: make([]float64, len(index.Files)), chunks: make([]float32, chunks), first: make([]int, len(index.Files)+1)}
	for i := range index.Files {
		scores.first[i+1] = scores.first[i] + index.Files[i].Chunks
	}
	return scores
}

func (s *searcher) scoreText() textScores {
	words, chunks := s.index.Totals()
	files, scores := s.index.Files, newTextScores(s.index)
	perChunk, perFile := float64(chunks)/float64(max(words, 1)), float64(len(files))/float64(max(words, 1))
	type tally struct{ file, count int }
	var tallies []tally
	for _, t := range s.textTerms() {
		postings := s.index.Postings(t.term)
		weight := t.weight * idf(len(postings), chunks)
		tallies = tallies[:0]
		for _, p := range postings {
			chunk, count, length := p.Word()
			scores.chunks[scores.first[p.File()]+chunk] += float32(weight * saturate(float64(count), float64(length)*perChunk, chunkK1, chunkB))
			if len(tallies) == 0 || tallies[len(tallies)-1].file != p.File() {
				tallies = append(tallies, tally{file: p.File()})
			}
			tallies[len(tallies)-1].count += count
		}
		weight = t.weight * idf(len(tallies), len(files))
		for _, f := range tallies {
			scores.files[f.file] += weight * saturate(float64(f.count), float64(files[f.file].Words)*perFile, fileK1, fileB)
		}
	}
	return scores
}

// retrieveText ranks chunks by their own BM25 and their file's.
func (s *searcher) retrieveText() []hit {
	scores := s.scoreText()
	if len(scores.chunks) == 0 {
		return nil
	}
	topChunk, topFile := float64(slices.Max(scores.chunks)), slices.Max(scores.files)
	return scores.hits(func(file int, chunk float32) float64 {
		return s.prior(file) * ((1-fileShare)*float64(chunk)/topChunk + fileShare*scores.files[file]/topFile)
	})
}

// hits lists the best chunks of the best files, by a score made of a chunk's and its file's.
func (t textScores) hits(score func(file int, chunk float32) float64) []hit {
	files := func(yield func(hit) bool) {
		for file, fileScore := range t.files {
			if fileScore > 0 && !yield(hit{place: place{file: file}, score: score(file, slices.Max(t.of(file)))}) {
				return
			}
		}
	}
	var hits []hit
	for _, f := range best(files, textFiles) {
		var inFile []hit
		for chunk, chunkScore := range t.of(f.file) {
			if chunkScore > 0 {
				inFile = append(inFile, hit{place: place{f.file, chunk}, score: score(f.file, chunkScore)})
			}
		}
		if len(inFile) == 0 {
			// It has none of the words itself, and is found by what is said about it.
			inFile = []hit{f}
		}
		hits = append(hits, best(slices.Values(inFile), chunksPerFile)...)
	}
	hits = best(slices.Values(hits), textHits)
	for i := range hits {
		hits[i].strength = hits[i].score / hits[0].score
	}
	return hits
}

// prior scales a file's matches by how likely it is to be what anyone wants.
// Tests and documents repeat the words of the code, and would fill every list.
func (s *searcher) prior(file int) float64 {
	traits, prior := s.index.Files[file].Traits, 1.0
	if traits.Has(codeindex.Test) && !s.tests {
		prior *= testPrior
	}
	if s.question != nil && !s.tests && !s.examples && (traits.Has(codeindex.Test) || isSideCode(s.index.Files[file].Path)) {
		prior *= sidePrior
	}
	if traits.Has(codeindex.Generated) {
		prior *= generatedPrior
	}
	if traits.Has(codeindex.Prose) && !s.summaries {
		prior *= prosePrior
	}
	return prior
}
