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
		recalled := p.recall(ctx, r.fence.Repo, ch.Files, recallOptions{ExcludePR: r.PR, ForModel: p.cfg.Review.Model != ""})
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
	}
}

func (p *Pipeline) budget() prompt.Budget {
	return prompt.NewBudget(p.cfg.Review.MaxInputTokens, p.cfg.Recall.MaxTokens)
}

// guidelines are read only for an indexed repo.
func (p *Pipeline) guidelines(ctx context.Context, repo store.Repo, files []diff.File, base review.FileReader) ([]prompt.Excerpt, error) {
	if indexed, err := p.store.CodeIndexed(ctx, repo); err != nil || !indexed {
		return nil, err
	}
	return review.Guidelines(files, base, p.cfg.Privacy)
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
	repo := r.fence.Repo
	ch.Order = r.order
	indexed, err := p.store.CodeIndexed(ctx, repo)
	if indexed {
		ch.Tools = p.index.Tools(repo)
		ch.Related = func(ctx context.Context, files []diff.File, maxTokens int) []prompt.Excerpt {
			// Which names a withheld file uses must not show either.
			return p.index.Related(ctx, repo, p.sendable(files), maxTokens)
		}
	}
	if err != nil || r.PR == 0 {
		return ch, err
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
	if err := ch.ReadDiff(bytes.NewReader(raw), p.cfg.Privacy); err != nil {
		return ch, err
	}
	ch.Guidelines, err = p.guidelines(ctx, repo, ch.Files, func(path string) ([]byte, bool, error) {
		return client.File(ctx, r.Repo, pull.BaseSHA, path)
	})
	return ch, err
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
