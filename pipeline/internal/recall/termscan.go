package recall

import (
	"cmp"
	"encoding/binary"
	"iter"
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
	wanted []entry
	filter [1 << filterBits / 64]uint64
	// found lists the wanted terms as they were met. finish sorts it by term, into
	// postings: indexes into findings, of which those of wanted[i] end at ends[i].
	found          [][]posting
	postings, ends []int32

	passed  [256]term            // scratch for visit
	sums    [][termKinds]float32 // scratch for retrieve; all zero between calls
	touched []uint64             // a bit for each finding with a sum
}

type scanned struct {
	id    int64
	sizes [termKinds]uint8
}

// entry is a wanted term, and how many findings have it, up to maxPostings.
type entry struct {
	term  term
	count uint16
	used  bool
}

type posting struct{ slot, finding int32 }

const (
	countBits  = 19
	filterBits = 18
	// Past the first countedInFull findings, one in sampleEvery is counted.
	countedInFull = 8192
	sampleEvery   = 8
	// A term that this many findings have picks out none of them.
	maxPostings = 600
	// found grows by so many at a time, and so is never copied.
	foundChunk = 4096
)

func (t term) high(bits int) uint32 { return uint32(t) >> (32 - bits) }

func newTermScan(terms []term) *termScan {
	s := &termScan{counts: make([]uint32, 1<<countBits), wanted: make([]entry, 2<<bits.Len(uint(len(terms))))}
	for _, t := range terms {
		s.wanted[s.lookUp(t)] = entry{term: t, used: true}
		s.filter[t.high(filterBits)/64] |= 1 << (t.high(filterBits) % 64)
	}
	return s
}

// lookUp returns the term's slot, or the unused one where it would go.
func (s *termScan) lookUp(t term) uint32 {
	for i := t.high(filterBits); ; i++ {
		if e := s.entry(i); e.term == t || !e.used {
			return i & uint32(len(s.wanted)-1)
		}
	}
}

func (s *termScan) entry(i uint32) entry { return s.wanted[i&uint32(len(s.wanted)-1)] }

func (s *termScan) visit(id int64, sketch []byte) {
	index := int32(len(s.findings))
	if len(s.findings) == cap(s.findings) {
		s.findings = slices.Grow(s.findings, 3*len(s.findings)) // Append would copy a long list many times.
	}
	s.findings = append(s.findings, scanned{id, [termKinds]uint8(sketch)})
	sketch = sketch[termKinds:]
	if index < countedInFull {
		s.count(sketch, 1)
	} else if index%sampleEvery == 0 {
		s.count(sketch, sampleEvery)
	}

	passed := s.passed[:s.pass(sketch)]
	if len(s.found) == 0 || len(s.found[len(s.found)-1])+len(passed) > foundChunk {
		s.found = append(s.found, make([]posting, 0, foundChunk))
	}
	found := &s.found[len(s.found)-1]
	for _, t := range passed {
		slot := s.lookUp(t)
		if e := &s.wanted[slot]; e.used && e.count < maxPostings {
			*found = append(*found, posting{int32(slot), index})
			if e.count++; e.count == maxPostings {
				s.unfilter(t)
			}
		}
	}
}

// pass puts in passed the terms that the filter lets through, and counts them.
// It runs for every term of the repo, so it has no branch to mispredict.
func (s *termScan) pass(terms []byte) (n uint8) {
	for i := 0; i+4 <= len(terms); i += 4 {
		t := term(binary.LittleEndian.Uint32(terms[i : i+4 : i+4]))
		s.passed[n] = t
		n += uint8(s.filter[t.high(filterBits)/64] >> (t.high(filterBits) % 64) & 1)
	}
	return n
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
		if e := s.entry(i); e.term.high(filterBits) == bit && e.count < maxPostings {
			return
		}
	}
	s.filter[bit/64] &^= 1 << (bit % 64)
}

// finish makes the counts of the wanted terms exact, where their postings are whole.
func (s *termScan) finish() {
	s.sums, s.logSize = make([][termKinds]float32, len(s.findings)), quickLog(len(s.findings)+unseenFindings)
	s.touched, s.ends = make([]uint64, len(s.findings)/64+1), make([]int32, len(s.wanted))
	var total int32
	for slot, e := range s.wanted {
		if s.ends[slot] = total; e.used && e.count < maxPostings {
			s.counts[e.term.high(countBits)] = uint32(e.count)
			total += int32(e.count)
		}
	}
	s.postings = make([]int32, total)
	for _, chunk := range s.found {
		for _, p := range chunk {
			if s.wanted[p.slot].count < maxPostings {
				s.postings[s.ends[p.slot]] = p.finding
				s.ends[p.slot]++
			}
		}
	}
	s.found = nil
}

// having returns the findings that have a wanted term, or none if it is common.
func (s *termScan) having(t term) []int32 {
	slot := s.lookUp(t)
	if count := int32(s.wanted[slot].count); count < maxPostings {
		return s.postings[s.ends[slot]-count : s.ends[slot]]
	}
	return nil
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
	for _, t := range terms {
		findings, kind := s.having(t), t.kind()
		rarity := s.rarityOf(len(findings))
		for _, i := range findings {
			s.touched[i/64] |= 1 << (uint32(i) % 64)
			s.sums[i][kind] += rarity * rarity
		}
	}
	words, symbols, grams, paths := make(top, 0, 20), make(top, 0, 8), make(top, 0, 12), make(top, 0, 12)
	defer clear(s.touched)
	for i := range eachBit(s.touched) {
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

// eachBit yields the places of the bits that are set.
func eachBit(set []uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range set {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
