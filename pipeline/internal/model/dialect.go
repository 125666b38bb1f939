package model

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"precedent/internal/fault"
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
	format    format
	maxOutput int
	// completionTokens names the limit max_completion_tokens, not max_tokens.
	completionTokens bool
	stream           bool
	noUsage          bool // a stream is not asked to report its tokens
	noTools          bool
	noSystem         bool // the instructions open the user's turn
	noReasoning      bool // the model's reasoning is not sent back
	openEnded        bool // look-ups are ended by words alone, with no tool_choice or format

	// reason is what the server said when it last refused a fuller form.
	reason string
}

// Learned holds the dialect that last worked. Sharing it between clients saves
// each of them from being refused in turn.
type Learned struct{ last atomic.Pointer[lesson] }

type lesson struct {
	dialect
	until time.Time
}

// lessonLasts bounds what one odd refusal can cost a worker that runs for months.
const lessonLasts = time.Hour

func (l *Learned) dialect(c *Client) dialect {
	if last := l.last.Load(); last != nil && time.Now().Before(last.until) {
		return last.dialect
	}
	// A server that wants max_completion_tokens rejects max_tokens, whereas
	// Ollama ignores the former and would write without limit.
	base := c.Endpoint.BaseURL
	return dialect{
		maxOutput: c.MaxOutputTokens, completionTokens: base == "" || strings.HasPrefix(base, provider.OpenAI),
		stream: c.Endpoint.Extra.Body["stream"] == true,
	}
}

// learn shares the conversation's dialect, if it has changed. A lesson is not
// renewed by use, so the fullest form is tried again in time.
func (c *conversation) learn() {
	if c.dialect != c.shared {
		c.shared = c.dialect
		c.Learned.last.Store(&lesson{c.dialect, time.Now().Add(lessonLasts)})
	}
}

// minOutputTokens still holds a few findings.
const minOutputTokens = 1000

// followHint changes the dialect as the refusal's words suggest, and reports
// whether they did. That spares the paid calls of a probe. Every change is one
// way, so asking again comes to an end.
func (c *conversation) followHint(refusal *provider.Refusal, sent call) bool {
	d := &c.dialect
	aboutLimit := refusal.Mentions("max_tokens", "max_completion_tokens")
	overLimit := aboutLimit && refusal.Mentions("too large", "at most", "less than", "maximum", "range", "exceed")
	switch {
	case overLimit && !refusal.Mentions("context") && d.maxOutput >= 2*minOutputTokens:
		d.maxOutput /= 2
	case refusal.TooLarge():
		return false
	case aboutLimit && !overLimit && d.completionTokens == c.shared.completionTokens:
		d.completionTokens = !d.completionTokens
	case sent.sendsFormat() && refusal.Mentions("response_format", "response format", "schema", "json_object", "json mode", "structured output", "grammar"):
		d.format++
	// Groq says tool_use_failed when the model botches one call, which is no lesson.
	case len(sent.tools) > 0 && refusal.Mentions("tool", "function") && !refusal.Mentions("tool_use_failed"):
		d.noTools = true
	default:
		return false
	}
	return true
}

// probe finds the fullest dialect that the server takes, whatever its refusals
// say. It sends a short prompt of ours in the plainest form, and then puts back
// one feature at a time. If no form is taken, the request was not to blame, and
// it returns refused.
func (c *conversation) probe(ctx context.Context, tools []Tool, refusal *provider.Refusal, refused error) error {
	var stop error
	takes := func(d dialect) bool {
		if stop != nil {
			return false
		}
		_, err := c.send(ctx, control(d, tools))
		if _, suspect := provider.Suspect(err); !suspect && !fault.Is(err, fault.ProviderMalformed) {
			stop = err
		}
		return err == nil
	}
	best, ok := c.plainest(takes, refusal)
	if !ok {
		return cmp.Or(stop, refused)
	}
	full := c.shared
	full.completionTokens, full.stream, full.noUsage = best.completionTokens, best.stream, best.noUsage
	if takes(full) {
		c.dialect = full
		return nil
	}
	best.reason = refusal.Reason
	try := func(change func(*dialect)) bool {
		d := best
		change(&d)
		if d == best || takes(d) {
			best = d
		}
		return d == best
	}
	try(func(d *dialect) { d.noSystem = full.noSystem })
	for f := full.format; !try(func(d *dialect) { d.format = f }); {
		f++
	}
	for n := full.maxOutput; !try(func(d *dialect) { d.maxOutput = max(n, d.maxOutput) }); {
		n /= 2
	}
	if len(tools) == 0 {
		best.noTools = full.noTools
	}
	try(func(d *dialect) { d.noTools = full.noTools })
	if stop != nil && !fault.Is(stop, fault.ProviderRateLimited) {
		return stop
	}
	// After a rate limit, which the next probe would meet too, what is known to work
	// is kept. The output limit is the exception, as a low one fails reviews.
	if stop != nil && best.maxOutput <= minOutputTokens {
		best.maxOutput = full.maxOutput
	}
	c.dialect = best
	c.learn()
	return stop
}

// plainest finds a form with nothing optional in it. Some servers know the limit
// only by its other name, and some answer only in a stream.
func (c *conversation) plainest(takes func(dialect) bool, refusal *provider.Refusal) (dialect, bool) {
	plain := c.dialect
	plain.format, plain.noTools, plain.noSystem, plain.maxOutput = plainText, true, true, min(plain.maxOutput, minOutputTokens)
	renamed, streamed, bare := plain, plain, plain
	renamed.completionTokens = !plain.completionTokens
	streamed.stream = true
	both := renamed
	both.stream = true
	bare.stream, bare.noUsage = true, true
	for _, d := range []dialect{plain, renamed, streamed, both, bare} {
		if takes(d) {
			return d, true
		}
		if !refusal.Invalid() && refusal.Status != http.StatusNotAcceptable {
			break // an outage or a bad key, which needs no more requests
		}
	}
	return plain, false
}

// control is a request that no server could refuse for its size or its words.
func control(d dialect, tools []Tool) call {
	r := call{dialect: d, system: "This tests a connection.", turns: []turn{{role: "user", text: "Reply at once, with the shortest JSON that you can."}}}
	if !d.noTools {
		r.tools = tools
	}
	return r
}
