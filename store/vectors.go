package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"precedent/internal/scrub"
)

// Finding is the code that one or more occurrences were raised on.
type Finding struct {
	ID          int64
	Fingerprint string
	Path        string
	Category    string
	QuotedCode  scrub.Text
	Context     scrub.Text
}

// Vector is what makes a finding recallable.
type Vector struct {
	FindingID int64
	Embedding []float32
	// Terms and Signs are sketches of the code and of the embedding. The store
	// keeps them for Memory, and does not read them.
	Terms, Signs []byte
}

// replan has a statement planned at each run. A plan kept from when a table
// was small would read all of it for each batch of a backfill.
const replan = pgx.QueryExecModeCacheDescribe

const lockVectors int32 = 0x70726576

// FindingsByID returns those of the findings that still exist, by id.
func (s *Store) FindingsByID(ctx context.Context, repo Repo, ids []int64) ([]Finding, error) {
	// Adding zero keeps the planner from walking the whole repo's index.
	rows, _ := s.pool.Query(ctx, `
		SELECT id, fingerprint, path, category, quoted_code, context
		FROM findings WHERE id = ANY ($2) AND repo_id + 0 = $1 ORDER BY id`, replan, repo.ID, ids)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Finding])
}

// FindingsWithoutVector returns, by id, the next findings that have no vector of the model.
func (s *Store) FindingsWithoutVector(ctx context.Context, repo Repo, model string, afterID int64, limit int) ([]Finding, error) {
	// The ids are walked apart from their rows, in index order, and OFFSET keeps
	// the test a look-up. So a batch costs the same with or without statistics.
	rows, _ := s.pool.Query(ctx, `
		WITH RECURSIVE walk (id) AS (
			SELECT $3::bigint
			UNION ALL
			SELECT (SELECT f.id FROM findings f WHERE (f.repo_id, f.id) > ($1, walk.id) AND f.repo_id <= $1 ORDER BY f.repo_id, f.id LIMIT 1)
			FROM walk WHERE walk.id IS NOT NULL)
		SELECT id, fingerprint, path, category, quoted_code, context FROM findings
		WHERE id = ANY (ARRAY(
			SELECT id FROM walk
			WHERE id > $3 AND NOT EXISTS (SELECT FROM finding_embeddings WHERE finding_id = walk.id AND model = $2 OFFSET 0)
			LIMIT $4))
		ORDER BY id`, replan, repo.ID, model, afterID, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Finding])
}

// PutVectors adds or replaces vectors of one model, and returns how many it
// wrote. It leaves out a finding that has gone since it was read.
func (t *Tx) PutVectors(ctx context.Context, model string, vectors []Vector) (int, error) {
	if len(vectors) == 0 {
		return 0, nil
	}
	byID := make(map[int64]Vector, len(vectors))
	ids := make([]int64, len(vectors))
	for i, v := range vectors {
		byID[v.FindingID], ids[i] = v, v.FindingID
	}
	// COPY cannot upsert, so writers take turns, and each deletes what it replaces.
	if _, err := t.tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, lockVectors, int32(t.Repo.ID)); err != nil {
		return 0, err
	}
	var (
		embeddings   [][]any
		present      []int64
		terms, signs [][]byte
		id           int64
		fingerprint  string
	)
	rows, _ := t.tx.Query(ctx, `
		SELECT id, fingerprint FROM findings WHERE id = ANY ($2) AND repo_id + 0 = $1 ORDER BY id FOR KEY SHARE`,
		replan, t.Repo.ID, ids)
	_, err := pgx.ForEachRow(rows, []any{&id, &fingerprint}, func() error {
		v := byID[id]
		embeddings = append(embeddings, []any{t.Repo.Name, fingerprint, model, id, pgvector.NewHalfVector(v.Embedding)})
		present, terms, signs = append(present, id), append(terms, v.Terms), append(signs, v.Signs)
		return nil
	})
	if err != nil {
		return 0, err
	}
	if _, err := t.tx.Exec(ctx, `DELETE FROM finding_embeddings WHERE finding_id = ANY ($1) AND model = $2`, replan, present, model); err != nil {
		return 0, err
	}
	columns := []string{"repo", "fingerprint", "model", "finding_id", "embedding"}
	if _, err := t.tx.CopyFrom(ctx, pgx.Identifier{"finding_embeddings"}, columns, pgx.CopyFromRows(embeddings)); err != nil {
		return 0, err
	}
	_, err = t.tx.Exec(ctx, `
		INSERT INTO recall_blocks AS b (repo, model, block, finding_ids, terms, signs)
		SELECT $1, $2, recall_block(id), array_agg(id), array_agg(term), array_agg(sign)
		FROM unnest($3::bigint[], $4::bytea[], $5::bytea[]) AS sketch (id, term, sign)
		GROUP BY 3 ORDER BY 3
		ON CONFLICT (repo, model, block) DO UPDATE
		SET finding_ids = b.finding_ids || excluded.finding_ids, terms = b.terms || excluded.terms, signs = b.signs || excluded.signs`,
		t.Repo.Name, model, present, terms, signs)
	return len(present), err
}
