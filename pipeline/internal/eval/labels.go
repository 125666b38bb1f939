package eval

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"

	"precedent/internal/finding"
	"precedent/pipeline/internal/lexical"
)

// LabelMethod is stored in the evidence and shown in the report.
const LabelMethod = "Two comments on different pull requests count as making the same point when their prose is alike: " +
	"at least three word stems in common, and a TF-IDF cosine of 0.35 or more. Code blocks, quotations, links, " +
	"identifiers and every word that also occurs in the comment's own code or path are removed first, " +
	"so the labels share no signal with the ranking, which compares code. No person or model has checked them."

const (
	minSharedStems = 3
	minCosine      = 0.35
)

// samePoints returns, for each comment, the comments that its pull request
// could have seen and that made the same point.
func samePoints(h history) [][]int {
	type posting struct {
		comment int
		weight  float64
	}
	stems, frequency := make([][]string, len(h.comments)), map[string]int{}
	for i, c := range h.comments {
		stems[i] = proseStems(c)
		for _, stem := range stems[i] {
			frequency[stem]++
		}
	}
	earlier, postings := make([][]int, len(stems)), map[string][]posting{}
	cosine, shared := make([]float64, len(stems)), make([]int, len(stems))
	for i, own := range stems {
		clear(cosine)
		clear(shared)
		for k, weight := range unitWeights(own, frequency, len(stems)) {
			for _, other := range postings[own[k]] {
				cosine[other.comment] += weight * other.weight
				shared[other.comment]++
			}
			postings[own[k]] = append(postings[own[k]], posting{i, weight})
		}
		for j := range h.visible[i] {
			if shared[j] >= minSharedStems && cosine[j] >= minCosine {
				earlier[i] = append(earlier[i], j)
			}
		}
	}
	return earlier
}

func unitWeights(stems []string, frequency map[string]int, comments int) []float64 {
	weights, length := make([]float64, len(stems)), 0.0
	for k, stem := range stems {
		weights[k] = math.Log(1 + float64(comments)/float64(frequency[stem]))
		length = math.Hypot(length, weights[k])
	}
	for k := range weights {
		weights[k] /= length
	}
	return weights
}

// proseStems returns, sorted, what a comment says in words that are not its code's.
func proseStems(c finding.Occurrence) []string {
	inCode := map[string]bool{}
	for _, word := range lexical.Split(c.File + "\n" + c.Context.String() + "\n" + c.QuotedCode.String()) {
		inCode[word] = true
	}
	stems := map[string]bool{}
	for field := range strings.FieldsSeq(withoutCode(c.Title.String() + "\n" + c.Rationale.String())) {
		word := strings.TrimFunc(field, func(r rune) bool { return r != '@' && r != '_' && (unicode.IsPunct(r) || unicode.IsSymbol(r)) })
		for _, word := range plainWords(word) {
			if !inCode[word] && !english.IsStopWord(word) && !slices.Contains(chatter, word) {
				stems[english.Stem(word, false)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(stems))
}

// chatter is said in reviews whatever the point.
var chatter = strings.Fields(`also anyway better could ditto done fine fixed good guess idea imo just know like likely
	maybe might nit ok okay one particular perhaps please pr probably really reason right see seem seems sense something
	specific suggest sure thank thanks thing think want way well would yeah yes`)

// plainWords returns a word of prose in lower case, and nothing for a link, a
// mention, a number or an identifier. A script without spaces gives its pairs of characters.
func plainWords(field string) (words []string) {
	runes := []rune(field)
	if slices.ContainsFunc(runes, unspaced) {
		for i := 1; i < len(runes); i++ {
			if unspaced(runes[i-1]) && unspaced(runes[i]) {
				words = append(words, string(runes[i-1:i+1]))
			}
		}
		return words
	}
	for i, r := range runes {
		camel := i > 0 && unicode.IsUpper(r) && unicode.IsLower(runes[i-1])
		if camel || !unicode.IsLetter(r) && !strings.ContainsRune("-'’", r) {
			return nil
		}
	}
	for word := range strings.SplitSeq(strings.ToLower(field), "-") {
		if len(word) > 2 && !strings.ContainsAny(word, "'’") {
			words = append(words, word)
		}
	}
	return words
}

func unspaced(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }

// withoutCode drops Markdown's fenced blocks, code spans and quotations.
func withoutCode(markdown string) string {
	var prose strings.Builder
	fenced := false
	for line := range strings.Lines(markdown) {
		switch start := strings.TrimSpace(line); {
		case strings.HasPrefix(start, "~~~") || strings.HasPrefix(start, "```") && strings.Count(start, "```") == 1:
			fenced = !fenced
		case !fenced && !strings.HasPrefix(start, ">"):
			for i, part := range strings.Split(strings.ReplaceAll(line, "``", ""), "`") {
				if i%2 == 0 {
					prose.WriteString(part + " ")
				}
			}
		}
	}
	return prose.String()
}
