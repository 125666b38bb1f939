package search

import (
	"slices"
	"strings"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/symbols"
)

// maxWords bounds the work that a pasted log can ask for.
const maxWords = 64

// query is a question, taken apart.
type query struct {
	text string
	intent
	// all are the words as written, and words are those left without cues and filler.
	all, words []string
	// asked is all without the question around it, so "where is the end of file" keeps its "of".
	asked []string
	// names are the words that look like code, with what they are qualified by.
	names []name
	// stems are those of every part of words.
	stems  []string
	finder stemFinder
	kind   symbols.Kind
	// tests and examples are set if the query asks for such code, which otherwise ranks lower.
	tests, examples bool
}

// name is an identifier and the word before its dot, if it has one.
type name struct{ owner, name string }

func (n name) String() string { return strings.TrimPrefix(n.owner+"."+n.name, ".") }

func parseQuery(text string) *query {
	q := &query{text: text, intent: intentOf(text)}
	tokens := slices.Collect(lexical.Scan(text))
	for i, token := range tokens {
		if len(q.words) == maxWords || len(q.all) == 4*maxWords {
			break
		}
		if token.Kind == lexical.Punct || codeindex.WordTerms(token.Text) == nil {
			continue
		}
		q.all = append(q.all, token.Text)
		n, isCode := nameAt(text, tokens, i)
		if isCode && !slices.Contains(q.names, n) {
			q.names = append(q.names, n)
		}
		if isCode || !q.isNoise(token.Text) {
			q.words = append(q.words, token.Text)
		}
	}
	if len(q.words) == 0 {
		q.words = q.lastResort()
	}
	if len(q.words) > 0 {
		q.asked = q.all[slices.Index(q.all, q.words[0]):]
		for q.asked[len(q.asked)-1] != q.words[len(q.words)-1] {
			q.asked = q.asked[:len(q.asked)-1]
		}
	}
	for _, word := range q.words {
		parts, _ := codeindex.Variants(word)
		q.stems = appendNew(q.stems, parts...)
	}
	q.finder = newStemFinder(q.stems)
	q.kind = kindNamed(q.words)
	q.tests = slices.ContainsFunc(q.stems, func(stem string) bool { return stem == "test" || stem == "spec" || stem == "fixtur" })
	q.examples = slices.ContainsFunc(q.stems, func(stem string) bool { return stem == "exampl" || stem == "demo" || stem == "benchmark" })
	return q
}

func (q *query) isNoise(word string) bool {
	word = strings.ToLower(word)
	return isFiller(word) || slices.Contains(q.cues, word)
}

// lastResort serves a query with nothing but cues and filler. In "who calls
// find" the last cue is the subject; otherwise every word is kept.
func (q *query) lastResort() []string {
	cues := slices.DeleteFunc(slices.Clone(q.all), func(word string) bool { return isFiller(strings.ToLower(word)) })
	switch {
	case len(cues) > 1 && strings.HasSuffix(cues[len(cues)-1], "ed"): // where is find defined
		return cues[len(cues)-2 : len(cues)-1]
	case len(cues) > 0:
		return cues[len(cues)-1:]
	}
	return q.all[:min(len(q.all), maxWords)]
}

// nameAt reports whether the token at i is written as code is: of several
// parts, behind a dot or a backtick, or before a bracket.
func nameAt(text string, tokens []lexical.Token, i int) (n name, isCode bool) {
	n.name = tokens[i].Text
	for _, joint := range []string{".", "#", "::", "->"} {
		if before := i - len(joint) - 1; before >= 0 && tokens[before].Kind == lexical.Name && strings.Contains(text, tokens[before].Text+joint+n.name) {
			n.owner = tokens[before].Text
		}
	}
	return n, tokens[i].Kind == lexical.Name && (n.owner != "" || len(lexical.Split(n.name)) > 1 ||
		strings.Contains(text, "`"+n.name) || strings.Contains(text, n.name+"("))
}

// isFiller leaves out get, set, run, new and the other small words that code is named with.
func isFiller(word string) bool {
	switch word {
	case "a", "an", "the", "this", "that", "these", "those", "it", "its", "we", "our", "you", "your", "me", "my", "they", "their", "there",
		"is", "are", "was", "were", "be", "been", "being", "do", "does", "did", "has", "have", "had", "can", "could", "should", "would", "will",
		"of", "in", "on", "at", "to", "for", "from", "by", "with", "as", "into", "about", "and", "or", "but", "if", "so", "than", "then",
		"what", "which", "who", "where", "when", "why", "how", "itself", "please", "some", "all", "also", "just":
		return true
	}
	return false
}

// kindNamed returns the one kind of symbol that the words name, if they name
// exactly one and say something else besides.
func kindNamed(words []string) (kind symbols.Kind) {
	others := 0
	for _, word := range words {
		switch named := kindWord(word); {
		case named == 0:
			others++
		case kind != 0 && kind != named:
			return 0
		default:
			kind = named
		}
	}
	if others == 0 {
		return 0
	}
	return kind
}

func kindWord(word string) symbols.Kind {
	switch strings.ToLower(word) {
	case "function", "functions":
		return symbols.Function
	case "method", "methods":
		return symbols.Method
	case "class", "classes":
		return symbols.Class
	case "interface", "interfaces":
		return symbols.Interface
	case "enum", "enums":
		return symbols.Enum
	case "type", "types":
		return symbols.Type
	}
	return 0
}

// subject is words without the one that named a kind.
func (q *query) subject() []string {
	return slices.DeleteFunc(slices.Clone(q.words), func(word string) bool { return q.kind != 0 && kindWord(word) != 0 })
}

// symbolTerms are the stems that a symbol's name is searched for, in order.
func (q *query) symbolTerms() (stems []string) {
	for _, word := range q.subject() {
		for _, part := range lexical.Split(word) {
			if len(part) >= 3 && (!isFiller(part) || part != strings.ToLower(word)) {
				stems = appendNew(stems, codeindex.Stem(part))
			}
		}
	}
	return stems[:min(len(stems), maxWords)]
}

// spellings are the ways in which the whole query could be one name, the most literal first.
func (q *query) spellings() (names []string) {
	for _, words := range [][]string{q.all, q.asked, q.words, q.subject()} {
		if len(words) > 0 {
			names = appendNew(names, strings.Join(words, "_"))
		}
	}
	return names
}

func appendNew[T comparable](list []T, values ...T) []T {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}
