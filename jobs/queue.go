// Package jobs runs the pipeline's stages as River jobs.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"precedent/pipeline"
	"precedent/store"
)

// Queue is a line of jobs with workers of its own, so that one kind of work
// never waits behind another.
type Queue string

// The queues. Queued jobs store these names.
const (
	Reviews     Queue = "reviews"
	Followups   Queue = "followups" // posts, their vectors and webhook deliveries
	Bulk        Queue = "bulk"
	Maintenance Queue = "maintenance"
)

// Queues lists every queue.
func Queues() []Queue { return []Queue{Reviews, Followups, Bulk, Maintenance} }

// Client adds jobs, and works none.
type Client struct {
	river *river.Client[pgx.Tx]
}

// NewClient returns a client on the store's database.
func NewClient(s *store.Store, log *slog.Logger) (*Client, error) {
	client, err := river.NewClient(riverpgxv5.New(s.Pool()), &river.Config{Logger: log})
	return &Client{river: client}, err
}

// River is for River's own web page.
func (c *Client) River() *river.Client[pgx.Tx] { return c.river }

// Enqueue is a pipeline.Enqueue.
//
// Jobs are not unique in River's sense, which would drop a request made while
// its twin runs. The row that a job refers to is what a repeated request joins.
func (c *Client) Enqueue(ctx context.Context, tx *store.Tx, stage pipeline.Stage, id int64) error {
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.stage == stage })
	if i < 0 {
		return fmt.Errorf("no job kind runs the stage %q", stage)
	}
	k := kinds[i]
	// River is allowed one attempt more than we make: see Worker.attempt.
	options := &river.InsertOpts{Queue: k.riverQueue(), MaxAttempts: k.attempts + 1}
	if own, ok := ctx.Value(ownQueueKey{}).(Queue); ok {
		options.Queue, options.Metadata = string(own), fmt.Appendf(nil, `{"home": %q}`, k.riverQueue())
	}
	_, err := c.river.InsertTx(ctx, tx.Pgx(), k.args(tx.Repo.Ref(id)), options)
	return err
}
