package jobs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"precedent/store"
)

func (w *Worker) heartbeat(ctx context.Context) error {
	names := make([]string, len(w.options.Queues))
	for i, q := range w.options.Queues {
		names[i] = string(q)
	}
	err := w.store.Heartbeat(ctx, w.river.ID(), names, w.options.Transient)
	if err != nil {
		w.lastMissedBeat.Store(new(time.Now()))
	}
	return err
}

// outageGrace gives every worker time for a heartbeat after Postgres was away.
// Until then they all look dead, and a rescue would cost their jobs an attempt.
const outageGrace = 3 * heartbeatEvery

// rescue frees the running jobs that nobody is working on, and what they have locked.
func (w *Worker) rescue(ctx context.Context) error {
	if missed := w.lastMissedBeat.Load(); missed != nil && time.Since(*missed) < outageGrace {
		return nil
	}
	silent, silentErr := w.store.EndSilentWrites(ctx, sliceLimit)
	dead, deadErr := w.store.RescueJobs(ctx)
	stray, strayErr := w.store.RescueStrayJobs(ctx, w.river.ID(), w.inHand.ids())
	asleep, asleepErr := w.store.WakeUnpausedTasks(ctx)
	if silent+dead+stray+asleep > 0 {
		w.log.Info("rescued abandoned work", "dead_workers_jobs", dead, "stray_jobs", stray, "sleeping_jobs", asleep, "silent_writes", silent)
	}
	return errors.Join(silentErr, deadErr, strayErr, asleepErr, w.store.ReturnJobs(ctx))
}

// stopCancelled ends the attempts at jobs that were cancelled, in whichever process.
func (w *Worker) stopCancelled(ctx context.Context) error {
	ids := w.inHand.ids()
	if len(ids) == 0 {
		return nil
	}
	cancelled, err := w.store.CancelledJobs(ctx, ids)
	for _, held := range w.inHand.all() {
		if slices.Contains(cancelled, held.id) {
			held.cancel(errCancelled)
		}
	}
	return err
}

// inHand is a worker's attempts. There can be two at one job.
type inHand struct{ attempts sync.Map }

type heldJob struct {
	id     int64
	cancel context.CancelCauseFunc
}

// take holds a job until a while after done, as River records its end later.
func (h *inHand) take(ctx context.Context, id int64) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	held := &heldJob{id, cancel}
	h.attempts.Store(held, nil)
	return ctx, func() {
		cancel(nil)
		time.AfterFunc(store.WorkerTTL, func() { h.attempts.Delete(held) })
	}
}

func (h *inHand) all() (all []*heldJob) {
	for held := range h.attempts.Range {
		all = append(all, held.(*heldJob))
	}
	return all
}

func (h *inHand) ids() (ids []int64) {
	for _, held := range h.all() {
		ids = append(ids, held.id)
	}
	return ids
}
