package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// Space says how to embed text so that it can be compared with the vectors
// stored under Key. It never holds a credential.
type Space struct {
	Key      string `json:"key"`
	Dim      int    `json:"dim"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	BaseURL  string `json:"base_url"`
	AskDim   bool   `json:"ask_dim"`
}

// Move is a repo's last re-embedding.
type Move struct {
	Source   Space  `json:"source"`
	Target   string `json:"target"`
	Finished bool   `json:"finished"`
}

// Spaces is what decides which space a repo uses.
type Spaces struct {
	// Dim is the database's dimension, or 0 while it holds no vectors.
	Dim int
	// Move is nil for a repo that was never re-embedded.
	Move *Move
}

// Spaces returns the database's dimension and the repo's last move.
func (s *Store) Spaces(ctx context.Context, repo Repo) (spaces Spaces, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT dim FROM dimension WHERE EXISTS (SELECT FROM finding_embeddings)), 0),
		       (SELECT jsonb_build_object('source', s, 'target', target, 'finished', finished)
		        FROM space_moves JOIN spaces s ON s.key = source WHERE repo_id = $1 AND epoch = $2)`,
		repo.ID, repo.Epoch).Scan(&spaces.Dim, &spaces.Move)
	return spaces, err
}

// RecordSpace remembers how to embed in a space that is about to be written
// to. Its dimension becomes the database's if there are no vectors yet, or on purpose.
func (s *Store) RecordSpace(ctx context.Context, space Space, onPurpose bool) error {
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO spaces (key, dim, provider, model, base_url, ask_dim)
		SELECT $1::text, $2::int, $3::text, $4::text, $5::text, $6::bool EXCEPT SELECT * FROM spaces
		ON CONFLICT (key) DO UPDATE SET base_url = excluded.base_url, ask_dim = excluded.ask_dim`,
		space.Key, space.Dim, space.Provider, space.Model, space.BaseURL, space.AskDim)
	batch.Queue(`
		INSERT INTO dimension (dim) SELECT $1::int EXCEPT SELECT dim FROM dimension
		ON CONFLICT (only_row) DO UPDATE SET dim = $1 WHERE $2 OR NOT EXISTS (SELECT FROM finding_embeddings)`,
		space.Dim, onPurpose)
	return s.pool.SendBatch(ctx, &batch).Close()
}

// StartMove begins a move to the target, and reports whether there is anything
// to move. The space that serves meanwhile is the one that served an unfinished
// move, or else the one with the most vectors. It needs WriteAlone.
func (t *Tx) StartMove(ctx context.Context, target string) (bool, error) {
	tag, err := t.tx.Exec(ctx, `
		WITH held AS (SELECT model, count(*) AS n FROM finding_embeddings WHERE repo = $3 GROUP BY model),
		     open AS (SELECT source FROM space_moves WHERE repo_id = $1 AND epoch = $2 AND NOT finished)
		INSERT INTO space_moves AS m (repo_id, epoch, source, target)
		SELECT $1, $2, coalesce((SELECT source FROM open),
		                        (SELECT model FROM held ORDER BY n DESC, model = $4 DESC LIMIT 1), $4), $4
		WHERE EXISTS (SELECT FROM held WHERE model <> $4)
		   OR EXISTS (SELECT FROM space_moves WHERE repo_id = $1 AND epoch = $2 AND NOT (finished AND target = $4))
		ON CONFLICT (repo_id) DO UPDATE SET epoch = $2, source = excluded.source, target = $4, finished = false`,
		t.Repo.ID, t.Repo.Epoch, t.Repo.Name, target)
	return tag.RowsAffected() > 0, err
}

// NoteVectors must follow a write of vectors that no move made, in its
// transaction; firstID is the lowest finding. It has an unfinished move come
// back for them, and fails if a finished one has already left their space.
func (t *Tx) NoteVectors(ctx context.Context, space string, firstID int64) error {
	var left bool
	err := t.tx.QueryRow(ctx, `
		UPDATE space_moves SET late_from = least(late_from, $4)
		WHERE repo_id = $1 AND epoch = $2 AND target <> $3 AND (NOT finished OR source = $3)
		RETURNING finished`, t.Repo.ID, t.Repo.Epoch, space, firstID).Scan(&left)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case left:
		return fault.New(fault.StoreDimMismatch, "%s moved to another embedding model while its vectors were being made", t.Repo.Name).Transient()
	}
	return err
}

// FinishMove lets the target serve, unless vectors came late: it then returns
// the id after which the move must look again. It needs WriteAlone.
func (t *Tx) FinishMove(ctx context.Context, target string) (finished bool, afterID int64, err error) {
	err = t.tx.QueryRow(ctx, `
		UPDATE space_moves m SET finished = m.finished OR m.late_from IS NULL, late_from = NULL
		FROM space_moves was WHERE was.repo_id = m.repo_id AND m.repo_id = $1 AND m.epoch = $2 AND m.target = $3
		RETURNING m.finished, coalesce(was.late_from - 1, 0)`, t.Repo.ID, t.Repo.Epoch, target).Scan(&finished, &afterID)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.Superseded, "a later re-embedding of %s has replaced this one", t.Repo.Name)
	}
	return finished, afterID, err
}
