// Package model asks an OpenAI-compatible chat model for JSON of any schema.
// Whatever goes wrong is an error: it is never an empty answer.
package model

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/provider"
)

// Client calls one model. It is safe for concurrent use.
type Client struct {
	Endpoint        provider.Endpoint
	Model           string
	MaxOutputTokens int
	Learned         *Learned
}

// Request is one prompt. System must ask for the answer as JSON and give its
// shape, as not every server enforces a schema.
type Request struct {
	System, User scrub.Text
	Tools        []Tool
}

// Schema describes an answer to the server and to the model.
type Schema struct {
	Name string
	// JSON is the JSON Schema. Strict mode needs every property required, no others allowed, and no bounds.
	JSON string
	// Keys lists the top-level properties, ending with the main one. Broken JSON
	// that has them counts as a failed answer, and is not passed over as prose.
	Keys []string
	// Reminder follows a reply that could not be read, and says what the shape is.
	Reminder string
}

// Format is a kind of answer, and how to read it.
type Format[T any] struct {
	Schema
	// Decode gets every JSON object in a reply. If it fails, the model is asked
	// again. Its error is shown to people, so it must not quote the reply.
	Decode func([]Object) (T, error)
}

// Tool is something that the model may look up before it answers.
type Tool struct {
	Name, Description string
	// Parameters is the JSON Schema of the arguments.
	Parameters map[string]any
	// Call gets valid JSON, which may not fit the schema. It words its own failures for the model.
	Call func(context.Context, json.RawMessage) scrub.Text
}

// Usage counts the calls that were answered, and the tokens that they reported.
type Usage struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// maxReasks is how often a model is asked again for an answer that can be read.
const maxReasks = 2

const askToFinish = "There are no more look-ups. Give your answer now, as the JSON object."

// Ask asks the model for an answer in this format. A prompt that is too long for
// it, or an answer cut off at its limit, gives fault.ModelIncomplete: a smaller
// request may then succeed. The usage is set even with an error.
func (f Format[T]) Ask(ctx context.Context, c *Client, request Request) (answer T, usage Usage, err error) {
	accept := func(text string) error {
		parsed, err := f.Parse(text)
		if err == nil {
			answer = parsed
		}
		return err
	}
	talk := c.begin(request, f.Schema, &usage)
	err = talk.run(ctx, accept)
	if talk.rounds > 0 && (fault.Is(err, fault.ModelIncomplete) || fault.Is(err, fault.ProviderRejected)) {
		// The prompt alone was accepted, so the look-ups are to blame.
		request.Tools = nil
		err = c.begin(request, f.Schema, &usage).run(ctx, accept)
	}
	return answer, usage, err
}

// Parse reads the answer in a model's message.
func (f Format[T]) Parse(text string) (answer T, err error) {
	objects, err := objectsIn(text, f.Keys)
	if err != nil {
		return answer, err
	}
	return f.Decode(objects)
}

// conversation is one attempt at a Request.
type conversation struct {
	*Client
	schema   Schema
	dialect  dialect
	messages []openai.ChatCompletionMessageParamUnion
	usage    *Usage

	tools      []Tool
	rounds     int // of tool calls
	toolBytes  int
	lastPrompt int // tokens, as the server counted them
}

func (c *Client) begin(request Request, schema Schema, usage *Usage) *conversation {
	return &conversation{
		Client: c, schema: schema, dialect: c.Learned.dialect(c), usage: usage, tools: request.Tools,
		messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage(request.System.String()), openai.UserMessage(request.User.String()),
		},
	}
}

func (c *conversation) run(ctx context.Context, accept func(string) error) error {
	for reasks := 0; ; {
		reply, err := c.ask(ctx)
		if err != nil {
			return err
		}
		if len(reply.ToolCalls) > 0 && c.mayLookUp() {
			c.lookUp(ctx, reply)
			continue
		}
		// Words beside a tool call are no final answer, whatever they look like.
		err = errors.New("it kept asking for look-ups")
		if len(reply.ToolCalls) == 0 {
			err = accept(string(reply.Content))
		}
		if err == nil {
			return nil
		}
		if reasks++; reasks > maxReasks {
			return fault.New(fault.ProviderMalformed, "the model gave no usable answer in %d tries: %v", reasks, err).
				WithHint("set review.model to a model that can answer in JSON")
		}
		c.messages = append(c.messages, openai.AssistantMessage(reply.echo()), openai.UserMessage(c.schema.Reminder))
	}
}
