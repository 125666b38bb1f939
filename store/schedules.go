package store

import (
	"context"
	"time"
)

// ClaimDue reports whether the repo's schedule of that name is due, and if so
// starts its next period. Enqueue the work in the same transaction: then each
// period runs exactly once, however many workers ask and whenever they restart.
// A schedule that has never run is due.
func (t *Tx) ClaimDue(ctx context.Context, name string, every time.Duration) (bool, error) {
	tag, err := t.tx.Exec(ctx, `
		INSERT INTO schedules (repo_id, name, last_run_at) VALUES ($1, $2, now())
		ON CONFLICT (repo_id, name) DO UPDATE SET last_run_at = now() WHERE schedules.last_run_at + $3 <= now()`,
		t.Repo.ID, name, every)
	return tag.RowsAffected() == 1, err
}
