package recall

import (
	"encoding/binary"
	"path"
	"slices"

	"github.com/cespare/xxhash/v2"

	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// A term is a hash of something that two pieces of code can share. Its low
// bits say which kind of thing.
type term uint32

type termKind uint8

const (
	wordTerm   termKind = iota // a word of a name
	symbolTerm                 // a whole name of several words
	gramTerm                   // a run of tokens, or of their shapes
	pathTerm
	termKinds
)

func newTerm(kind termKind, hash uint64) term { return term(hash>>32)&^term(termKinds-1) | term(kind) }

func (t term) kind() termKind { return termKind(t) & (termKinds - 1) }

// appendWords adds the words of the distinctive names, and the names that have several.
func appendWords(terms []term, tokens []token) []term {
	for i := range tokens {
		if t := &tokens[i]; t.class == distinctive {
			terms = append(terms, nameOf(t.text, t.hash).terms...)
		}
	}
	return terms
}

// nameTerm is the one of a distinctive name's terms that stands for all of it.
func nameTerm(t token) term { return last(nameOf(t.text, t.hash).terms, 1)[0] }

// A view is one way to read a run of tokens. Each forgives more than the one
// before it, and so needs a longer run to mean anything.
type view struct {
	length int
	read   func(tokens []token, i int) uint64
}

var views = [...]view{
	{3, func(tokens []token, i int) uint64 { return tokens[i].hash }},
	// Variables are renamed more often than the functions that they are passed to.
	{5, func(tokens []token, i int) uint64 {
		if i+1 < len(tokens) && tokens[i+1].text == "(" {
			return tokens[i].hash
		}
		return tokens[i].shape
	}},
	{10, func(tokens []token, i int) uint64 { return tokens[i].shape }},
}

// appendGrams adds each run of tokens[from:] as the view reads it.
func (v view) appendGrams(terms []term, tokens []token, from int) []term {
	read := make([]uint64, 0, len(tokens)-from)
	for i := from; i < len(tokens); i++ {
		read = append(read, v.read(tokens, i))
	}
	terms = slices.Grow(terms, len(read))
	for i := 0; i+v.length <= len(read); i++ {
		hash := uint64(v.length)
		for _, h := range read[i : i+v.length] {
			hash = hash*0x100000001B3 + h
		}
		terms = append(terms, newTerm(gramTerm, lexical.Mix(hash, 0)))
	}
	return terms
}

func pathTerms(file string) []term {
	const mostFolders, mostWords = 4, 6
	of := func(mark, s string) term { return newTerm(pathTerm, xxhash.Sum64String(mark+s)) }
	terms := []term{of("file ", file), of("type ", path.Ext(file))}
	for dir, n := path.Dir(file), 0; len(dir) > 1 && n < mostFolders; dir, n = path.Dir(dir), n+1 {
		terms = append(terms, of("folder ", dir))
	}
	for _, word := range last(lexical.Split(file[:len(file)-len(path.Ext(file))]), mostWords) {
		terms = append(terms, of("word ", word))
	}
	return distinct(terms)
}

func distinct(terms []term) []term {
	sortTerms(terms)
	return slices.Compact(terms)
}

// sortTerms sorts a long list a byte at a time. Comparing hashes defeats the processor's guesses at branches.
func sortTerms(terms []term) {
	if len(terms) < 128 {
		slices.Sort(terms)
		return
	}
	from, to := terms, make([]term, len(terms))
	for shift := 0; shift < 32; shift += 8 {
		var places [256]int32
		for _, t := range from {
			places[uint8(t>>shift)]++
		}
		var before int32
		for digit, count := range places {
			places[digit], before = before, before+count
		}
		for _, t := range from {
			to[places[uint8(t>>shift)]] = t
			places[uint8(t>>shift)]++
		}
		from, to = to, from
	}
}

// What a finding's sketch keeps. Every recall reads every sketch of its repo,
// so these set both its reach and its speed.
const (
	sketchWords = 44
	sketchGrams = 6  // for each view
	tailTokens  = 24 // a comment points at the end of its passage
)

// SketchTerms returns the terms by which a finding is retrieved. Sketches are
// stored: a change to them needs a migration that has them written again.
func SketchTerms(f store.Finding) []byte {
	p := readPassage(f.QuotedCode.String(), f.Context.String())
	terms := make([]term, 0, 2*sketchWords)
	words := appendWords(appendWords(nil, p.rest), p.tokens)
	for _, t := range slices.Backward(words) {
		if len(terms) < sketchWords && !slices.Contains(terms, t) {
			terms = append(terms, t)
		}
	}
	// The lowest hashes are a fair sample, and a change is searched by all of its runs.
	tail := max(len(p.tokens)-tailTokens, 0)
	for _, v := range views {
		terms = append(terms, first(distinct(v.appendGrams(words[:0], p.tokens, tail)), sketchGrams)...)
		if p.quoted != tail {
			terms = append(terms, first(distinct(v.appendGrams(words[:0], p.tokens, p.quoted)), sketchGrams/2)...)
		}
	}
	terms = distinct(append(terms, pathTerms(f.Path)...))

	// The count of each kind, then the terms.
	sketch := make([]byte, termKinds, int(termKinds)+4*len(terms))
	for _, t := range terms {
		sketch[t.kind()]++
		sketch = binary.LittleEndian.AppendUint32(sketch, uint32(t))
	}
	return sketch
}
