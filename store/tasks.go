package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// Status is how far a task or a review has come.
type Status string

// The statuses. Only a task is ever Paused.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Paused  Status = "paused"
	Done    Status = "done"
	Failed  Status = "failed"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Done || s == Failed }

// Task is one request for long work on a repo, done in slices. What Params,
// Cursor and Progress hold is up to its kind.
type Task struct {
	ID        int64           `json:"id"`
	Repo      string          `json:"repo"`
	Kind      string          `json:"kind"`
	Status    Status          `json:"status"`
	Params    json.RawMessage `json:"-"`
	Cursor    json.RawMessage `json:"-"`
	Progress  json.RawMessage `json:"progress"`
	Error     *fault.Error    `json:"error"` // why it failed, is paused, or is being retried
	ResumeAt  *time.Time      `json:"resume_at"`
	CreatedAt time.Time       `json:"created_at"`
	UpdatedAt time.Time       `json:"updated_at"`
	// FollowUps are the tasks that this one has asked for.
	FollowUps []int64 `json:"-"`
}

const selectTasks = `
	SELECT t.id, r.name, kind, status, params, cursor, progress, error, resume_at, created_at, updated_at, follow_ups
	FROM tasks t JOIN repos r ON r.id = t.repo_id`

// AddTask records a request, and returns its id and whether it is new. It
// joins an equal request only if that has not begun, so a request that arrives
// during another's last slice is never lost.
func (t *Tx) AddTask(ctx context.Context, kind string, params any) (id int64, added bool, err error) {
	err = t.tx.QueryRow(ctx, `
		SELECT id FROM tasks WHERE repo_id = $1 AND kind = $2 AND params = $3 AND status = 'queued' LIMIT 1 FOR SHARE`,
		t.Repo.ID, kind, params).Scan(&id)
	if !errors.Is(err, pgx.ErrNoRows) {
		return id, false, err
	}
	err = t.tx.QueryRow(ctx, `INSERT INTO tasks (repo_id, kind, params) VALUES ($1, $2, $3) RETURNING id`,
		t.Repo.ID, kind, params).Scan(&id)
	return id, true, err
}

// AddFollowUp records that one task has asked for another.
func (t *Tx) AddFollowUp(ctx context.Context, id, followUp int64) error {
	_, err := t.tx.Exec(ctx, `UPDATE tasks SET follow_ups = follow_ups || $2::bigint WHERE id = $1 AND $2 <> ALL (follow_ups || id)`, id, followUp)
	return err
}

// Task returns a task. A purge deletes its repo's tasks, so a missing one gives fault.NotFound.
func (s *Store) Task(ctx context.Context, id int64) (Task, error) {
	rows, _ := s.pool.Query(ctx, selectTasks+` WHERE t.id = $1`, id)
	task, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[Task])
	if errors.Is(err, pgx.ErrNoRows) {
		return Task{}, fault.New(fault.NotFound, "there is no task %d; its repo may have been purged", id)
	}
	return task, err
}

// LatestTasks returns the repo's open tasks and its newest of each kind.
func (s *Store) LatestTasks(ctx context.Context, repo Repo) ([]Task, error) {
	rows, _ := s.pool.Query(ctx, selectTasks+`
		WHERE t.repo_id = $1 AND (status NOT IN ('done', 'failed')
			OR t.id IN (SELECT max(id) FROM tasks WHERE repo_id = $1 GROUP BY kind))
		ORDER BY t.id`, repo.ID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Task])
}

// Turn says what stands between a task and its next slice.
type Turn struct {
	// Behind is set while an earlier request of the same kind can still move.
	Behind bool
	// Idle is how long ago the task last moved, by the database's clock.
	Idle time.Duration
}

// taskIsAhead holds if the task t waits behind e, which is of the same repo and kind.
const taskIsAhead = `e.id < t.id AND e.status IN ('queued', 'running') AND e.error IS NULL`

// TaskTurn returns the task's place in its repo's line.
func (s *Store) TaskTurn(ctx context.Context, id int64) (turn Turn, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT now() - t.updated_at, EXISTS (
			SELECT FROM tasks e WHERE e.repo_id = t.repo_id AND e.kind = t.kind AND `+taskIsAhead+`)
		FROM tasks t WHERE id = $1`, id).Scan(&turn.Idle, &turn.Behind)
	if errors.Is(err, pgx.ErrNoRows) {
		return turn, errPurged()
	}
	return turn, err
}

// SaveTask moves a task's cursor. Call it in the transaction that writes the
// rows which the cursor covers, so that a crash leaves no gap and no double.
// If the task was cancelled meanwhile it fails, and those rows are not written.
func (t *Tx) SaveTask(ctx context.Context, id int64, cursor, progress any) error {
	var stopped bool
	err := t.tx.QueryRow(ctx, `
		WITH saved AS (UPDATE tasks SET cursor = $2, progress = $3, updated_at = now() WHERE id = $1 RETURNING status)
		SELECT EXISTS (SELECT FROM saved WHERE status = 'failed')`, id, cursor, progress).Scan(&stopped)
	if stopped {
		return fault.New(fault.Cancelled, "task %d was cancelled", id)
	}
	return err
}

// SetTaskStatus records a task's status and, if why is not nil, the reason for
// it. A task that has ended stays as it is.
func (t *Tx) SetTaskStatus(ctx context.Context, id int64, status Status, why *fault.Error) error {
	var resumeAt *time.Time
	if status == Paused {
		resumeAt = &why.ResumeAt
	}
	_, err := t.tx.Exec(ctx, `
		UPDATE tasks SET status = $2, error = $3, resume_at = $4, updated_at = now()
		WHERE id = $1 AND status NOT IN ('done', 'failed')`, id, status, why, resumeAt)
	return err
}
