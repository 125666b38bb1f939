package recall

import (
	"slices"

	"precedent/pipeline/internal/lexical"
)

const (
	alignTokens = 120 // of a passage, from its end
	leadTokens  = 40  // of them, from before the quoted code
	seedLength  = 3
	fewestVotes = 3  // under this, no alignment is worth working out
	bandWidth   = 20 // how far insertions and deletions can shift a repeat
)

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
	return lexical.Mix(lexical.Mix(tokens[0].shape, tokens[1].shape), tokens[2].shape)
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
		if r := a.weigh(old, worths, quoted, a.trace(old, worths, quoted, shift)); r.evidence > best.evidence {
			best = r
		}
	}
	for i := range best.pairs {
		best.pairs[i].old += from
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
