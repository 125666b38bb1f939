package model

import (
	"encoding/json"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"precedent/pipeline/internal/provider"
)

// format is how firmly a server is held to JSON, from most to least.
type format int

const (
	strictSchema format = iota
	jsonObject
	plainText
)

// dialect is the form of request that a server takes.
type dialect struct {
	format  format
	noTools bool
	// completionTokens names the limit max_completion_tokens, not max_tokens.
	completionTokens bool
	maxOutput        int

	renamed bool // the limit's other name has been tried
	// doubtful marks a change that the server did not ask for in so many words,
	// or that suits one prompt only. It is not remembered.
	doubtful bool
}

// Learned holds the dialect that last worked. Sharing it between clients saves
// each of them from being refused in turn.
type Learned struct{ last atomic.Pointer[dialect] }

func (l *Learned) dialect(c *Client) dialect {
	if last := l.last.Load(); last != nil {
		return *last
	}
	// A server that wants max_completion_tokens rejects max_tokens, whereas
	// Ollama ignores the former and would write without limit.
	base := c.Endpoint.BaseURL
	return dialect{maxOutput: c.MaxOutputTokens, completionTokens: base == "" || strings.HasPrefix(base, provider.OpenAI)}
}

func (l *Learned) remember(d dialect) {
	if !d.doubtful {
		d.renamed = false
		l.last.Store(&d)
	}
}

// minOutputTokens still holds a few findings.
const minOutputTokens = 1000

// adapt changes the dialect to meet a refusal, and reports whether it could.
// Every change is one way, so asking again comes to an end.
func (d *dialect) adapt(refusal *provider.Refusal, sentTools bool) bool {
	aboutLimit := refusal.Mentions("max_tokens", "max_completion_tokens")
	overLimit := aboutLimit && refusal.Mentions("too large", "at most", "less than", "maximum", "range", "exceed")
	switch {
	case overLimit && d.maxOutput >= 2*minOutputTokens:
		d.maxOutput /= 2
		d.doubtful = d.doubtful || refusal.Mentions("context")
	case refusal.TooLarge():
		return false
	case aboutLimit && !overLimit && !d.renamed:
		d.completionTokens, d.renamed = !d.completionTokens, true
	case d.format < plainText && refusal.Mentions("response_format", "response format", "schema", "json_object", "json mode", "structured output", "grammar"):
		d.format++
	case sentTools && refusal.Mentions("tool", "function"):
		d.noTools = true
		// Groq rejects a request when the model botches one call.
		d.doubtful = d.doubtful || refusal.Mentions("tool_use_failed")
	case !aboutLimit && (sentTools || d.format < plainText):
		// A gateway may hide the reason.
		d.format, d.noTools, d.doubtful = plainText, true, true
	default:
		return false
	}
	return true
}

// params leaves out temperature and seed: reasoning models reject them.
func (c *conversation) params() openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: c.Model, Messages: c.messages}
	if limit := openai.Int(int64(c.dialect.maxOutput)); c.dialect.completionTokens {
		params.MaxCompletionTokens = limit
	} else {
		params.MaxTokens = limit
	}
	switch c.dialect.format {
	case strictSchema:
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: c.schema.Name, Strict: openai.Bool(true), Schema: json.RawMessage(c.schema.JSON)},
		}
	case jsonObject:
		params.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	}
	if c.dialect.noTools {
		return params
	}
	for _, tool := range c.tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.Parameters,
		}))
	}
	if len(c.tools) > 0 && !c.mayLookUp() {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	return params
}
