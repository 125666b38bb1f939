package talk

import (
	"context"

	"precedent/internal/config"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/rules"
	"precedent/store"
)

// Another program may answer each of our answers under a person's token, where no
// forge shows it to be a bot. These limits end that talk, and bound its cost.
const (
	mostInThread       = 5
	mostInConversation = 20
	mostInline         = 50
)

// Talker answers on one repo.
type Talker struct {
	Config *config.Config
	Store  *store.Store
	Book   rules.Book
	Chat   *model.Client
	Client *forge.Client
	Repo   store.Repo
}

// Response is what comes of a comment.
type Response struct {
	// Answer has no Text if there is nothing to say.
	Answer forge.Answer
	// Review asks for a full review. Refresh asks that the summary and the status be brought up to date.
	Review, Refresh bool
}

// Respond does what a comment asks, if its author may push to the repo. It is safe to repeat.
func (t Talker) Respond(ctx context.Context, c forge.Comment) (Response, error) {
	r := Response{Answer: forge.Answer{PR: c.PR, To: c.ID, ThreadID: c.ThreadID}}
	verb, rest, isCommand := forge.Command(c.Body)
	if c.Author.Bot || !isCommand && t.Chat.Model == "" {
		return r, nil
	}
	if may, err := t.Client.CanWrite(ctx, t.Repo.Name, c.Author); !may {
		return r, err
	}
	so, err := t.Client.Answered(ctx, t.Repo.Name, r.Answer)
	if err != nil || so.Already {
		return r, err
	}
	most := mostInThread
	if c.ThreadID == "" {
		most = mostInConversation
	}
	enough := so.InThread >= most || so.Inline >= mostInline

	switch {
	case verb == forge.VerbReview:
		r.Review = !enough
	case verb == forge.VerbDismiss:
		r.Answer.Text, r.Refresh, err = t.dismiss(ctx, c, rest)
	case verb == forge.VerbRemember:
		r.Answer.Text, err = t.remember(ctx, rest)
	case enough:
	case isCommand && (c.ThreadID == "" || !asks(c.Body)):
		r.Answer.Text = scrub.Const(help)
	default:
		r.Answer.Text, err = t.explain(ctx, c, so.Ours)
		if so.InThread == most-1 && !r.Answer.Text.IsZero() {
			r.Answer.Text = scrub.Sprintf("%s\n\n*This is my last answer in this thread.*", r.Answer.Text)
		}
	}
	if enough {
		r.Answer.Text = scrub.Text{} // a command still takes effect
	}
	return r, err
}

func (t Talker) thread(ctx context.Context, id string) (thread store.Thread, ok bool, err error) {
	threads, err := t.threads(ctx, id)
	thread, ok = threads[id]
	return thread, ok, err
}

func (t Talker) threads(ctx context.Context, ids ...string) (threads map[string]store.Thread, err error) {
	err = t.Store.Write(ctx, store.Fence{Repo: t.Repo}, func(tx *store.Tx) (err error) {
		threads, err = tx.Threads(ctx, ids)
		return err
	})
	return threads, err
}
