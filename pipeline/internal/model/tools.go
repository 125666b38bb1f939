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
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments arguments
	}
	// Extra is Gemini's signature of the call, which it wants back.
	Extra json.RawMessage `json:"extra_content"`
}

// arguments are a string that holds JSON or, from some servers, the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// callsInText finds the calls that a server with no parser for them leaves in the message.
func (c *conversation) callsInText(text string) (calls []toolCall) {
	objects, _ := objectsIn(text, c.schema.Keys)
	for _, object := range objects {
		var call toolCall
		call.Function.Name, _ = object["name"].(string)
		for _, key := range []string{"arguments", "parameters"} {
			given, _ := json.Marshal(object[key])
			_ = call.Function.Arguments.UnmarshalJSON(given)
		}
		if call.Function.Arguments != "" && slices.ContainsFunc(c.tools, func(t Tool) bool { return t.Name == call.Function.Name }) {
			calls = append(calls, call)
		}
	}
	return calls
}

func (t toolCall) arguments() (json.RawMessage, bool) {
	text := string(t.Function.Arguments)
	clean := json.RawMessage(cmp.Or(scrub.Clean(text).TrimSpace().String(), "{}"))
	if !json.Valid(clean) {
		// A server that parses the conversation would reject them in their turn.
		return json.RawMessage("{}"), false
	}
	return clean, true
}

func (c *conversation) mayLookUp() bool {
	return len(c.tools) > 0 && !c.dialect.noTools && c.reasks == 0 && c.rounds < maxToolRounds && c.toolBytes < maxToolBytes
}

// lookUp answers each of a message's tool calls, as the API demands, even those
// that it does not run.
func (c *conversation) lookUp(ctx context.Context, r reply) {
	c.rounds++
	asked := r.turn()
	var results []turn
	for i, call := range r.calls {
		arguments, valid := call.arguments()
		// Mistral takes only ids of nine letters and digits.
		echo := openai.ChatCompletionMessageFunctionToolCallParam{ID: cmp.Or(call.ID, fmt.Sprintf("call%d%04d", c.rounds, i))}
		echo.Function.Name, echo.Function.Arguments = scrub.Clean(call.Function.Name).String(), string(arguments)
		if call.Extra != nil {
			echo.SetExtraFields(map[string]any{"extra_content": call.Extra})
		}
		asked.calls = append(asked.calls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &echo})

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
		results = append(results, turn{role: "tool", text: result, callID: echo.ID})
	}
	c.turns = append(append(c.turns, asked), results...)
	if !c.mayLookUp() {
		// Ollama ignores tool_choice, so it is said in words too.
		c.turns = append(c.turns, turn{role: "user", text: askToFinish})
	}
}

func fit(result scrub.Text) string {
	if result.Len() > maxResultBytes {
		return result.Truncate(maxResultBytes).String() + "\n[cut short]"
	}
	return cmp.Or(result.String(), "Nothing found.")
}
