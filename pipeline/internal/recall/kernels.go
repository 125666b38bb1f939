package recall

import "math/bits"

// These three loops are most of a recall's arithmetic. kernels_amd64.s has them
// again, and must give the same results to the bit.

// A rival is a finding of a block that may yet be near a window, with a count of the bits in which they differ.
type rival struct{ index, differ uint32 }

// A comparison is one step in counting those bits. Each finding has stride
// words in signs, of which the first len(own) are compared. That is a multiple of four.
type comparison struct {
	own, signs []uint64
	stride     int
	// The count so far is multiplied by weight, and the rival is dropped if the sum passes limit.
	weight, limit uint32
}

// siftGo is the first step, on the headWords of len(kept) findings. It puts those that pass in kept, and counts them.
func siftGo(kept []rival, c *comparison) (n int) {
	for i := range kept {
		if differ := hamming(c.own[:headWords], c.signs[i*c.stride:]); differ <= c.limit {
			kept[n] = rival{uint32(i), differ}
			n++
		}
	}
	return n
}

// narrowGo moves the rivals that pass to the front, and counts them. They are in the order of their indexes.
func narrowGo(rivals []rival, c *comparison) (n int) {
	for _, r := range rivals {
		if r.differ = r.differ*c.weight + hamming(c.own, c.signs[int(r.index)*c.stride:]); r.differ <= c.limit {
			rivals[n] = r
			n++
		}
	}
	return n
}

// hamming counts the bits in which a differs from the start of b.
func hamming(a, b []uint64) uint32 {
	n := 0
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		n += bits.OnesCount64(a[0]^b[0]) + bits.OnesCount64(a[1]^b[1]) + bits.OnesCount64(a[2]^b[2]) + bits.OnesCount64(a[3]^b[3])
	}
	return uint32(n)
}

// A cellRow is one row of an alignment: a token of the passage against a run of the part's.
type cellRow struct {
	// cells and above start one column before the run, and above ends one after it.
	cells, above   []float32
	hashes, shapes []uint32
	hash, shape    uint32
	worth          float32
}

// paired is the score of the alignment that ends by pairing the token with the kth of the run.
func (r *cellRow) paired(k int) float32 {
	switch {
	case r.hashes[k] == r.hash:
		return r.above[k+1] + r.worth
	case r.shapes[k] == r.shape:
		return r.above[k+1] + swapWorth
	}
	return r.above[k+1] - mismatchCost
}

// fillFrom scores the cells from the kth on, and returns the best pairing among them, or 0.
func (r *cellRow) fillFrom(k int) (best float32) {
	for left := r.cells[k]; k < len(r.hashes); k++ {
		paired := r.paired(k)
		if paired > best {
			best = paired
		}
		left = max(max(paired, r.above[k+2]-deleteCost, 0), left-insertCost)
		r.cells[k+1] = left
	}
	return best
}
