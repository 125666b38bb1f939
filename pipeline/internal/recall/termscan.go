package recall

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// termScan reads a repo's sketches once. It counts every term, and notes which
// findings have the terms of a change. So there is no inverted index to write,
// and none from which to purge.
type termScan struct {
	// counts holds the number of findings with each term, by the term's high
	// bits, and the wanted flag.
	counts   []uint32
	postings map[term]*[]int32 // indexes into findings
	findings []scanned

	sums [][termKinds]float32 // scratch for retrieve; all zero between calls
}

type scanned struct {
	id    int64
	sizes [termKinds]uint8
}

const (
	countBits = 19
	wanted    = 1 << 31
	// A term that more findings have than this picks out none of them.
	maxPostings = 1000
)

func (t term) slot() uint32 { return uint32(t) >> (32 - countBits) }

func newTermScan(queries [][]term) *termScan {
	s := &termScan{counts: make([]uint32, 1<<countBits), postings: map[term]*[]int32{}}
	for _, terms := range queries {
		for _, t := range terms {
			s.counts[t.slot()] = wanted
			s.postings[t] = new([]int32)
		}
	}
	return s
}

func (s *termScan) visit(id int64, sketch []byte) {
	index, counts := int32(len(s.findings)), (*[1 << countBits]uint32)(s.counts)
	s.findings = append(s.findings, scanned{id, [termKinds]uint8(sketch)})
	for rest := sketch[termKinds:]; len(rest) >= 4; rest = rest[4:] {
		t := term(binary.LittleEndian.Uint32(rest))
		count := counts[t.slot()] + 1
		counts[t.slot()] = count
		if count&wanted != 0 {
			s.post(t, index)
		}
	}
}

func (s *termScan) post(t term, index int32) {
	list := s.postings[t]
	switch {
	case list == nil:
	case len(*list) < maxPostings:
		*list = append(*list, index)
	default:
		s.counts[t.slot()] &^= wanted
		delete(s.postings, t)
	}
}

// unseenFindings are imagined beside the real ones, sharing no term. Without
// them, all that a small repo holds would look common.
const unseenFindings = 50

// rarity is a term's inverse document frequency, from 0 to 1 in a repo of any size.
func (s *termScan) rarity(t term) float32 {
	return s.rarityOf(int(s.counts[t.slot()] &^ wanted))
}

func (s *termScan) rarityOf(count int) float32 {
	n := float64(len(s.findings) + unseenFindings)
	return float32(max(1-math.Log(float64(max(count, 1)))/math.Log(n), 0.01))
}

// hit is a finding with a retriever's score for it.
type hit struct {
	id    int64
	score float64
}

func bestFirst(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) }

// top keeps the best hits that it is offered, best first, up to its capacity.
type top []hit

func (t *top) offer(h hit) {
	if len(*t) == cap(*t) {
		if h.score < (*t)[len(*t)-1].score || bestFirst(h, (*t)[len(*t)-1]) > 0 {
			return
		}
		*t = (*t)[:len(*t)-1]
	}
	at, _ := slices.BinarySearchFunc(*t, h, bestFirst)
	*t = slices.Insert(*t, at, h)
}

// retrieve ranks the findings that share terms with a part, once for each of
// the retrievers that go by terms.
func (s *termScan) retrieve(terms []term) map[Retriever][]hit {
	if s.sums == nil {
		s.sums = make([][termKinds]float32, len(s.findings))
	}
	var touched []int32
	for _, t := range terms {
		list := s.postings[t]
		if list == nil || len(*list) == 0 {
			continue
		}
		rarity := s.rarityOf(len(*list))
		for _, i := range *list {
			if s.sums[i] == [termKinds]float32{} {
				touched = append(touched, i)
			}
			s.sums[i][t.kind()] += rarity * rarity
		}
	}
	words, symbols, grams, paths := make(top, 0, 20), make(top, 0, 8), make(top, 0, 12), make(top, 0, 12)
	for _, i := range touched {
		f, sum := s.findings[i], s.sums[i]
		s.sums[i] = [termKinds]float32{}
		word := float64(sum[wordTerm]+sum[symbolTerm]) / math.Sqrt(float64(f.sizes[wordTerm])+float64(f.sizes[symbolTerm])+8)
		if word > 0 {
			words.offer(hit{f.id, word})
		}
		// Words break the many ties of the other three.
		if sum[symbolTerm] > 0 {
			symbols.offer(hit{f.id, float64(sum[symbolTerm]) + word/10})
		}
		if sum[gramTerm] > 0 {
			grams.offer(hit{f.id, float64(sum[gramTerm])/(float64(f.sizes[gramTerm])+2) + word/50})
		}
		if sum[pathTerm] > 0 {
			paths.offer(hit{f.id, float64(sum[pathTerm]) + word})
		}
	}
	return map[Retriever][]hit{Lexical: words, Symbol: symbols, Structure: grams, Path: paths}
}
