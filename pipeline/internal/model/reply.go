package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/provider"
)

// reply is the model's turn, put together from a whole message or from a stream.
type reply struct {
	text, refusal string
	calls         []toolCall
	// thoughts holds the reasoning, by the name of its field.
	thoughts map[string]string
	// signed holds the fields that must go back to the server as they came.
	signed map[string]any
	finish string
	// counted is the size of the prompt as the server read it; 0 if it does not say.
	counted int
	// written is the size of the answer, reasoning included.
	written    int
	fromOllama bool
}

// message is a whole message, or a piece of a streamed one.
type message struct {
	Content          content
	Refusal          content
	ToolCalls        []toolCall `json:"tool_calls"`
	Reasoning        *content
	ReasoningContent *content `json:"reasoning_content"`
	ReasoningDetails []any    `json:"reasoning_details"`
	ExtraContent     any      `json:"extra_content"`
}

// content is a string or, from some servers, one or more typed parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var (
		parts []content
		part  struct {
			Type    string
			Text    *content
			Thought bool
		}
	)
	switch {
	case json.Unmarshal(data, (*string)(c)) == nil:
	case json.Unmarshal(data, &parts) == nil:
		for _, part := range parts {
			*c += part
		}
	case json.Unmarshal(data, &part) != nil || part.Type == "" && part.Text == nil:
		*c = content(data) // the answer itself, and not a string of it
	case part.Text != nil && !part.Thought && slices.Contains([]string{"", "text", "output_text"}, part.Type):
		*c = *part.Text
	}
	return nil
}

// read puts a reply together. It does not judge how that ended.
func (c *conversation) read(body []byte) (reply, error) {
	r := reply{thoughts: map[string]string{}, signed: map[string]any{}}
	events, streamed := provider.Events(body)
	answered, ended := false, !streamed
	for _, data := range events {
		if string(data) == "[DONE]" {
			ended = true
			continue
		}
		var event struct {
			Choices []struct {
				Message, Delta *message
				FinishReason   string `json:"finish_reason"`
				Error          any
			}
			Usage       map[string]any
			Fingerprint any `json:"system_fingerprint"`
		}
		if json.Unmarshal(data, &event) != nil {
			return reply{}, c.Endpoint.Malformed("a reply with no answer in it")
		}
		r.counted = cmp.Or(promptCount(event.Usage), r.counted)
		r.fromOllama = r.fromOllama || event.Fingerprint == "fp_ollama"
		if len(event.Choices) == 0 {
			continue
		}
		choice := event.Choices[0]
		r.add(cmp.Or(choice.Delta, choice.Message, &message{}), streamed)
		r.finish = cmp.Or(choice.FinishReason, r.finish)
		if choice.Error != nil {
			return reply{}, errStopped()
		}
		answered, ended = true, ended || r.finish != ""
	}
	switch {
	case !answered:
		return reply{}, c.Endpoint.Malformed("a reply with no answer in it")
	case !ended:
		return reply{}, errStopped()
	}
	// Gemini adds a colon and a detail.
	r.finish, _, _ = strings.Cut(strings.ToLower(r.finish), ":")
	return r, nil
}

// promptCount is 0 for a gateway that may leave cached tokens out of its count.
func promptCount(usage map[string]any) int {
	count, _ := usage["prompt_tokens"].(float64)
	details, _ := usage["prompt_tokens_details"].(map[string]any)
	if cached, _ := details["cached_tokens"].(float64); cached > count || usage["cache_read_input_tokens"] != nil {
		return 0
	}
	return int(count)
}

func (r *reply) add(m *message, streamed bool) {
	r.text += string(m.Content)
	r.refusal += string(m.Refusal)
	for name, thought := range map[string]*content{"reasoning": m.Reasoning, "reasoning_content": m.ReasoningContent} {
		if thought != nil {
			r.thoughts[name] += string(*thought)
		}
	}
	if len(m.ReasoningDetails) > 0 {
		earlier, _ := r.signed["reasoning_details"].([]any)
		r.signed["reasoning_details"] = append(earlier, m.ReasoningDetails...)
	}
	if m.ExtraContent != nil {
		r.signed["extra_content"] = m.ExtraContent
	}
	for _, piece := range m.ToolCalls {
		// In a stream, only the first piece of a call has its name.
		at := len(r.calls) - 1
		for at >= 0 && r.calls[at].Index != piece.Index {
			at--
		}
		if streamed && at >= 0 && piece.Function.Name == "" {
			r.calls[at].Function.Arguments += piece.Function.Arguments
		} else {
			r.calls = append(r.calls, piece)
		}
	}
}

func (r reply) finishHas(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(r.finish, word) })
}

// endedWell reports whether the server says, in a word that we know, that the model was done.
func (r reply) endedWell() bool {
	return r.finish == "" || r.finishHas("stop", "eos", "end_turn", "tool", "function_call", "complete") && r.finish != "incomplete"
}

// ranAway reports a model that wrote white space up to its limit, as some do under a JSON grammar.
func (r reply) ranAway() bool {
	return r.finish == "length" && len(r.text)-len(strings.TrimSpace(r.text)) > 200
}

// botchedCall is Gemini's report of a tool call that it could not parse.
func (r reply) botchedCall() bool { return r.finishHas("function_call_filter", "malformed") }

// failure is nil unless the server says that the answer is not whole.
func (r reply) failure() error {
	switch {
	case r.botchedCall():
		return nil
	case r.finishHas("length", "max_", "context", "limit", "truncat"):
		return fault.New(fault.ModelIncomplete, "the model's answer was cut off at its length limit").
			WithHint("raise review.max_output_tokens, or the server's context size; a reasoning model spends tokens on its reasoning too")
	case r.finishHas("filter", "safety", "recitation", "refusal", "sensitive", "prohibited", "block", "guardrail"):
		return errFiltered()
	case r.finishHas("error", "abort", "insufficient", "cancel", "timeout"):
		return errStopped()
	case r.refusal != "":
		return fault.New(fault.ModelRefused, "the model refused to answer")
	}
	return nil
}

func (r reply) thought() string {
	return cmp.Or(r.thoughts["reasoning_content"], r.thoughts["reasoning"])
}

// turn is the reply as it goes back to the server.
func (r reply) turn() turn {
	t := turn{role: "assistant", text: scrub.Clean(r.text).TrimSpace().String(), reasoning: r.signed}
	for name, thought := range r.thoughts {
		t.reasoning[name] = scrub.Clean(thought).String()
	}
	return t
}

func errFiltered() *fault.Error {
	return fault.New(fault.ModelRefused, "the provider's content filter stopped the answer")
}

func errStopped() error {
	return fault.New(fault.ProviderUnavailable, "the server stopped part way through the model's answer").Transient()
}
