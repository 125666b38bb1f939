// Package model asks an OpenAI-compatible chat model for a review. Whatever
// goes wrong is an error: it is never an answer with no findings.
package model

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/provider"
)

// Client reviews with one model. It is safe for concurrent use.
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

// Tool is something that the model may look up before it answers.
type Tool struct {
	Name, Description string
	// Parameters is the JSON Schema of the arguments.
	Parameters map[string]any
	// Call gets valid JSON, which may not fit the schema. It words its own failures for the model.
	Call func(context.Context, json.RawMessage) scrub.Text
}

// Answer is what the model found. Its findings have no lines or fingerprint yet.
type Answer struct {
	Summary  scrub.Text
	Findings []finding.Finding
	Usage    Usage
}

// Usage counts the calls that were answered, and the tokens that they reported.
type Usage struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// maxReasks is how often a model is asked again for an answer that can be read.
const maxReasks = 2

const (
	askAgain = `That could not be read. Reply with one JSON object and nothing else: ` +
		`{"summary": string, "findings": [{"file", "quoted_code", "severity", "category", "title", "rationale", "suggested_patch"}]}. ` +
		`Keep every finding that you made.`
	askToFinish = "There are no more look-ups. Give your answer now, as the JSON object."
)

// Review asks the model. A prompt that is too long for it, or an answer cut off
// at its limit, gives fault.ModelIncomplete: a smaller diff may then succeed.
// Usage is set even with an error.
func (c *Client) Review(ctx context.Context, request Request) (Answer, error) {
	var usage Usage
	talk := c.begin(request, &usage)
	answer, err := talk.run(ctx)
	if talk.rounds > 0 && (fault.Is(err, fault.ModelIncomplete) || fault.Is(err, fault.ProviderRejected)) {
		// The prompt alone was accepted, so the look-ups are to blame.
		request.Tools = nil
		answer, err = c.begin(request, &usage).run(ctx)
	}
	answer.Usage = usage
	return answer, err
}

// conversation is one attempt at a Request.
type conversation struct {
	*Client
	dialect  dialect
	messages []openai.ChatCompletionMessageParamUnion
	usage    *Usage

	tools      []Tool
	rounds     int // of tool calls
	toolBytes  int
	lastPrompt int // tokens, as the server counted them
}

func (c *Client) begin(request Request, usage *Usage) *conversation {
	return &conversation{
		Client: c, dialect: c.Learned.dialect(c), usage: usage, tools: request.Tools,
		messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage(request.System.String()), openai.UserMessage(request.User.String()),
		},
	}
}

func (c *conversation) run(ctx context.Context) (Answer, error) {
	for reasks := 0; ; {
		reply, err := c.ask(ctx)
		if err != nil {
			return Answer{}, err
		}
		if len(reply.ToolCalls) > 0 && c.mayLookUp() {
			c.lookUp(ctx, reply)
			continue
		}
		// Words beside a tool call are no final answer, whatever they look like.
		answer, err := parse(string(reply.Content))
		if len(reply.ToolCalls) > 0 {
			err = errors.New("it kept asking for look-ups")
		}
		if err == nil {
			return answer, nil
		}
		if reasks++; reasks > maxReasks {
			return Answer{}, fault.New(fault.ProviderMalformed, "the model gave no usable answer in %d tries: %v", reasks, err).
				WithHint("set review.model to a model that can answer in JSON")
		}
		c.messages = append(c.messages, openai.AssistantMessage(reply.echo()), openai.UserMessage(askAgain))
	}
}
