package pipeline

import (
	"context"
	"fmt"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/talk"
	"precedent/store"
)

// An answer takes two deliveries, both made by us. The first words it, and stores
// it as the second, which posts it. So a retried post neither pays again nor changes its words.

// hear queues the comments that may want an answer.
func (p *Pipeline) hear(ctx context.Context, tx *store.Tx, comments []forge.Comment) error {
	addressed, err := talk.Addressed(ctx, tx, comments, p.cfg.Privacy.Withholds)
	if err != nil {
		return err
	}
	for _, c := range addressed {
		e := forge.Event{Kind: forge.Addressed, PR: c.PR, CommentID: c.ID, Author: c.Author, Comment: c}
		if _, err := p.queueEvent(ctx, tx, e.Key(), e); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipeline) respond(ctx context.Context, client *forge.Client, repo store.Repo, e forge.Event) (effect, error) {
	response, err := talk.Talker{
		Config: p.cfg, Store: p.store, Book: p.book(), Client: client, Repo: repo,
		Chat: p.models.Chat(repo, p.models.Account(models.Review)),
	}.Respond(ctx, e.Comment)
	var pull forge.PullRequest
	if err == nil && (response.Review || response.Refresh) {
		pull, err = client.PullRequest(ctx, repo.Name, e.PR)
	}
	return func(tx *store.Tx) error {
		if pull.Open {
			// An incremental review of a head that was read calls no model, and only posts.
			if err := p.addBackgroundReview(ctx, tx, e.PR, pull.HeadSHA, response.Refresh); err != nil {
				return err
			}
		}
		if response.Answer.Text.IsZero() {
			return nil
		}
		_, err := p.queueEvent(ctx, tx, "answer to "+e.Key(), forge.Event{Kind: forge.AnswerDue, Author: e.Author, Answer: response.Answer})
		return err
	}, err
}

func (p *Pipeline) postAnswer(ctx context.Context, client *forge.Client, repo store.Repo, a forge.Answer) error {
	err := p.store.Hold(ctx, repo, fmt.Sprintf("answers:%d", a.PR), func(ctx context.Context, fence store.Fence) error {
		return client.Answer(ctx, repo.Name, a, func(ctx context.Context) (time.Time, error) { return p.store.Renew(ctx, fence) })
	})
	if fault.Is(err, fault.ForgeNotFound) {
		return nil // the thread was deleted meanwhile
	}
	return err
}
