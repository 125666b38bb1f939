package pipeline

import (
	"bytes"
	"context"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/review"
	"precedent/pipeline/internal/team"
	"precedent/store"
)

// saveWithin bounds the saving of a result after the job's context has ended.
const saveWithin = 5 * time.Second

// RunReview is the review stage. It stores what it found even when it fails, so
// a retry pays only for the files that are left.
func (p *Pipeline) RunReview(ctx context.Context, ref store.Ref) error {
	return p.holdReview(ctx, ref, StageReview, func(ctx context.Context, r *heldReview) error {
		earlier, err := p.earlierResult(ctx, r)
		if err != nil {
			return err
		}
		if err := p.startReview(ctx, r); err != nil {
			return err
		}
		ch, err := p.gather(ctx, r)
		if err != nil {
			return err
		}
		if err := p.noteAuthor(ctx, r); err != nil {
			return err
		}
		narrow := p.narrowed(ch.Team)
		if err := narrow.offerIndex(ctx, r.fence.Repo, &ch); err != nil {
			return err
		}
		recalled := narrow.recall(ctx, r.fence.Repo, ch.Team.Heeded(ch.Files), recallOptions{ExcludePR: r.PR, ForModel: p.cfg.Review.Model != ""})
		if recalled.rulesErr != nil {
			return recalled.rulesErr
		}
		ch.Precedents, ch.Rules = recalled.Precedents, recalled.Rules
		r.result = p.reviewer(r.fence.Repo).Run(ctx, ch, earlier)
		r.result.Stats.SemanticRecall, r.result.Stats.RecallError = recalled.Status, fault.Scrubbed(recalled.Err)
		r.result.Stats.Unshown, r.result.Stats.RecallNotice = recalled.Unshown, recalled.Notice

		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
		defer cancel()
		_ = p.store.CountRecall(ctx, recalled.Status) // a metric fails no review
		err = p.store.Write(ctx, r.fence, func(tx *store.Tx) error {
			if err := p.advance(ctx, tx, r, r.result.Failure == nil); err != nil {
				return err
			}
			if err := tx.SetReviewRules(ctx, r.ID, rulesToShow(ch.Rules, slices.Concat(r.result.Findings, r.result.Unplaced))); err != nil {
				return err
			}
			return tx.SetReviewPrecedents(ctx, r.ID, ch.Precedents)
		})
		if err == nil && r.result.Failure != nil {
			return r.result.Failure
		}
		return err
	})
}

// rulesToShow keeps the rules that the change breaks, or that a finding rests on.
func rulesToShow(offered []finding.Rule, findings []review.Finding) []finding.Rule {
	return slices.DeleteFunc(slices.Clone(offered), func(rule finding.Rule) bool {
		cites := func(f review.Finding) bool { return slices.Contains(f.Rules.List(), rule.ID) }
		return len(rule.Matched) == 0 && !slices.ContainsFunc(findings, cites)
	})
}

func (p *Pipeline) reviewer(repo store.Repo) review.Reviewer {
	return review.Reviewer{
		Chat:    p.models.Chat(repo, p.models.Account(models.Review)),
		Budget:  p.budget(),
		Privacy: p.cfg.Privacy,
		Verify:  p.cfg.Review.Verify,
	}
}

func (p *Pipeline) budget() prompt.Budget {
	return prompt.NewBudget(p.cfg.Review.MaxInputTokens, p.cfg.Recall.MaxTokens)
}

// narrowed returns a pipeline that also withholds the team's never-send files from recall,
// rules and the code index. It keeps the models, whose admission rests on the operator's settings.
func (p *Pipeline) narrowed(settings team.Settings) *Pipeline {
	cfg := *p.cfg
	if cfg.Privacy = settings.Narrow(cfg.Privacy); len(cfg.Privacy.NeverSend) == len(p.cfg.Privacy.NeverSend) {
		return p
	}
	narrow := New(&cfg, p.store, p.enqueue, p.log)
	narrow.models, narrow.forges = p.models, p.forges
	return narrow
}

// earlierResult returns what a review builds on: its own last pass, or else the
// pull request's previous review, for which it waits.
func (p *Pipeline) earlierResult(ctx context.Context, r *heldReview) (review.Result, error) {
	if r.Result != nil || !r.Post {
		return r.result, nil
	}
	siblings, err := p.store.Siblings(ctx, r.fence.Repo, r.Review)
	if err != nil {
		return review.Result{}, err
	}
	if siblings.Ahead {
		return review.Result{}, fault.New(fault.LeaseHeld, "an earlier review of this pull request is under way").
			Until(time.Now().Add(time.Second))
	}
	previous, err := review.DecodeResult(siblings.Previous)
	previous.Stats = ReviewStats{}
	if !r.order.Incremental {
		previous.Seen = nil
	}
	return previous, err
}

// gather fetches what the review reads. For a pull request that is its current
// head, whichever head the request named.
func (p *Pipeline) gather(ctx context.Context, r *heldReview) (ch review.Change, err error) {
	if ch.Order = r.order; r.PR == 0 {
		return ch, nil
	}
	client, err := p.forge(r.Repo)
	if err != nil {
		return ch, err
	}
	pull, err := client.PullRequest(ctx, r.Repo, r.PR)
	if err != nil {
		return ch, err
	}
	r.HeadSHA, r.Author = pull.HeadSHA, pull.Author
	ch.Description = scrub.Join([]scrub.Text{pull.Title, pull.Body}, "\n\n")
	raw, omitted, err := client.Diff(ctx, r.Repo, pull)
	if err != nil {
		return ch, err
	}
	ch.Omitted = omitted
	at := func(sha string) review.FileReader {
		return func(path string) ([]byte, bool, error) { return client.File(ctx, r.Repo, sha, path) }
	}
	ch.Changed = at(pull.HeadSHA)
	if err := ch.ReadChange(bytes.NewReader(raw), at(pull.BaseSHA), ch.Changed, p.cfg.Privacy); err != nil || p.cfg.Review.Model == "" {
		return ch, err
	}
	err = ch.ReadGuidelines(at(pull.BaseSHA), p.cfg.Privacy)
	return ch, err
}

// offerIndex gives the model related code and tools, if the repo has an index.
func (p *Pipeline) offerIndex(ctx context.Context, repo store.Repo, ch *review.Change) error {
	indexed, err := p.store.CodeIndexed(ctx, repo)
	if indexed {
		ch.Tools = p.index.Tools(repo)
		ch.Related = func(ctx context.Context, files []diff.File, maxTokens int, current ...string) []prompt.Excerpt {
			// Which names a withheld file uses must not show either.
			return p.index.Related(ctx, repo, p.sendable(files), maxTokens, current...)
		}
	}
	return err
}

// ReviewFailed records a failed attempt at the review stage. After the last one
// a pull request is still told: what was found, and which files were not read.
func (p *Pipeline) ReviewFailed(ctx context.Context, ref store.Ref, why *fault.Error, last bool) error {
	return p.recordFailure(ctx, ref, StageReview, why, last)
}

// PostFailed records a failed attempt at the post stage.
func (p *Pipeline) PostFailed(ctx context.Context, ref store.Ref, why *fault.Error, last bool) error {
	return p.recordFailure(ctx, ref, StagePost, why, last)
}
