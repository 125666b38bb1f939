package forge

import (
	"context"

	"precedent/internal/scrub"
)

// Answer is what we say back to one comment. Waiting deliveries store it as JSON.
type Answer struct {
	PR int `json:"pr"`
	// To is that comment's id. ThreadID is its thread, or empty in the conversation.
	To       string     `json:"to"`
	ThreadID string     `json:"thread_id,omitempty"`
	Text     scrub.Text `json:"text"`
}

// Answered says how much we have already said where an answer would go.
type Answered struct {
	// Already is set if that very comment has its answer.
	Already bool
	// InThread counts our answers in its thread, or in the conversation.
	// Inline counts those in all the pull request's threads.
	InThread, Inline int
	// Ours has the ids of all our comments there.
	Ours map[string]bool
}

// Answered reads our markers back.
func (c *Client) Answered(ctx context.Context, repo string, a Answer) (Answered, error) {
	list := c.OwnInline
	if a.ThreadID == "" {
		list = c.OwnConversation
	}
	own, err := list(ctx, repo, a.PR)
	so := Answered{Ours: map[string]bool{}}
	for _, comment := range own {
		so.Ours[comment.ID] = HasMarker(comment.Body)
		if to, ok := AnswerTo(comment.Body); ok {
			so.Already = so.Already || to == a.To
			so.InThread += rank(comment.ThreadID == a.ThreadID)
			so.Inline += rank(comment.ThreadID != "")
		}
	}
	return so, err
}

// Answer posts an answer, unless it stands there already. Like Publish, it may be
// called again after any failure, but only under a lease that guard renews.
func (c *Client) Answer(ctx context.Context, repo string, a Answer, guard Guard) error {
	stored := func() (bool, error) {
		so, err := c.Answered(ctx, repo, a)
		return so.Already, err
	}
	if already, err := stored(); already || err != nil {
		return err
	}
	body := c.Dialect().defused(answerMarker(a.To) + "\n" + prose(a.Text, maxRationaleLen))
	return c.write(ctx, guard, func(ctx context.Context) error {
		if a.ThreadID != "" {
			return c.PostReply(ctx, repo, a.PR, a.ThreadID, body)
		}
		_, err := c.PostSummary(ctx, repo, a.PR, "", body)
		return err
	}, stored)
}
