package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// ReposDue lists the repos for which ClaimDue would succeed now. It takes no
// lock, so that asking often is cheap.
func (s *Store) ReposDue(ctx context.Context, schedule string, every time.Duration) ([]Repo, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, name, epoch FROM repos
		WHERE NOT EXISTS (SELECT FROM schedules WHERE repo_id = repos.id AND name = $1 AND last_run_at + $2 > now())
		ORDER BY name`, schedule, every)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
}

// SweepWindow is the time that a sweep covers, on the database's clock.
type SweepWindow struct {
	// WatchedFrom is when the repo was first swept or last purged. What is older is history.
	WatchedFrom time.Time
	From, To    time.Time
}

// BeginSweep returns the time since the last sweep. The first looks back as far as given.
func (t *Tx) BeginSweep(ctx context.Context, lookBack time.Duration) (w SweepWindow, err error) {
	err = t.tx.QueryRow(ctx, `
		INSERT INTO sweeps (repo_id, watched_from, swept_to) VALUES ($1, now() - $2::interval, now() - $2::interval)
		ON CONFLICT (repo_id) DO UPDATE SET repo_id = excluded.repo_id
		RETURNING watched_from, swept_to, now()`, t.Repo.ID, lookBack).Scan(&w.WatchedFrom, &w.From, &w.To)
	return w, err
}

// EndSweep records that the window has been covered.
func (t *Tx) EndSweep(ctx context.Context, w SweepWindow) error {
	_, err := t.tx.Exec(ctx, `UPDATE sweeps SET swept_to = greatest(swept_to, $2) WHERE repo_id = $1`, t.Repo.ID, w.To)
	return err
}

// SeeHead records a pull request's head, and reports whether it differs from the last.
func (t *Tx) SeeHead(ctx context.Context, pr int, head string) (bool, error) {
	tag, err := t.tx.Exec(ctx, `
		INSERT INTO pull_heads (repo_id, pr, head_sha) VALUES ($1, $2, $3)
		ON CONFLICT (repo_id, pr) DO UPDATE SET head_sha = $3 WHERE pull_heads.head_sha <> $3`, t.Repo.ID, pr, head)
	return tag.RowsAffected() == 1, err
}

// PullCommentIDs returns the forge's ids of the comments and replies that are
// remembered from a pull request. Their links must lead to it, as a history
// file can give any id.
func (s *Store) PullCommentIDs(ctx context.Context, repo Repo, pr int, pullURL string) ([]int64, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH threads AS (
			SELECT source_id FROM occurrences
			WHERE pr = $2 AND pr > 0 AND repo_id = $1 AND lower(url) IN (
				SELECT lower($3) || anchor || source_id FROM unnest('{#discussion_r, #note_, #issuecomment-, /files#issuecomment-}'::text[]) anchor))
		SELECT source_id::bigint FROM (
			SELECT source_id FROM threads
			UNION SELECT source_id FROM replies WHERE repo_id = $1 AND thread_id IN (SELECT source_id FROM threads)) known
		WHERE source_id ~ '^[0-9]{1,18}$' ORDER BY 1`, repo.ID, pr, pullURL)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}
