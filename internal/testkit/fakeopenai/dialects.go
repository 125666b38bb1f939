package fakeopenai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Dialect is how a provider departs from OpenAI's documented behaviour.
type Dialect struct {
	// Base is the path that stands in place of /v1.
	Base string
	// Context is the room for a prompt, in tokens; 0 is no limit. Without Overflow,
	// what does not fit is dropped in silence, as Ollama does.
	Context int
	// Halves cuts a lone message to half the context, as newer Ollamas do, and not to all of it.
	Halves bool
	// Fingerprint is sent as system_fingerprint.
	Fingerprint string
	// Overflow returns the refusal of a prompt and an output limit of these sizes, or nil.
	Overflow func(prompt, output, context int) *Fault
	// Refuse returns the refusal of a request, or nil.
	Refuse func(Request) *Fault
	// SchemaBarsCalls applies a schema as a grammar, so that no tool call can be written.
	SchemaBarsCalls bool
	// Fenced is for a server that ignores response_format: answers come in Markdown.
	Fenced bool
	// Reasoning names a field that comes with each tool call, and must be sent back.
	Reasoning string
	// FixedWidth ignores the dimensions that an embedding request asks for.
	FixedWidth bool
}

// Dialects are by the provider's name. docs/providers.md says which behaviours
// were seen on a real server; the rest follow documentation and published errors.
var Dialects = map[string]Dialect{
	"OpenAI": {Refuse: asOpenAI},
	"Azure":  {Base: "/openai/v1", Refuse: asOpenAI},
	"Anthropic": {Fenced: true, Refuse: func(r Request) *Fault {
		return when(r.Path == Embeddings, Error(http.StatusNotFound, "not_found_error", "Not found"))
	}},
	"Gemini": {Base: "/v1beta/openai", Reasoning: "extra_content", Refuse: func(r Request) *Fault {
		return when(r.Has("tools") && r.Has("response_format"), &Fault{Status: http.StatusBadRequest, Body: `[{"error":{"code":400,"status":"INVALID_ARGUMENT",` +
			`"message":"Function calling with a response mime type: 'application/json' is unsupported"}}]`})
	}},
	"OpenRouter": {Base: "/api/v1", Reasoning: "reasoning_details", Context: 36_000,
		Refuse: func(r Request) *Fault {
			return when(r.Has("tool_choice"), Error(http.StatusNotFound, "", "No endpoints found that support the provided 'tool_choice' value."))
		},
		Overflow: func(prompt, _, context int) *Fault {
			body, _ := json.Marshal(map[string]any{"error": map[string]any{
				"code": 400, "message": "Provider returned error", "metadata": map[string]string{"raw": invalid("prompt is too long").Body},
			}})
			return when(prompt > context, &Fault{Status: http.StatusBadRequest, Body: string(body)})
		},
	},
	"DeepSeek": {Reasoning: "reasoning_content", Refuse: func(r Request) *Fault {
		return when(strings.Contains(r.Body, `"json_schema"`), invalid("This response_format type is unavailable now"))
	}},
	"Ollama": {Context: 4096, SchemaBarsCalls: true, Fingerprint: "fp_ollama"},
	"vLLM": {Context: 8192, SchemaBarsCalls: true,
		Refuse: func(r Request) *Fault {
			return when(r.Has("dimensions"), invalid("This model does not support matryoshka representation"))
		},
		Overflow: func(prompt, output, context int) *Fault {
			return when(prompt+output > context, invalid(fmt.Sprintf("This model's maximum context length is %d tokens. "+
				"However, you requested %d output tokens and your prompt contains %d input tokens.", context, output, prompt)))
		},
	},
	"llama.cpp": {Context: 8192, SchemaBarsCalls: true, FixedWidth: true,
		Refuse: func(r Request) *Fault {
			return when(slices.ContainsFunc(r.Inputs, func(input string) bool { return Tokens(input) > 512 }),
				Error(http.StatusInternalServerError, "", "input is too large to process. increase the physical batch size (current batch size: 512)"))
		},
		Overflow: func(prompt, _, context int) *Fault {
			return when(prompt > context, invalid(fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens), try increasing it", prompt, context)))
		},
	},
}

func when(holds bool, fault *Fault) *Fault {
	if holds {
		return fault
	}
	return nil
}

// asOpenAI refuses what OpenAI's reasoning models do.
func asOpenAI(r Request) *Fault {
	if r.Has("max_tokens") {
		return invalid("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	}
	return when(r.Model == "gpt-5.6" && r.Has("tools") && !strings.Contains(r.Body, `"reasoning_effort":"none"`),
		invalid("Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "+
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'."))
}

// fit drops whole messages, oldest first, but for the system's and the last.
// If that is not enough, only the end of the prompt is kept.
func (d Dialect) fit(messages []Message) (kept []Message, tokens int) {
	kept = slices.Clone(messages)
	for d.Context > 0 && d.Overflow == nil && tokensOf(kept) > d.Context {
		oldest := slices.IndexFunc(kept, func(m Message) bool { return m.Role != "system" })
		if last := &kept[len(kept)-1]; oldest == len(kept)-1 {
			if tokens = d.Context; d.Halves {
				tokens = d.Context/2 + 2
			}
			last.Content = last.Content[max(len(last.Content)-4*tokens, 0):]
			return kept[oldest:], tokens
		}
		kept = slices.Delete(kept, oldest, oldest+1)
	}
	return kept, tokensOf(kept)
}

func tokensOf(messages []Message) (tokens int) {
	for _, m := range messages {
		tokens += Tokens(m.Content)
	}
	return tokens
}

// thought is the value of a Dialect's Reasoning field.
func (d Dialect) thought() any {
	if d.Reasoning == "reasoning_content" {
		return "I should look."
	}
	return []any{map[string]string{"signature": "c2lnbmVk"}}
}

// lacksReasoning reports whether a tool call came back without its Reasoning field.
func (d Dialect) lacksReasoning(r Request) bool {
	field, _ := json.Marshal(map[string]any{d.Reasoning: d.thought()})
	return d.Reasoning != "" && strings.Count(r.Body, string(field[1:len(field)-1])) < strings.Count(r.Body, `"tool_calls"`)
}
