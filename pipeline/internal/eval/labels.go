package eval

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"

	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/pipeline/internal/lexical"
)

// LabelMethod is stored in the evidence and shown in the report.
const LabelMethod = "Two comments on different pull requests count as making the same point when their prose is alike: " +
	"at least three terms in common, and a TF-IDF cosine of at least 0.15, rising to 0.3 in a long history. Code blocks, quotations and links are left out, " +
	"and no term counts as common if it also occurs in the later comment's code or path. " +
	"That code is all that recall is given, so nothing that it can match on makes a label. No person or model has checked the labels."

const minSharedTerms = 3

// minCosine rises with the comments that are compared, as the best of more
// comments is more alike by chance.
func minCosine(compared int) float64 { return max(0.15, 0.035*math.Log(float64(compared))) }

// samePoints returns, for each comment, the comments that its pull request
// could have seen and that made the same point.
func samePoints(h history) [][]int {
	type posting struct {
		comment int
		weight  float64
	}
	terms, frequency := make([][]string, len(h.comments)), map[string]int{}
	for i, c := range h.comments {
		terms[i] = proseTerms(c)
		for _, t := range terms[i] {
			frequency[t]++
		}
	}
	earlier, postings := make([][]int, len(terms)), map[string][]posting{}
	cosine, shared := make([]float64, len(terms)), make([]int, len(terms))
	for i, own := range terms {
		clear(cosine)
		clear(shared)
		inCode := codeTerms(h.comments[i])
		for k, weight := range unitWeights(own, frequency, len(terms)) {
			for _, other := range postings[own[k]] {
				if !inCode[own[k]] {
					cosine[other.comment] += weight * other.weight
					shared[other.comment]++
				}
			}
			postings[own[k]] = append(postings[own[k]], posting{i, weight})
		}
		least := minCosine(h.visible[i])
		for j := range h.visible[i] {
			if shared[j] >= minSharedTerms && cosine[j] >= least {
				earlier[i] = append(earlier[i], j)
			}
		}
	}
	return earlier
}

func unitWeights(terms []string, frequency map[string]int, comments int) []float64 {
	weights, length := make([]float64, len(terms)), 0.0
	for k, t := range terms {
		weights[k] = math.Log(1 + float64(comments)/float64(frequency[t]))
		length = math.Hypot(length, weights[k])
	}
	for k := range weights {
		weights[k] /= length
	}
	return weights
}

// codeTerms returns every term that a comment's code or path could be said to hold.
func codeTerms(c finding.Occurrence) map[string]bool {
	terms := map[string]bool{}
	for token := range lexical.Scan(c.File + "\n" + c.Context.String() + "\n" + c.QuotedCode.String()) {
		if token.Kind == lexical.Name {
			terms[term(token.Text)] = true
			for _, word := range lexical.Split(token.Text) {
				terms[term(word)] = true
			}
		}
	}
	return terms
}

// term is a word's stem, or an identifier whole.
func term(name string) string {
	if words := lexical.Split(name); len(words) != 1 {
		return strings.ToLower(name)
	}
	return english.Stem(name, false)
}

// proseTerms returns, sorted, the terms of what a comment says. A script
// without spaces gives its pairs of characters.
func proseTerms(c finding.Occurrence) []string {
	terms, before := map[string]bool{}, ""
	for token := range lexical.Scan(prose(c.Title.String() + "\n" + c.Rationale.String())) {
		word, previous := strings.ToLower(token.Text), before
		switch before = ""; {
		case token.Kind != lexical.Name:
		case strings.ContainsFunc(word, unspaced):
			if before = word; previous != "" {
				terms[previous+word] = true
			}
		case len(word) > 2 && !english.IsStopWord(word) && !slices.Contains(chatter, word):
			terms[term(token.Text)] = true
		}
	}
	return slices.Sorted(maps.Keys(terms))
}

// chatter is said in reviews whatever the point.
var chatter = strings.Fields(`also anyway better could ditto done fine fixed good guess idea imo just know like likely
	maybe might nit ok okay one particular perhaps please pr probably really reason right see seem seems sense something
	specific suggest sure thank thanks thing think want way well would yeah yes`)

func unspaced(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }

// prose drops Markdown's fenced blocks, quotations, links and mentions, and
// negations such as "doesn't", whose halves are not words.
func prose(text string) string {
	var kept strings.Builder
	for _, part := range markdown.Split(text) {
		if !part.Fenced && !strings.HasPrefix(strings.TrimSpace(part.Lines[0]), ">") {
			for field := range strings.FieldsSeq(part.Lines[0]) {
				if !strings.Contains(field, "://") && field[0] != '@' && !strings.HasSuffix(field, "'t") && !strings.HasSuffix(field, "’t") {
					kept.WriteString(field + " ")
				}
			}
		}
	}
	return kept.String()
}
