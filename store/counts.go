package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// AttemptCount is one bucket of a histogram of attempts at jobs.
type AttemptCount struct {
	Stage, Result string
	// Within is the bucket's upper bound. Seconds is the sum of its attempts' times.
	Within  float64
	Count   int64
	Seconds float64
}

// AddAttempts adds to a bucket. It does not wait for the disk, as no job should
// be slowed for a metric.
func (s *Store) AddAttempts(ctx context.Context, c AttemptCount) error {
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	batch.Queue(`
		INSERT INTO attempt_counts AS c (stage, result, within, count, seconds) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (stage, result, within) DO UPDATE SET count = c.count + $4, seconds = c.seconds + $5`,
		c.Stage, c.Result, c.Within, c.Count, c.Seconds)
	return s.pool.SendBatch(ctx, &batch).Close()
}

// AttemptCounts returns every bucket that has been added to.
func (s *Store) AttemptCounts(ctx context.Context) ([]AttemptCount, error) {
	rows, _ := s.pool.Query(ctx, `SELECT stage, result, within, count, seconds FROM attempt_counts`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[AttemptCount])
}

// CountRecall counts what came of a review's recall. It is no part of a job's
// transaction: every repo shares the row, and a stalled worker would hold it.
func (s *Store) CountRecall(ctx context.Context, status string) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO recall_counts AS c (status, count) VALUES ($1, 1)
		ON CONFLICT (status) DO UPDATE SET count = c.count + 1`, status)
	return err
}

// RecallCounts returns the counts of CountRecall, by status.
func (s *Store) RecallCounts(ctx context.Context) (counts map[string]int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(jsonb_object_agg(status, count), '{}') FROM recall_counts`).Scan(&counts)
	return counts, err
}
