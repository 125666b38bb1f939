package main

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const denseDim = 1536

// denseModel stands in for a hosted model. Its vectors have the traits that
// make theirs hard to index: every coordinate is used, the variance falls off
// by a power law, and all lean one way, so unrelated texts have a cosine near 0.4.
type denseModel struct {
	directions [][denseDim]float32 // the first is the one that all share
}

func newDenseModel() *denseModel {
	m, random := &denseModel{directions: make([][denseDim]float32, 4096)}, rand.New(rand.NewPCG(3, 3))
	for d := range m.directions {
		for i := range denseDim {
			m.directions[d][i] = float32(random.NormFloat64() / math.Sqrt(float64(i+30)))
		}
	}
	return m
}

var wordPiece = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)

func (m *denseModel) vector(text string) []float32 {
	var sum [denseDim]float32
	add := func(direction uint64, weight float32) {
		for i, x := range &m.directions[direction] {
			sum[i] += weight * x
		}
	}
	words, others := wordPiece.FindAllString(text, 64), uint64(len(m.directions)-1)
	add(0, float32(math.Sqrt(float64(len(words)+1))))
	add(1+xxhash.Sum64String(text)%others, 1)
	for _, word := range words {
		add(1+xxhash.Sum64String(strings.ToLower(word))%others, 1)
	}
	norm := float32(math.Sqrt(float64(dot(sum[:], sum[:]))))
	for i := range sum {
		sum[i] /= norm
	}
	return sum[:]
}

// dot takes vectors whose length is a multiple of four.
func dot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	return s0 + s1 + s2 + s3
}

// ServeHTTP answers as OpenAI's embeddings endpoint does.
func (m *denseModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input  []string `json:"input"`
		Format string   `json:"encoding_format"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	data, tokens := make([]map[string]any, len(request.Input)), 0
	for i, text := range request.Input {
		vector := m.vector(text)
		data[i], tokens = map[string]any{"index": i, "embedding": vector}, tokens+len(text)/4+1
		if request.Format == "base64" {
			raw, _ := binary.Append(nil, binary.LittleEndian, vector) // floats always encode
			data[i]["embedding"] = base64.StdEncoding.EncodeToString(raw)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	// If this fails the client has gone, and says so itself.
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "usage": map[string]int{"prompt_tokens": tokens, "total_tokens": tokens}})
}
