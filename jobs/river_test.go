package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
	"precedent/store"
)

// serve has River itself run a job for each ref, with fn as the slice, until all have ended.
func (r *rig) serve(fn func(context.Context, pipeline.Slice) (bool, error), attempts int, refs ...store.Ref) {
	k := sliced(func(_ *pipeline.Pipeline, ctx context.Context, s pipeline.Slice) (bool, error) { return fn(ctx, s) })
	k.attempts = attempts
	w, err := newWorker(r.store, r.pipeline, slog.New(slog.DiscardHandler), Options{Queues: []Queue{Bulk}}, []kind{define[backfillArgs](k)})
	check(r.t, err)
	for _, ref := range refs {
		_, err := w.river.Insert(r.t.Context(), backfillArgs{ref}, &river.InsertOpts{Queue: string(Bulk), MaxAttempts: attempts + 1})
		check(r.t, err)
	}
	check(r.t, w.Start(r.t.Context()))
	defer w.Stop(r.t.Context())
	const open = `SELECT count(*) FROM river_job WHERE finalized_at IS NULL`
	for limit := time.Now().Add(3 * time.Minute); pgtest.Value[int](r.t, r.store.Pool(), open) > 0; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(limit) {
			r.t.Fatalf("the jobs are still %s", r.jobs())
		}
	}
}

// jobs words each job's state, attempt and errors.
func (r *rig) jobs() string {
	return pgtest.Value[string](r.t, r.store.Pool(), `
		SELECT string_agg(concat_ws(' ', state, attempt, (SELECT string_agg(e->>'error', ' ') FROM unnest(errors) e)), ', ' ORDER BY id) FROM river_job`)
}

// taskIn adds a task to another repo.
func (r *rig) taskIn(name string) store.Ref {
	var err error
	r.repo, err = r.store.EnsureRepo(r.t.Context(), name)
	check(r.t, err)
	return r.addTask(1)
}

func TestANULOrAPanicInAJobStallsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const poison = "total := cart.sum\x00\xff"
	refs := []store.Ref{r.taskIn("acme/plain"), r.taskIn("acme/typed"), r.taskIn("acme/panic"), r.taskIn("acme/sound")}
	r.serve(func(_ context.Context, s pipeline.Slice) (bool, error) {
		switch s.Task.Repo {
		case "acme/plain":
			return false, errors.New(poison)
		case "acme/typed":
			return false, fault.New(fault.ProviderAuth, "%s", poison).WithHint("%s", poison)
		case "acme/panic":
			panic(poison)
		}
		return true, nil
	}, 1, refs...)
	const want = "cancelled 1 JobCancelError: internal, cancelled 1 JobCancelError: provider.auth, cancelled 1 JobCancelError: internal, completed 1"
	if got := r.jobs(); got != want {
		t.Errorf("the jobs are %s", got)
	}
	for i, want := range []store.Status{store.Failed, store.Failed, store.Failed, store.Done} {
		if task := r.task(refs[i]); task.Status != want {
			t.Errorf("%s is %s, want %s", task.Repo, task.Status, want)
		}
	}
}

func TestASmallRepoIsDoneWhileHugeOnesFillEverySlot(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	huge, vast, small := r.taskIn("acme/huge"), r.taskIn("acme/vast"), r.taskIn("acme/small")
	var served atomic.Bool
	r.serve(func(_ context.Context, s pipeline.Slice) (bool, error) {
		// The huge ones have more to do for as long as the small one waits.
		served.CompareAndSwap(false, s.Task.ID == small.ID)
		return served.Load(), nil
	}, 1, huge, vast, small)
	if got := r.jobs(); got != "completed 1, completed 1, completed 1" {
		t.Errorf("the jobs are %s", got)
	}
}

func TestOnlyFailuresInARowCountAgainstATask(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ref := r.addTask(1)
	// Three failures, with room for two, and progress between them.
	steps, at := []string{"fail", "move", "fail", "move and fail", "end"}, -1
	r.serve(func(ctx context.Context, s pipeline.Slice) (done bool, err error) {
		at++
		if steps[at] == "move" || steps[at] == "move and fail" {
			err = r.store.Write(ctx, s.Fence, func(tx *store.Tx) error { return tx.SaveTask(ctx, ref.ID, at, at) })
		}
		if steps[at] == "fail" || steps[at] == "move and fail" {
			err = fault.New(fault.ProviderUnavailable, "down").Transient()
		}
		return steps[at] == "end", err
	}, 2, ref)
	if got := r.jobs(); got != "completed 2 provider.unavailable" || r.task(ref).Status != store.Done {
		t.Errorf("the job is %s, and its task %s", got, r.task(ref).Status)
	}
}

func TestRetriesFollowAnOutageCloselyAndOutlastALongOne(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind
		outlasts time.Duration
	}{{postKind, 8 * time.Hour}, {deliveryKind, 24 * time.Hour}, {embedWriteKind, 14 * 24 * time.Hour}} {
		var outage time.Duration
		for failures := range c.attempts - 1 {
			wait := time.Until(retryPolicy{}.NextRetry(&rivertype.JobRow{Errors: make([]rivertype.AttemptError, failures)}))
			if wait > 2*outage+2*time.Second {
				t.Errorf("%s waits %v after an outage of %v", c.stage, wait, outage)
			}
			outage += wait
		}
		if outage < c.outlasts {
			t.Errorf("%s gives up after %v", c.stage, outage)
		}
	}
}

// addRunning adds a job that the worker took that long ago.
func (r *rig) addRunning(worker string, ago time.Duration) int64 {
	return pgtest.Value[int64](r.t, r.store.Pool(), fmt.Sprintf(`
		INSERT INTO river_job (kind, args, state, attempt, max_attempts, attempted_by, attempted_at)
		VALUES ('review', '{"id": 1}', 'running', 1, 5, ARRAY[$1], now() - interval '%f seconds') RETURNING id`, ago.Seconds()), worker)
}

func TestAJobThatNeverReachedItsWorkerIsRescued(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	check(t, r.heartbeat(ctx))
	check(t, r.store.Heartbeat(ctx, "another", []string{"reviews"}, false))
	r.addRunning(r.river.ID(), time.Minute)
	r.addRunning(r.river.ID(), 0)
	r.addRunning("another", time.Minute)
	check(t, r.rescue(ctx))

	inHand := &rivertype.JobRow{ID: r.addRunning(r.river.ID(), time.Minute), Attempt: 1}
	rescue := kind{attempts: 1, run: func(*pipeline.Pipeline, context.Context, store.Ref) error { return r.rescue(ctx) }}
	check(t, r.attempt(ctx, rescue, inHand, store.Ref{}))
	check(t, r.rescue(ctx)) // before River has recorded its end
	if got := r.jobs(); got != "available 0, running 1, running 1, running 1" {
		t.Errorf("the jobs are %s", got)
	}
}

func TestAnOutageOfPostgresMakesNoWorkerDead(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.addRunning("silent", time.Minute)
	away, cancel := context.WithCancel(t.Context())
	cancel()
	if r.heartbeat(away) == nil {
		t.Fatal("the heartbeat should fail")
	}
	check(t, r.rescue(t.Context()))
	atOnce := r.jobs()
	r.lastMissedBeat.Store(new(time.Now().Add(-outageGrace)))
	check(t, r.rescue(t.Context()))
	if later := r.jobs(); atOnce != "running 1" || later != "available 1" {
		t.Errorf("the job is %s at once, and %s later", atOnce, later)
	}
}

func TestAJobSleepsOnlyOnceItsPauseIsRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tomorrow := time.Now().Add(24 * time.Hour)
	for recording, sleeps := range map[error]bool{nil: true, errors.New("no database"): false} {
		k := kind{
			attempts: 1,
			run: func(*pipeline.Pipeline, context.Context, store.Ref) error {
				return fault.New(fault.CeilingReached, "spent").Until(tomorrow)
			},
			failed: func(*pipeline.Pipeline, context.Context, store.Ref, *fault.Error, bool) error { return recording },
		}
		snooze, ok := errors.AsType[*river.JobSnoozeError](r.attempt(t.Context(), k, &rivertype.JobRow{Attempt: 1}, store.Ref{}))
		if !ok || snooze.Duration > time.Hour != sleeps {
			t.Errorf("when recording gives %v: %v", recording, snooze)
		}
	}
}

func TestASleepingJobIsWokenIfItsTaskIsNotPaused(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	paused, running := r.addTask(1), r.addTask(2)
	spent := fault.New(fault.CeilingReached, "spent").Until(time.Now().Add(time.Hour))
	check(t, r.setStatus(ctx, store.Fence{Repo: r.repo}, paused.ID, store.Paused, spent))
	check(t, r.setStatus(ctx, store.Fence{Repo: r.repo}, running.ID, store.Running, nil))
	for _, args := range []river.JobArgs{backfillArgs{paused}, backfillArgs{running}, reviewArgs{running}} {
		_, err := r.river.Insert(ctx, args, &river.InsertOpts{ScheduledAt: spent.ResumeAt})
		check(t, err)
	}
	check(t, r.rescue(ctx))
	if got := r.jobs(); got != "scheduled 0, available 0, scheduled 0" {
		t.Errorf("the jobs are %s", got)
	}
}
