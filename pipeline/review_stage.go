package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/store"
)

// ReviewLeasePrefix begins the name of the lease that a review holds while it
// runs or posts. Reviews of one pull request share a lease.
const ReviewLeasePrefix = "review:"

// heldReview is a review under its lease, with what it has stored.
type heldReview struct {
	store.Review
	fence  store.Fence
	order  reviewOrder
	result reviewResult
}

// holdReview runs fn under the review's lease, if the review is at that stage.
func (p *Pipeline) holdReview(ctx context.Context, ref store.Ref, stage Stage, fn func(context.Context, *heldReview) error) error {
	repo, err := p.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	row, err := p.store.Review(ctx, ref.ID)
	if err != nil {
		return err
	}
	lease := fmt.Sprintf("%s%d", ReviewLeasePrefix, row.ID)
	if row.Post {
		lease = fmt.Sprintf("%s#%d", ReviewLeasePrefix, row.PR)
	}
	return p.store.Hold(ctx, repo, lease, func(ctx context.Context, fence store.Fence) error {
		// Read again: until now another worker could move it on.
		r := &heldReview{fence: fence}
		if r.Review, err = p.store.Review(ctx, ref.ID); err != nil || r.Status.Ended() || r.Stage != string(stage) {
			return err
		}
		if r.result, err = decodeResult(r.Result); err != nil {
			return err
		}
		if err := json.Unmarshal(r.Request, &r.order); err != nil {
			return err
		}
		return fn(ctx, r)
	})
}

// storeResult writes the review with its result.
func (r *heldReview) storeResult(ctx context.Context, tx *store.Tx) (err error) {
	if r.Result, err = json.Marshal(r.result); err != nil {
		return err
	}
	return tx.UpdateReview(ctx, r.Review)
}

// end makes the review's status final.
func (r *heldReview) end() {
	r.Status, r.Error = store.Done, r.result.Failure
	if r.Error != nil {
		r.Status = store.Failed
	}
}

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
		// Running before the head is read: a push that finds this review still
		// queued can then rely on it to see the new head.
		r.Status = store.Running
		if err := p.store.Write(ctx, r.fence, func(tx *store.Tx) error { return tx.UpdateReview(ctx, r.Review) }); err != nil {
			return err
		}
		ch, err := p.gather(ctx, r)
		if err != nil {
			return err
		}
		recalled := p.recall(ctx, ch.repo, ch.Files, recallOptions{ExcludePR: r.PR})
		ch.precedents = recalled.Precedents
		r.result = p.examine(ctx, ch, earlier)
		r.result.Stats.SemanticRecall, r.result.Stats.RecallError = recalled.Status, fault.Scrubbed(recalled.Err)

		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
		defer cancel()
		_ = p.store.CountRecall(ctx, recalled.Status) // a metric fails no review
		err = p.store.Write(ctx, r.fence, func(tx *store.Tx) error {
			if err := p.advance(ctx, tx, r, r.result.Failure == nil); err != nil {
				return err
			}
			return tx.SetReviewPrecedents(ctx, r.ID, ch.precedents)
		})
		if err == nil && r.result.Failure != nil {
			return r.result.Failure
		}
		return err
	})
}

// advance stores the result and, if the review stage is over, what comes next.
func (p *Pipeline) advance(ctx context.Context, tx *store.Tx, r *heldReview, over bool) error {
	switch {
	case over && (r.Post || r.order.Remember):
		r.Stage, r.Error = string(StagePost), nil
		if err := p.enqueue(ctx, tx, StagePost, r.ID); err != nil {
			return err
		}
	case over:
		r.end()
	}
	return r.storeResult(ctx, tx)
}

// earlierResult returns what a review builds on: its own last pass, or else the
// pull request's previous review, for which it waits.
func (p *Pipeline) earlierResult(ctx context.Context, r *heldReview) (reviewResult, error) {
	if r.Result != nil || !r.Post {
		return r.result, nil
	}
	siblings, err := p.store.Siblings(ctx, r.fence.Repo, r.Review)
	if err != nil {
		return reviewResult{}, err
	}
	if siblings.Ahead {
		return reviewResult{}, fault.New(fault.LeaseHeld, "an earlier review of this pull request is under way").
			Until(time.Now().Add(time.Second))
	}
	previous, err := decodeResult(siblings.Previous)
	previous.Stats = ReviewStats{}
	if !r.order.Incremental {
		previous.Seen = nil
	}
	return previous, err
}

// gather fetches what the review reads. For a pull request that is its current
// head, whichever head the request named.
func (p *Pipeline) gather(ctx context.Context, r *heldReview) (ch change, err error) {
	ch = change{reviewOrder: r.order, repo: r.fence.Repo}
	if ch.indexed, err = p.store.CodeIndexed(ctx, ch.repo); err != nil || r.PR == 0 {
		return ch, err
	}
	github, err := p.forge()
	if err != nil {
		return ch, err
	}
	pull, err := github.PullRequest(ctx, r.Repo, r.PR)
	if err != nil {
		return ch, err
	}
	r.HeadSHA, r.Author = pull.HeadSHA, pull.Author
	ch.description = scrub.Join([]scrub.Text{pull.Title, pull.Body}, "\n\n")
	raw, omitted, err := github.Diff(ctx, r.Repo, pull)
	if err != nil {
		return ch, err
	}
	ch.omitted = omitted
	if ch.Files, err = diff.Parse(bytes.NewReader(raw)); err != nil {
		return ch, err
	}
	ch.Guidelines, err = p.guidelines(ctx, ch.repo, ch.Files, func(path string) ([]byte, bool, error) {
		return github.File(ctx, r.Repo, pull.BaseSHA, path)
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

func (p *Pipeline) recordFailure(ctx context.Context, ref store.Ref, stage Stage, why *fault.Error, last bool) error {
	return p.holdReview(ctx, ref, stage, func(ctx context.Context, r *heldReview) error {
		return p.store.Write(ctx, r.fence, func(tx *store.Tx) error {
			// Only a result that names its failed files may go on: any other
			// would be posted as if it were whole.
			if last && stage == StageReview && r.result.Failure != nil {
				return p.advance(ctx, tx, r, true)
			}
			r.Error = why
			if last {
				r.Status = store.Failed
			}
			return tx.UpdateReview(ctx, r.Review)
		})
	})
}
