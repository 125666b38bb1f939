package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"precedent/internal/fault"
	"precedent/internal/retry"
	"precedent/pipeline"
	"precedent/store"
)

// Options shape a worker. The zero value serves every queue.
type Options struct {
	// Queues to serve; all of them when empty.
	Queues []Queue
	// Concurrency is how many reviews run at once; DefaultConcurrency when 0.
	Concurrency int
	// Transient marks a command's own worker, on which no other command may rely.
	Transient bool
	// Observe, if set, is told of each attempt at a job.
	Observe func(stage pipeline.Stage, result string, took time.Duration)

	// own is the queue of an OwnWorker.
	own Queue
}

// DefaultConcurrency suits reviews, which mostly wait for a model.
const DefaultConcurrency = 4

const (
	heartbeatEvery = store.WorkerTTL / 5
	scheduleEvery  = 5 * time.Second
	cancelEvery    = time.Second
	tidyEvery      = time.Hour
	bulkSlots      = 2
)

// Worker runs jobs until it is stopped.
type Worker struct {
	store    *store.Store
	pipeline *pipeline.Pipeline
	log      *slog.Logger
	options  Options
	river    *river.Client[pgx.Tx]

	sliceStop, sliceLimit time.Duration

	inHand inHand
	// lastMissedBeat is when a heartbeat last failed, if one has.
	lastMissedBeat atomic.Pointer[time.Time]

	stopChores context.CancelFunc
	chores     sync.WaitGroup
}

// NewWorker returns a worker that has not started.
func NewWorker(s *store.Store, p *pipeline.Pipeline, log *slog.Logger, options Options) (*Worker, error) {
	return newWorker(s, p, log, options, kinds)
}

func newWorker(s *store.Store, p *pipeline.Pipeline, log *slog.Logger, options Options, kinds []kind) (*Worker, error) {
	if len(options.Queues) == 0 {
		options.Queues = Queues()
	}
	w := &Worker{store: s, pipeline: p, log: log, options: options, sliceStop: sliceStop, sliceLimit: sliceLimit}
	workers := river.NewWorkers()
	for _, k := range kinds {
		k.register(workers, w)
	}
	slots := map[Queue]int{Reviews: cmp.Or(options.Concurrency, DefaultConcurrency), Followups: 4, Bulk: bulkSlots, Maintenance: 2}
	poll := 250 * time.Millisecond
	if options.own != "" {
		// No notification tells of a job that is moved here.
		slots[options.own], poll = options.Concurrency, 50*time.Millisecond
	}
	queues := map[string]river.QueueConfig{}
	for _, q := range options.Queues {
		if slots[q] <= 0 {
			return nil, fault.New(fault.Usage, "cannot serve the queue %q", q).
				WithHint("the queues are %v, and concurrency is at least 1", Queues())
		}
		queues[string(q)] = river.QueueConfig{MaxWorkers: slots[q]}
		for _, k := range kinds {
			if k.queue == q {
				queues[k.riverQueue()] = queues[string(q)]
			}
		}
	}
	host, _ := os.Hostname()
	var err error
	w.river, err = river.NewClient(riverpgxv5.New(s.Pool()), &river.Config{
		ID:                fmt.Sprintf("%.60s:%d:%.6s", host, os.Getpid(), rand.Text()),
		Logger:            slog.New(&riverLog{Handler: log.Handler()}),
		Workers:           workers,
		Queues:            queues,
		RetryPolicy:       retryPolicy{},
		FetchCooldown:     10 * time.Millisecond,
		FetchPollInterval: poll,
		PollOnly:          s.Pooled(),
		// This is the backstop for a job whose worker lives but never reported back.
		// River waits for the longer of this and the kind's timeout. So it may rescue a job
		// that has timed out during its cleanup, which the fence makes safe.
		RescueStuckJobsAfter: sliceOuterLimit + cleanupLimit,
	})
	return w, err
}

// Start begins to work in the background. Only Stop ends it, not ctx.
func (w *Worker) Start(ctx context.Context) error {
	// Before the first job is taken, or others would rescue it.
	if err := w.heartbeat(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := w.river.Start(ctx); err != nil {
		return err
	}
	ctx, w.stopChores = context.WithCancel(ctx)
	w.repeat(ctx, "heartbeat", heartbeatEvery, w.heartbeat)
	w.repeat(ctx, "rescue", heartbeatEvery, w.rescue)
	w.repeat(ctx, "cancel", cancelEvery, w.stopCancelled)
	w.repeat(ctx, "tidy", tidyEvery, w.store.Tidy)
	if slices.Contains(w.options.Queues, Maintenance) {
		w.repeat(ctx, "retention", scheduleEvery, w.pipeline.RequestDuePurges)
		if !w.options.Transient {
			w.repeat(ctx, "sweep", scheduleEvery, w.pipeline.RequestDueSweeps)
			w.repeat(ctx, "learning", scheduleEvery, w.pipeline.RequestDueLearning)
		}
	}
	return nil
}

// Stop takes no more jobs and lets those in hand finish until hurry ends. It
// then cancels them, and in every case waits for them: nothing cuts short the
// settling of a reservation. A cancelled job loses no attempt.
func (w *Worker) Stop(hurry context.Context) {
	ctx := context.WithoutCancel(hurry)
	if w.river.Stop(hurry) != nil {
		_ = w.river.StopAndCancel(ctx) // fails only when its context ends
	}
	w.stopChores()
	w.chores.Wait()
	ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
	defer cancel()
	// If these fail, the row expires by itself and another worker returns the jobs.
	_ = w.store.RemoveWorker(ctx, w.river.ID())
	_ = w.store.ReturnJobs(ctx)
}

// repeat runs a chore now and then at each interval. Each has its own
// goroutine, so that one which fails or hangs holds up no other.
func (w *Worker) repeat(ctx context.Context, name string, every time.Duration, chore func(context.Context) error) {
	w.chores.Go(func() {
		for {
			bounded, cancel := context.WithTimeout(ctx, store.WorkerTTL)
			err := chore(bounded)
			cancel()
			if err != nil && ctx.Err() == nil {
				w.log.Warn("chore failed", "chore", name, "code", fault.From(store.Classify(err)).Code)
			}
			if retry.Sleep(ctx, every) != nil {
				return
			}
		}
	})
}
