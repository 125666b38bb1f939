package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// SeeBase records the branch that a pull request targets, and reports whether it targeted another before.
func (t *Tx) SeeBase(ctx context.Context, pr int, branch string) (retargeted bool, err error) {
	err = t.tx.QueryRow(ctx, `
		WITH before AS (SELECT branch FROM pull_bases WHERE repo_id = $1 AND pr = $2 FOR UPDATE),
		seen AS (
			INSERT INTO pull_bases SELECT $1, $2, $3 WHERE NOT EXISTS (SELECT FROM before WHERE branch = $3)
			ON CONFLICT (repo_id, pr) DO UPDATE SET branch = $3)
		SELECT EXISTS (SELECT FROM before WHERE branch <> $3)`, t.Repo.ID, pr, branch).Scan(&retargeted)
	return retargeted, err
}

// AbandonPull records that a pull request was closed unmerged, or cannot be found.
func (t *Tx) AbandonPull(ctx context.Context, pr int) error {
	_, err := t.tx.Exec(ctx, `INSERT INTO abandoned_pulls VALUES ($1, $2) ON CONFLICT DO NOTHING`, t.Repo.ID, pr)
	return err
}

// AbandonedPulls returns the set of those that AbandonPull recorded.
func (s *Store) AbandonedPulls(ctx context.Context, repo Repo) (map[int]bool, error) {
	rows, _ := s.pool.Query(ctx, `SELECT pr FROM abandoned_pulls WHERE repo_id = $1`, repo.ID)
	abandoned, pr := map[int]bool{}, 0
	_, err := pgx.ForEachRow(rows, []any{&pr}, func() error {
		abandoned[pr] = true
		return nil
	})
	return abandoned, err
}
