package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// All SQL on River's own tables is in this file.
//
// A queue's name may go on after an underscore. Whoever serves followups also
// serves followups_vectors, and command_xyz is the queue of one command. A job in
// a command's queue has the queue that it came from as "home" in its metadata.

// These are conditions on a job j.
const (
	jobWaits  = `j.state IN ('available', 'pending', 'retryable', 'scheduled')`
	jobIsOpen = `j.state IN ('available', 'pending', 'retryable', 'scheduled', 'running')`
	jobRow    = `(j.args->>'id')::bigint`
	jobHome   = `coalesce(j.metadata->>'home', j.queue)`
	// jobOfWork takes a Job's Kind and Row as $1 and $2.
	jobOfWork = `(j.kind = $1 OR j.kind = 'post' AND $1 = 'review') AND ` + jobRow + ` = $2`

	// These two take a purge's arguments. Another purge that waits its turn must still run, and report.
	purgedJobs        = `river_job j WHERE (j.args->>'repo_id')::bigint = @repo AND j.kind <> 'purge' AND ` + jobWaits
	jobOfPurgedReview = `j.kind IN ('review', 'post') AND ` + jobRow + ` IN (SELECT id FROM reviewed)`
	// deleteReviewJobs follows a CTE named reviewed.
	deleteReviewJobs = `DELETE FROM river_job j WHERE j.state <> 'running' AND ` + jobOfPurgedReview
)

// jobIsStranded holds if no live worker would take the job.
var jobIsStranded = fmt.Sprintf(`NOT EXISTS (
	SELECT FROM workers w
	WHERE w.queues && ARRAY[j.queue, split_part(j.queue, '_', 1)] AND w.seen_at > now() - interval '%g seconds')`, WorkerTTL.Seconds())

// strandedReviews selects the ids of the reviews that no live worker would move on.
var strandedReviews = `SELECT ` + jobRow + ` FROM river_job j WHERE j.kind IN ('review', 'post') AND ` + jobIsOpen + ` AND ` + jobIsStranded

// nextTries selects when each review or task that is not running has its next turn.
const nextTries = `
	SELECT replace(j.kind, 'post', 'review') AS kind, ` + jobRow + ` AS row, min(j.scheduled_at) AS next_try
	FROM river_job j WHERE ` + jobWaits + ` GROUP BY 1, 2`

// AdoptJobs moves to a command's queue the stranded jobs of a review, which may be 0,
// and of tasks, and returns how many. A task brings along the earlier requests
// of its kind that it would otherwise wait behind. A paused queue keeps its jobs.
func (s *Store) AdoptJobs(ctx context.Context, queue string, reviewID int64, taskIDs []int64) (int64, error) {
	tag, err := s.pool.Exec(ctx, `
		WITH wanted (kind, id) AS (
			SELECT unnest(ARRAY['review', 'post']), $2::bigint
			UNION ALL SELECT 'embed_write', id FROM embed_requests WHERE review_id = $2
			UNION ALL SELECT e.kind, e.id FROM tasks t JOIN tasks e USING (repo_id, kind)
				WHERE t.id = ANY ($3) AND (e.id = t.id OR t.kind <> 'purge' AND `+taskIsAhead+`))
		UPDATE river_job SET queue = $1, metadata = jsonb_build_object('home', queue) || metadata
		WHERE id IN (
			SELECT j.id FROM river_job j
			WHERE `+jobIsOpen+` AND (j.kind, `+jobRow+`) IN (SELECT * FROM wanted) AND `+jobIsStranded+`
			  AND NOT EXISTS (SELECT FROM river_queue WHERE name = `+jobHome+` AND paused_at IS NOT NULL)
			FOR UPDATE SKIP LOCKED)`, queue, reviewID, taskIDs)
	return tag.RowsAffected(), err
}

// ReturnJobs puts the unfinished jobs of commands that have ended or died back where any worker takes them.
func (s *Store) ReturnJobs(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		WITH queues AS (
			DELETE FROM river_queue WHERE starts_with(name, 'command_') AND NOT EXISTS (SELECT FROM workers WHERE name = ANY (queues)))
		UPDATE river_job SET queue = metadata->>'home'
		WHERE id IN (
			SELECT j.id FROM river_job j WHERE `+jobIsOpen+` AND j.queue <> `+jobHome+` AND `+jobIsStranded+`
			FOR UPDATE SKIP LOCKED)`)
	return err
}

// cancelJobs ends the River jobs of a review or task. A worker that has one in hand sees that through CancelledJobs.
func cancelJobs(ctx context.Context, tx pgx.Tx, job Job) error {
	_, err := tx.Exec(ctx, `UPDATE river_job j SET state = 'cancelled', finalized_at = now() WHERE `+jobIsOpen+` AND `+jobOfWork, job.Kind, job.Row)
	return err
}

// CancelledJobs returns those of River's jobs that have been cancelled.
func (s *Store) CancelledJobs(ctx context.Context, ids []int64) (cancelled []int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT ARRAY(SELECT id FROM river_job WHERE id = ANY ($1) AND state = 'cancelled')`, ids).Scan(&cancelled)
	return cancelled, err
}

// wakeJobs gives the waiting River jobs of a review or task their turn now.
func wakeJobs(ctx context.Context, tx pgx.Tx, job Job) error {
	_, err := tx.Exec(ctx, `UPDATE river_job j SET state = 'available', scheduled_at = now() WHERE `+jobWaits+` AND `+jobOfWork, job.Kind, job.Row)
	return err
}

// JobOfRiverJob returns the id of the Job that one of River's jobs works on, or "" if it works on none.
func (s *Store) JobOfRiverJob(ctx context.Context, riverID int64) (id string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce((
			SELECT CASE WHEN j.kind IN ('review', 'post') THEN 'review-' WHEN j.kind IN (SELECT kind FROM tasks) THEN 'task-' END || `+jobRow+`
			FROM river_job j WHERE j.id = $1), '')`, riverID).Scan(&id)
	return id, err
}

// deleteEndedJobs does for an installation with no lasting worker what River's own cleaner would.
const deleteEndedJobs = `DELETE FROM river_job WHERE state IN ('cancelled', 'completed', 'discarded') AND finalized_at < now() - $1::interval`

// RescueJobs makes the running jobs of dead workers available again, and
// returns how many. River's own rescue waits out a job's whole timeout, which
// for a review is many minutes. A worker that was only paused may then run a
// job beside its successor; fences make that safe.
//
// The lost attempt stays counted, so a job that kills its workers runs out of them.
func (s *Store) RescueJobs(ctx context.Context) (int64, error) {
	tag, err := s.pool.Exec(ctx, `
		WITH dead AS (DELETE FROM workers WHERE seen_at <= now() - $1::interval)
		UPDATE river_job SET state = 'available', scheduled_at = now()
		WHERE id IN (
			SELECT id FROM river_job j
			WHERE state = 'running' AND NOT EXISTS (
				SELECT FROM workers w
				WHERE w.id = j.attempted_by[cardinality(j.attempted_by)] AND w.seen_at > now() - $1::interval)
			FOR UPDATE SKIP LOCKED)`, WorkerTTL)
	return tag.RowsAffected(), err
}

// RescueStrayJobs does the same for jobs that a living worker took, but does not
// have in hand: the answer to its fetch was lost with a connection.
func (s *Store) RescueStrayJobs(ctx context.Context, worker string, inHand []int64) (int64, error) {
	tag, err := s.pool.Exec(ctx, `
		UPDATE river_job SET state = 'available', scheduled_at = now(), attempt = attempt - 1
		WHERE id IN (
			SELECT id FROM river_job
			WHERE state = 'running' AND attempted_by[cardinality(attempted_by)] = $1
			  AND attempted_at <= now() - $3::interval AND id <> ALL (coalesce($2::bigint[], '{}'))
			FOR UPDATE SKIP LOCKED)`, worker, inHand, WorkerTTL)
	return tag.RowsAffected(), err
}

// WakeUnpausedTasks makes available each job that sleeps although its task is
// not paused. When a job runs twice at once River keeps the verdict of the first
// to end, while the task shows what the other did last.
func (s *Store) WakeUnpausedTasks(ctx context.Context) (int64, error) {
	tag, err := s.pool.Exec(ctx, `
		UPDATE river_job SET state = 'available', scheduled_at = now()
		WHERE id IN (
			SELECT j.id FROM river_job j JOIN tasks t ON t.id = (j.args->>'id')::bigint AND t.kind = j.kind
			WHERE j.state = 'scheduled' AND j.scheduled_at > now() + $1::interval
			  AND t.status IN ('queued', 'running') AND t.error IS NULL
			FOR UPDATE OF j SKIP LOCKED)`, WorkerTTL)
	return tag.RowsAffected(), err
}

// ForgiveJob makes a running job's attempt count as its first.
func (s *Store) ForgiveJob(ctx context.Context, id int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE river_job SET attempt = 1, errors = NULL WHERE id = $1 AND state = 'running'`, id)
	return err
}

// QueueLoad is the unfinished jobs of one queue. Ages are by the database's clock.
type QueueLoad struct {
	Name string `json:"name"`
	// Waiting jobs could run now; Deferred ones wait for a retry or a pause to end.
	Waiting              int64   `json:"waiting"`
	Deferred             int64   `json:"deferred"`
	Running              int64   `json:"running"`
	OldestWaitingSeconds float64 `json:"oldest_waiting_seconds"`
	OldestRunningSeconds float64 `json:"oldest_running_seconds"`
}

// QueueLoads lists, by name, the queues that have an unfinished job or a live worker.
func (s *Store) QueueLoads(ctx context.Context) ([]QueueLoad, error) {
	// Only a live worker makes a due job available, so time decides, not state.
	rows, _ := s.pool.Query(ctx, `
		WITH open AS (
			SELECT split_part(`+jobHome+`, '_', 1) AS queue, scheduled_at, attempted_at,
			       CASE WHEN state = 'running' THEN 'running' WHEN scheduled_at <= now() THEN 'waiting' ELSE 'deferred' END AS phase
			FROM river_job j WHERE `+jobIsOpen+`
			UNION ALL
			SELECT unnest(queues), NULL, NULL, NULL FROM workers WHERE NOT transient AND seen_at > now() - $1::interval)
		SELECT queue,
		       count(*) FILTER (WHERE phase = 'waiting'), count(*) FILTER (WHERE phase = 'deferred'),
		       count(*) FILTER (WHERE phase = 'running'),
		       greatest(extract(epoch FROM now() - min(scheduled_at) FILTER (WHERE phase = 'waiting')), 0)::float8,
		       greatest(extract(epoch FROM now() - min(attempted_at) FILTER (WHERE phase = 'running')), 0)::float8
		FROM open GROUP BY queue ORDER BY queue`, WorkerTTL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[QueueLoad])
}

// pausedWork selects the kind and the id of each review or task whose job waits in a paused queue.
const pausedWork = `
	SELECT replace(j.kind, 'post', 'review'), ` + jobRow + ` FROM river_job j JOIN river_queue q ON q.name = j.queue
	WHERE ` + jobWaits + ` AND q.paused_at IS NOT NULL`

// PausedQueues names the queues that someone has paused on River's page.
func (s *Store) PausedQueues(ctx context.Context) (names []string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT ARRAY(SELECT name FROM river_queue WHERE paused_at IS NOT NULL ORDER BY name)`).Scan(&names)
	return names, err
}
