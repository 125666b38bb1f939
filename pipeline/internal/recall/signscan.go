package recall

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"precedent/store"
)

// nearby is what a repo holds near one vector.
type nearby struct {
	// nearest has exact cosines, and the nearest first.
	nearest []store.Neighbour
	// mean and deviation describe the cosines to findings at large, in this model's space.
	mean, deviation float64
	findings        int
}

// standout is how far a cosine rises above the best that chance would give, in
// standard deviations. Unlike a cosine, it means the same for every model.
func (n nearby) standout(cosine float64) float64 {
	chance := math.Sqrt(2 * math.Log(float64(n.findings+1)))
	return max((cosine-n.mean)/n.deviation-chance, 0)
}

// neighbours is how many findings the vector retriever takes for each window.
const neighbours = 5

// search finds the neighbours of unit vectors. It estimates every cosine from
// the sketches, and has pgvector work out those that could be among the best.
func search(ctx context.Context, memory *store.Memory, vectors [][]float32) ([]nearby, error) {
	if len(vectors) == 0 {
		return nil, nil
	}
	scan := newSignScan(vectors)
	if err := memory.Signs(ctx, scan.visit); err != nil {
		return nil, err
	}
	found, shortlists := make([]nearby, len(vectors)), make([][]int64, len(vectors))
	for i := range scan.probes {
		found[i], shortlists[i] = scan.result(i)
	}
	nearest, err := memory.Nearest(ctx, vectors, shortlists, neighbours)
	if err != nil {
		return nil, err
	}
	for i := range found {
		found[i].nearest = nearest[i]
	}
	return found, nil
}

const (
	headWords = 8 // the signs that are compared first: most findings need no more
	levelBits = 4 // a query's coordinates are rounded to 16 levels
	levelStep = 0.335
	// A finding stays on a shortlist while its estimate is within this many
	// standard errors of the last neighbour's.
	doubt        = 2.5
	slack        = 8 // signs, for estimates that come out above 1
	maxShortlist = 250
	sampleSize   = 256 // findings from which the mean and deviation are taken
)

// signScan estimates the cosines of several vectors in one pass over the sketches.
type signScan struct {
	gates  []gate // apart from probes, to stay in the processor's nearest cache
	probes []probe
	words  []uint64 // the signs of the finding at hand
	seen   int
}

// gate turns away a finding when more than limit of its first signs differ.
type gate struct {
	head  [headWords]uint64
	limit int
}

type probe struct {
	// planes holds, for each word of signs, the bits of the levels, lowest first.
	planes       [][levelBits]uint64
	signs        []uint64
	limit        int // as the gate's, for all the signs
	hits         []hit
	floor        float64
	tightenAt    int
	sum, squares float64
}

func newSignScan(vectors [][]float32) *signScan {
	words := signCount(len(vectors[0])) / 64
	s := &signScan{gates: make([]gate, len(vectors)), probes: make([]probe, len(vectors)), words: make([]uint64, words)}
	for q, vector := range vectors {
		planes := make([][levelBits]uint64, words)
		for i, x := range rotate(vector) {
			level := uint64(min(max(x/levelStep+1<<(levelBits-1), 0), 1<<levelBits-1))
			for b := range levelBits {
				planes[i/64][b] |= level >> b & 1 << (i % 64)
			}
		}
		signs := make([]uint64, words)
		for w := range signs {
			signs[w] = planes[w][levelBits-1]
		}
		s.probes[q] = probe{planes: planes, signs: signs, limit: 64 * words, floor: math.Inf(-1), tightenAt: sampleSize}
		s.gates[q] = gate{head: [headWords]uint64(signs), limit: 64 * headWords}
	}
	return s
}

func (s *signScan) visit(id int64, sketch []byte) {
	if len(sketch) != 8*len(s.words)+4 {
		return // another dimension under the same model key cannot be compared
	}
	for w := range s.words {
		s.words[w] = binary.LittleEndian.Uint64(sketch[8*w:])
	}
	magnitude := float64(math.Float32frombits(binary.LittleEndian.Uint32(sketch[8*len(s.words):])))
	s.seen++
	head := (*[headWords]uint64)(s.words)
	for q := nextOpen(s.gates, 0, head); q < len(s.gates); q = nextOpen(s.gates, q+1, head) {
		p := &s.probes[q]
		if p.differ(s.words) > p.limit {
			continue
		}
		estimate := p.dot(s.words) / magnitude
		if s.seen <= sampleSize {
			p.sum, p.squares = p.sum+estimate, p.squares+estimate*estimate
		}
		if estimate >= p.floor {
			if p.hits = append(p.hits, hit{id, estimate}); len(p.hits) >= p.tightenAt {
				s.tighten(q)
			}
		}
	}
}

// nextOpen is the inner loop: it runs once for each finding and window.
func nextOpen(gates []gate, q int, head *[headWords]uint64) int {
	for ; q < len(gates); q++ {
		g := &gates[q]
		differ := bits.OnesCount64(g.head[0]^head[0]) + bits.OnesCount64(g.head[1]^head[1]) +
			bits.OnesCount64(g.head[2]^head[2]) + bits.OnesCount64(g.head[3]^head[3]) +
			bits.OnesCount64(g.head[4]^head[4]) + bits.OnesCount64(g.head[5]^head[5]) +
			bits.OnesCount64(g.head[6]^head[6]) + bits.OnesCount64(g.head[7]^head[7])
		if differ <= g.limit {
			break
		}
	}
	return q
}

func (p *probe) differ(words []uint64) (n int) {
	for w, signs := range p.signs[:len(words)] {
		n += bits.OnesCount64(signs ^ words[w])
	}
	return n
}

// dot is the inner product of the probe's rounded coordinates with signs.
func (p *probe) dot(words []uint64) float64 {
	differ := 0
	for w, signs := range words {
		plane := &p.planes[w]
		differ += bits.OnesCount64(plane[0]^signs) + 2*bits.OnesCount64(plane[1]^signs) +
			4*bits.OnesCount64(plane[2]^signs) + 8*bits.OnesCount64(plane[3]^signs)
	}
	return levelStep / 2 * float64((1<<levelBits-1)*64*len(words)-2*differ)
}

// standardError is that of an estimate near the given cosine.
func (s *signScan) standardError(cosine float64) float64 {
	const ofSigns, ofLevels = math.Pi/2 - 1, 0.02
	return math.Sqrt((ofSigns*max(1-cosine*cosine, 0) + ofLevels) / float64(64*len(s.words)))
}

// tighten drops the hits that can no longer be neighbours, and narrows the gate to match.
func (s *signScan) tighten(q int) {
	p := &s.probes[q]
	slices.SortFunc(p.hits, bestFirst)
	if len(p.hits) < neighbours {
		return
	}
	bar := p.hits[neighbours-1].score
	p.floor = bar - doubt*s.standardError(bar)
	if len(p.hits) >= maxShortlist {
		p.floor = max(p.floor, p.hits[maxShortlist-1].score)
	}
	p.hits = first(slices.DeleteFunc(p.hits, func(h hit) bool { return h.score < p.floor }), maxShortlist)
	p.tightenAt = len(p.hits) + len(p.hits)/2 + 8

	// Two vectors at an angle differ in each sign with a chance of angle/π.
	chance := math.Acos(min(max(bar, -1), 1)) / math.Pi
	limit := func(words int) int {
		n := float64(64 * words)
		return int(n*chance+doubt*math.Sqrt(n*chance*(1-chance))) + slack
	}
	s.gates[q].limit, p.limit = limit(headWords), limit(len(s.words))
}

func (s *signScan) result(q int) (nearby, []int64) {
	s.tighten(q)
	p, n := &s.probes[q], float64(max(min(s.seen, sampleSize), 1))
	mean := p.sum / n
	deviation := max(math.Sqrt(max(p.squares/n-mean*mean, 0)), s.standardError(mean))
	ids := make([]int64, len(p.hits))
	for i, h := range p.hits {
		ids[i] = h.id
	}
	return nearby{mean: mean, deviation: deviation, findings: s.seen}, ids
}
