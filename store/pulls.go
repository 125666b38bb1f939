package store

import "context"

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
