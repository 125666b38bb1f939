package recall

import (
	"context"
	"encoding/binary"
	"math"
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

// partNeighbours is how many it takes for a part, from those of all its windows.
const partNeighbours = 2 * neighbours

// search finds the neighbours of unit vectors. It estimates every cosine from
// the sketches, and has pgvector work out those that could be among the best.
//
// teamSizes, if not nil, cuts the vectors into runs. A vector then gets only the
// neighbours that are among the best of its run, which are much quicker to find.
func search(ctx context.Context, memory *store.Memory, vectors [][]float32, teamSizes []int) ([]nearby, error) {
	if len(vectors) == 0 {
		return nil, nil
	}
	scan := newSignScan(vectors)
	rest := scan.probes
	for _, size := range teamSizes {
		if size*neighbours > partNeighbours {
			scan.teams = append(scan.teams, rest[:size])
		}
		rest = rest[size:]
	}
	if err := memory.Signs(ctx, scan.visit); err != nil {
		return nil, err
	}
	scan.compareBlock()
	scan.shareBars()
	found, shortlists := make([]nearby, len(vectors)), make([][]int64, len(vectors))
	for i := range scan.probes {
		found[i], shortlists[i] = scan.result(i)
	}
	nearest, err := inHalves(ctx, len(vectors), func(from, to int) ([][]store.Neighbour, error) {
		return memory.Nearest(ctx, vectors[from:to], shortlists[from:to], neighbours)
	})
	if err != nil {
		return nil, err
	}
	for i := range found {
		found[i].nearest = nearest[i]
	}
	return found, nil
}

const (
	headWords = 8   // the signs that are compared first: most findings need no more
	blockSize = 256 // the findings that are compared with one probe before the next
	levelBits = 4   // a query's coordinates are rounded to 16 levels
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
	probes []probe
	// teams are runs of probes that want only the best few findings between them.
	teams [][]probe
	words int // of signs, in each sketch
	seen  int // the findings before those of the block

	// The block holds the findings that have yet to be compared. It stays in the
	// processor's nearest cache while each probe goes over it.
	ids        []int64
	signs      []uint64
	magnitudes []float64
}

type probe struct {
	// planes holds the bits of the levels, lowest first. The highest are the signs.
	planes [levelBits][]uint64
	// A finding is turned away when more of its first signs differ than
	// headLimit, or more of all its signs than limit.
	headLimit, limit uint32
	hits             []hit
	// best is the best of the hits, and bar the least that a neighbour can have.
	best         top
	bar          float64
	floor        float64
	tightenAt    int
	sum, squares float64
}

func newSignScan(vectors [][]float32) *signScan {
	words := signCount(len(vectors[0])) / 64
	s := &signScan{probes: make([]probe, len(vectors)), words: words}
	buffer := make([]float32, 2*64*words)
	for q, vector := range vectors {
		s.probes[q] = probe{
			planes: planesOf(rotate(vector, buffer)), headLimit: 64 * headWords, limit: uint32(64 * words),
			hits: make([]hit, 0, sampleSize), best: make(top, 0, neighbours), bar: math.Inf(-1), floor: math.Inf(-1), tightenAt: sampleSize,
		}
	}
	return s
}

func planesOf(rotated []float32) (planes [levelBits][]uint64) {
	words := len(rotated) / 64
	all := make([]uint64, levelBits*words)
	for i := 0; i < len(rotated); i += 8 {
		var levels uint64 // a byte for each
		for k, x := range (*[8]float32)(rotated[i:]) {
			levels |= uint64(min(max(int32(x/levelStep+1<<(levelBits-1)), 0), 1<<levelBits-1)) << (8 * k)
		}
		for b := range levelBits {
			// The product gathers the lowest bit of each byte in the highest byte.
			all[b*words+i/64] |= (levels >> b & 0x0101010101010101) * 0x0102040810204080 >> 56 << (i % 64)
		}
	}
	for b := range planes {
		planes[b] = all[b*words : (b+1)*words]
	}
	return planes
}

func (s *signScan) visit(id int64, sketch []byte) {
	if len(sketch) != 8*s.words+4 {
		return // another dimension under the same model key cannot be compared
	}
	start := len(s.signs)
	s.signs = slices.Grow(s.signs, s.words)[:start+s.words]
	signs := s.signs[start:]
	for ; len(signs) >= 4; signs, sketch = signs[4:], sketch[32:] {
		four, order := (*[32]byte)(sketch), binary.LittleEndian
		signs[0], signs[1], signs[2], signs[3] = order.Uint64(four[:]), order.Uint64(four[8:]), order.Uint64(four[16:]), order.Uint64(four[24:])
	}
	s.ids = append(s.ids, id)
	s.magnitudes = append(s.magnitudes, float64(math.Float32frombits(binary.LittleEndian.Uint32(sketch))))
	if len(s.ids) == blockSize {
		s.compareBlock()
		// The bars rise ever more slowly.
		if blocks := s.seen / blockSize; blocks&(blocks-1) == 0 || blocks%8 == 0 {
			s.shareBars()
		}
	}
}

// compareBlock offers the findings of the block to each probe, and empties it.
func (s *signScan) compareBlock() {
	var scratch [blockSize]rival
	for q := 0; q < len(s.probes) && len(s.ids) > 0; q++ {
		s.offer(&s.probes[q], scratch[:len(s.ids)])
	}
	s.seen += len(s.ids)
	s.ids, s.signs, s.magnitudes = s.ids[:0], s.signs[:0], s.magnitudes[:0]
}

// offer estimates the probe's cosine with those of the block that are within its limits.
func (s *signScan) offer(p *probe, scratch []rival) {
	own := p.planes[levelBits-1]
	rivals := sift(scratch, &comparison{own[:headWords], s.signs, s.words, 0, p.headLimit})
	rivals = narrow(rivals, &comparison{own[headWords:], s.signs[headWords:], s.words, 1, p.limit})
	// Each plane counts twice as much as the next. The sum gives the inner
	// product of the probe's rounded coordinates with the finding's signs.
	for _, plane := range slices.Backward(p.planes[:levelBits-1]) {
		rivals = narrow(rivals, &comparison{plane, s.signs, s.words, 2, math.MaxUint32})
	}
	tightened := false
	for _, r := range rivals {
		i := int(r.index)
		estimate := levelStep / 2 * float64((1<<levelBits-1)*64*s.words-2*int(r.differ)) / s.magnitudes[i]
		if s.seen+i < sampleSize {
			p.sum, p.squares = p.sum+estimate, p.squares+estimate*estimate
		}
		if estimate < p.floor {
			continue
		}
		if signs := s.signs[i*s.words:]; tightened && (hamming(own[:headWords], signs) > p.headLimit || hamming(own, signs) > p.limit) {
			continue
		}
		p.best.offer(hit{s.ids[i], estimate})
		if p.hits = append(p.hits, hit{s.ids[i], estimate}); len(p.hits) >= p.tightenAt {
			s.tighten(p)
			tightened = true
		}
	}
}

// standardError is that of an estimate near the given cosine.
func (s *signScan) standardError(cosine float64) float64 {
	const ofSigns, ofLevels = math.Pi/2 - 1, 0.02
	return math.Sqrt((ofSigns*max(1-cosine*cosine, 0) + ofLevels) / float64(64*s.words))
}

// tighten drops the hits that can no longer be neighbours, and narrows the limits to match.
func (s *signScan) tighten(p *probe) {
	if len(p.best) == neighbours {
		p.bar = max(p.bar, p.best[neighbours-1].score)
	}
	bar := p.bar
	if math.IsInf(bar, -1) {
		return
	}
	p.floor = bar - doubt*s.standardError(bar)
	p.hits = slices.DeleteFunc(p.hits, func(h hit) bool { return h.score < p.floor })
	if len(p.hits) >= maxShortlist {
		slices.SortFunc(p.hits, bestFirst)
		p.hits, p.floor = p.hits[:maxShortlist], p.hits[maxShortlist-1].score
	}
	p.tightenAt = len(p.hits) + len(p.hits)/2 + 8

	// Two vectors at an angle differ in each sign with a chance of angle/π.
	chance := math.Acos(min(max(bar, -1), 1)) / math.Pi
	limit := func(words int) uint32 {
		n := float64(64 * words)
		return uint32(n*chance+doubt*math.Sqrt(n*chance*(1-chance))) + slack
	}
	p.headLimit, p.limit = limit(headWords), limit(s.words)
}

// shareBars holds each probe of a team to the bar that the team's best findings set.
func (s *signScan) shareBars() {
	for _, team := range s.teams {
		var hits []hit
		for i := range team {
			hits = append(hits, team[i].best...)
		}
		slices.SortFunc(hits, bestFirst)
		distinct := make([]int64, 0, partNeighbours)
		at := slices.IndexFunc(hits, func(h hit) bool {
			if !slices.Contains(distinct, h.id) {
				distinct = append(distinct, h.id)
			}
			return len(distinct) == partNeighbours
		})
		for i := 0; at >= 0 && i < len(team); i++ {
			if p := &team[i]; hits[at].score > p.bar {
				p.bar = hits[at].score
				s.tighten(p)
			}
		}
	}
}

func (s *signScan) result(q int) (nearby, []int64) {
	p, n := &s.probes[q], float64(max(min(s.seen, sampleSize), 1))
	s.tighten(p)
	mean := p.sum / n
	deviation := max(math.Sqrt(max(p.squares/n-mean*mean, 0)), s.standardError(mean))
	ids := make([]int64, len(p.hits))
	for i, h := range p.hits {
		ids[i] = h.id
	}
	return nearby{mean: mean, deviation: deviation, findings: s.seen}, ids
}
