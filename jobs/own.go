package jobs

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"time"

	"precedent/pipeline"
	"precedent/store"
)

// OwnWorker runs a command's work when no lasting worker would. It has that
// person's config and credentials, so it must run nobody else's jobs. It serves one
// queue of its own, which holds the jobs that it has taken and those that they add.
type OwnWorker struct {
	store *store.Store
	queue Queue
	build func(concurrency int) (*Worker, error)

	mu      sync.Mutex
	running *Worker
}

// NewOwnWorker returns a worker that starts only once it has something to do.
func NewOwnWorker(s *store.Store, p *pipeline.Pipeline, log *slog.Logger, observe func(pipeline.Stage, string, time.Duration)) *OwnWorker {
	queue := Queue("command_" + strings.ToLower(rand.Text()[:12]))
	return &OwnWorker{store: s, queue: queue, build: func(concurrency int) (*Worker, error) {
		return NewWorker(s, p, log, Options{Queues: []Queue{queue}, Concurrency: concurrency, Transient: true, Observe: observe, own: queue})
	}}
}

// Take takes over those jobs of a review, which may be 0, and of tasks that no live worker
// would run. Call it for as long as they are awaited, as a lasting worker may die.
func (o *OwnWorker) Take(ctx context.Context, reviewID int64, taskIDs []int64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken, err := o.store.AdoptJobs(ctx, string(o.queue), reviewID, taskIDs)
	if err != nil || taken == 0 || o.running != nil {
		return err
	}
	concurrency := bulkSlots
	if reviewID != 0 {
		concurrency = DefaultConcurrency
	}
	w, err := o.build(concurrency)
	if err != nil {
		return err
	}
	if err := w.Start(ctx); err != nil {
		return err
	}
	o.running = w
	return nil
}

// Stop is Worker.Stop. What is unfinished goes back to the queues that it came from.
func (o *OwnWorker) Stop(hurry context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running != nil {
		o.running.Stop(hurry)
		o.running = nil
	}
}

// ownQueueKey holds a Queue in the context of a job that an OwnWorker runs.
type ownQueueKey struct{}
