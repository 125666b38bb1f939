package talk

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/provider"
	"precedent/pipeline/internal/review"
	"precedent/pipeline/internal/team"
	"precedent/store"
)

const answerShape = `{"answer": "your reply, in Markdown"}`

var answerFormat = model.Format[scrub.Text]{
	Schema: model.Schema{
		Name: "answer", Keys: []string{"answer"}, Reminder: "Answer with one JSON object: " + answerShape,
		JSON: `{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"],"additionalProperties":false}`,
	},
	Decode: func(objects []model.Object) (scrub.Text, error) {
		for _, object := range slices.Backward(objects) {
			if _, ok := object.Field("answer").(string); ok {
				return object.Text("answer").TrimSpace(), nil
			}
		}
		return scrub.Text{}, errors.New("it held no JSON object with an answer")
	},
}

// explain has the model answer a question under a finding of ours. Ours has the ids of our own comments.
func (t Talker) explain(ctx context.Context, c forge.Comment, ours map[string]bool) (text scrub.Text, err error) {
	thread, _, err := t.thread(ctx, c.ThreadID)
	if err != nil {
		return text, err
	}
	if !thread.Own || t.Chat.Model == "" {
		return scrub.Const(help), nil
	}
	q := question{finding: thread.Finding}
	if q.thread, err = t.said(ctx, c, ours); err != nil || len(q.thread) == 0 {
		return text, err
	}
	pull, err := t.Client.PullRequest(ctx, t.Repo.Name, c.PR)
	if err != nil {
		return text, err
	}
	settings, _, err := t.Client.File(ctx, t.Repo.Name, pull.BaseSHA, team.File)
	if err != nil {
		return text, err
	}
	theirs, _ := team.Parse(settings) // the review has named its mistakes
	privacy := theirs.Narrow(t.Config.Privacy)
	if privacy.Withholds(thread.File) {
		return scrub.Const("I cannot answer here, as this file is never sent to a model."), nil
	}
	file, _, err := t.Client.File(ctx, t.Repo.Name, pull.HeadSHA, thread.File)
	if err != nil && !fault.Is(err, fault.InputTooLarge) {
		return text, err
	}
	q.file = scrub.Clean(strings.ReplaceAll(string(file), "\r\n", "\n"))
	if q.grounds, err = t.groundsOf(ctx, thread, privacy.Withholds); err != nil {
		return text, err
	}

	user := q.prompt(t.Config.Review.MaxInputTokens)
	text, _, err = answerFormat.Ask(ctx, t.Chat, model.Request{System: scrub.Const(system), User: user})
	if why := fault.From(err); err != nil && ctx.Err() == nil && !why.Retryable && why.ResumeAt.IsZero() {
		// No retry will come, and whoever asked should not go on waiting.
		return scrub.Sprintf("I could not answer: %s.", scrub.Clean(strings.TrimSuffix(provider.WithoutReason(why.Message), "."))), nil
	}
	return review.WithSuppliedLinks(text, user), err
}

// said returns the thread's replies up to the question, as they stand now, or none if that is gone.
func (t Talker) said(ctx context.Context, asked forge.Comment, ours map[string]bool) (turns []turn, err error) {
	site, _ := t.Config.ForgeOf(t.Repo.Name)
	comments, err := t.Client.PullComments(ctx, t.Repo.Name, asked.PR)
	for _, c := range comments {
		switch {
		case c.ID == asked.ID:
			return append(turns, turn{body: c.Body, author: c.Author.Login}), err
		case c.ThreadID != asked.ThreadID || !c.IsReply():
		case ours[c.ID]:
			turns = append(turns, turn{body: c.Body})
		case !c.Author.Bot && (c.Author.Trust != forge.Stranger || site.TrustStrangers):
			turns = append(turns, turn{body: c.Body, author: c.Author.Login})
		}
	}
	return nil, err
}

// openFindings are those of the pull request's last posted review, at their places in its head.
func (t Talker) openFindings(ctx context.Context, pr int) ([]review.Finding, error) {
	siblings, err := t.Store.Siblings(ctx, t.Repo, store.Review{ID: math.MaxInt64, PR: pr})
	if err != nil {
		return nil, err
	}
	result, err := review.DecodeResult(siblings.Previous)
	return result.Findings, err
}

// groundsOf returns what a finding rests on, as that is stored today.
func (t Talker) groundsOf(ctx context.Context, own store.Thread, withholds func(string) bool) (g grounds, err error) {
	open, err := t.openFindings(ctx, own.PR)
	at := slices.IndexFunc(open, func(f review.Finding) bool { return f.Fingerprint == own.Fingerprint })
	if err != nil || at < 0 {
		return g, err
	}
	ids := open[at].Precedents.List()
	threads, err := t.threads(ctx, ids...)
	for _, id := range ids {
		if thread, ok := threads[id]; ok && !withholds(thread.File) {
			g.precedents = append(g.precedents, thread.Occurrence)
		}
	}
	if ids := open[at].Rules.List(); err == nil && len(ids) > 0 {
		g.rules, err = t.Store.ShownRules(ctx, t.Repo, ids, withholds)
	}
	return g, err
}

type grounds struct {
	precedents []finding.Occurrence
	rules      []finding.Rule
}
