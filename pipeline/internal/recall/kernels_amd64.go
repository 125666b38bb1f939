package recall

import "golang.org/x/sys/cpu"

// Go for amd64 uses no vector instructions, and tests for the instruction that
// counts bits each time that it needs it. These take a third of the time or less.
// Each checks the bounds that its assembly relies on.

var hasAssembly = cpu.X86.HasAVX2

func sift(kept []rival, c *comparison) []rival {
	if !hasAssembly || len(kept) == 0 || len(kept)%4 != 0 {
		return kept[:siftGo(kept, c)]
	}
	_, _ = c.own[headWords-1], c.signs[(len(kept)-1)*c.stride+headWords-1]
	return kept[:siftAVX2(kept, c)]
}

func narrow(rivals []rival, c *comparison) []rival {
	if !hasAssembly || len(rivals) == 0 {
		return rivals[:narrowGo(rivals, c)]
	}
	_, _ = c.own[3], c.signs[int(rivals[len(rivals)-1].index)*c.stride+len(c.own)-1]
	return rivals[:narrowAVX2(rivals, c)]
}

func (r *cellRow) fill() float32 {
	n := len(r.hashes) &^ 7
	if !hasAssembly || n == 0 {
		return r.fillFrom(0)
	}
	_, _, _ = r.cells[n], r.above[n+1], r.shapes[n-1]
	return max(fillAVX2(r, n, &rowLanes), r.fillFrom(n))
}

//go:noescape
func siftAVX2(kept []rival, c *comparison) int

//go:noescape
func narrowAVX2(rivals []rival, c *comparison) int

//go:noescape
func fillAVX2(r *cellRow, n int, l *lanes) float32

// lanes holds what fillAVX2 needs, ready to load.
type lanes struct {
	mismatch, swap, remove, insert float32
	// ramp is the cost of reaching each lane from the cell before the first.
	ramp [8]float32
	// These name, for each lane, the lane to read: so many before it, or the last.
	back1, back2, back4, last [8]uint32
}

var rowLanes = lanes{
	mismatch: -mismatchCost, swap: swapWorth, remove: deleteCost, insert: insertCost,
	ramp:  [8]float32{insertCost, 2 * insertCost, 3 * insertCost, 4 * insertCost, 5 * insertCost, 6 * insertCost, 7 * insertCost, 8 * insertCost},
	back1: [8]uint32{0, 0, 1, 2, 3, 4, 5, 6}, back2: [8]uint32{0, 0, 0, 1, 2, 3, 4, 5},
	back4: [8]uint32{0, 0, 0, 0, 0, 1, 2, 3}, last: [8]uint32{7, 7, 7, 7, 7, 7, 7, 7},
}
