package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/openai/openai-go/v3"

	"precedent/internal/scrub"
)

// Every round sends the whole conversation again, so these bound its cost.
const (
	maxToolRounds    = 5
	maxCallsPerRound = 8
	maxResultBytes   = 12_000
	maxToolBytes     = 48_000
)

type toolCall struct {
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
	// Extra is Gemini's signature of the call, which it wants back.
	Extra json.RawMessage `json:"extra_content"`
}

// arguments are a string that holds JSON or, from some servers, the JSON itself.
func (t toolCall) arguments() (json.RawMessage, bool) {
	text := string(t.Function.Arguments)
	_ = json.Unmarshal(t.Function.Arguments, &text)
	clean := json.RawMessage(cmp.Or(scrub.Clean(text).TrimSpace().String(), "{}"))
	if !json.Valid(clean) {
		// A server that parses the conversation would reject them in their turn.
		return json.RawMessage("{}"), false
	}
	return clean, true
}

func (c *conversation) mayLookUp() bool {
	return len(c.tools) > 0 && !c.dialect.noTools && c.rounds < maxToolRounds && c.toolBytes < maxToolBytes
}

// lookUp answers each of a message's tool calls, as the API demands, even those
// that it does not run.
func (c *conversation) lookUp(ctx context.Context, m message) {
	c.rounds++
	var (
		asked   openai.ChatCompletionAssistantMessageParam
		results []openai.ChatCompletionMessageParamUnion
	)
	if m.Content != "" {
		asked.Content.OfString = openai.String(m.echo())
	}
	for i, call := range m.ToolCalls {
		arguments, valid := call.arguments()
		echo := openai.ChatCompletionMessageFunctionToolCallParam{ID: cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", c.rounds, i))}
		echo.Function.Name, echo.Function.Arguments = scrub.Clean(call.Function.Name).String(), string(arguments)
		if call.Extra != nil {
			echo.SetExtraFields(map[string]any{"extra_content": call.Extra})
		}
		asked.ToolCalls = append(asked.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &echo})

		var result string
		switch at := slices.IndexFunc(c.tools, func(t Tool) bool { return t.Name == call.Function.Name }); {
		case at < 0:
			result = "There is no such tool."
		case !valid:
			result = "The arguments were not valid JSON."
		case i >= maxCallsPerRound || c.toolBytes >= maxToolBytes:
			result = "Not run: too many look-ups."
		default:
			result = fit(c.tools[at].Call(ctx, arguments))
		}
		c.toolBytes += len(result)
		results = append(results, openai.ToolMessage(result, echo.ID))
	}
	c.messages = append(append(c.messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &asked}), results...)
	if !c.mayLookUp() {
		// Ollama ignores tool_choice, so it is said in words too.
		c.messages = append(c.messages, openai.UserMessage(askToFinish))
	}
}

func fit(result scrub.Text) string {
	if result.Len() > maxResultBytes {
		return result.Truncate(maxResultBytes).String() + "\n[cut short]"
	}
	return cmp.Or(result.String(), "Nothing found.")
}
