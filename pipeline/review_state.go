package pipeline

import (
	"context"
	"encoding/json"
	"fmt"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/review"
	"precedent/store"
)

// Every change of a review's stage or status is in this file. A review is queued,
// runs, is posted if that was asked for, and ends as done or failed. If the head
// moves before the post, it goes back to the review stage. A person can cancel it, which
// store.CancelJob records as a failure, and can retry one that has failed.

// ReviewLeasePrefix begins the name of the lease that a review holds while it
// runs or posts. Reviews of one pull request share a lease.
const ReviewLeasePrefix = "review:"

// heldReview is a review under its lease, with what it has stored.
type heldReview struct {
	store.Review
	fence  store.Fence
	order  review.Order
	result review.Result
}

func (p *Pipeline) addReview(ctx context.Context, tx *store.Tx, row store.Review, order review.Order) (id int64, err error) {
	if row.Request, err = json.Marshal(order); err != nil {
		return 0, err
	}
	if id, err = tx.AddReview(ctx, row); err != nil {
		return 0, err
	}
	return id, p.enqueue(ctx, tx, StageReview, id)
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
		// Read it again, as another worker may have changed it before we got the lease.
		r := &heldReview{fence: fence}
		if r.Review, err = p.store.Review(ctx, ref.ID); err != nil {
			return err
		}
		if r.Status.Ended() || r.Stage != string(stage) {
			return nil
		}
		if r.result, err = review.DecodeResult(r.Result); err != nil {
			return err
		}
		if err := json.Unmarshal(r.Request, &r.order); err != nil {
			return err
		}
		return fn(ctx, r)
	})
}

// startReview marks the review as running. Call it before the head is read: a push
// that finds the review still queued relies on it to see the new head.
func (p *Pipeline) startReview(ctx context.Context, r *heldReview) error {
	r.Status = store.Running
	err := p.store.Write(ctx, r.fence, func(tx *store.Tx) error { return tx.UpdateReview(ctx, r.Review) })
	if err == nil {
		p.noteStatus(ctx, r, forge.Pending, "The review is running")
	}
	return err
}

// noteAuthor stores whose pull request it is, so that a purge of that person finds the
// review. If such a purge has come and gone since the request, it deletes the review.
func (p *Pipeline) noteAuthor(ctx context.Context, r *heldReview) error {
	if r.Author == "" {
		return nil
	}
	var dropped bool
	err := p.store.Write(ctx, r.fence, func(tx *store.Tx) (err error) {
		if dropped, err = tx.DropPurgedReview(ctx, r.ID, r.Author); dropped || err != nil {
			return err
		}
		return tx.UpdateReview(ctx, r.Review)
	})
	if err == nil && dropped {
		return fault.New(fault.Purged, "the pull request's author was purged")
	}
	return err
}

// restartReview enqueues a failed review that has been reopened. It keeps what was
// found, so only the files that failed go to the model, or only the post is repeated.
func (p *Pipeline) restartReview(ctx context.Context, tx *store.Tx, row store.Review) (err error) {
	r := &heldReview{Review: row}
	if r.result, err = review.DecodeResult(r.Result); err != nil {
		return err
	}
	r.Status, r.Error = store.Queued, nil
	if r.result.Failure == nil {
		err = tx.UpdateReview(ctx, r.Review)
	} else {
		r.Stage, r.result.Failure = string(StageReview), nil
		err = r.storeResult(ctx, tx)
	}
	if err != nil {
		return err
	}
	return p.enqueue(ctx, tx, Stage(r.Stage), r.ID)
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
		return r.end(ctx, tx)
	}
	return r.storeResult(ctx, tx)
}

// followHead sends a review back to the review stage, which reads only what the
// push changed. So the last head is reviewed even if its webhook never comes.
func (p *Pipeline) followHead(ctx context.Context, r *heldReview) error {
	r.Stage, r.Error, r.result.Failure = string(StageReview), nil, nil
	return p.store.Write(ctx, r.fence, func(tx *store.Tx) error {
		if err := r.storeResult(ctx, tx); err != nil {
			return err
		}
		return p.enqueue(ctx, tx, StageReview, r.ID)
	})
}

func (p *Pipeline) recordFailure(ctx context.Context, ref store.Ref, stage Stage, why *fault.Error, last bool) error {
	return p.holdReview(ctx, ref, stage, func(ctx context.Context, r *heldReview) error {
		err := p.store.Write(ctx, r.fence, func(tx *store.Tx) error {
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
		if err == nil && r.Status == store.Failed {
			p.noteStatus(ctx, r, forge.Failure, "The review failed")
		}
		return err
	})
}

// end stores the review with its final status.
func (r *heldReview) end(ctx context.Context, tx *store.Tx) error {
	r.Status, r.Error = store.Done, r.result.Failure
	if r.Error != nil {
		r.Status = store.Failed
	}
	return r.storeResult(ctx, tx)
}

// storeResult writes the review with its result.
func (r *heldReview) storeResult(ctx context.Context, tx *store.Tx) (err error) {
	if r.Result, err = json.Marshal(r.result); err != nil {
		return err
	}
	return tx.UpdateReview(ctx, r.Review)
}
