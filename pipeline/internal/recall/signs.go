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
// processor agrees on the signs. It works in buffer, which is twice as long as the result.
func rotate(vector, buffer []float32) []float32 {
	n := len(buffer) / 2
	from, to := buffer[:n], buffer[n:]
	clear(from[copy(from, vector):])
	chunks := n / chunk
	for round := range uint64(2) {
		// Deal the coordinates out to the chunks, flipping half, and mix each chunk.
		for c := range chunks {
			out := (*[chunk]float32)(to[c*chunk:])
			for start, at := 0, c; start < chunk; start += 64 {
				flips, run := lexical.Mix(round+1, uint64(c*chunk+start)), (*[64]float32)(out[start:])
				for i := range run {
					run[i] = math.Float32frombits(math.Float32bits(from[at]) ^ uint32(flips)<<31)
					flips, at = flips>>1, at+chunks
				}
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
	for i := 0; i < chunk; i += 4 {
		r := (*[4]float32)(v[i:])
		r[0], r[1], r[2], r[3] = mix(r[0], r[1], r[2], r[3])
	}
	for step := 4; step < chunk; step *= 4 {
		for rest := v[:]; len(rest) > 0; rest = rest[4*step:] {
			w, x, y, z := rest[:step], rest[step:][:step], rest[2*step:][:step], rest[3*step:][:step]
			for i := range w {
				w[i], x[i], y[i], z[i] = mix(w[i], x[i], y[i], z[i])
			}
		}
	}
}

func mix(w, x, y, z float32) (_, _, _, _ float32) {
	a, b, c, d := w+x, w-x, y+z, y-z
	return a + c, b + d, a - c, b - d
}

// SketchSigns returns the sketch by which a unit vector is retrieved: its signs,
// then the sum of the magnitudes that they stand for. Sketches are stored: a
// change to them needs a migration that has them written again.
func SketchSigns(vector []float32) []byte {
	rotated := rotate(vector, make([]float32, 2*signCount(len(vector))))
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
