package model

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/provider"
)

// ask gets the model's next message. While the server refuses, it looks for a
// request that will be taken: first in another form, then with less in it.
func (c *conversation) ask(ctx context.Context) (reply, error) {
	for c.probed = false; ; {
		sent := c.next()
		r, err := c.send(ctx, sent)
		refusal, suspect := provider.Suspect(err)
		switch {
		case err == nil:
			c.learn()
			if len(r.calls) == 0 {
				r.calls = c.callsInText(r.text)
			}
			return r, c.checkWhole(ctx, sent, r)
		case !suspect:
			return reply{}, err
		case refusal.Invalid() && refusal.Mentions("content_filter", "content management policy", "content_policy"):
			return reply{}, refusal.Explain(errFiltered())
		case c.rounds > 0 && sent.final && !sent.openEnded && refusal.Invalid() && !refusal.TooLarge():
			c.dialect.openEnded = true
		case c.rounds == 0 && !c.probed && refusal.Invalid() && c.followHint(refusal, sent):
			c.dialect.reason = refusal.Reason
		case !c.probed && !refusal.TooLarge():
			c.probed = true
			if err := c.probe(ctx, sent.tools, refusal, err); err != nil {
				return reply{}, err
			}
			if c.dialect.noTools && c.rounds > 0 {
				c.restartWithoutTools()
			}
		case refusal.Status == http.StatusForbidden:
			// The key is good, so this is moderation, or a firewall that dislikes the code.
			return reply{}, refusal.Explain(errFiltered())
		case !c.lighten(refusal, sent):
			return reply{}, errPrompt(refusal)
		}
	}
}

// lighten takes something out of a request whose form the server accepts, and
// reports whether there was anything left to take.
func (c *conversation) lighten(refusal *provider.Refusal, sent call) bool {
	c.reason = refusal.Reason
	// An error of the server's may have been billed, so it gets fewer tries.
	free := refusal.Invalid()
	notSize := free && !refusal.TooLarge()
	switch {
	case sent.maxOutput >= 2*minOutputTokens && free:
		// vLLM and others count the output limit against the context.
		c.limit = sent.maxOutput / 2
	case sent.maxOutput > minOutputTokens && !free:
		c.limit = minOutputTokens
	case notSize && !sent.noReasoning && slices.ContainsFunc(c.turns, func(t turn) bool { return len(t.reasoning) > 0 }):
		c.limit, c.dialect.noReasoning = 0, true
	case len(sent.tools) > 0 && (c.rounds > 0 || !refusal.TooLarge()):
		if notSize && c.rounds == 1 {
			// It offers tools but does not take their results, so each prompt would pay for one round.
			c.dialect.noTools, c.dialect.reason = true, refusal.Reason
		}
		c.restartWithoutTools()
	default:
		return false
	}
	return true
}

// errPrompt blames the prompt, so that the caller tries a smaller one.
func errPrompt(refusal *provider.Refusal) error {
	what := "the prompt is too long for the model"
	if !refusal.TooLarge() {
		what = "the server takes a short prompt, but not this one (" + refusal.Error() + ")"
	}
	err := fault.New(fault.ModelIncomplete, "%s", what).WithHint("lower review.max_input_tokens to fit the model's context")
	err.Retryable = !refusal.Invalid() && refusal.Status >= http.StatusInternalServerError
	return refusal.Explain(err)
}

// next is the request that the conversation has come to.
func (c *conversation) next() call {
	r := call{dialect: c.dialect, system: c.system, turns: c.turns, final: !c.mayLookUp()}
	r.maxOutput = min(r.maxOutput, cmp.Or(c.limit, r.maxOutput))
	// Some servers refuse earlier tool calls unless the tools are still listed.
	if !r.final || c.rounds > 0 {
		r.tools = c.tools
	}
	if c.reasks == maxReasks {
		// The grammar itself may be what garbles the answer.
		r.format = plainText
	}
	return r
}

// restartWithoutTools goes back to the prompt alone.
func (c *conversation) restartWithoutTools() {
	c.attempt = attempt{turns: c.turns[:1:1]}
	c.lostTools = c.lostTools || len(c.tools) > 0
	c.tools = nil
}

// givenUp names what the last request lacked, and the server's reason if it gave one.
func (c *conversation) givenUp() (names []string, reason string) {
	for name, lost := range map[string]bool{
		"tools":         c.lostTools || len(c.tools) > 0 && c.dialect.noTools,
		"schema":        c.next().format != strictSchema,
		"system_role":   c.dialect.noSystem,
		"output_tokens": c.next().maxOutput < c.MaxOutputTokens,
	} {
		if lost {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, cmp.Or(c.reason, c.dialect.reason)
}
