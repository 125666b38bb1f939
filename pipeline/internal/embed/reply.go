package embed

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/fault"
	"precedent/pipeline/internal/provider"
)

// decode returns a unit vector for each of count inputs. One flaw condemns the
// whole reply: nothing then shows that the rest is in its right place.
func (r *Remote) decode(body []byte, count int) ([][]float32, error) {
	type item struct {
		Index     *int
		Wire      json.RawMessage `json:"embedding"`
		Embedding []float32       `json:"-"`
	}
	var reply struct{ Data []item }
	outline, blobs := provider.Outline(body)
	err := json.Unmarshal(outline, &reply)
	for i := 0; i < len(reply.Data) && err == nil; i++ {
		reply.Data[i].Embedding, err = readVector(reply.Data[i].Wire, blobs)
	}
	if err != nil || len(reply.Data) == 0 {
		return nil, r.Endpoint.Malformed("a reply that is no list of vectors")
	}
	if len(reply.Data) != count {
		return nil, r.Endpoint.Malformed("more or fewer vectors than there were texts")
	}
	indexed := slices.ContainsFunc(reply.Data, func(item item) bool { return item.Index != nil })
	vectors := make([][]float32, count)
	for i, item := range reply.Data {
		// Servers written with protocol buffers leave out an index of zero.
		at := 0
		if item.Index != nil {
			at = *item.Index
		} else if !indexed {
			at = i
		}
		if at < 0 || at >= count || vectors[at] != nil {
			return nil, r.Endpoint.Malformed("vectors whose indexes do not match the texts")
		}
		switch width := len(item.Embedding); {
		case width == 0 || width != len(reply.Data[max(i-1, 0)].Embedding):
			return nil, r.Endpoint.Malformed("vectors of uneven width")
		case !toUnit(item.Embedding):
			return nil, r.Endpoint.Malformed("a vector that is zero or not a number")
		}
		vectors[at] = item.Embedding
	}
	if width := len(vectors[0]); width != r.In.Dim {
		return nil, fault.New(fault.ProviderMalformed, "the embedding model gives %d dimensions, not %d", width, r.In.Dim).
			WithHint("set embedding.dim = %d", width)
	}
	return vectors, nil
}

// readVector reads a list of numbers, or little-endian floats in base64, which may be among the blobs.
func readVector(wire []byte, blobs [][]byte) (vector []float32, err error) {
	if len(wire) == 0 {
		return nil, nil
	}
	if wire[0] != '"' {
		// A null, which is how JavaScript writes NaN, would be read as zero.
		if bytes.Contains(wire, []byte("null")) {
			return nil, errors.New("not a number")
		}
		err = json.Unmarshal(wire, &vector)
		return vector, err
	}
	var text string
	if err := json.Unmarshal(wire, &text); err != nil {
		return nil, err
	}
	encoded := []byte(text)
	if number, isBlob := strings.CutPrefix(text, "#"); isBlob {
		if n, err := strconv.ParseUint(number, 10, 32); err == nil && n < uint64(len(blobs)) {
			encoded = blobs[n]
		}
	}
	raw, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(raw)%4 != 0 {
		return nil, errors.New("not whole floats")
	}
	vector = make([]float32, len(raw)/4)
	_, err = binary.Decode(raw, binary.LittleEndian, vector)
	return vector, err
}

// toUnit scales v to length 1, and reports whether it has a direction at all.
func toUnit(v []float32) bool {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	length := math.Sqrt(squares)
	if length == 0 || math.IsNaN(length) || math.IsInf(length, 0) {
		return false
	}
	for i, x := range v {
		v[i] = float32(float64(x) / length)
	}
	return true
}
