package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/review"
	"precedent/store"
)

const sampleLine = "total := price * count\n"

// probeEmbedder sends a batch with a text as long as any that is ever sent.
func (d Doctor) probeEmbedder(ctx context.Context) (Check, error) {
	if !d.Config.Embedding.Enabled {
		return Check{Status: Unused, Detail: "memory is off", Hint: fault.From(models.ErrEmbeddingOff()).Hint}, nil
	}
	space := d.Models.ConfiguredSpace()
	if d.Store != nil {
		if _, err := d.Models.SpaceFor(ctx, store.Repo{}, models.Recall); err != nil {
			return Check{}, err
		}
	}
	if d.Config.Embedding.Local() {
		return healthy("built in, %d dimensions; nothing leaves the machine", space.Dim), nil
	}
	texts := []scrub.Text{scrub.Const(sampleLine), scrub.Clean(strings.Repeat(sampleLine, embed.MaxInputBytes/len(sampleLine)))}
	vectors, err := d.Models.Remote(store.Repo{}, space, d.Models.Account(models.Recall)).Embed(ctx, texts)
	if err == nil && (vectors[0] == nil || vectors[1] == nil) {
		err = fault.New(fault.ProviderRejected, "the embedding server rejected plain code").WithHint("check embedding.model")
	}
	return healthy("%s at %s, %d dimensions", space.Model, models.ServerOf(space.BaseURL).Host, space.Dim), err
}

// probeModel asks for a review as one of an indexed repo would: with the real
// instructions, tools, limits and extra fields.
func (d Doctor) probeModel(ctx context.Context) (Check, error) {
	cfg := d.Config.Review
	if cfg.Model == "" {
		return Check{Status: Unused, Detail: "none, so a review shows precedents and --findings only", Hint: "set model under [review]"}, nil
	}
	tools := d.Index.Tools(store.Repo{})
	for i := range tools {
		tools[i].Call = func(context.Context, json.RawMessage) scrub.Text { return scrub.Const("var price int") }
	}
	chat, server := d.Models.Chat(store.Repo{}, d.Models.Account(models.Review)), models.ServerOf(cfg.BaseURL)
	_, usage, err := review.Format.Ask(ctx, chat, model.Request{
		System: prompt.System(), Tools: tools,
		User: scrub.Const("This tests a connection. If you have tools, look up price once. The change to review:\nFile: a.go\n+" + sampleLine),
	})
	if err != nil {
		return Check{}, err
	}
	check := healthy("%s at %s", cfg.Model, server.Host)
	if len(usage.GivenUp) > 0 {
		check.Status, check.Hint = Limited, "docs/providers.md says what that costs a review, and how to mend it"
		check.Detail += "; given up: " + strings.Join(usage.GivenUp, ", ")
		if usage.Reason != "" {
			check.Detail += "; it said: " + usage.Reason
		}
	}
	// A server of one's own often has a small context. At a hosted one, a full prompt would cost money.
	if server.Scheme == "http" && cfg.USDPerMillionInputTokens == 0 {
		if why := fault.Scrubbed(d.tryFullPrompt(ctx, chat)); why != nil {
			check.Status, check.Code, check.Hint = Limited, why.Code, why.Hint
			check.Detail += fmt.Sprintf("; a prompt of review.max_input_tokens = %d failed: %s", cfg.MaxInputTokens, why.Message)
		}
	}
	return check, nil
}

func (d Doctor) tryFullPrompt(ctx context.Context, chat *model.Client) error {
	const largestContext = 1 << 20
	lines := (min(d.Config.Review.MaxInputTokens, largestContext) - lexical.Tokens(prompt.System().String())) / (lexical.Tokens(sampleLine) + 1)
	filler := scrub.Join(slices.Repeat([]scrub.Text{scrub.Const(sampleLine)}, lines), "")
	_, _, err := review.Format.Ask(ctx, chat, model.Request{
		System: prompt.System(), User: scrub.Sprintf("%s\nThat was filler, to test the context's size. Report no findings.", filler),
	})
	return err
}
