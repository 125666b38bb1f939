package workload

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const denseDim = 1536

// DenseModel stands in for a hosted model. Its vectors have the traits that
// make theirs hard to index: every coordinate is used, the variance falls off
// by a power law, and all lean one way, so unrelated texts have a cosine near 0.4.
type DenseModel struct {
	directions [][denseDim]float32 // the first is the one that all share
}

// NewDenseModel returns the same model each time.
func NewDenseModel() *DenseModel {
	m, random := &DenseModel{directions: make([][denseDim]float32, 4096)}, rand.New(rand.NewPCG(3, 3))
	for d := range m.directions {
		for i := range denseDim {
			m.directions[d][i] = float32(random.NormFloat64() / math.Sqrt(float64(i+30)))
		}
	}
	return m
}

var wordPiece = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)

func (m *DenseModel) vector(text string) []float32 {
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
	norm := float32(math.Sqrt(float64(Dot(sum[:], sum[:]))))
	for i := range sum {
		sum[i] /= norm
	}
	return sum[:]
}

// Dot takes vectors whose length is a multiple of four.
func Dot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	return s0 + s1 + s2 + s3
}

// ServeHTTP answers as OpenAI's embeddings endpoint does.
func (m *DenseModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
		data[i], tokens = map[string]any{"index": i}, tokens+Tokens(text)
		if request.Format == "base64" {
			data[i]["embedding"] = m.Base64(text)
		} else {
			data[i]["embedding"] = m.vector(text)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	// If this fails the client has gone, and says so itself.
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "usage": map[string]int{"prompt_tokens": tokens, "total_tokens": tokens}})
}

// Base64 is a text's vector as it is sent.
func (m *DenseModel) Base64(text string) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, m.vector(text)) // floats always encode
	return base64.StdEncoding.EncodeToString(raw)
}

// Tokens is what the model bills for a text.
func Tokens(text string) int { return len(text)/4 + 1 }

// DenseConfig is a config.toml for the model at an address.
func DenseConfig(url string) string {
	return "[embedding]\nenabled = true\nmodel = 'dense'\nbase_url = '" + url + "'\n[indexing]\nenabled = true\nadmission = 'budget'\n"
}

// DenseCatalog admits the model, with a daily ceiling of so many tokens, or for 0 one that is out of reach.
func DenseCatalog(ceiling int) []byte {
	const usdPerMillion = 0.02
	usd := 1000.0
	if ceiling > 0 {
		usd = float64(ceiling) * usdPerMillion / 1e6
	}
	return fmt.Appendf(nil, `configurations:
  - {credential_env: BENCH_KEY, provider: openai, model: dense, model_revision: "1", dimensions: %d,
     usd_per_million_tokens: %v, pricing_revision: "1", egress_revision: egress-1, residency: openai,
     max_tokens_per_request: 100000, max_usd_per_day: %.8f}
`, denseDim, usdPerMillion, usd)
}
