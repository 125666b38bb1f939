package recall

import (
	"math"
	"path"
	"slices"
	"strings"
	"sync"

	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// The signals that a finding makes a point about code like a part's.
const (
	codeWords      = iota // the words and symbols of the two pieces of code
	syntax                // their keywords and operators
	alignment             // the evidence of a repeat, however weak
	vectorStandout        // how far the vectors' cosine rises above chance
	commentOnCode         // the comment's words in the part
	commentOnPath         // the comment's words in the part's path
	pathShared            // the folders and words of the two paths
	sameType              // the files' extensions
	sameRole              // 1 for two tests, and -1 for a test and other code
	sharedWeight          // the rarity of the words that the changed lines share
	findingSize
	signalCount
)

// SignalNames names the signals, in order.
var SignalNames = [signalCount]string{
	"codeWords", "syntax", "alignment", "vectorStandout", "commentOnCode", "commentOnPath", "pathShared", "sameType", "sameRole",
	"sharedWeight", "findingSize",
}

// Signals are the inputs of the model.
type Signals [signalCount]float64

// features is what either side of a comparison brings to it.
type features struct {
	codeBag, pathBag bag
	fileType         string
	test             bool
}

func (s *termScan) features(file string, tokens, more []token) features {
	return features{
		codeBag: s.bag(appendWords(appendWords(make([]term, 0, len(tokens)), tokens), more)), pathBag: s.bag(pathTerms(file)),
		fileType: path.Ext(file),
		test: slices.ContainsFunc(lexical.Split(file), func(word string) bool {
			return slices.Contains([]string{"test", "tests", "testing", "spec", "specs", "e2e"}, word)
		}),
	}
}

// profile is a finding, read once for all the parts that retrieve it.
type profile struct {
	store.Remembered
	passage
	constructs constructs

	// The rest is set by readWords, as most candidates are dropped without it.
	wordsRead sync.Once
	features
	quoteBag, commentBag bag
	threads              []*thread
}

func newProfile(f store.Remembered) *profile {
	p := &profile{Remembered: f, passage: readPassage(f.QuotedCode.String(), f.Context.String())}
	p.constructs = constructsOf(p.tokens)
	return p
}

func (p *profile) readWords(s *termScan) {
	p.wordsRead.Do(func() {
		p.features = s.features(p.Path, p.tokens, p.rest)
		p.quoteBag = s.bag(appendWords(nil, p.quote()))
		var comments []term
		for _, raised := range first(p.Raised, 3) {
			comments = appendWords(comments, tokenize(strings.Split(raised.Opening.String(), "\n")))
		}
		p.commentBag = s.bag(comments)
		for _, raised := range p.Raised {
			p.threads = append(p.threads, &thread{Raised: raised, of: p})
		}
	})
}

// subject is a part, read for comparing with its candidates.
type subject struct {
	features
	constructs            constructs
	windowBags            []bag
	changedBag, pathWords bag
	// constructWeights favour the constructs that tell the candidates apart.
	constructWeights [constructSlots]float64
}

func (s *termScan) subject(p *part, candidates []*Candidate) *subject {
	sub := &subject{features: s.features(p.file, p.tokens, p.around), pathWords: s.bag(appendWords(nil, tokenize([]string{p.file})))}
	sub.constructs = constructsOf(p.tokens)
	var changed []term
	for _, w := range p.windows {
		words := s.bag(appendWords(nil, w.tokens))
		sub.windowBags, changed = append(sub.windowBags, words), append(changed, words.terms...)
	}
	sub.changedBag = s.bag(distinct(changed))
	var counts [constructSlots]int
	for _, c := range candidates {
		for slot := range eachBit(c.constructs[:]) {
			counts[slot]++
		}
	}
	for slot, count := range counts {
		rarity := math.Log(float64(len(candidates)+2) / float64(count+1))
		sub.constructWeights[slot] = rarity * rarity
	}
	return sub
}

// compare fills in what the words and paths of a part and a finding say.
func (c *Candidate) compare(sub *subject) {
	c.readWords(c.scan)
	best := -1.0
	for i, words := range sub.windowBags {
		if score := words.cosine(c.quoteBag) + words.cosine(c.codeBag); score > best {
			best, c.window = score, i
		}
	}
	c.shared = sub.changedBag.countIn(c.codeBag, c.commentBag)

	c.Signals[codeWords] = sub.codeBag.cosine(c.codeBag)
	c.Signals[syntax] = sub.constructs.cosine(c.constructs, &sub.constructWeights)
	c.Signals[commentOnCode] = sub.codeBag.cosine(c.commentBag)
	c.Signals[commentOnPath] = sub.pathWords.cosine(c.commentBag)
	c.Signals[pathShared] = math.Log1p(sub.pathBag.dot(c.pathBag))
	c.Signals[sharedWeight] = math.Log1p(sub.changedBag.dot(c.codeBag) + sub.changedBag.dot(c.commentBag)/2)
	c.Signals[findingSize] = math.Log1p(c.codeBag.norm)
	if sub.fileType == c.fileType {
		c.Signals[sameType] = 1
	}
	if sub.test != c.test {
		c.Signals[sameRole] = -1
	} else if sub.test {
		c.Signals[sameRole] = 1
	}
}

const constructSlots = 256

// constructs is the set of a piece of code's keywords, operators and everyday names.
type constructs [constructSlots / 64]uint64

func constructsOf(tokens []token) (set constructs) {
	for _, t := range tokens {
		if slot := t.hash % constructSlots; t.class != distinctive && t.class != number {
			set[slot/64] |= 1 << (slot % 64)
		}
	}
	return set
}

func (set constructs) cosine(other constructs, weights *[constructSlots]float64) float64 {
	weigh := func(s constructs) (total float64) {
		for slot := range eachBit(s[:]) {
			total += weights[slot]
		}
		return total
	}
	var both constructs
	for i := range both {
		both[i] = set[i] & other[i]
	}
	return weigh(both) / (math.Sqrt(weigh(set)*weigh(other)) + damping)
}
