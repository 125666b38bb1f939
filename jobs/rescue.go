package jobs

import (
	"context"
	"errors"
	"maps"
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
	return errors.Join(silentErr, deadErr, strayErr, asleepErr)
}

// inHand counts a worker's attempts at each job.
type inHand struct {
	mu       sync.Mutex
	attempts map[int64]int
}

// take holds a job until a while after done, as River records its end later.
func (h *inHand) take(id int64) (done func()) {
	h.add(id, 1)
	return func() { time.AfterFunc(store.WorkerTTL, func() { h.add(id, -1) }) }
}

func (h *inHand) add(id int64, n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.attempts == nil {
		h.attempts = map[int64]int{}
	}
	if h.attempts[id] += n; h.attempts[id] == 0 {
		delete(h.attempts, id)
	}
}

func (h *inHand) ids() []int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.attempts))
}
