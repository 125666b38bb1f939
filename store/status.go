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
