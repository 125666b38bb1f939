package fakeopenai

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

const maxRequestTokens = 300_000

func (s *Server) embed(request *Request) *Fault {
	var params struct {
		Dimensions int
		Format     string `json:"encoding_format"`
	}
	maxInputs, maxTokens := cmp.Or(s.MaxInputs, 2048), cmp.Or(s.MaxInputTokens, 8192)
	switch {
	case json.Unmarshal([]byte(request.Body), &params) != nil || len(request.Inputs) == 0 || params.Dimensions < 0:
		return invalid("'$.input' is invalid")
	case len(request.Inputs) > maxInputs:
		return invalid(fmt.Sprintf("Too many inputs. The max number of inputs is %d", maxInputs))
	}
	total := 0
	for _, input := range request.Inputs {
		switch total += Tokens(input); {
		case input == "":
			return invalid("'$.input' is invalid")
		case Tokens(input) > maxTokens:
			return invalid(fmt.Sprintf("This model's maximum context length is %d tokens", maxTokens))
		case total > maxRequestTokens:
			return invalid(fmt.Sprintf("max %d tokens per request", maxRequestTokens))
		}
	}
	request.InputTokens = total
	if s.FixedWidth {
		params.Dimensions = 0
	}
	// The order of the list is not promised, so it is the wrong way round.
	data := make([]any, len(request.Inputs))
	for i, input := range request.Inputs {
		vector := Vector(request.Model, input, cmp.Or(params.Dimensions, s.Dim, 1536))
		var encoded any = vector
		if params.Format == "base64" {
			// JSON writes bytes as base64, and floats always encode.
			encoded, _ = binary.Append(nil, binary.LittleEndian, vector)
		}
		data[len(data)-1-i] = map[string]any{"object": "embedding", "index": i, "embedding": encoded}
	}
	return success(map[string]any{
		"object": "list", "model": request.Model, "data": data,
		"usage": map[string]int{"prompt_tokens": total, "total_tokens": total},
	})
}

// Vector is the dense vector that the server gives a text. Texts that share
// words are near one another, and each model has a space of its own. Like some
// servers' vectors, it is not of unit length.
func Vector(model, text string, dim int) []float32 {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		words = []string{text}
	}
	vector := make([]float32, dim)
	for _, word := range words {
		random := rand.NewPCG(xxhash.Sum64String(model), xxhash.Sum64String(word))
		for i := range vector {
			vector[i] += float32(random.Uint64()%256) - 127.5
		}
	}
	return vector
}
