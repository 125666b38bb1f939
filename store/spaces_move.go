package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// ReposOutside lists the repos that have vectors outside the space, or whose
// last move did not end in it. withCode counts the vectors of code search too.
func (s *Store) ReposOutside(ctx context.Context, space string, withCode bool) ([]Repo, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, name, epoch FROM repos r
		WHERE EXISTS (SELECT FROM finding_embeddings WHERE repo = r.name AND model <> $1)
		   OR $2 AND EXISTS (SELECT FROM code_vectors WHERE repo_id = r.id AND space <> $1)
		   OR EXISTS (SELECT FROM space_moves WHERE repo_id = r.id AND NOT (finished AND target = $1))
		ORDER BY name`, space, withCode)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
}

// CodeVectorsOutside counts the repo's code-search vectors that are not in the space.
func (s *Store) CodeVectorsOutside(ctx context.Context, repo Repo, space string) (n int, err error) {
	err = s.pool.QueryRow(ctx, `SELECT count(*) FROM code_vectors WHERE repo_id = $1 AND space <> $2`, repo.ID, space).Scan(&n)
	return n, err
}

// StartMove begins a move to the target. The space that serves meanwhile is the
// one that served an unfinished move, or else the one with the most vectors.
func (t *Tx) StartMove(ctx context.Context, target string) error {
	_, err := t.tx.Exec(ctx, `
		INSERT INTO space_moves AS m (repo_id, source, target)
		VALUES ($1, coalesce((
			SELECT model FROM finding_embeddings WHERE repo = $2 GROUP BY model ORDER BY count(*) DESC, model = $3 DESC LIMIT 1), $3), $3)
		ON CONFLICT (repo_id) DO UPDATE
		SET source = CASE WHEN m.finished THEN excluded.source ELSE m.source END, target = $3, finished = false`,
		t.Repo.ID, t.Repo.Name, target)
	return err
}

// NoteVectors must follow a write of vectors, in its transaction; firstID is
// the lowest finding. It has an unfinished move come back for them, and fails
// if a finished one has already left their space.
func (t *Tx) NoteVectors(ctx context.Context, space string, firstID int64) error {
	var left bool
	err := t.tx.QueryRow(ctx, `
		UPDATE space_moves SET late_from = least(late_from, $3)
		WHERE repo_id = $1 AND target <> $2 AND (NOT finished OR source = $2)
		RETURNING finished`, t.Repo.ID, space, firstID).Scan(&left)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case left:
		return fault.New(fault.StoreDimMismatch, "%s moved to another embedding model while its vectors were being made", t.Repo.Name).Transient()
	}
	return err
}

// WithOldVector returns, in order, those of the findings that have a vector
// outside the target space.
func (s *Store) WithOldVector(ctx context.Context, target string, findingIDs []int64) ([]int64, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id FROM unnest($2::bigint[]) AS id
		WHERE EXISTS (SELECT FROM finding_embeddings WHERE finding_id = id AND model <> $1 OFFSET 0) ORDER BY id`,
		replan, target, findingIDs)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// UndoRevived takes back the new vectors of findings whose old ones were
// deleted while the new were being made, and returns how many.
func (t *Tx) UndoRevived(ctx context.Context, target string, findingIDs []int64) (int, error) {
	tag, err := t.tx.Exec(ctx, `
		DELETE FROM finding_embeddings WHERE model = $1 AND finding_id = ANY (ARRAY(
			SELECT id FROM unnest($2::bigint[]) AS id
			WHERE NOT EXISTS (SELECT FROM finding_embeddings WHERE finding_id = id AND model <> $1 OFFSET 0)))`,
		replan, target, findingIDs)
	return int(tag.RowsAffected()), err
}

// FinishMove lets the target serve, unless vectors came late: it then returns
// the id after which the move must look again. It needs WriteAlone, so that no
// vector is on its way.
func (t *Tx) FinishMove(ctx context.Context, target string) (finished bool, afterID int64, err error) {
	err = t.tx.QueryRow(ctx, `
		UPDATE space_moves m SET finished = m.finished OR m.late_from IS NULL, late_from = NULL
		FROM space_moves was WHERE was.repo_id = m.repo_id AND m.repo_id = $1 AND m.target = $2
		RETURNING m.finished, CASE WHEN m.finished THEN 0 ELSE was.late_from - 1 END`,
		t.Repo.ID, target).Scan(&finished, &afterID)
	if errors.Is(err, pgx.ErrNoRows) {
		err = t.errMoveReplaced()
	}
	return finished, afterID, err
}

// DropOldVectors deletes what a finished move left behind, for the next limit
// findings. It returns the last of them, or 0 when there are no more.
func (t *Tx) DropOldVectors(ctx context.Context, target string, afterID int64, limit int) (lastID int64, err error) {
	// The lock keeps a new move from choosing the old space to serve.
	err = t.tx.QueryRow(ctx, `SELECT FROM space_moves WHERE repo_id = $1 AND target = $2 AND finished FOR SHARE`, t.Repo.ID, target).Scan()
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, t.errMoveReplaced()
	} else if err != nil {
		return 0, err
	}
	// Deleting a vector rewrites its block of sketches, as adding one does.
	if _, err := t.tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, lockVectors, int32(t.Repo.ID)); err != nil {
		return 0, err
	}
	err = t.tx.QueryRow(ctx, `
		WITH next AS (SELECT id FROM findings WHERE (repo_id, id) > ($1, $3) AND repo_id <= $1 ORDER BY repo_id, id LIMIT $4),
		     gone AS (DELETE FROM finding_embeddings WHERE finding_id = ANY (ARRAY(SELECT id FROM next)) AND model <> $2)
		SELECT coalesce(max(id), 0) FROM next`, replan, t.Repo.ID, target, afterID, limit).Scan(&lastID)
	return lastID, err
}

func (t *Tx) errMoveReplaced() error {
	return fault.New(fault.Interrupted, "a later re-embedding of %s has replaced this one", t.Repo.Name)
}
