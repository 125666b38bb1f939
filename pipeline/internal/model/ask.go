package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/provider"
)

// templateTokens covers what a server's chat template adds to a request.
// Beside that no token is shorter than a byte, so bytes bound tokens.
const templateTokens = 500

// ask gets the model's next message. While the server rejects the form of the
// request, it tries a plainer one.
func (c *conversation) ask(ctx context.Context) (message, error) {
	for {
		params := c.params()
		encoded, err := json.Marshal(params)
		if err != nil {
			return message{}, err
		}
		bound := provider.Tokens{Input: len(encoded) + templateTokens, Output: c.dialect.maxOutput}
		body, used, err := c.Endpoint.Call(ctx, bound, func(ctx context.Context, options ...option.RequestOption) error {
			service := openai.NewChatCompletionService(options...)
			_, err := service.New(ctx, params)
			return err
		})
		var refusal *provider.Refusal
		switch {
		case err == nil:
			c.Learned.remember(c.dialect)
			c.usage.Calls++
			c.usage.InputTokens += used.Input
			c.usage.OutputTokens += used.Output
			if c.promptWasCut(used.Input) {
				return message{}, fault.New(fault.ModelIncomplete, "the server read only %d tokens of the prompt", used.Input).
					WithHint("lower review.max_input_tokens, or raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama)")
			}
			return c.read(body)
		case !errors.As(err, &refusal) || !refusal.Invalid():
			return message{}, err
		case refusal.Mentions("content_filter", "content management policy", "content_policy"):
			return message{}, errFiltered()
		case c.dialect.adapt(refusal, len(params.Tools) > 0):
			if c.dialect.noTools && c.rounds > 0 {
				return message{}, err
			}
		case refusal.TooLarge():
			return message{}, fault.New(fault.ModelIncomplete, "the prompt is too long for the model").
				WithHint("lower review.max_input_tokens or review.max_output_tokens to fit the model's context")
		default:
			return message{}, err
		}
	}
}

// promptWasCut spots a server that drops what does not fit its context and says
// nothing, as Ollama does. The sign is a prompt that shrank as the conversation
// grew, or one counted at just a context's size and too low for its text.
func (c *conversation) promptWasCut(counted int) bool {
	const (
		contextUnit   = 1024 // context sizes are multiples of this
		slack         = 8
		bytesPerToken = 4 // white space aside; code and prose both come in under it
	)
	before := c.lastPrompt
	c.lastPrompt = counted
	if counted > 0 && before >= 2*contextUnit && counted < before/2 {
		return true
	}
	if counted+slack < 2*contextUnit || (counted+slack)%contextUnit > 2*slack {
		return false
	}
	dense := 0
	for _, m := range c.messages {
		if text, ok := m.GetContent().AsAny().(*string); ok {
			for word := range strings.FieldsSeq(*text) {
				dense += len(word)
			}
		}
	}
	return dense > counted*bytesPerToken
}

// message is the model's turn, as the server sent it.
type message struct {
	Content   content
	Refusal   string
	ToolCalls []toolCall `json:"tool_calls"`
}

// echo is the message as it goes back to the server in later turns.
func (m message) echo() string {
	return cmp.Or(scrub.Clean(string(m.Content)).TrimSpace().String(), "(no text)")
}

// content is a string or, from some servers, a list of typed parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return nil
}

// read returns the message in a reply, if the model finished it.
func (c *conversation) read(body []byte) (message, error) {
	var reply struct {
		Choices []struct {
			Message      message
			FinishReason string `json:"finish_reason"`
		}
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Choices) == 0 {
		return message{}, c.Endpoint.Malformed("a reply with no answer in it")
	}
	choice := reply.Choices[0]
	switch strings.ToLower(choice.FinishReason) {
	case "length", "max_tokens", "model_length":
		return message{}, fault.New(fault.ModelIncomplete, "the model's answer was cut off at its length limit").
			WithHint("raise review.max_output_tokens; a reasoning model spends them on its reasoning too")
	case "content_filter", "safety", "recitation", "refusal":
		return message{}, errFiltered()
	case "error", "abort", "insufficient_system_resource":
		return message{}, fault.New(fault.ProviderUnavailable, "the server stopped part way through the model's answer").Transient()
	}
	if choice.Message.Refusal != "" {
		return message{}, fault.New(fault.ModelRefused, "the model refused to answer")
	}
	return choice.Message, nil
}

func errFiltered() error {
	return fault.New(fault.ModelRefused, "the provider's content filter stopped the answer")
}
