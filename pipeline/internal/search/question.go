package search

import (
	"context"
	"slices"
	"strings"

	"precedent/pipeline/internal/codeindex"
)

// A plain question names nothing in the code, so its words are matched more loosely than
// a query's: by their synonyms too, and in what the rest of the repo says about a file.
const (
	// lightWeight and synonymWeight are against 1 for a word of the question as it is written.
	lightWeight, synonymWeight = 0.1, 0.6
	// A file that is about a word repeats it, and a long file has most words by chance.
	answerK1, answerB = 3, 0.75
	// These are for a file's best chunk, its name and the best name among its tests, against 1 for the whole file.
	chunkWeight, nameWeight, titleWeight = 0.5, 0.5, 0.15
)

// questionWeights stand in for the intent's, which trust the names that a plain question lacks.
var questionWeights = [retrievers]float64{bySymbol: 0.3, byPath: 0.5, byText: 1, byVector: 0.7}

// isPlainQuestion reports whether the query is a sentence that points at no symbol, message or line.
func (s *searcher) isPlainQuestion(symbolHits []hit) bool {
	const longest = 24
	if s.request.Mode != Hybrid || s.summaries || len(s.all) < 3 || len(s.words) < 2 || len(s.words) > longest {
		return false
	}
	return !slices.ContainsFunc(symbolHits, func(h hit) bool { return h.symbol.exact || h.symbol.named }) &&
		!slices.ContainsFunc(s.pins, func(p pin) bool { return p.bonus > messageBonus/2 })
}

// concept is a word of a question, and the stems by which a text may express it.
type concept struct {
	weight float64
	// stems starts with the word's own, and its synonyms follow.
	stems []string
}

// worth is how much the stem at i counts, against the word's own.
func worth(i int) float64 {
	if i > 0 {
		return synonymWeight
	}
	return 1
}

func (q *query) concepts() (concepts []concept) {
	add := func(weight float64, stem string, others []string) {
		if stem != "" && !slices.ContainsFunc(concepts, func(c concept) bool { return c.stems[0] == stem }) {
			// A text with one word must not score twice where the question has two that mean it.
			others = slices.DeleteFunc(slices.Clone(others), func(other string) bool { return slices.Contains(q.stems, other) })
			concepts = append(concepts, concept{weight, append([]string{stem}, others...)})
		}
	}
	for i, word := range q.words {
		parts, whole := codeindex.Variants(word)
		add(1, whole, nil)
		for _, part := range parts {
			if isLight(word) {
				add(lightWeight, part, nil)
			} else {
				add(1/float64(len(parts)), part, synonyms()[part])
			}
		}
		if i > 0 {
			add(compoundWeight, codeindex.Join(q.words[i-1]+"_"+word), nil)
		}
	}
	return concepts
}

// question is the scoring of one plain question. Each of its scores
// is a share of what a text that said it all, and often, would get.
type question struct {
	index    *codeindex.Reader
	concepts []concept
	// stems are those of all the concepts.
	stems  []string
	finder stemFinder
	// weights has that of each stem of each concept, by its rarity among chunks.
	weights [][]float64
	textScores
	// said has, for each stem, where the rest of the repo uses it of a file.
	said map[string][]saying
	// tested gives the file that a test file is about, or -1.
	tested []int
	// titles has, for a file, how much of the question the name of one of its tests holds.
	titles map[int]float64
	// credit divides each file's score among the sources that earned it.
	credit [][sources]float32
}

// retrieveAnswers ranks chunks by their own words, and by their file's together with what is said about it.
func (s *searcher) retrieveAnswers(ctx context.Context) ([]hit, error) {
	q := &question{
		index: s.index, concepts: s.concepts(), textScores: newTextScores(s.index), said: map[string][]saying{},
		tested: testedFiles(s.index.Files), titles: map[int]float64{}, credit: make([][sources]float32, len(s.index.Files)),
	}
	s.question, s.weights = q, questionWeights
	var terms []codeindex.Term
	for _, c := range q.concepts {
		q.stems = appendNew(q.stems, c.stems...)
	}
	q.finder = newStemFinder(q.stems)
	for _, stem := range q.stems {
		terms = append(terms, codeindex.WordTerm(stem), codeindex.PathTerm(stem))
	}
	if err := s.index.LoadPostings(ctx, terms); err != nil {
		return nil, err
	}
	q.weights = q.weigh(func(stem string) int { return len(q.postings(stem)) }, len(q.chunks))
	q.scoreChunks()
	if err := s.gatherSayings(ctx); err != nil {
		return nil, err
	}
	q.scoreFiles()
	names := q.scoreNames()
	return q.hits(func(file int, chunk float32) float64 {
		return s.prior(file) * (q.files[file] + chunkWeight*float64(chunk) + nameWeight*names[file] + titleWeight*q.titles[file])
	}), nil
}

func (q *question) postings(stem string) []codeindex.Posting {
	return q.index.Postings(codeindex.WordTerm(stem))
}

// weigh returns the weight of each stem of each concept, given how many of all
// the texts have a stem. The concepts that the repo has at all weigh 1 together.
func (q *question) weigh(matching func(stem string) int, all int) [][]float64 {
	weights, total := make([][]float64, len(q.concepts)), 0.0
	for n, c := range q.concepts {
		own, most := idf(matching(c.stems[0]), all), 0.0
		for i, stem := range c.stems {
			// A rare synonym of a common word is no better a clue than the word.
			having := matching(stem)
			weights[n] = append(weights[n], c.weight*worth(i)*min(own, idf(having, all)))
			if having > 0 || len(q.said[stem]) > 0 {
				most = max(most, weights[n][i])
			}
		}
		total += most
	}
	for _, ofConcept := range weights {
		for i := range ofConcept {
			ofConcept[i] /= max(total, 1e-9)
		}
	}
	return weights
}

// scoreChunks is BM25, in which a concept counts by the best of its stems.
func (q *question) scoreChunks() {
	words, chunks := q.index.Totals()
	perChunk := float64(chunks) / float64(max(words, 1))
	earned := make([]float32, chunks)
	for n, weights := range q.weights {
		clear(earned)
		for i, stem := range q.concepts[n].stems {
			for _, p := range q.postings(stem) {
				chunk, count, length := p.Word()
				at := q.first[p.File()] + chunk
				score := float32(weights[i] * saturate(float64(count), float64(length)*perChunk, chunkK1, chunkB) / (chunkK1 + 1))
				if score > earned[at] {
					q.chunks[at] += score - earned[at]
					earned[at] = score
				}
			}
		}
	}
}

// scoreFiles is BM25F: the uses of a stem in a file and in what is said about it are added up, and then saturate.
func (q *question) scoreFiles() {
	files := q.index.Files
	own := map[string][]saying{}
	usual := usualWords(files)
	for _, stem := range q.stems {
		own[stem] = q.ownUses(stem, usual)
	}
	earned, uses := make([]float64, len(files)), make([]float64, len(files))
	for n, weights := range q.weigh(func(stem string) int { return len(own[stem]) }, len(files)) {
		clear(earned)
		for i, stem := range q.concepts[n].stems {
			sayings := slices.Concat(own[stem], q.said[stem], q.testUses(own[stem]))
			for _, said := range sayings {
				uses[said.file] += said.uses
			}
			score := func(file int) float64 { return weights[i] * uses[file] / (uses[file] + answerK1) }
			for _, said := range sayings {
				gain := max(0, score(said.file)-earned[said.file]) * said.uses / uses[said.file]
				q.files[said.file] += gain
				q.credit[said.file][said.source] += float32(gain)
			}
			for _, said := range sayings {
				earned[said.file], uses[said.file] = max(earned[said.file], score(said.file)), 0
			}
		}
	}
}

// scoreNames gives the share of the question that each file's own name holds.
func (q *question) scoreNames() map[int]float64 {
	stems := map[int][]string{}
	for _, stem := range q.stems {
		for _, p := range q.index.Postings(codeindex.PathTerm(stem)) {
			if inName, _ := p.Path(); inName {
				stems[p.File()] = append(stems[p.File()], stem)
			}
		}
	}
	scores := make(map[int]float64, len(stems))
	for file, found := range stems {
		scores[file] = q.coverage(found)
	}
	return scores
}

// coverage is the share of the question that a short text with these stems holds.
func (q *question) coverage(stems []string) (share float64) {
	for n, c := range q.concepts {
		most := 0.0
		for i, stem := range c.stems {
			if slices.Contains(stems, stem) {
				most = max(most, q.weights[n][i])
			}
		}
		share += most
	}
	return share
}

// usualWords is the mean length of the team's own source files, which tables of data would distort.
func usualWords(files []codeindex.File) float64 {
	words, n := 0, 0
	for i := range files {
		if !files[i].Traits.Has(codeindex.Test | codeindex.Generated | codeindex.Prose) {
			words, n = words+files[i].Words, n+1
		}
	}
	return max(1, float64(words)/float64(max(n, 1)))
}

// discount scales down the uses of a word in a text that is longer than the usual one.
func discount(relativeLength float64) float64 { return 1 / (1 - answerB + answerB*relativeLength) }

func (q *question) ownUses(stem string, usual float64) (uses []saying) {
	for _, p := range q.postings(stem) {
		if len(uses) == 0 || uses[len(uses)-1].file != p.File() {
			uses = append(uses, saying{file: p.File(), source: itself})
		}
		_, count, _ := p.Word()
		uses[len(uses)-1].uses += float64(count) * discount(float64(q.index.Files[p.File()].Words)/usual)
	}
	return uses
}

// testUses passes the words of each test file on to the file that it tests.
func (q *question) testUses(own []saying) (uses []saying) {
	for _, use := range own {
		if file := q.tested[use.file]; file >= 0 {
			uses = append(uses, saying{file, inTests, testTextUses * use.uses})
		}
	}
	return uses
}

// reasons names the sources that earned a file a good part of its score.
func (q *question) reasons(file int) []string {
	const notable = 0.2
	var named []string
	for source := itself + 1; source < sources; source++ {
		if float64(q.credit[file][source]) > notable*q.files[file] {
			named = append(named, source.String())
		}
	}
	if named == nil {
		return nil
	}
	return []string{"described in " + strings.Join(named, ", ")}
}
