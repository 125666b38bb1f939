package jobs

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river/rivertype"

	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

const (
	// sliceLimit ends a slice's context. It is asked to stop at sliceStop, so
	// that the batch in hand can commit.
	sliceLimit = 60 * time.Second
	sliceStop  = 45 * time.Second
	// sliceOuterLimit covers the work and its cleanup.
	sliceOuterLimit = 70 * time.Second

	// bulkLease is shared by every sliced kind: a repo has one live slice.
	bulkLease = "bulk"
	// reviewGrace is how long a slice gives way to its repo's reviews.
	reviewGrace = 30 * time.Second
	turnRetry   = 500 * time.Millisecond
)

// sliced describes long work that is done a slice at a time. Between slices
// the job goes to the back of its queue, so repos take turns.
func sliced(slice func(*pipeline.Pipeline, context.Context, pipeline.Slice) (bool, error)) kind {
	return kind{queue: Bulk, timeout: sliceOuterLimit, attempts: 25, slice: slice, standing: taskStanding}
}

func taskStanding(p *pipeline.Pipeline, ctx context.Context, ref store.Ref) (standing, error) {
	task, err := p.Task(ctx, ref.ID)
	return standing{progress: int64(crc32.ChecksumIEEE(task.Cursor))}, err
}

func (k kind) withOverrun(d time.Duration) kind {
	k.overrun, k.timeout = d, k.timeout+d
	return k
}

func (w *Worker) runSlice(ctx context.Context, k kind, job *rivertype.JobRow, ref store.Ref) error {
	repo, err := w.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	if err := w.awaitTurn(ctx, repo, ref.ID); err != nil {
		return err
	}
	return w.store.Hold(ctx, repo, bulkLease, func(ctx context.Context, fence store.Fence) error {
		// Read under the lease: until now another worker could move the cursor.
		task, err := w.store.Task(ctx, ref.ID)
		if err != nil || task.Status.Ended() {
			return err
		}
		if err := w.setStatus(ctx, fence, task.ID, store.Running, nil); err != nil {
			return err
		}
		work, cancel := context.WithTimeout(ctx, w.sliceLimit+k.overrun)
		defer cancel()
		done, err := k.slice(w.pipeline, pipeline.WithinTask(work, task.ID), pipeline.Slice{Task: task, Fence: fence, StopAt: time.Now().Add(w.sliceStop)})
		moved := (err != nil || !done) && w.moved(ctx, task)
		if moved {
			w.forgive(ctx, job)
		}
		switch {
		case err != nil && errors.Is(work.Err(), context.DeadlineExceeded) && moved:
			return errMore
		case err != nil:
			return err
		case !done:
			return errMore
		}
		return w.setStatus(ctx, fence, task.ID, store.Done, nil)
	})
}

// moved tells a slice that ran out of time from one that is stuck.
func (w *Worker) moved(ctx context.Context, before store.Task) bool {
	now, err := w.store.Task(ctx, before.ID)
	return err == nil && !slices.Equal(now.Cursor, before.Cursor)
}

// forgive makes only failures in a row count. A task of several days meets many,
// and would otherwise wait ever longer after each, and in the end give up.
func (w *Worker) forgive(ctx context.Context, job *rivertype.JobRow) {
	if job.Attempt > 1 && w.store.ForgiveJob(ctx, job.ID) == nil {
		job.Attempt, job.Errors = 1, nil // River reads them from here when the attempt ends
	}
}

// awaitTurn keeps a task behind earlier requests and, for a bounded time,
// behind its repo's running reviews.
func (w *Worker) awaitTurn(ctx context.Context, repo store.Repo, id int64) error {
	turn, err := w.store.TaskTurn(ctx, id)
	if err != nil {
		return err
	}
	leases, err := w.store.Leases(ctx, repo)
	if err != nil {
		return err
	}
	reviewing := slices.ContainsFunc(leases, func(l store.Lease) bool { return strings.HasPrefix(l.Name, pipeline.ReviewLeasePrefix) })
	if turn.Behind || reviewing && turn.Idle < reviewGrace {
		return fault.New(fault.LeaseHeld, "%s is busy", repo.Name).Until(time.Now().Add(turnRetry))
	}
	return nil
}

func (w *Worker) recordTask(ctx context.Context, ref store.Ref, why *fault.Error, last bool) error {
	repo, err := w.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	status := store.Running
	switch {
	case last:
		status = store.Failed
	case !why.ResumeAt.IsZero():
		status = store.Paused
	}
	return w.setStatus(ctx, store.Fence{Repo: repo}, ref.ID, status, why)
}

func (w *Worker) setStatus(ctx context.Context, fence store.Fence, id int64, status store.Status, why *fault.Error) error {
	return w.store.Write(ctx, fence, func(tx *store.Tx) error { return tx.SetTaskStatus(ctx, id, status, why) })
}
