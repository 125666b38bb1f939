package pipeline

import (
	"context"
	"encoding/json"

	"precedent/store"
)

type reviewOrder struct {
	Incremental bool `json:"incremental,omitempty"`
}

// addPullReview queues a review that will be posted, unless that head has one.
// It covers what changed since the last review or, if forced, everything again.
func (p *Pipeline) addPullReview(ctx context.Context, tx *store.Tx, pr int, head string, force bool) error {
	covered, err := tx.HeadCovered(ctx, pr, head)
	if err != nil || covered && !force {
		return err
	}
	_, err = p.addReview(ctx, tx, store.Review{PR: pr, HeadSHA: head, Post: true}, reviewOrder{Incremental: !force})
	return err
}

func (p *Pipeline) addReview(ctx context.Context, tx *store.Tx, row store.Review, order reviewOrder) (id int64, err error) {
	if row.Request, err = json.Marshal(order); err != nil {
		return 0, err
	}
	if id, err = tx.AddReview(ctx, row); err != nil {
		return 0, err
	}
	return id, p.enqueue(ctx, tx, StageReview, id)
}
