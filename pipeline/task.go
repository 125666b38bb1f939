package pipeline

import (
	"context"
	"time"

	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// Slice is one turn at a task, under its repo's lease.
type Slice struct {
	Task  store.Task
	Fence store.Fence
	// StopAt is when to commit and give way. The context ends a little later.
	StopAt time.Time
}

// TaskState names a task, and says how far it has come.
type TaskState = slice.TaskState

type taskKey struct{}

// WithinTask returns the context for a slice of a task. Any task that is added with it
// becomes one of that task's FollowUps.
func WithinTask(ctx context.Context, id int64) context.Context {
	return context.WithValue(ctx, taskKey{}, id)
}

// addTask records a request for long work, and enqueues it unless an equal one is waiting.
func (p *Pipeline) addTask(ctx context.Context, tx *store.Tx, stage Stage, params any) (int64, error) {
	id, added, err := tx.AddTask(ctx, string(stage), params)
	if parent, ok := ctx.Value(taskKey{}).(int64); ok && err == nil {
		err = tx.AddFollowUp(ctx, parent, id)
	}
	if err != nil || !added {
		return id, err
	}
	return id, p.enqueue(ctx, tx, stage, id)
}

// Task returns the state of a backfill, re-embedding, indexing or purge.
func (p *Pipeline) Task(ctx context.Context, id int64) (store.Task, error) {
	return p.store.Task(ctx, id)
}
