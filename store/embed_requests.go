package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// AddEmbedRequest records that findings are owed their vectors; reviewID is 0
// if no review raised them.
func (t *Tx) AddEmbedRequest(ctx context.Context, reviewID int64, findingIDs []int64) (id int64, err error) {
	// A request that is done is kept only for its review to report on.
	err = t.tx.QueryRow(ctx, `
		WITH spent AS (
			DELETE FROM embed_requests WHERE id IN (
				SELECT id FROM embed_requests WHERE review_id IS NULL AND repo_id = $1 AND finding_ids = '{}' FOR UPDATE SKIP LOCKED))
		INSERT INTO embed_requests (repo_id, review_id, finding_ids)
		VALUES ($1, nullif($2::bigint, 0), ARRAY(SELECT DISTINCT unnest($3::bigint[]) ORDER BY 1)) RETURNING id`,
		t.Repo.ID, reviewID, findingIDs).Scan(&id)
	return id, err
}

// OwedVectors returns, in order, the findings that a request has yet to embed.
func (s *Store) OwedVectors(ctx context.Context, id int64) (findingIDs []int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT finding_ids FROM embed_requests WHERE id = $1`, id).Scan(&findingIDs)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return findingIDs, err
}

// AdvanceEmbedRequest strikes off the findings up to lastID. A repeat of the
// same step, by a job that runs twice, counts nothing.
func (t *Tx) AdvanceEmbedRequest(ctx context.Context, id, lastID int64, written int) error {
	_, err := t.tx.Exec(ctx, `
		UPDATE embed_requests
		SET finding_ids = ARRAY(SELECT f FROM unnest(finding_ids) AS f WHERE f > $2 ORDER BY f), written = written + $3, error = NULL
		WHERE id = $1 AND finding_ids[1] <= $2`, id, lastID, written)
	return err
}

// FailEmbedRequest records why an attempt failed, and reports whether any vector is still owed.
func (t *Tx) FailEmbedRequest(ctx context.Context, id int64, why *fault.Error) (owed bool, err error) {
	tag, err := t.tx.Exec(ctx, `UPDATE embed_requests SET error = $2 WHERE id = $1 AND finding_ids <> '{}'`, id, why)
	return tag.RowsAffected() > 0, err
}

// DeleteEmbedRequest gives up a request that is not done.
func (t *Tx) DeleteEmbedRequest(ctx context.Context, id int64) error {
	_, err := t.tx.Exec(ctx, `DELETE FROM embed_requests WHERE id = $1 AND finding_ids <> '{}'`, id)
	return err
}

// VectorWriteStatus is a review's semantic_write: queued, upserted=N or error,
// which a later attempt may still mend. It is "" if no vector was asked for.
func (s *Store) VectorWriteStatus(ctx context.Context, reviewID int64) (string, error) {
	var requests, owed, failed, written int
	err := s.pool.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE finding_ids <> '{}'), count(error), coalesce(sum(written), 0)
		FROM embed_requests WHERE review_id = $1`, reviewID).Scan(&requests, &owed, &failed, &written)
	switch {
	case err != nil || requests == 0:
		return "", err
	case failed > 0:
		return "error", nil
	case owed > 0:
		return "queued", nil
	}
	return fmt.Sprintf("upserted=%d", written), nil
}
