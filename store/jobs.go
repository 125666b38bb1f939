package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// keptFor is how long failed work can be retried, and ended tasks can be read.
const keptFor = 14 * 24 * time.Hour

// Job is a review or a task, as a person sees, cancels and retries it. Each of
// its stages is one of River's jobs.
type Job struct {
	// ID is "review-" or "task-", and then Row.
	ID  string `json:"id"`
	Row int64  `json:"-"`
	// Kind is "review", or the kind of the task.
	Kind   string `json:"kind"`
	Repo   string `json:"repo"`
	PR     int    `json:"pr"`
	Status Status `json:"status"`
	// Error says why it failed, or what it is waiting out. NextTry is when that wait ends.
	Error   *fault.Error `json:"error"`
	NextTry *time.Time   `json:"next_try"`
	// CanRetry is set if it waits out an error, or has failed and still has its request.
	CanRetry  bool      `json:"can_retry"`
	CreatedAt time.Time `json:"created_at"`
	// QueuePaused is set while it waits in a queue that someone has paused.
	QueuePaused bool `json:"queue_paused"`
}

// IsReview reports whether Row is the id of a review, and not of a task.
func (j Job) IsReview() bool { return j.Kind == "review" }

// selectJobs is followed by a condition. A purge that has failed is never retried, as it would take
// what was stored since. Nor is a job that a later one has replaced: a review of the same pull
// request, an update of the same index, or an equal request.
const selectJobs = `
	WITH work AS NOT MATERIALIZED (
		SELECT 'review' AS sort, id, 'review' AS kind, repo_id, pr, status, error, created_at, ended_at, request <> 'null' AS kept,
			post AND EXISTS (SELECT FROM reviews WHERE repo_id = v.repo_id AND pr = v.pr AND id > v.id AND post) AS replaced
		FROM reviews v
		UNION ALL
		SELECT 'task', id, kind, repo_id, 0, status, error, created_at, updated_at, params <> 'null' AND kind <> 'purge',
			kind <> 'purge' AND EXISTS (
				SELECT FROM tasks WHERE repo_id = t.repo_id AND kind = t.kind AND id > t.id AND (kind = 'index' OR params = t.params))
		FROM tasks t)
	SELECT sort || '-' || w.id, w.id, w.kind, r.name, pr, status, error, CASE WHEN error IS NOT NULL THEN next_try END,
		CASE WHEN status = 'failed' THEN kept AND NOT replaced ELSE error IS NOT NULL END, created_at,
		(w.kind, w.id) IN (` + pausedWork + `)
	FROM work w JOIN repos r ON r.id = w.repo_id LEFT JOIN (` + nextTries + `) n ON (n.kind, n.row) = (w.kind, w.id)
	WHERE `

// Jobs lists the newest jobs that are unfinished, or that failed lately and were neither
// cancelled nor replaced. A repo of "" means any.
func (s *Store) Jobs(ctx context.Context, repo string, limit int) ([]Job, error) {
	rows, _ := s.pool.Query(ctx, selectJobs+`status <> 'done' AND ($1 = '' OR r.name = $1)
		AND (status <> 'failed' OR ended_at > now() - $2::interval AND error->>'code' <> $3 AND NOT replaced)
		ORDER BY created_at DESC, w.id DESC LIMIT $4`, repo, keptFor, fault.Cancelled, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Job])
}

// JobsNumbered returns the review and the task with that id, if they exist.
func (s *Store) JobsNumbered(ctx context.Context, row int64) ([]Job, error) {
	rows, _ := s.pool.Query(ctx, selectJobs+`w.id = $1 ORDER BY sort`, row)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Job])
}

// CancelJob fails a job that is not done with the code fault.Cancelled, and reports whether it
// did. One that has failed already keeps its words. Its next write is refused, so it takes no
// lock on the repo, and can stop a purge that holds that lock.
func (s *Store) CancelJob(ctx context.Context, job Job, why *fault.Error) (cancelled bool, err error) {
	const fail = `status = 'failed', error = CASE WHEN status = 'failed' THEN jsonb_set(error, '{code}', $2::jsonb->'code') ELSE $2 END`
	// A purge's request may name a person.
	sql := `UPDATE tasks SET ` + fail + `, resume_at = NULL, updated_at = now(), params = CASE kind WHEN 'purge' THEN 'null' ELSE params END`
	if job.IsReview() {
		sql = `UPDATE reviews SET ` + fail + `, ended_at = now()`
	}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, sql+` WHERE id = $1 AND status <> 'done'`, job.Row, why)
		if cancelled = tag.RowsAffected() > 0; !cancelled {
			return err
		}
		return cancelJobs(ctx, tx, job)
	})
	return cancelled && err == nil, err
}

// ReopenJob makes a failed job that still has its request unfinished again, and reports whether
// it did. The caller then enqueues it. A job that only waits out an error gets its turn now.
func (t *Tx) ReopenJob(ctx context.Context, job Job) (reopened bool, err error) {
	sql := `UPDATE tasks SET status = 'running', error = NULL, resume_at = NULL, updated_at = now() WHERE params <> 'null'`
	if job.IsReview() {
		sql = `UPDATE reviews SET status = 'running', error = NULL, ended_at = NULL WHERE request <> 'null'`
	}
	tag, err := t.tx.Exec(ctx, sql+` AND id = $1 AND status = $2`, job.Row, job.Status)
	if err != nil || job.Status == Failed {
		return tag.RowsAffected() > 0, err
	}
	return false, wakeJobs(ctx, t.tx, job)
}

// Tidy erases the requests of work that failed long ago, and deletes old tasks
// but for a repo's newest of each kind. With nothing to do it writes nothing.
func (s *Store) Tidy(ctx context.Context) error {
	var batch pgx.Batch
	batch.Queue(`UPDATE reviews SET request = 'null' WHERE status = 'failed' AND ended_at < now() - $1::interval AND request <> 'null'`, keptFor)
	batch.Queue(`
		DELETE FROM tasks WHERE status IN ('done', 'failed') AND updated_at < now() - $1::interval
			AND id NOT IN (SELECT max(id) FROM tasks GROUP BY repo_id, kind)`, keptFor)
	batch.Queue(`UPDATE tasks SET params = 'null' WHERE status = 'failed' AND updated_at < now() - $1::interval AND params <> 'null'`, keptFor)
	batch.Queue(deleteEndedJobs, keptFor)
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	return s.DiscardImports(ctx, nil)
}
