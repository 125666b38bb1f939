// Package model asks an OpenAI-compatible chat model for JSON of any schema.
// Whatever goes wrong is an error: it is never an empty answer.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// GivenUp names what the server would not take, of output_tokens, schema,
	// system_role and tools. Reason is what it said, if anything.
	GivenUp []string `json:"-"`
	Reason  string   `json:"-"`
}

// maxReasks is how often a model is asked again for an answer that can be read.
const maxReasks = 2

const askToFinish = "There are no more look-ups. Give your answer now, as the JSON object."

// Ask asks the model for an answer in this format. A prompt that is too long for
// it, or an answer cut off at its limit, gives fault.ModelIncomplete: a smaller
// request may then succeed. The usage is set even with an error.
func (f Format[T]) Ask(ctx context.Context, c *Client, request Request) (answer T, usage Usage, err error) {
	d := c.Learned.dialect(c)
	talk := &conversation{
		Client: c, schema: f.Schema, system: request.System.String(), tools: request.Tools, usage: &usage,
		dialect: d, shared: d, attempt: attempt{turns: []turn{{role: "user", text: request.User.String()}}},
	}
	err = talk.run(ctx, func(text string) error {
		parsed, err := f.Parse(text)
		if err == nil {
			answer = parsed
		}
		return err
	})
	if err == nil {
		usage.GivenUp, usage.Reason = talk.givenUp()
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

// conversation is the work on one Request.
type conversation struct {
	*Client
	schema Schema
	system string
	tools  []Tool
	usage  *Usage
	// dialect is the form in use, and shared the one that other conversations know.
	dialect, shared dialect
	// lostTools and reason record what this prompt alone had to do without.
	lostTools bool
	reason    string
	attempt
}

// attempt is what a conversation forgets when it starts again.
type attempt struct {
	turns     []turn
	limit     int // on the output, if this prompt needs a lower one
	reasks    int
	rounds    int // of tool calls
	toolBytes int
	probed    bool // the form of the next request is known to be taken
	last      tally
	doubt     bool // whether the server has read the whole conversation
}

func (c *conversation) run(ctx context.Context, accept func(string) error) error {
	for {
		r, err := c.ask(ctx)
		if err == nil {
			err = r.failure()
		}
		switch {
		case r.ranAway() && c.next().sendsFormat():
			c.dialect.format = plainText
		case fault.Is(err, fault.ModelIncomplete) && c.rounds > 0:
			// The prompt alone was accepted, so the look-ups are to blame.
			c.restartWithoutTools()
		case err != nil:
			return err
		case r.botchedCall() && len(c.next().tools) > 0:
			c.restartWithoutTools()
		case len(r.calls) > 0 && c.mayLookUp():
			c.lookUp(ctx, r)
		case strings.TrimSpace(r.text) == "" && r.thought() != "" && c.next().sendsFormat():
			// The grammar held the model to JSON before it had closed its reasoning.
			c.dialect.format = plainText
		default:
			if err = c.take(r, accept); err == nil {
				return nil
			}
			if c.reasks == maxReasks {
				return fault.New(fault.ProviderMalformed, "the model gave no usable answer in %d tries: %v", maxReasks+1, err).
					WithHint("set review.model to a model that can answer in JSON")
			}
			said := r.turn()
			said.text = cmp.Or(said.text, "(no text)")
			c.turns = append(c.turns, said, turn{role: "user", text: c.schema.Reminder})
			c.reasks++
		}
	}
}

// take has the caller read a reply as the answer.
func (c *conversation) take(r reply, accept func(string) error) error {
	switch thought := strings.TrimSpace(r.thought()); {
	case len(r.calls) > 0 || r.botchedCall():
		// Words beside a tool call are no final answer, whatever they look like.
		return errors.New("it kept asking for look-ups")
	case !r.endedWell() && !c.listsSomething(r.text):
		// An unknown ending may be a failure, which must not pass for an empty list.
		return fmt.Errorf("the server ended it as %.40q", scrub.Clean(r.finish).String())
	case strings.TrimSpace(r.text) != "" || thought == "":
		return accept(r.text)
	case json.Valid([]byte(thought)) || c.reasks == maxReasks && c.listsSomething(thought):
		// Some servers file the whole output as reasoning. Among other words an
		// answer may be only a draft, so it is the last resort, and never if empty.
		return accept(thought)
	}
	return errors.New("it held reasoning and no answer")
}

// listsSomething reports whether text holds an answer whose main list has entries.
func (c *conversation) listsSomething(text string) bool {
	objects, _ := objectsIn(text, c.schema.Keys)
	return slices.ContainsFunc(objects, func(object Object) bool {
		list, _ := object.Field(c.schema.Keys[len(c.schema.Keys)-1]).([]any)
		return len(list) > 0
	})
}
