package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"precedent/internal/scrub"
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
		        FROM space_moves JOIN spaces s ON s.key = source WHERE repo_id = $1)`,
		repo.ID).Scan(&spaces.Dim, &spaces.Move)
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

// KnownVectors returns the vectors that the space already holds for any of these
// pieces of code, in whichever repo.
func (s *Store) KnownVectors(ctx context.Context, space string, code []scrub.Text) (map[scrub.Text][]float32, error) {
	// A range in order keeps this on the index. Given an equality and no statistics, as in a
	// first backfill, Postgres expects to meet a match early, and reads the table for each text.
	rows, _ := s.pool.Query(ctx, `
		SELECT code, embedding
		FROM (SELECT DISTINCT code, sha256(convert_to(code, 'UTF8')) FROM unnest($2::text[]) AS code) AS wanted (code, sum), LATERAL (
			SELECT embedding FROM code_digests d, LATERAL (
				SELECT embedding FROM finding_embeddings WHERE finding_id = d.finding_id AND model = $1 OFFSET 0) AS e
			WHERE digest BETWEEN sum AND sum ORDER BY digest LIMIT 1) AS known`, replan, space, code)
	var (
		known  = map[scrub.Text][]float32{}
		text   scrub.Text
		vector pgvector.HalfVector
	)
	_, err := pgx.ForEachRow(rows, []any{&text, &vector}, func() error {
		known[text], vector = vector.Slice(), pgvector.HalfVector{}
		return nil
	})
	return known, err
}

// ShareVectors lets KnownVectors find the vectors of these findings.
func (t *Tx) ShareVectors(ctx context.Context, findingIDs []int64) error {
	_, err := t.tx.Exec(ctx, `
		INSERT INTO code_digests (finding_id, digest)
		SELECT id, sha256(convert_to(quoted_code, 'UTF8')) FROM findings WHERE id = ANY ($1) ORDER BY id FOR KEY SHARE
		ON CONFLICT DO NOTHING`, replan, findingIDs)
	return err
}

// DeleteEmbeddingWork forgets the vectors that the repo is owed, and its move
// between spaces. It is for a purge of the whole repo.
func (t *Tx) DeleteEmbeddingWork(ctx context.Context) error {
	_, err := t.tx.Exec(ctx, `
		WITH requests AS (DELETE FROM embed_requests WHERE repo_id = $1)
		DELETE FROM space_moves WHERE repo_id = $1`, t.Repo.ID)
	return err
}
