package embed

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/together"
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
	minShrunk = 64
	// vagueTries is how often a text must fail alone, with the server well in
	// between, before an error that may be the server's own is held against it.
	vagueTries = 3
	// minLearnedBatch keeps one odd refusal from making every request tiny.
	minLearnedBatch = 4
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
	// Pace lets up to Concurrency requests go at once. Without it they go one by one.
	Pace        *Pace
	Concurrency int

	sent load // guarded by Pace
}

// Learned is what a server's refusals have taught us about it. Sharing it
// between embedders saves each of them from being refused in turn.
type Learned struct {
	omits     atomic.Int32 // the optional fields that it refuses
	batchSize atomic.Int64 // 0 until a batch is refused
	// failed holds hashes of the batches that last met what looked like an outage.
	failed [64]atomic.Uint64
	// BulkPace is shared by all bulk work. A review's few requests do not wait for it.
	BulkPace Pace
}

// The optional fields of a request, as bits.
const (
	dimensions = 1 << iota
	base64Format
)

// Space returns the space of the model.
func (r *Remote) Space() Space { return r.In }

// Embed sends each distinct text once. With an error it still returns the
// vectors that other requests gave, as those are paid for.
func (r *Remote) Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
	got := map[scrub.Text][]float32{}
	inputs := make([]scrub.Text, len(texts))
	var pending []scrub.Text
	for i, text := range texts {
		inputs[i] = text.Truncate(min(MaxInputBytes, r.requestLimit()-inputOverhead))
		if _, seen := got[inputs[i]]; !seen && !inputs[i].TrimSpace().IsZero() {
			got[inputs[i]] = nil
			pending = append(pending, inputs[i])
		}
	}
	err := r.inLanes(ctx, pending, got)
	vectors := make([][]float32, len(texts))
	for i, input := range inputs {
		vectors[i] = got[input]
	}
	return vectors, err
}

// inLanes deals whole batches out to as many runs as may go at once, and puts their vectors in got.
func (r *Remote) inLanes(ctx context.Context, texts []scrub.Text, got map[scrub.Text][]float32) error {
	batches, width := (len(texts)+r.BatchSize-1)/r.BatchSize, r.Width()
	lanes := slices.Collect(slices.Chunk(texts, max((batches+width-1)/width, 1)*r.BatchSize))
	runs, errs := make([]remoteRun, len(lanes)), make([]error, len(lanes))
	var running together.Group
	for i, lane := range lanes {
		runs[i] = remoteRun{Remote: r, vectors: map[scrub.Text][]float32{}}
		running.Go(func() { errs[i] = runs[i].all(ctx, lane) })
	}
	running.Wait()
	for _, run := range runs {
		maps.Copy(got, run.vectors)
	}
	return cmp.Or(errs...)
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

// remoteRun embeds texts one request after another.
type remoteRun struct {
	*Remote
	vectors map[scrub.Text][]float32
	// accepted is set once the endpoint has shown that it can embed at all.
	accepted bool
	// probing is set once what looks like an outage has been put down to a text.
	probing bool
	// blamed counts the texts that failed alone.
	blamed int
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
// the text that the server objects to stands alone. A control text tells a bad
// batch from a bad server, whatever words the server has for either.
func (r *remoteRun) batch(ctx context.Context, texts []scrub.Text) error {
	omitted := r.Learned.omits.Load()
	failure := r.store(ctx, texts, texts)
	switch {
	case failure == nil:
		return nil
	case len(texts) > 1 && fault.Is(failure, fault.CeilingReached):
		// What is left of the day's budget may cover fewer.
	default:
		if err := r.blameTexts(ctx, texts, failure); err != nil {
			return err
		}
		if r.Learned.omits.Load() != omitted {
			return r.batch(ctx, texts)
		}
		if len(texts) == 1 {
			return r.alone(ctx, texts[0], failure)
		}
	}
	half, blamed := (len(texts)+1)/2, r.blamed
	if err := r.all(ctx, texts[:half]); err != nil {
		return err
	}
	if err := r.all(ctx, texts[half:]); err != nil {
		return err
	}
	if isInvalid(failure) && r.blamed == blamed && half >= minLearnedBatch {
		// Every text was taken, so there were too many.
		r.Learned.batchSize.Store(int64(r.fitting(texts[:half])))
	}
	return nil
}

// blameTexts returns nil if the failure is down to the texts, or to a field that
// is now left out. Otherwise it returns the error that ends the run.
func (r *remoteRun) blameTexts(ctx context.Context, texts []scrub.Text, failure error) error {
	if _, suspect := provider.Suspect(failure); !suspect && !r.failedBefore(texts, failure) {
		return failure
	}
	if r.accepted && isInvalid(failure) {
		return nil
	}
	control, omitted := []scrub.Text{scrub.Const("x = 1")}, r.Learned.omits.Load()
	_, err := r.request(ctx, control, omitted)
	if !r.AskDim {
		omitted |= dimensions
	}
	tried := []int32{omitted}
	for _, fields := range []int32{dimensions, base64Format, dimensions | base64Format} {
		if !isInvalid(err) || slices.Contains(tried, omitted|fields) {
			continue
		}
		tried = append(tried, omitted|fields)
		// Without dimensions, the reply shows whether the model's own width is the configured one.
		if _, err = r.request(ctx, control, omitted|fields); err == nil {
			r.Learned.omits.Or(fields)
		}
	}
	return err
}

// failedBefore reports whether an outage, a timeout or a garbled reply has met
// this batch twice. The first time, it is left to the job's retry; but one text
// can crash a server, and would then hold up a backfill for ever.
func (r *remoteRun) failedBefore(texts []scrub.Text, failure error) bool {
	why := fault.From(failure)
	if !why.Retryable || why.Code != fault.ProviderUnavailable && why.Code != fault.ProviderMalformed {
		return false
	}
	hash := xxhash.Sum64String(string(why.Code) + texts[0].String())
	r.probing = r.probing || r.Learned.failed[hash%uint64(len(r.Learned.failed))].Swap(hash) == hash
	return r.probing
}

// alone deals with a text that failed by itself. It may be too long for the
// model, so ever less of its start is tried. Failing that, it gets no vector.
func (r *remoteRun) alone(ctx context.Context, text scrub.Text, failure error) error {
	r.blamed++
	var tries []scrub.Text
	if !isInvalid(failure) {
		tries = slices.Repeat([]scrub.Text{text}, vagueTries-1)
	}
	for n := text.Len() / 2; n >= minShrunk; n /= 2 {
		tries = append(tries, text.TrimSpace().Truncate(n))
	}
	for _, try := range tries {
		if failure = r.store(ctx, []scrub.Text{text}, []scrub.Text{try}); failure == nil {
			return nil
		}
		if err := r.blameTexts(ctx, []scrub.Text{text}, failure); err != nil {
			return err
		}
	}
	return nil
}

func isInvalid(err error) bool {
	refusal, suspect := provider.Suspect(err)
	return suspect && refusal.Invalid()
}

// store embeds the inputs, and keeps their vectors as those of the texts.
func (r *remoteRun) store(ctx context.Context, texts, inputs []scrub.Text) error {
	vectors, err := r.request(ctx, inputs, r.Learned.omits.Load())
	for i, vector := range vectors {
		r.vectors[texts[i]] = vector
	}
	return err
}

func (r *remoteRun) request(ctx context.Context, texts []scrub.Text, omitted int32) ([][]float32, error) {
	params := openai.EmbeddingNewParams{Model: r.Model}
	params.SetExtraFields(r.Endpoint.Extra.Body)
	var bound provider.Tokens
	for _, text := range texts {
		params.Input.OfArrayOfStrings = append(params.Input.OfArrayOfStrings, text.String())
		bound.Input += text.Len() + inputOverhead
	}
	if r.AskDim && omitted&dimensions == 0 {
		params.Dimensions = openai.Int(int64(r.In.Dim))
	}
	// Several times cheaper to read than decimals. A server may ignore it.
	if omitted&base64Format == 0 {
		params.EncodingFormat = openai.EmbeddingNewParamsEncodingFormatBase64
	}
	send := func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewEmbeddingService(options...)
		_, err := service.New(ctx, params)
		return err
	}
	var vectors [][]float32
	err := r.paced(ctx, func() error {
		body, _, err := r.Endpoint.Call(ctx, bound, send)
		if err == nil {
			vectors, err = r.decode(body, len(texts))
		}
		return err
	})
	r.accepted = r.accepted || err == nil
	return vectors, err
}
