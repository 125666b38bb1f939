package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

// kinds is registered whole in every process, and work is split by queue only:
// River's leader discards a stuck job whose kind it does not know.
var kinds = []kind{
	reviewKind, postKind, embedWriteKind,
	backfillKind, reembedKind, indexKind, learnKind,
	purgeKind, deliveryKind, answerKind, sweepKind,
}

// kind is one kind of job: where it waits, how long it may run, and what it calls.
type kind struct {
	queue Queue
	// lane, if set, gives the kind slots of its own in every worker that serves its queue.
	lane string
	// timeout is always finite, as River never rescues a job without one.
	timeout  time.Duration
	attempts int
	// overrun is how much longer than others a slice may take to finish the step in hand.
	overrun time.Duration
	// Exactly one of run and slice is set.
	run   func(*pipeline.Pipeline, context.Context, store.Ref) error
	slice func(*pipeline.Pipeline, context.Context, pipeline.Slice) (done bool, err error)
	// failed, if set, records each failure of run; last says that no retry follows.
	failed func(p *pipeline.Pipeline, ctx context.Context, ref store.Ref, why *fault.Error, last bool) error
	// waitsOutOutages and standing, if set, are for Worker.pace.
	waitsOutOutages bool
	standing        func(*pipeline.Pipeline, context.Context, store.Ref) (standing, error)

	// Set by define.
	stage    pipeline.Stage
	args     func(store.Ref) river.JobArgs
	register func(*river.Workers, *Worker)
}

// riverQueue is where River keeps the kind's jobs.
func (k kind) riverQueue() string {
	if k.lane == "" {
		return string(k.queue)
	}
	return string(k.queue) + "_" + k.lane
}

// refArgs is the shape of every job's arguments.
type refArgs interface {
	~struct{ store.Ref }
	river.JobArgs
}

// define ties a kind to the Go type by which River knows it.
func define[A refArgs](k kind) kind {
	k.stage = pipeline.Stage(A{}.Kind())
	k.args = func(ref store.Ref) river.JobArgs { return A{ref} }
	k.register = func(workers *river.Workers, w *Worker) {
		river.AddWorker(workers, &riverWorker[A]{kind: k, worker: w})
	}
	return k
}

type riverWorker[A refArgs] struct {
	river.WorkerDefaults[A]
	kind   kind
	worker *Worker
}

func (r *riverWorker[A]) Timeout(*river.Job[A]) time.Duration { return r.kind.timeout }

func (r *riverWorker[A]) Work(ctx context.Context, job *river.Job[A]) error {
	return r.worker.attempt(ctx, r.kind, job.JobRow, struct{ store.Ref }(job.Args).Ref)
}
