package jobs

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"precedent/internal/fault"
	"precedent/internal/together"
	"precedent/store"
)

// cleanupLimit bounds the recording of a failure, which must go ahead even
// though the job's context has ended.
const cleanupLimit = 5 * time.Second

// attemptsAtStoreLimit is few, as only a person can mend a full disk or a timeout, and
// should hear of it soon. Posts and deliveries keep all of theirs: nobody would ask again.
const attemptsAtStoreLimit = 3

// errCancelled ends the context of a job that a person has cancelled.
var errCancelled = errors.New(string(fault.Cancelled))

// errMore asks for another turn, behind the jobs that are already waiting.
var errMore = errors.New("more to do")

// attempt runs a job once, and tells River what to do next.
//
// River stores what this returns, unencrypted, and one NUL byte in it stalls
// the whole client. So only a code ever leaves here.
func (w *Worker) attempt(ctx context.Context, k kind, job *rivertype.JobRow, ref store.Ref) error {
	ctx, done := w.inHand.take(ctx, job.ID)
	defer done()
	if w.options.own != "" {
		ctx = context.WithValue(ctx, ownQueueKey{}, w.options.own)
	}
	start := time.Now()
	var err error
	if job.Attempt > k.attempts {
		// The last attempt died with its worker. This one only records that.
		err = fault.New(fault.Interrupted, "gave up after %d attempts; the last was cut short", k.attempts)
	} else {
		err = w.guarded(ctx, k, job, ref)
	}
	result, verdict := w.settle(ctx, k, job, ref, err)
	if w.options.Observe != nil {
		w.options.Observe(k.stage, result, time.Since(start))
	}
	return verdict
}

func (w *Worker) guarded(ctx context.Context, k kind, job *rivertype.JobRow, ref store.Ref) (err error) {
	defer func() {
		// The panic's value may quote source, so only its type and place are logged.
		if value := recover(); value != nil {
			caught := together.Caught(value)
			w.log.Error("job panicked", "kind", k.stage, "type", caught.Type, "stack", caught.Stack)
			err = fault.New(fault.Internal, "the %s stage panicked; the worker's log has the place", k.stage)
		}
	}()
	if k.slice != nil {
		return w.runSlice(ctx, k, job, ref)
	}
	return k.run(w.pipeline, ctx, ref)
}

// settle returns a word for the metrics, and River's verdict.
func (w *Worker) settle(ctx context.Context, k kind, job *rivertype.JobRow, ref store.Ref, err error) (string, error) {
	switch {
	case err == nil:
		return "done", nil
	case errors.Is(err, errMore):
		return "sliced", river.JobSnooze(0)
	case errors.Is(context.Cause(ctx), errCancelled):
		return "cancelled", river.JobCancel(errCancelled)
	case errors.Is(ctx.Err(), context.Canceled):
		// The worker is stopping. That is no fault of the job's.
		return "interrupted", river.JobSnooze(0)
	}
	why := fault.Scrubbed(store.Classify(err))
	code := errors.New(string(why.Code))
	switch why.Code {
	case fault.Purged, fault.Cancelled:
		return "cancelled", river.JobCancel(code)
	case fault.LeaseHeld, fault.LeaseLost:
		return "waiting", snoozeUntil(why.ResumeAt)
	}

	why, givenUp := w.pace(ctx, k, job, ref, why)
	attempts := k.attempts
	if why.Code == fault.StoreLimit && k.queue != Followups {
		attempts = min(attempts, attemptsAtStoreLimit)
	}
	waits := !why.ResumeAt.IsZero()
	last := givenUp || !waits && (!why.Retryable || job.Attempt >= attempts)
	w.log.Warn("job stopped", "kind", k.stage, "job", job.ID, "attempt", job.Attempt, "code", why.Code, "retry", !last)
	recorded := w.record(ctx, k, ref, why, last)
	switch {
	case (waits || last) && !recorded:
		// Its row would go on showing as running, and hold up those behind it.
		return "retried", river.JobSnooze(cleanupLimit)
	case waits:
		return "waiting", snoozeUntil(why.ResumeAt)
	case last:
		return "failed", river.JobCancel(code)
	}
	return "retried", code
}

// record stores the failure where `status` and a waiting command look for it.
func (w *Worker) record(ctx context.Context, k kind, ref store.Ref, why *fault.Error, last bool) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	var err error
	switch {
	case k.slice != nil:
		err = w.recordTask(ctx, ref, why, last)
	case k.failed != nil:
		err = k.failed(w.pipeline, ctx, ref, why, last)
	}
	return err == nil || fault.Is(err, fault.Purged) || fault.Is(err, fault.NotFound)
}

func snoozeUntil(t time.Time) error { return river.JobSnooze(max(time.Until(t), 0)) }

// retryPolicy doubles the wait from one second, so that work is never held up
// much longer than the outage lasted. From about half a day on it grows as
// River's does, with the fourth power.
type retryPolicy struct{}

func (retryPolicy) NextRetry(job *rivertype.JobRow) time.Time {
	failures := float64(len(job.Errors))
	seconds := min(math.Exp2(failures), math.Pow(failures+1, 4))
	// Jobs that failed together do not all come back together.
	seconds *= 1 + rand.Float64()/10
	return time.Now().Add(time.Duration(seconds * float64(time.Second)))
}
