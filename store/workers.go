package store

import (
	"context"
	"time"
)

// WorkerTTL is how long a worker counts as alive after its last heartbeat.
const WorkerTTL = 20 * time.Second

// Heartbeat records that a worker is alive.
func (s *Store) Heartbeat(ctx context.Context, id string, queues []string, transient bool) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO workers (id, queues, transient, seen_at) VALUES ($1, $2, $3, now())
		ON CONFLICT (id) DO UPDATE SET seen_at = now()`, id, queues, transient)
	return err
}

// RemoveWorker records that a worker has stopped.
func (s *Store) RemoveWorker(ctx context.Context, id string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM workers WHERE id = $1`, id)
	return err
}

// ServedQueues lists the queues that a lasting worker is serving.
func (s *Store) ServedQueues(ctx context.Context) (queues []string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT ARRAY(SELECT DISTINCT unnest(queues) FROM workers WHERE NOT transient AND seen_at > now() - $1::interval)`,
		WorkerTTL).Scan(&queues)
	return queues, err
}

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
