package model

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"precedent/pipeline/internal/provider"
)

// turn is one message after the system's. Its text is scrubbed.
type turn struct {
	role, text string
	calls      []openai.ChatCompletionMessageToolCallUnionParam
	callID     string
	// reasoning holds the fields that some servers want back with the model's turn.
	reasoning map[string]any
}

// call is all that one request holds.
type call struct {
	dialect
	system string
	turns  []turn
	tools  []Tool
	// final asks for the answer, with no further look-up.
	final bool
}

// sendsFormat is false while look-ups are allowed. A server that applies the
// schema as a grammar leaves the model no way to write a tool call.
func (r call) sendsFormat() bool {
	return r.format != plainText && (len(r.tools) == 0 || r.final && !r.openEnded)
}

func (r call) messages() (messages []openai.ChatCompletionMessageParamUnion) {
	if !r.noSystem {
		messages = append(messages, openai.SystemMessage(r.system))
	}
	for i, t := range r.turns {
		switch {
		case i == 0 && r.noSystem:
			messages = append(messages, openai.UserMessage(r.system+"\n\n"+t.text))
		case t.role == "user":
			messages = append(messages, openai.UserMessage(t.text))
		case t.role == "tool":
			messages = append(messages, openai.ToolMessage(t.text, t.callID))
		default:
			said := openai.ChatCompletionAssistantMessageParam{ToolCalls: t.calls}
			if t.text != "" {
				said.Content.OfString = openai.String(t.text)
			}
			if !r.noReasoning {
				said.SetExtraFields(t.reasoning)
			}
			messages = append(messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &said})
		}
	}
	return messages
}

// params leaves out temperature and seed: reasoning models reject them.
func (c *conversation) params(r call) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: c.Model, Messages: r.messages()}
	if limit := openai.Int(int64(r.maxOutput)); r.completionTokens {
		params.MaxCompletionTokens = limit
	} else {
		params.MaxTokens = limit
	}
	switch {
	case !r.sendsFormat():
	case r.format == strictSchema:
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: c.schema.Name, Strict: openai.Bool(true), Schema: json.RawMessage(c.schema.JSON)},
		}
	default:
		params.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	}
	for _, tool := range r.tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.Parameters,
		}))
	}
	if len(r.tools) > 0 && r.final && !r.openEnded {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	extra := map[string]any{}
	if r.stream {
		extra["stream"] = true
	}
	if r.stream && !r.noUsage {
		extra["stream_options"] = map[string]bool{"include_usage": true}
	}
	maps.Copy(extra, c.Endpoint.Extra.Body)
	params.SetExtraFields(extra)
	return params
}

// templateTokens covers what a server's chat template adds to a request.
// Beside that no token is shorter than a byte, so bytes bound tokens.
const templateTokens = 500

// send makes one metered request.
func (c *conversation) send(ctx context.Context, r call) (reply, error) {
	params := c.params(r)
	encoded, err := json.Marshal(params)
	if err != nil {
		return reply{}, err
	}
	bound := provider.Tokens{Input: len(encoded) + templateTokens, Output: r.maxOutput}
	body, used, err := c.Endpoint.Call(ctx, bound, func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewChatCompletionService(options...)
		_, err := service.New(ctx, params)
		return err
	})
	if err != nil {
		return reply{}, err
	}
	c.usage.Calls++
	c.usage.InputTokens += used.Input
	c.usage.OutputTokens += used.Output
	got, err := c.read(body)
	got.written = min(used.Output, r.maxOutput)
	return got, err
}
