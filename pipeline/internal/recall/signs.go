package recall

import (
	"encoding/binary"
	"math"

	"precedent/pipeline/internal/lexical"
)

// A vector's sketch is the signs of its coordinates after a fixed, random-like
// rotation, as in RaBitQ (Gao and Long, 2024). The rotation spreads any vector
// evenly, sparse or dense, so the error of an estimated cosine is known
// whichever model made the vector.

const (
	chunk    = 256
	minSigns = 1024
)

// signCount is how many signs stand for a vector of dim coordinates.
func signCount(dim int) int { return max((dim+chunk-1)/chunk*chunk, minSigns) }

// rotate returns signCount coordinates whose mean square is that of a unit
// vector's sum: 1. It only adds and subtracts until the last step, so that every
// processor agrees on the signs.
func rotate(vector []float32) []float32 {
	n := signCount(len(vector))
	buffer := make([]float32, 2*n)
	from, to := buffer[:n], buffer[n:]
	copy(from, vector)
	chunks := n / chunk
	for round := range uint64(2) {
		// Deal the coordinates out to the chunks, flipping half, and mix each chunk.
		for c := range chunks {
			out := (*[chunk]float32)(to[c*chunk:])
			var flips uint64
			for i := range chunk {
				if i%64 == 0 {
					flips = lexical.Mix(round+1, uint64(c*chunk+i))
				}
				out[i] = math.Float32frombits(math.Float32bits(from[i*chunks+c]) ^ uint32(flips>>(i%64))<<31)
			}
			hadamard(out)
		}
		from, to = to, from
	}
	scale := float32(math.Sqrt(float64(n)) / chunk)
	for i := range from {
		from[i] *= scale
	}
	return from
}

// hadamard is the fast Walsh–Hadamard transform, two levels at a time.
func hadamard(v *[chunk]float32) {
	for step := 1; step < chunk; step *= 4 {
		for start := 0; start < chunk; start += 4 * step {
			for i := start; i < start+step; i++ {
				w, x, y, z := uint8(i), uint8(i+step), uint8(i+2*step), uint8(i+3*step)
				a, b, c, d := v[w]+v[x], v[w]-v[x], v[y]+v[z], v[y]-v[z]
				v[w], v[x], v[y], v[z] = a+c, b+d, a-c, b-d
			}
		}
	}
}

// SketchSigns returns the sketch by which a unit vector is retrieved: its signs,
// then the sum of the magnitudes that they stand for. Sketches are stored: a
// change to them needs a migration that has them written again.
func SketchSigns(vector []float32) []byte {
	rotated := rotate(vector)
	sketch := make([]byte, 0, len(rotated)/8+4)
	var magnitude float32
	for ; len(rotated) > 0; rotated = rotated[64:] {
		var negative uint64
		for i, x := range rotated[:64] {
			raw := math.Float32bits(x)
			negative |= uint64(raw>>31) << i
			magnitude += math.Float32frombits(raw &^ (1 << 31))
		}
		sketch = binary.LittleEndian.AppendUint64(sketch, ^negative)
	}
	return binary.LittleEndian.AppendUint32(sketch, math.Float32bits(magnitude))
}
