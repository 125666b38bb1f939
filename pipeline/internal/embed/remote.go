package embed

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/provider"
)

// OpenAI's limits. A server with lower ones says so, and gets less.
const (
	maxInputTokens   = 8192
	maxRequestTokens = 300_000
)

const (
	// inputOverhead covers the markers that a tokeniser puts round each input.
	// Beside those no token is shorter than a byte, so bytes bound tokens.
	inputOverhead = 4
	// minShrunk is the shortest cut of a text that is still worth a vector.
	minShrunk = 32
)

// MaxInputBytes is how much of a text a remote model is sent.
const MaxInputBytes = maxInputTokens - inputOverhead

// Remote embeds through an OpenAI-compatible endpoint.
type Remote struct {
	Endpoint provider.Endpoint
	Model    string
	In       Space
	// AskDim sends the dimension with each request, for a model that has several.
	AskDim    bool
	BatchSize int
	// MaxRequestTokens, if above zero, lowers the limit on one request.
	MaxRequestTokens int
	Learned          *Learned
}

// Learned is what a server's refusals have taught us about it. Sharing it
// between embedders saves each of them from being refused in turn.
type Learned struct {
	refusesDim    atomic.Bool
	refusesBase64 atomic.Bool
	batchSize     atomic.Int64 // 0 until a batch is refused
}

// Space returns the space of the model.
func (r *Remote) Space() Space { return r.In }

// Embed sends each distinct text once. With an error it still returns the
// vectors that earlier requests gave, as those are paid for.
func (r *Remote) Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
	run := remoteRun{Remote: r, vectors: map[scrub.Text][]float32{}}
	inputs := make([]scrub.Text, len(texts))
	var pending []scrub.Text
	for i, text := range texts {
		inputs[i] = text.Truncate(min(MaxInputBytes, r.requestLimit()-inputOverhead))
		if _, seen := run.vectors[inputs[i]]; !seen && !inputs[i].TrimSpace().IsZero() {
			run.vectors[inputs[i]] = nil
			pending = append(pending, inputs[i])
		}
	}
	err := run.all(ctx, pending)
	vectors := make([][]float32, len(texts))
	for i, input := range inputs {
		vectors[i] = run.vectors[input]
	}
	return vectors, err
}

func (r *Remote) requestLimit() int {
	if r.MaxRequestTokens > 0 {
		return min(r.MaxRequestTokens, maxRequestTokens)
	}
	return maxRequestTokens
}

// fitting is how many of the leading texts one request can carry.
func (r *Remote) fitting(texts []scrub.Text) int {
	n := min(len(texts), r.BatchSize)
	if learned := int(r.Learned.batchSize.Load()); learned > 0 {
		n = min(n, learned)
	}
	tokens := 0
	for i, text := range texts[:n] {
		if tokens += text.Len() + inputOverhead; tokens > r.requestLimit() && i > 0 {
			return i
		}
	}
	return n
}

// remoteRun is one call of Embed.
type remoteRun struct {
	*Remote
	vectors map[scrub.Text][]float32
	// accepted is set once the endpoint has shown that it can embed at all.
	accepted bool
}

func (r *remoteRun) all(ctx context.Context, texts []scrub.Text) error {
	for len(texts) > 0 {
		n := r.fitting(texts)
		if err := r.batch(ctx, texts[:n]); err != nil {
			return err
		}
		texts = texts[n:]
	}
	return nil
}

// batch embeds texts in one request if it can, and otherwise by halves, until
// the text that the server objects to stands alone.
func (r *remoteRun) batch(ctx context.Context, texts []scrub.Text) error {
	vectors, err := r.request(ctx, texts)
	half := (len(texts) + 1) / 2
	refusal, invalid := objection(err)
	switch {
	case err == nil:
		for i, text := range texts {
			r.vectors[text] = vectors[i]
		}
		return nil
	case len(texts) > 1 && fault.Is(err, fault.CeilingReached):
		// What is left of the day's budget may cover fewer.
	case !invalid:
		return err
	case len(texts) > 1 && refusal.Mentions("too many inputs", "number of inputs", "maximum allowed batch size", "batch size is invalid", "in one batch"):
		r.Learned.batchSize.Store(int64(half))
	default:
		if err := r.proveAccepting(ctx); err != nil {
			return err
		}
		if len(texts) == 1 {
			return r.shrink(ctx, texts[0], refusal)
		}
	}
	if err := r.all(ctx, texts[:half]); err != nil {
		return err
	}
	return r.all(ctx, texts[half:])
}

// proveAccepting tells an endpoint that rejects one text from one that rejects
// them all, by sending a text that none could object to.
func (r *remoteRun) proveAccepting(ctx context.Context) (err error) {
	if !r.accepted {
		_, err = r.request(ctx, []scrub.Text{scrub.Const("x = 1")})
	}
	return err
}

// shrink embeds the start of a text that is too long for the model. A text
// that is refused for any other reason is left without a vector.
func (r *remoteRun) shrink(ctx context.Context, text scrub.Text, refusal *provider.Refusal) error {
	for n := text.Len() / 2; refusal.TooLarge() && n >= minShrunk; n /= 2 {
		vectors, err := r.request(ctx, []scrub.Text{text.TrimSpace().Truncate(n)})
		if err == nil {
			r.vectors[text] = vectors[0]
			return nil
		}
		var invalid bool
		if refusal, invalid = objection(err); !invalid {
			return err
		}
	}
	return nil
}

func objection(err error) (refusal *provider.Refusal, invalid bool) {
	invalid = errors.As(err, &refusal) && refusal.Invalid()
	return refusal, invalid
}

func (r *remoteRun) request(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
	params := openai.EmbeddingNewParams{Model: r.Model}
	var bound provider.Tokens
	for _, text := range texts {
		params.Input.OfArrayOfStrings = append(params.Input.OfArrayOfStrings, text.String())
		bound.Input += text.Len() + inputOverhead
	}
	if r.AskDim && !r.Learned.refusesDim.Load() {
		params.Dimensions = openai.Int(int64(r.In.Dim))
	}
	// Several times cheaper to read than decimals. A server may ignore it.
	if !r.Learned.refusesBase64.Load() {
		params.EncodingFormat = openai.EmbeddingNewParamsEncodingFormatBase64
	}
	body, _, err := r.Endpoint.Call(ctx, bound, func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewEmbeddingService(options...)
		_, err := service.New(ctx, params)
		return err
	})
	switch refusal, invalid := objection(err); {
	case invalid && params.Dimensions.Valid() && refusal.Mentions("dimension", "matryoshka"):
		// The model has one width. The reply shows whether it is the configured one.
		r.Learned.refusesDim.Store(true)
		return r.request(ctx, texts)
	case invalid && params.EncodingFormat != "" && refusal.Mentions("encoding_format", "encoding format", "base64"):
		r.Learned.refusesBase64.Store(true)
		return r.request(ctx, texts)
	case err != nil:
		return nil, err
	}
	vectors, err := r.decode(body, len(texts))
	r.accepted = r.accepted || err == nil
	return vectors, err
}
