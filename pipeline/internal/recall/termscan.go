package recall

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// termScan reads a repo's sketches once. It counts their terms, and notes which
// findings have the terms of a change. So there is no inverted index to write,
// and none from which to purge.
type termScan struct {
	findings []scanned
	// counts holds how many findings have each term, by the term's high bits. In
	// a large repo it is estimated from a sample, except for the wanted terms.
	counts  []uint32
	logSize float32

	// wanted is a hash table of the change's terms. filter turns most others
	// away first, and is small enough to stay in the processor's nearest cache.
	wanted []postings
	filter [1 << filterBits / 64]uint64

	sums    [][termKinds]float32 // scratch for retrieve; all zero between calls
	touched []int32
}

type scanned struct {
	id    int64
	sizes [termKinds]uint8
}

// postings are the findings that have a term, as indexes into termScan.findings.
type postings struct {
	term     term
	used     bool
	findings []int32
}

const (
	countBits  = 19
	filterBits = 18
	// Past the first countedInFull findings, one in sampleEvery is counted.
	countedInFull = 8192
	sampleEvery   = 8
	// A term that this many findings have picks out none of them.
	maxPostings = 600
)

func (t term) high(bits int) uint32 { return uint32(t) >> (32 - bits) }

func newTermScan(terms []term) *termScan {
	s := &termScan{counts: make([]uint32, 1<<countBits), wanted: make([]postings, 2<<bits.Len(uint(len(terms))))}
	for _, t := range terms {
		*s.lookUp(t) = postings{term: t, used: true}
		s.filter[t.high(filterBits)/64] |= 1 << (t.high(filterBits) % 64)
	}
	return s
}

// lookUp returns the term's entry, or the unused one where it would go.
func (s *termScan) lookUp(t term) *postings {
	for i := t.high(filterBits); ; i++ {
		if entry := s.entry(i); entry.term == t || !entry.used {
			return entry
		}
	}
}

func (s *termScan) entry(i uint32) *postings { return &s.wanted[i&uint32(len(s.wanted)-1)] }

func (s *termScan) visit(id int64, sketch []byte) {
	index := int32(len(s.findings))
	s.findings = append(s.findings, scanned{id, [termKinds]uint8(sketch)})
	sketch = sketch[termKinds:]
	if index < countedInFull {
		s.count(sketch, 1)
	} else if index%sampleEvery == 0 {
		s.count(sketch, sampleEvery)
	}

	// This loop runs for every term of the repo, so it has no branch to mispredict.
	var passed [256]term
	var n uint8
	for ; len(sketch) >= 4; sketch = sketch[4:] {
		t := term(binary.LittleEndian.Uint32(sketch))
		passed[n] = t
		n += uint8(s.filter[t.high(filterBits)/64] >> (t.high(filterBits) % 64) & 1)
	}
	for _, t := range passed[:n] {
		if entry := s.lookUp(t); entry.used && len(entry.findings) < maxPostings {
			if entry.findings = append(entry.findings, index); len(entry.findings) == maxPostings {
				s.unfilter(t)
			}
		}
	}
}

func (s *termScan) count(sketch []byte, by uint32) {
	for ; len(sketch) >= 4; sketch = sketch[4:] {
		s.counts[term(binary.LittleEndian.Uint32(sketch)).high(countBits)] += by
	}
}

// unfilter stops passing a term that proved common, unless a rarer one shares its bit.
func (s *termScan) unfilter(common term) {
	bit := common.high(filterBits)
	for i := bit; s.entry(i).used; i++ {
		if entry := s.entry(i); entry.term.high(filterBits) == bit && len(entry.findings) < maxPostings {
			return
		}
	}
	s.filter[bit/64] &^= 1 << (bit % 64)
}

// finish makes the counts of the wanted terms exact, where their postings are whole.
func (s *termScan) finish() {
	s.sums, s.logSize = make([][termKinds]float32, len(s.findings)), quickLog(len(s.findings)+unseenFindings)
	for i := range s.wanted {
		if entry := &s.wanted[i]; len(entry.findings) == maxPostings {
			entry.findings = nil
		} else if entry.used {
			s.counts[entry.term.high(countBits)] = uint32(len(entry.findings))
		}
	}
}

// unseenFindings are imagined beside the real ones, sharing no term. Without
// them, all that a small repo holds would look common.
const unseenFindings = 50

// rarity is a term's inverse document frequency, from 0 to 1 in a repo of any size.
func (s *termScan) rarity(t term) float32 {
	return s.rarityOf(int(s.counts[t.high(countBits)]))
}

func (s *termScan) rarityOf(count int) float32 {
	return max(1-quickLog(max(count, 1))/s.logSize, 0.01)
}

// quickLog is the base 2 logarithm to within 0.01, from the bits of a float.
func quickLog(n int) float32 {
	raw := math.Float32bits(float32(n))
	fraction := float32(raw&(1<<23-1)) / (1 << 23)
	return float32(raw>>23-127) + fraction + 0.346*fraction*(1-fraction)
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
	if len(*t) < cap(*t) || h.score >= (*t)[len(*t)-1].score {
		t.insert(h)
	}
}

func (t *top) insert(h hit) {
	if len(*t) == cap(*t) {
		if bestFirst(h, (*t)[len(*t)-1]) > 0 {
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
	s.touched = s.touched[:0]
	for _, t := range terms {
		findings := s.lookUp(t).findings
		rarity := s.rarityOf(len(findings))
		for _, i := range findings {
			if s.sums[i] == [termKinds]float32{} {
				s.touched = append(s.touched, i)
			}
			s.sums[i][t.kind()] += rarity * rarity
		}
	}
	words, symbols, grams, paths := make(top, 0, 20), make(top, 0, 8), make(top, 0, 12), make(top, 0, 12)
	for _, i := range s.touched {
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
