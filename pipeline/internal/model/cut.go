package model

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"precedent/internal/fault"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/provider"
)

// Ollama and others drop what does not fit their context, and say nothing. The
// model then finds no fault in a diff that it never saw. The only trace is the
// count of tokens, and tokenisers differ too much for that to be proof. So an
// odd count raises a doubt, and a probe settles it. Ollama is always in doubt, as
// it also pushes the prompt out to make room for a long answer.

// tally is the size of a prompt, by our estimate and by the server's count.
type tally struct{ estimated, counted int }

// minCount is half of the smallest context. A server that reports less makes its counts up.
const minCount = 256

// checkWhole fails if the reply ends a conversation that the server did not read whole.
func (c *conversation) checkWhole(ctx context.Context, sent call, r reply) error {
	text := sent.text()
	now := tally{lexical.Tokens(text), r.counted}
	switch {
	case now.counted <= 0 || max(now.counted, c.last.counted) < minCount:
		return nil
	case c.last.counted == 0:
		c.doubt = firstCountIsOdd(now, text)
	default:
		c.doubt = c.doubt || grewTooLittle(c.last, now, lexical.Tokens(c.turns[0].text))
	}
	c.last = now
	if !c.doubt && !r.fromOllama || len(r.calls) > 0 && !sent.final {
		return nil
	}
	c.doubt = false
	cut, err := c.wasCut(ctx, sent, r)
	if !cut {
		return err
	}
	return fault.New(fault.ModelIncomplete, "the server dropped part of the prompt to fit its context, and read %d tokens", now.counted).
		WithHint("lower review.max_input_tokens, or raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama)")
}

// text is all that the server may count of the messages.
func (r call) text() string {
	parts := []string{r.system}
	for _, t := range r.turns {
		parts = append(parts, t.text)
		if t.role == "assistant" {
			rest, _ := json.Marshal([]any{t.calls, t.reasoning})
			parts = append(parts, string(rest))
		}
	}
	return strings.Join(parts, "\n")
}

// firstCountIsOdd spots a count that is far too low for the text, or that is
// just the size of a context, or half of one.
func firstCountIsOdd(first tally, text string) bool {
	// A server with no tokeniser reports a quarter of the length, and cuts nothing.
	if first.counted >= utf8.RuneCountInString(text)/4-1 && first.counted <= len(text)/4*11/10+50 {
		return false
	}
	const contextUnit, slack = 1024, 8
	atContext := (first.counted+slack)%contextUnit <= 2*slack
	return first.counted*10 < first.estimated*7 || atContext && first.counted*10 < first.estimated*13
}

// grewTooLittle reports whether the count could be that of the conversation
// without its prompt, which is the first message to be dropped. What was added
// is taken at a fifth above the rate so far, as it may be denser text.
func grewTooLittle(before, now tally, prompt int) bool {
	rate := float64(before.counted) / float64(before.estimated)
	added := float64(now.estimated - before.estimated)
	return float64(now.counted-before.counted) < rate*(added*1.2-float64(prompt)*0.8)
}

// wasCut sends the request again with a longer prompt, and next to no room for
// an answer. If the server read all of the prompt, its count must grow. A word
// of the padding is one token or more.
func (c *conversation) wasCut(ctx context.Context, sent call, r reply) (bool, error) {
	const padding, room, commonContext = 100, 16, 1024
	counted, answer := r.counted, 0
	if r.fromOllama {
		answer = r.written
	}
	sent.turns, sent.maxOutput = slices.Clone(sent.turns), room
	sent.turns[0].text += "\n" + strings.Repeat(" pad", padding+answer)
	longer, err := c.send(ctx, sent)
	if refusal, ok := provider.Suspect(err); ok && refusal.Invalid() {
		return false, nil // a server that speaks up drops nothing in silence
	}
	if err != nil || longer.counted == 0 || longer.counted >= counted+answer+padding/2 {
		return false, err
	}
	if longer.counted != counted || counted >= commonContext {
		return true, nil
	}
	// A stub reports one small number for every request.
	short, err := c.send(ctx, control(sent.dialect, nil))
	return err == nil && short.counted != counted, err
}
