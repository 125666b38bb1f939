package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// RepoCounts is what a repo holds, and what it cost today.
type RepoCounts struct {
	Findings    int64 `json:"findings"`
	Occurrences int64 `json:"occurrences"`
	// VectorsBySpace counts vectors by the key of their model.
	VectorsBySpace map[string]int64 `json:"vectors_by_space"`
	// VectorsOwed are those of posted or learned findings that a job has yet to write.
	VectorsOwed  int64   `json:"vectors_owed"`
	BulkUSDToday float64 `json:"bulk_usd_today"`
	// WriteError is why the owed vectors are late. ReviewError is why the repo's
	// newest review failed.
	WriteError  *fault.Error `json:"-"`
	ReviewError *fault.Error `json:"-"`
}

// RepoCounts counts a repo's rows.
func (s *Store) RepoCounts(ctx context.Context, repo Repo) (RepoCounts, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT (SELECT count(*) FROM findings WHERE repo_id = $1),
		       (SELECT count(*) FROM occurrences WHERE repo_id = $1),
		       (SELECT coalesce(jsonb_object_agg(model, n), '{}')
		        FROM (SELECT model, count(*) AS n FROM finding_embeddings WHERE repo = $2 GROUP BY model) AS spaces),
		       (SELECT coalesce(sum(cardinality(finding_ids)), 0) FROM embed_requests WHERE repo_id = $1),
		       (SELECT coalesce(sum(usd), 0)::float8 FROM spend WHERE day = `+today+` AND purpose = 'bulk' AND repo_id = $1),
		       (SELECT error FROM embed_requests WHERE repo_id = $1 AND error IS NOT NULL ORDER BY id DESC LIMIT 1),
		       (SELECT error FROM reviews WHERE id = (SELECT max(id) FROM reviews WHERE repo_id = $1))`,
		repo.ID, repo.Name)
	return pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[RepoCounts])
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
			SELECT queue, scheduled_at, attempted_at,
			       CASE WHEN state = 'running' THEN 'running' WHEN scheduled_at <= now() THEN 'waiting' ELSE 'deferred' END AS phase
			FROM river_job WHERE state IN ('available', 'pending', 'retryable', 'running', 'scheduled')
			UNION ALL
			SELECT unnest(queues), NULL, NULL, NULL FROM workers WHERE seen_at > now() - $1::interval)
		SELECT queue,
		       count(*) FILTER (WHERE phase = 'waiting'), count(*) FILTER (WHERE phase = 'deferred'),
		       count(*) FILTER (WHERE phase = 'running'),
		       greatest(extract(epoch FROM now() - min(scheduled_at) FILTER (WHERE phase = 'waiting')), 0)::float8,
		       greatest(extract(epoch FROM now() - min(attempted_at) FILTER (WHERE phase = 'running')), 0)::float8
		FROM open GROUP BY queue ORDER BY queue`, WorkerTTL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[QueueLoad])
}

// LiveWorker is a process that is taking jobs.
type LiveWorker struct {
	ID     string   `json:"id"`
	Queues []string `json:"queues"`
	// Transient marks a command's own worker.
	Transient bool      `json:"transient"`
	SeenAt    time.Time `json:"seen_at"`
}

// LiveWorkers lists the workers that have a recent heartbeat.
func (s *Store) LiveWorkers(ctx context.Context) ([]LiveWorker, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, queues, transient, seen_at FROM workers WHERE seen_at > now() - $1::interval ORDER BY id`, WorkerTTL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[LiveWorker])
}
