package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// Admission records the files on which a configuration was admitted to bulk
// embedding. Configuration, Manifest and Evidence are digests.
type Admission struct {
	Configuration, Manifest, Evidence string
	// Round is 0 for a configuration that was never admitted.
	Round int64
	// Withdrawn is the reason, and empty while the admission holds.
	Withdrawn string
	ChangedAt time.Time
}

// Admission returns what is recorded of a configuration.
func (s *Store) Admission(ctx context.Context, configuration string) (Admission, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT configuration, manifest, evidence, round, withdrawn, changed_at
		FROM admissions WHERE configuration = $1`, configuration)
	a, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[Admission])
	if errors.Is(err, pgx.ErrNoRows) {
		return Admission{Configuration: configuration}, nil
	}
	return a, err
}

// Admit records a configuration's first admission, and leaves any other as it is.
func (s *Store) Admit(ctx context.Context, a Admission) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO admissions (configuration, manifest, evidence) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		a.Configuration, a.Manifest, a.Evidence)
	return err
}

// Readmit records an admission in place of any before it, withdrawn or not.
func (s *Store) Readmit(ctx context.Context, a Admission) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO admissions (configuration, manifest, evidence) VALUES ($1, $2, $3)
		ON CONFLICT (configuration) DO UPDATE
		SET manifest = $2, evidence = $3, round = admissions.round + 1, withdrawn = '', changed_at = now()`,
		a.Configuration, a.Manifest, a.Evidence)
	return err
}

// Withdraw ends a's round of admission, for the reason in a.Withdrawn. The first reason stays.
func (s *Store) Withdraw(ctx context.Context, a Admission) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE admissions SET withdrawn = $3, changed_at = now()
		WHERE configuration = $1 AND round = $2 AND withdrawn = ''`, a.Configuration, a.Round, a.Withdrawn)
	return err
}

// WakeTasks ends the pause of the repo's tasks that wait for the given reason,
// and returns them. Each needs a new job: its own sleeps until the pause would have ended.
func (t *Tx) WakeTasks(ctx context.Context, reason fault.Code) ([]Task, error) {
	rows, _ := t.tx.Query(ctx, `
		UPDATE tasks SET status = 'running', error = NULL, resume_at = NULL, updated_at = now()
		WHERE repo_id = $1 AND status = 'paused' AND error->>'code' = $2
		RETURNING id, kind`, t.Repo.ID, reason)
	return pgx.CollectRows(rows, pgx.RowToStructByNameLax[Task])
}
