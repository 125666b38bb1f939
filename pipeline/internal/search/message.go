package search

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"precedent/pipeline/internal/codeindex"
)

// pin is evidence that one line is the answer.
type pin struct {
	file, line int
	bonus      float64
	// opens is set for a message that the paste starts with.
	opens  bool
	reason string
}

const (
	messageChunks = 16
	// messageBonus is for a sure match, and outweighs any retriever's first place.
	messageBonus = 1.5
)

func (q *query) messageWords() []string {
	words := codeindex.PlainWords(q.text)
	// A traceback ends with its message, and a log line starts with it.
	if len(words) > 2*maxWords {
		return slices.Concat(words[:maxWords], words[len(words)-maxWords:])
	}
	return words
}

func (q *query) pairTerms() (terms []codeindex.Term) {
	words := q.messageWords()
	for i := 1; i < len(words); i++ {
		terms = appendNew(terms, codeindex.PairTerm(words[i-1], words[i]))
	}
	return terms
}

// findMessages looks for the string that a pasted message was printed from.
// Pairs of words pick a few chunks, and their strings are then read.
func (s *searcher) findMessages(ctx context.Context) ([]pin, error) {
	_, chunks := s.index.Totals()
	scores := map[place]float64{}
	for _, term := range s.pairTerms() {
		postings := s.index.Postings(term)
		rarity := idf(len(postings), chunks)
		for _, p := range postings {
			chunk, _, _ := p.Word()
			scores[place{p.File(), chunk}] += rarity * s.raises(p.File())
		}
	}
	var hits []hit
	for at, score := range scores {
		hits = append(hits, hit{place: at, score: score})
	}
	spans, err := s.spansOf(ctx, best(slices.Values(hits), messageChunks))
	if err != nil {
		return nil, err
	}
	texts, err := s.index.Lines(ctx, spans)
	if err != nil {
		return nil, err
	}
	var pins []pin
	pasted := s.messageWords()
	for i, span := range spans {
		found := pin{file: span.File, reason: "holds this message"}
		for n, line := range texts[i] {
			for literal := range codeindex.Literals(line.String()) {
				match, opens := messageMatch(literal, s.text, pasted)
				if bonus := messageBonus * s.raises(span.File) * match; bonus > found.bonus {
					found.line, found.bonus, found.opens = span.Line+n, bonus, opens
				}
			}
		}
		if found.bonus > 0 {
			pins = append(pins, found)
		}
	}
	return withoutCauses(pins), nil
}

// withoutCauses keeps to the message that opens a paste, if that is surely
// found: what follows is the cause that it wraps, which many callers share.
func withoutCauses(pins []pin) []pin {
	if slices.ContainsFunc(pins, func(p pin) bool { return p.opens && p.bonus > messageBonus/2 }) {
		return slices.DeleteFunc(pins, func(p pin) bool { return !p.opens })
	}
	return pins
}

// raises is how likely a file that holds a message is to be its source. A test
// holds it too, and with the values filled in.
func (s *searcher) raises(file int) float64 {
	if s.index.Files[file].Traits.Has(codeindex.Test) {
		return 0.5
	}
	return 1
}

func (s *searcher) spansOf(ctx context.Context, hits []hit) ([]codeindex.Span, error) {
	files, spans := make([]int, len(hits)), make([]codeindex.Span, len(hits))
	for i, h := range hits {
		files[i] = h.file
	}
	if err := s.index.LoadOutlines(ctx, files, false); err != nil {
		return nil, err
	}
	for i, h := range hits {
		spans[i].File = h.file
		spans[i].Line, spans[i].EndLine = s.index.Outline(h.file).Chunk(h.chunk)
	}
	return spans, nil
}

// messageMatch says, from 0 to 1, how surely the pasted words were printed from
// a string. The string's phrases must come in order, with values between them.
func messageMatch(literal, text string, pasted []string) (match float64, opens bool) {
	const maxLiteral = 1000
	if len(literal) > maxLiteral {
		return 0, false
	}
	own, matched, first, from := 0, 0, -1, 0
	for _, phrase := range codeindex.Phrases(literal) {
		own += len(phrase)
		// Part of a phrase counts only where the paste is a cut of a longer message.
		at, length := longestRun(phrase, pasted[from:])
		if length < len(phrase) && length < 4 && length < len(pasted) {
			continue
		}
		if matched == 0 {
			first = from + at
		}
		matched, from = matched+length, from+at+length
	}
	ofPaste, ofString := float64(matched)/float64(len(pasted)), float64(matched)/float64(max(own, 1))
	// Two words are in any sentence by chance, unless they open it and are the whole string.
	if matched < 2 || matched == 2 && (first != 0 || ofString < 1) || max(ofPaste, ofString) < 0.75 {
		return 0, false
	}
	if first == 0 && ofString == 1 && own < len(codeindex.PlainWords(literal)) {
		// The rest of the paste is what was filled in.
		ofPaste = (1 + ofPaste) / 2
	}
	match = min(1, float64(matched)/4) * (0.4 + 0.6*ofString*ofString) * (0.6 + 0.4*ofPaste)
	if first != 0 {
		match *= 0.7
	}
	for piece := range codeindex.Pieces(literal) {
		if !strings.Contains(" "+text+" ", piece) {
			// Case and punctuation tell apart messages that have the same words.
			return match * 0.85, first == 0
		}
	}
	return match, first == 0
}

// longestRun finds the longest run of words that phrase and text share, and where text has it.
func longestRun(phrase, text []string) (at, length int) {
	for i := range text {
		for j := range phrase {
			n := 0
			for i+n < len(text) && j+n < len(phrase) && text[i+n] == phrase[j+n] {
				n++
			}
			if n > length {
				at, length = i, n
			}
		}
	}
	return at, length
}

// frame matches app/pay.go:12, "app/pay.py", line 12, and Pay.cs:line 12.
var frame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w./\\@-]+\.\w+)(?::|", line |:line | on line |\()(\d{1,7})`)
})

// findFrames finds the lines that a stack trace names. The trace's paths are
// those of another machine, so the file is the one that shares most of the end.
func (s *searcher) findFrames() (pins []pin) {
	const maxFrames, frameBonus = 20, 0.8
	for _, match := range frame().FindAllStringSubmatch(s.text, maxFrames) {
		traced := "/" + strings.ReplaceAll(match[1], `\`, "/")
		found, shared, ties := 0, 0, 0
		for file := range s.index.Files {
			path := s.index.Files[file].Path
			n := 0
			if strings.HasSuffix(traced, path) && traced[len(traced)-len(path)-1] == '/' {
				n = len(path) + 1
			} else if strings.HasSuffix(path, traced) {
				n = len(traced)
			}
			if n > shared {
				found, shared, ties = file, n, 0
			} else if n == shared {
				ties++
			}
		}
		if line, _ := strconv.Atoi(match[2]); shared > 0 && ties == 0 {
			pins = append(pins, pin{file: found, line: line, bonus: frameBonus * s.prior(found), reason: "named in the stack trace"})
		}
	}
	return pins
}
