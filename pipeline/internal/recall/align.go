package recall

import (
	"math/bits"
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
	part *part
	scan *termScan
	// hashes and shapes are the low halves of those of the part's tokens.
	hashes, shapes []uint32
	// seeds is a hash table of the part's short runs of shapes. next leads from
	// each place where one starts to the place of the next that is alike.
	seeds []seedRun
	next  []int32

	cells, votes, worths []float32 // scratch
}

type seedRun struct {
	key          uint64
	first, count int32
}

func newAligner(p *part, scan *termScan) *aligner {
	a := &aligner{part: p, scan: scan, seeds: make([]seedRun, 2<<bits.Len(uint(len(p.tokens)))), next: make([]int32, len(p.tokens))}
	a.hashes, a.shapes = make([]uint32, len(p.tokens)), make([]uint32, len(p.tokens))
	for j, t := range p.tokens {
		a.hashes[j], a.shapes[j] = uint32(t.hash), uint32(t.shape)
	}
	for j := len(p.tokens) - seedLength; j >= 0; j-- {
		key := seed(p.tokens[j:])
		run := a.run(key)
		a.next[j], *run = run.first, seedRun{key, int32(j), run.count + 1}
	}
	return a
}

// run returns the key's entry, or the empty one where it would go.
func (a *aligner) run(key uint64) *seedRun {
	for i := key; ; i++ {
		if run := &a.seeds[i&uint64(len(a.seeds)-1)]; run.key == key || run.count == 0 {
			return run
		}
	}
}

// zeroed returns n zeros, in the space of list if that is enough.
func zeroed(list []float32, n int) []float32 { return append(list[:0], make([]float32, n)...) }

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
	a.worths = zeroed(a.worths, len(old))
	worths := a.worths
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
	a.votes = zeroed(a.votes, len(old)+len(a.part.tokens))
	for i := range max(len(old)-seedLength+1, 0) {
		run := a.run(seed(old[i:]))
		if run.count == 0 {
			continue
		}
		// A run that the part has often says less, and so does one before the quoted code.
		var byMatches [1 << seedLength]float32
		byMatches[0] = 1 / float32(run.count)
		for matches := uint(1); matches < uint(len(byMatches)); matches++ {
			k := bits.Len(matches) - 1
			byMatches[matches] = byMatches[matches&^(1<<k)] + worths[i+k]
		}
		share := float32(1)
		if i+seedLength <= quoted {
			share = 0.5
		}
		was, votes := [seedLength]uint32{uint32(old[i].hash), uint32(old[i+1].hash), uint32(old[i+2].hash)}, a.votes[len(old)-i:]
		for n, j := run.count, run.first; n > 0; n, j = n-1, a.next[j] {
			now := a.hashes[j : j+seedLength]
			votes[j] += share * byMatches[rank(now[0] == was[0])|rank(now[1] == was[1])<<1|rank(now[2] == was[2])<<2]
		}
	}
	var shifts []int
	for most := float32(0); len(shifts) < 2; {
		at, votes := 0, float32(0)
		for i, v := range a.votes {
			if v > votes {
				at, votes = i, v
			}
		}
		if most = max(most, votes); votes < fewestVotes || votes < most*0.6 {
			break
		}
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
	a.cells = zeroed(a.cells, (len(old)+1)*width)
	// Row i+1 and column k stand for old[i] and now[i+offset+k].
	offset := shift - bandWidth - 1
	var row cellRow
	moveTo := func(i int) (from int, inPart bool) {
		from, to := max(1, -i-offset), min(width-1, len(a.hashes)-i-offset)
		if from >= to {
			return 0, false
		}
		row.cells, row.above = a.cells[(i+1)*width+from-1:], a.cells[i*width+from-1:]
		row.hashes, row.shapes = a.hashes[i+offset+from:i+offset+to], a.shapes[i+offset+from:]
		row.hash, row.shape, row.worth = uint32(old[i].hash), uint32(old[i].shape), worths[i]
		return from, true
	}
	var best float32
	i := -1
	for at := range old {
		if _, inPart := moveTo(at); inPart {
			if score := row.fill(); score > best && at >= quoted {
				best, i = score, at
			}
		}
	}
	if i < 0 {
		return nil
	}
	from, _ := moveTo(i)
	k := from
	for row.paired(k-from) != best {
		k++
	}
	pairs := make([]pair, 0, i+1)
	for i >= 0 && a.cells[(i+1)*width+k] > 0 {
		from, _ := moveTo(i)
		switch score := a.cells[(i+1)*width+k]; {
		case len(pairs) == 0, score == row.paired(k-from):
			pairs = append(pairs, pair{i, i + offset + k})
			i--
		case score == a.cells[i*width+k+1]-deleteCost:
			i, k = i-1, k+1
		default:
			k--
		}
	}
	slices.Reverse(pairs)
	return pairs
}
