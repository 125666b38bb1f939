package recall

import (
	"math"
	"path"
	"strings"

	"precedent/store"
)

// The signals that a finding makes a point about code like a part's.
const (
	windowWords = iota // the best window against the quoted code
	hunkWords          // the whole part against the passage
	sharedSymbols
	mentions // the comment's words in the part
	pathWords
	sameFile
	sameType
	vectorStandout
	signalCount
)

// SignalNames names the signals, in order.
var SignalNames = [signalCount]string{
	"windowWords", "hunkWords", "sharedSymbols", "mentions", "pathWords", "sameFile", "sameType", "vectorStandout",
}

// Signals are the inputs of the model.
type Signals [signalCount]float64

// profile is a finding, read once for all the parts that retrieve it.
type profile struct {
	store.Remembered
	passage
	quoteBag, codeBag, commentBag, pathBag bag
}

func (s *termScan) profile(f store.Remembered) *profile {
	p := &profile{Remembered: f, passage: readPassage(f.QuotedCode.String(), f.Context.String())}
	p.quoteBag = s.bag(appendWords(nil, p.quote()))
	p.codeBag = s.bag(appendWords(appendWords(nil, p.tokens), p.rest))
	var comments []term
	for _, raised := range first(f.Raised, 3) {
		comments = appendWords(comments, tokenize(strings.Split(raised.Opening.String(), "\n")))
	}
	p.commentBag = s.bag(comments)
	p.pathBag = s.bag(pathTerms(f.Path))
	return p
}

// subject is a part, read for comparing with profiles.
type subject struct {
	*part
	windowBags                   []bag
	changedBag, codeBag, pathBag bag
}

func (s *termScan) subject(p *part) *subject {
	sub := &subject{part: p, pathBag: s.bag(pathTerms(p.file)), codeBag: s.bag(appendWords(appendWords(nil, p.tokens), p.around))}
	var changed []term
	for _, w := range p.windows {
		words := s.bag(appendWords(nil, w.tokens))
		sub.windowBags, changed = append(sub.windowBags, words), append(changed, words.terms...)
	}
	sub.changedBag = s.bag(distinct(changed))
	return sub
}

// compare fills in what the words and paths of a part and a finding say.
func (c *Candidate) compare(sub *subject) {
	f, best := c.profile, -1.0
	for i, words := range sub.windowBags {
		quote := words.cosine(f.quoteBag)
		c.Signals[windowWords] = max(c.Signals[windowWords], quote)
		if score := quote + words.cosine(f.codeBag); score > best {
			best, c.window = score, i
		}
	}
	c.Signals[hunkWords] = sub.codeBag.cosine(f.codeBag)
	c.Signals[sharedSymbols] = math.Log1p(sub.codeBag.dot(f.codeBag)[symbolTerm])
	c.Signals[mentions] = sub.codeBag.cosine(f.commentBag)
	c.Signals[pathWords] = sub.pathBag.cosine(f.pathBag)
	c.Signals[sameFile] = truth(sub.file == f.Path)
	c.Signals[sameType] = truth(path.Ext(sub.file) == path.Ext(f.Path))
	c.shared = sub.changedBag.overlap(f.codeBag)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
