package jobs

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
	"precedent/store"
)

// rig is a worker that has not started, with one repo.
type rig struct {
	*Worker
	t    *testing.T
	repo store.Repo
	logs bytes.Buffer
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t}
	s, err := store.Open(t.Context(), pgtest.DSN(t))
	check(t, err)
	t.Cleanup(s.Close)
	log := slog.New(slog.NewTextHandler(&r.logs, nil))
	r.Worker, err = NewWorker(s, pipeline.New(config.Default(), s, nil, log), log, Options{})
	check(t, err)
	r.repo, err = s.EnsureRepo(t.Context(), "acme/shop")
	check(t, err)
	return r
}

func (r *rig) addTask(params any) (ref store.Ref) {
	check(r.t, r.store.Write(r.t.Context(), store.Fence{Repo: r.repo}, func(tx *store.Tx) error {
		id, _, err := tx.AddTask(r.t.Context(), "backfill", params)
		ref = r.repo.Ref(id)
		return err
	}))
	return ref
}

func (r *rig) task(ref store.Ref) store.Task {
	task, err := r.store.Task(r.t.Context(), ref.ID)
	check(r.t, err)
	return task
}

// slice makes one attempt at a task, and words River's verdict.
func (r *rig) slice(ctx context.Context, ref store.Ref, attempt int, fn func(context.Context, pipeline.Slice) (bool, error)) string {
	k := sliced(func(_ *pipeline.Pipeline, ctx context.Context, s pipeline.Slice) (bool, error) { return fn(ctx, s) })
	err := r.attempt(ctx, k, &rivertype.JobRow{Attempt: attempt}, ref)
	var snooze *river.JobSnoozeError
	var cancel *river.JobCancelError
	switch {
	case err == nil:
		return "done"
	case errors.As(err, &snooze):
		return "snooze"
	case errors.As(err, &cancel):
		return "cancel " + cancel.Unwrap().Error()
	}
	return "retry " + err.Error()
}

func finish(context.Context, pipeline.Slice) (bool, error) { return true, nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryKindHasAFiniteTimeout(t *testing.T) {
	t.Parallel()
	for _, k := range kinds {
		if k.timeout <= 0 || k.attempts <= 0 {
			t.Errorf("%s: timeout %v, %d attempts", k.stage, k.timeout, k.attempts)
		}
	}
	if sliceLimit > time.Minute || cleanupLimit > 5*time.Second || backfillKind.timeout != 70*time.Second {
		t.Error("a slice is 60 s of work and 5 s of cleanup, inside 70 s")
	}
}

func TestHowASliceEndsDecidesWhatFollows(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const private = "total := cart.sum\x00"
	for name, c := range map[string]struct {
		attempt int
		err     error
		verdict string
		status  store.Status
	}{
		"more to do":     {1, nil, "snooze", store.Running},
		"an outage":      {1, fault.New(fault.ProviderUnavailable, "down").Transient(), "retry provider.unavailable", store.Running},
		"the last try":   {25, fault.New(fault.ProviderUnavailable, "down").Transient(), "cancel provider.unavailable", store.Failed},
		"past the last":  {26, nil, "cancel interrupted", store.Failed},
		"a wrong key":    {1, fault.New(fault.ProviderAuth, "refused"), "cancel provider.auth", store.Failed},
		"the ceiling":    {25, fault.New(fault.CeilingReached, "spent").Until(time.Now().Add(time.Hour)), "snooze", store.Paused},
		"an unknown one": {1, errors.New(private), "retry internal", store.Running},
	} {
		ref := r.addTask(map[string]string{"case": name})
		verdict := r.slice(t.Context(), ref, c.attempt, func(context.Context, pipeline.Slice) (bool, error) { return false, c.err })
		if task := r.task(ref); verdict != c.verdict || task.Status != c.status || c.err != nil && task.Error == nil {
			t.Errorf("%s: %s and %s with error %v, want %s and %s", name, verdict, task.Status, task.Error, c.verdict, c.status)
		}
		_, err := r.store.Pool().Exec(t.Context(), `DELETE FROM tasks`)
		check(t, err)
	}
	verdict := r.slice(t.Context(), r.addTask(1), 1, func(context.Context, pipeline.Slice) (bool, error) { panic(private) })
	if verdict != "cancel internal" || strings.Contains(r.logs.String(), "cart.sum") {
		t.Errorf("a panic gave %s, and the log:\n%s", verdict, &r.logs)
	}
}

func TestASliceThatRunsOutOfTimeGoesOnOnlyIfItMoved(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sliceLimit = 20 * time.Millisecond
	ref := r.addTask(1)
	for _, want := range []string{"snooze", "retry timeout"} {
		got := r.slice(t.Context(), ref, 1, func(ctx context.Context, s pipeline.Slice) (bool, error) {
			check(t, r.store.Write(t.Context(), s.Fence, func(tx *store.Tx) error { return tx.SaveTask(t.Context(), ref.ID, 7, 7) }))
			<-ctx.Done()
			return false, ctx.Err()
		})
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShutdownCostsNoAttemptAndFreesTheLease(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ref := r.addTask(1)
	ctx, stop := context.WithCancel(t.Context())
	got := r.slice(ctx, ref, 1, func(ctx context.Context, _ pipeline.Slice) (bool, error) {
		stop()
		return false, ctx.Err()
	})
	if next := r.slice(t.Context(), ref, 1, finish); got != "snooze" || next != "done" || r.task(ref).Status != store.Done {
		t.Errorf("got %s and then %s", got, next)
	}
}

func TestSlicesOfOneRepoNeverOverlap(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first, second := r.addTask(1), r.addTask(2)
	if got := r.slice(t.Context(), second, 1, finish); got != "snooze" {
		t.Errorf("a later request went first: %s", got)
	}
	r.slice(t.Context(), first, 1, func(context.Context, pipeline.Slice) (bool, error) {
		var twins sync.WaitGroup
		for range 5 {
			twins.Go(func() {
				if got := r.slice(t.Context(), first, 1, finish); got != "snooze" {
					t.Errorf("a twin of the running job got %s", got)
				}
			})
		}
		twins.Wait()
		return true, nil
	})
	if got := r.slice(t.Context(), second, 1, finish); got != "done" {
		t.Errorf("the later request got %s", got)
	}
}

func TestASliceGivesWayToAReviewForABoundedTime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ref := r.addTask(1)
	check(t, r.store.Hold(t.Context(), r.repo, pipeline.ReviewLeasePrefix+"1", func(review context.Context, fence store.Fence) error {
		fresh := r.slice(t.Context(), ref, 1, finish)
		_, err := r.store.Pool().Exec(review, `UPDATE tasks SET updated_at = now() - $1::interval`, reviewGrace)
		check(t, err)
		if waited := r.slice(t.Context(), ref, 1, finish); fresh != "snooze" || waited != "done" {
			t.Errorf("got %s at first and %s after the wait", fresh, waited)
		}
		// The slice took nothing from the review.
		return r.store.Write(review, fence, func(*store.Tx) error { return nil })
	}))
}

func TestOnlyADeadWorkersJobsAreRescued(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	for _, id := range []string{"alive", "dead"} {
		check(t, r.store.Heartbeat(ctx, id, []string{"reviews"}, false))
	}
	_, err := r.store.Pool().Exec(ctx, `
		UPDATE workers SET seen_at = now() - interval '1 minute' WHERE id = 'dead';
		INSERT INTO river_job (kind, args, state, attempt, max_attempts, attempted_by) VALUES
			('review', '{"id": 1}', 'running', 2, 5, '{dead,alive}'), ('review', '{"id": 2}', 'running', 2, 5, '{alive,dead}')`)
	check(t, err)
	check(t, r.rescue(ctx))
	const states = `SELECT string_agg(state::text, ' ' ORDER BY id) FROM river_job`
	if got := pgtest.Value[string](t, r.store.Pool(), states); got != "running available" {
		t.Errorf("the jobs are %s", got)
	}
}
