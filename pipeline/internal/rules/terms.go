package rules

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
)

// A vector is what a thread says, as weighted terms. The heaviest come first.
type vector []weighted

type weighted struct {
	term   int32
	weight float32
}

func (v vector) dot(sum map[int32]float32) (total float32) {
	for _, w := range v {
		total += w.weight * sum[w.term]
	}
	return total
}

func (v vector) addTo(sum map[int32]float32) {
	for _, w := range v {
		sum[w.term] += w.weight
	}
}

// lexicon numbers the terms of a history, and counts the threads that have each.
type lexicon struct {
	ids     map[string]int32
	texts   []string
	threads []int32
	// inCode counts the flagged lines that have a word in one of their names.
	inCode map[string]int
	stems  map[string]string
}

func newLexicon() *lexicon {
	return &lexicon{ids: map[string]int32{}, inCode: map[string]int{}, stems: map[string]string{}}
}

func (l *lexicon) id(text string) int32 {
	id, known := l.ids[text]
	if !known {
		id, text = int32(len(l.texts)), strings.Clone(text)
		l.ids[text], l.texts, l.threads = id, append(l.texts, text), append(l.threads, 0)
	}
	return id
}

func (l *lexicon) stem(word string) string {
	stem, known := l.stems[word]
	if !known {
		word = strings.Clone(word)
		stem = codeindex.Stem(word)
		l.stems[word] = stem
	}
	return stem
}

// stemOf is stem for use from several goroutines, once the threads are read.
func (l *lexicon) stemOf(word string) string {
	if stem, known := l.stems[word]; known {
		return stem
	}
	return codeindex.Stem(word)
}

// What each place gives to a term, before its rarity is counted.
const (
	nameWeight  = 1.5  // a name that the comment mentions, or that the fix adds or removes
	localWeight = 0.2  // the same, for a variable that means nothing outside its passage
	partShare   = 0.4  // of a name's weight, for each of its words
	pairShare   = 0.7  // of a word's weight, for it and the word before it
	lineWeight  = 0.15 // a name that is merely on the flagged line
	// A word this far into a comment counts for half.
	halfLife = 25
	// linePrefix keeps the names of flagged lines apart from what was said.
	linePrefix = "in "
)

// read gathers the terms of a thread's words, of its fix and of its flagged lines.
func (l *lexicon) read(r *judge.Reading, prose string) vector {
	weights := map[int32]float32{}
	put := func(text string, weight float32) {
		id := l.id(text)
		weights[id] = max(weights[id], weight)
	}
	name := func(text string, weight float32) {
		words := lexical.Split(text)
		if len(words) == 0 || len(text) < 2 {
			return
		}
		if !r.Shares(text) {
			put(strings.ToLower(text), weight*localWeight)
			return
		}
		put(l.stem(strings.ToLower(strings.Trim(text, "_"))), weight)
		for _, word := range words {
			if len(word) > 2 {
				put(l.stem(word), weight*partShare)
			}
		}
	}
	l.readProse(prose, put, name)
	if changed := slices.DeleteFunc(slices.Concat(r.Added, r.Removed), notName); !r.InProse {
		for _, text := range changed {
			name(text, nameWeight/float32(math.Sqrt(max(float64(len(changed))/2, 1))))
		}
	}
	for _, text := range slices.DeleteFunc(judge.Tokens(last(r.Lines, 3)), notName) {
		put(linePrefix+text, lineWeight)
		for _, word := range lexical.Split(text) {
			if !r.InProse {
				l.inCode[l.stem(word)]++
			}
		}
	}
	v := make(vector, 0, len(weights))
	for id, weight := range weights {
		v = append(v, weighted{id, weight})
		l.threads[id]++
	}
	return v
}

func (l *lexicon) readProse(prose string, put, name func(string, float32)) {
	const mostWords = 120
	named, previous, position := judge.Named(prose), "", 0
	for t := range lexical.Scan(apostrophes.Replace(prose)) {
		if position == mostWords {
			break
		}
		if t.Kind != lexical.Name {
			previous = ""
			continue
		}
		weight, word := 1/(1+float32(position)/halfLife), strings.ToLower(t.Text)
		position++
		switch {
		case slices.Contains(named, t.Text):
			name(t.Text, nameWeight*weight)
			previous = ""
		case len(word) < 2 || english().filler[word]:
			previous = ""
		default:
			stem := l.stem(word)
			put(stem, weight)
			if previous != "" {
				put(previous+" "+stem, weight*pairShare)
			}
			previous = stem
		}
	}
}

var apostrophes = strings.NewReplacer("'", "", "’", "")

func notName(token string) bool { return !lexical.IsName(token) }

func last[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// topicality favours the words that the repo's code has too. The rest are more
// often the manner of a comment than its matter.
func (l *lexicon) topicality(text string) (most float32) {
	if strings.HasPrefix(text, linePrefix) {
		return 1
	}
	for word := range strings.FieldsSeq(text) {
		switch {
		case english().vague[word]:
			most = max(most, 0.4)
		case strings.Contains(word, "_"):
			most = 1.3
		case l.inCode[word] >= 2:
			most = max(most, 0.9)
		default:
			most = max(most, 0.6)
		}
	}
	return most
}

// weigh scales a thread's terms by their rarity among n threads, to a length of under one.
func (l *lexicon) weigh(v vector, n int) vector {
	// damping keeps two comments of one common word each from being called the same.
	const damping, mostTerms = 3, 16
	length := float32(damping * damping)
	for i, w := range v {
		having := float64(l.threads[w.term])
		// In a small history two threads are no sign that a word is common, but twenty are.
		rarity := float32(math.Log(1 + max(float64(n), smallHistory/math.Sqrt(max(having/4, 1)))/(having+1)))
		v[i].weight *= rarity * l.topicality(l.texts[w.term])
	}
	slices.SortFunc(v, func(a, b weighted) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), strings.Compare(l.texts[a.term], l.texts[b.term]))
	})
	for _, w := range v {
		length += w.weight * w.weight
	}
	// A term that no other thread has makes this one less like them, and can then go.
	v = slices.DeleteFunc(v, func(w weighted) bool { return l.threads[w.term] < 2 })
	v = slices.Clone(first(v, mostTerms))
	for i := range v {
		v[i].weight /= float32(math.Sqrt(float64(length)))
	}
	return v
}

// smallHistory is the least that a history counts as. Among a few threads no word looks rare.
const smallHistory = 300

var english = sync.OnceValue(func() (e struct{ filler, vague map[string]bool }) {
	e.filler, e.vague = map[string]bool{}, map[string]bool{}
	for word := range strings.FieldsSeq(`about above actually after again agree all almost already also although always am an and
		another any anymore anything anyway are arent around as at be because been before being below better bit both btw but by
		can cannot cant case change code commit consider could couldnt did didnt ditto do does doesnt doing done dont edit eg
		either else etc even ever every everywhere feel few fine first for free from function further fwiw get go going good got
		guess had has have having he here hm hmm how however id idea ie if iiuc ill im imho imo in indeed instead into is isnt it
		its itself ive just kind know least less let lets like likely line lines little look looks lot make makes many may maybe me
		mean micro might mind minor more most much must my need needs nice nit nitpick nits no nor not note now of off oh ok okay
		on one only or other others otherwise our out over own perhaps personally place please point possible pr prefer pretty
		probably quite rather really reason right same say see seem seems sense should shouldnt similar since slightly so some
		something somewhat sorry still style such suggest suggestion suppose sure than thanks that thats the their them then there
		theres these they thing things think this those though thought through to too try two under unless until up us use used
		using very want was way we well were what whats when where whether which while who why will with without wonder wont worth
		would wouldnt yeah yes yet you your youre`) {
		e.filler[word] = true
	}
	for word := range strings.FieldsSeq(`add argument call change check comment correct define definition delete documentation drop
		exist explain file fix forgot mention method missing move name necessary needed number redundant remove result return
		set test touch unnecessary update useful value variable work write`) {
		e.vague[codeindex.Stem(word)] = true
	}
	return e
})
