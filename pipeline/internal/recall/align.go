package recall

import (
	"math"
	"slices"

	"precedent/pipeline/internal/lexical"
)

// A repeat is a stretch of a change that lines up with a finding's code.
type repeat struct {
	// evidence is what the lined-up tokens are worth, less what is amiss.
	evidence float64
	// cover is the share of the quoted code's worth that the stretch spans.
	cover            float64
	renamed, edited  bool
	fromLine, toLine int // in the part
}

// What tokens are worth as evidence. A distinctive name adds its rarity.
const (
	punctWorth    = 0.25
	keywordWorth  = 0.35
	everydayWorth = 0.45
	nameWorth     = 1.0
	rarityWorth   = 2.0
	importShare   = 0.4

	swapWorth    = 0.1  // a name for another, or a number for another
	renameWorth  = 0.9  // a swap of names that was made before
	clashCost    = 1.2  // a swap that goes against an earlier one
	mismatchCost = 0.7  // any other pair
	insertCost   = 0.25 // a token that the change adds
	deleteCost   = 0.45 // a token that the change lacks
)

const (
	alignTokens = 120 // of a passage, from its end
	leadTokens  = 40  // of them, from before the quoted code
	seedLength  = 3
	fewestVotes = 3  // under this, no alignment is worth working out
	bandWidth   = 20 // how far insertions and deletions can shift a repeat
)

func (s *termScan) worth(t token) float32 {
	var worth float32
	switch t.class {
	case punct:
		worth = punctWorth
	case keyword:
		worth = keywordWorth
	case everyday:
		worth = everydayWorth
	case number:
		worth = everydayWorth * float32(min(len(t.text), 4))
	default:
		worth = nameWorth + rarityWorth*s.nameRarity(t)
	}
	if t.imported {
		worth *= importShare
	}
	return worth
}

func (s *termScan) nameRarity(t token) float32 {
	var buffer [16]term
	return s.rarity(last(appendWords(buffer[:0], []token{t}), 1)[0])
}

// aligner lines findings up with one part.
type aligner struct {
	part  *part
	scan  *termScan
	seeds map[uint64][]int32 // where each short run of shapes starts
	cells []float32
	votes []float32
}

func newAligner(p *part, scan *termScan) *aligner {
	a := &aligner{part: p, scan: scan, seeds: map[uint64][]int32{}}
	for j := range max(len(p.tokens)-seedLength+1, 0) {
		key := seed(p.tokens[j:])
		a.seeds[key] = append(a.seeds[key], int32(j))
	}
	return a
}

func seed(tokens []token) uint64 {
	return lexical.Mix(lexical.Mix(tokens[0].shape(), tokens[1].shape()), tokens[2].shape())
}

// align finds the best local alignment of a passage's end with the part.
func (a *aligner) align(p passage) repeat {
	from := max(len(p.tokens)-alignTokens, p.quoted-leadTokens, 0)
	old, quoted := p.tokens[from:], max(p.quoted-from, 0)
	if quoted == len(old) {
		return repeat{}
	}
	worths := make([]float32, len(old))
	for i, t := range old {
		worths[i] = a.scan.worth(t)
	}
	var best repeat
	for _, shift := range a.likelyShifts(old, worths, quoted) {
		if r := a.judge(old, worths, quoted, a.trace(old, worths, quoted, shift)); r.evidence > best.evidence {
			best = r
		}
	}
	return best
}

// likelyShifts returns up to two offsets of the passage within the part around
// which to align, by the runs of shapes that the two share.
func (a *aligner) likelyShifts(old []token, worths []float32, quoted int) []int {
	a.votes = slices.Grow(a.votes[:0], len(old)+len(a.part.tokens))[:len(old)+len(a.part.tokens)]
	clear(a.votes)
	for i := range max(len(old)-seedLength+1, 0) {
		places := a.seeds[seed(old[i:])]
		for _, j := range places {
			vote := 1 / float32(len(places))
			for k := range seedLength {
				if old[i+k].hash == a.part.tokens[int(j)+k].hash {
					vote += worths[i+k]
				}
			}
			if i+seedLength <= quoted {
				vote /= 2
			}
			a.votes[int(j)-i+len(old)] += vote
		}
	}
	var shifts []int
	for most := slices.Max(a.votes); len(shifts) < 2; {
		votes := slices.Max(a.votes)
		if votes < fewestVotes || votes < most*0.6 {
			break
		}
		at := slices.Index(a.votes, votes)
		shifts = append(shifts, at-len(old))
		clear(a.votes[max(at-bandWidth/2, 0):min(at+bandWidth/2, len(a.votes))])
	}
	return shifts
}

func pairWorth(old, now *token, worth float32) float32 {
	switch {
	case old.hash == now.hash:
		return worth
	case old.shape() == now.shape():
		return swapWorth
	}
	return -mismatchCost
}

// A pair is a token of the passage and the token of the part that it lines up with.
type pair struct{ old, now int }

// trace runs Smith–Waterman in a band around shift, and returns the pairs, in
// order, of the best alignment that ends in the quoted code.
func (a *aligner) trace(old []token, worths []float32, quoted, shift int) []pair {
	const width = 2*bandWidth + 3 // with an empty column on each side
	now := a.part.tokens
	a.cells = slices.Grow(a.cells[:0], (len(old)+1)*width)[:(len(old)+1)*width]
	clear(a.cells)
	// Row i+1 and column k stand for old[i] and now[i+offset+k].
	offset := shift - bandWidth - 1
	var best float32
	bestI, bestK := -1, 0
	for i := range old {
		above, row := (*[width]float32)(a.cells[i*width:]), (*[width]float32)(a.cells[(i+1)*width:])
		for k := max(1, -i-offset); k < min(width-1, len(now)-i-offset); k++ {
			score := above[k] + pairWorth(&old[i], &now[i+offset+k], worths[i])
			if score > best && i >= quoted {
				best, bestI, bestK = score, i, k
			}
			if s := above[k+1] - deleteCost; s > score {
				score = s
			}
			if s := row[k-1] - insertCost; s > score {
				score = s
			}
			if score > 0 {
				row[k] = score
			}
		}
	}
	var pairs []pair
	for i, k := bestI, bestK; i >= 0 && a.cells[(i+1)*width+k] > 0; {
		above, score := a.cells[i*width:], a.cells[(i+1)*width+k]
		switch j := i + offset + k; {
		case len(pairs) == 0, score == above[k]+pairWorth(&old[i], &now[j], worths[i]):
			pairs = append(pairs, pair{i, j})
			i--
		case score == above[k+1]-deleteCost:
			i, k = i-1, k+1
		default:
			k--
		}
	}
	slices.Reverse(pairs)
	return pairs
}

// judge weighs an alignment. Unlike the search for it, it can see that a name is
// renamed the same way throughout, and that a pattern which only recurs, such
// as a row of a table, says nothing new.
func (a *aligner) judge(old []token, worths []float32, quoted int, pairs []pair) repeat {
	if len(pairs) == 0 {
		return repeat{}
	}
	now := a.part.tokens
	var (
		r                        repeat
		total, inQuote, inChange float64
		became, was              = map[uint64]uint64{}, map[uint64]uint64{}
		patterns                 = map[uint64]bool{}
	)
	for n, p := range pairs {
		o, w := old[p.old], now[p.now]
		worth := float64(pairWorth(&o, &w, worths[p.old]))
		before, known := became[o.hash]
		switch source, taken := was[w.hash]; {
		case !o.isName() || !w.isName():
			r.edited = r.edited || o.hash != w.hash
		case known && before != w.hash, taken && source != o.hash:
			worth, r.edited = min(worth, 0)-clashCost*min(1, float64(len(o.text))/2), true
		case known:
			worth = min(float64(worths[p.old]), renameWorth)
		default:
			became[o.hash], was[w.hash] = w.hash, o.hash
			r.renamed = r.renamed || o.hash != w.hash
		}
		if p.old+1 >= seedLength && n+1 >= seedLength && worth > 0 && worth <= everydayWorth {
			pattern := seed(old[p.old+1-seedLength:])
			if patterns[pattern] {
				worth /= 3
			}
			patterns[pattern] = true
		}
		if n > 0 {
			deleted, inserted := p.old-pairs[n-1].old-1, p.now-pairs[n-1].now-1
			worth -= deleteCost*float64(deleted) + insertCost*float64(inserted)
			r.edited = r.edited || deleted+inserted > 0
		}
		total += worth
		if p.old >= quoted {
			inQuote += worth
		}
		if a.part.changed(w) {
			inChange += worth
		}
	}
	start, end := pairs[0], pairs[len(pairs)-1]
	r.cover = sum(worths[max(start.old, quoted):end.old+1]) / sum(worths[quoted:])
	from := pairs[slices.IndexFunc(pairs, func(p pair) bool { return p.old >= quoted })]
	r.fromLine, r.toLine = int(now[from.now].line), int(now[end.now].line)
	if !slices.ContainsFunc(a.part.lines[r.fromLine:r.toLine+1], isChange) {
		// The flagged code is here, but this change did not write it.
		return repeat{}
	}

	// What leads up to the quoted code only supports it, and what the change
	// leaves alone only supports what it writes.
	r.evidence = min(inQuote+leadShare*(total-inQuote), total, 4*inChange)
	missed := sum(worths[end.old+1:])
	r.evidence *= (1 - coverShare*(1-r.cover)) * (1 - tailShare*(1-math.Exp(-missed/3)))
	return r
}

const (
	leadShare  = 0.7
	coverShare = 0.3
	tailShare  = 0.35
)

func sum(values []float32) (total float64) {
	for _, v := range values {
		total += float64(v)
	}
	return total
}
