package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
	"precedent/internal/finding"
)

// Review is one request for a review, and what has come of it. What Request
// and Result hold is the pipeline's business.
type Review struct {
	ID        int64
	Repo      string
	PR        int
	HeadSHA   string
	Author    string
	Post      bool
	Status    Status
	Stage     string
	Request   json.RawMessage
	Result    json.RawMessage // nil until the review stage has saved one
	Error     *fault.Error    // why it failed, or is being retried
	CreatedAt time.Time
	EndedAt   *time.Time
	// Background is set if no command waits for it.
	Background bool
}

const selectReviews = `
	SELECT v.id, r.name, pr, head_sha, author, post, status, stage, request, result, error, created_at, ended_at, background
	FROM reviews v JOIN repos r ON r.id = v.repo_id`

// AddReview records a request, of which it reads PR, HeadSHA, Post, Background and Request.
func (t *Tx) AddReview(ctx context.Context, r Review) (id int64, err error) {
	err = t.tx.QueryRow(ctx, `
		INSERT INTO reviews (repo_id, pr, head_sha, post, request, background) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
		t.Repo.ID, r.PR, r.HeadSHA, r.Post, r.Request, r.Background).Scan(&id)
	return id, err
}

// HeadCovered reports whether a pull request's newest posting review is of that
// head, or has yet to start and so will read the newest head itself. Others who
// ask about this pull request wait until the transaction ends.
func (t *Tx) HeadCovered(ctx context.Context, pr int, head string) (covered bool, err error) {
	_, err = t.tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, hashtext($2::bigint || '#' || $3::integer))`, lockPull, t.Repo.ID, pr)
	if err != nil {
		return false, err
	}
	err = t.tx.QueryRow(ctx, `
		SELECT head_sha = $3 OR status = 'queued' FROM reviews
		WHERE repo_id = $1 AND pr = $2 AND post ORDER BY id DESC LIMIT 1`, t.Repo.ID, pr, head).Scan(&covered)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return covered, err
}

// HeadFailures counts the failed posting reviews of a pull request's head. It is
// 0 unless the newest posting review is one of them, and was not cancelled.
func (t *Tx) HeadFailures(ctx context.Context, pr int, head string) (failures int, err error) {
	err = t.tx.QueryRow(ctx, `
		WITH posting AS (SELECT id, head_sha = $3 AND status = 'failed' AS failed, error FROM reviews WHERE repo_id = $1 AND pr = $2 AND post)
		SELECT count(*) FROM posting
		WHERE failed AND (SELECT failed AND error->>'code' <> $4 FROM posting ORDER BY id DESC LIMIT 1)`,
		t.Repo.ID, pr, head, fault.Cancelled).Scan(&failures)
	return failures, err
}

// Review returns a review, or fault.NotFound.
func (s *Store) Review(ctx context.Context, id int64) (Review, error) {
	rows, _ := s.pool.Query(ctx, selectReviews+` WHERE v.id = $1`, id)
	review, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[Review])
	if errors.Is(err, pgx.ErrNoRows) {
		return Review{}, errNoReview(id)
	}
	return review, err
}

// Reviews lists reviews, newest first. A repo of "" means any, and a beforeID
// of 0 the start of the list.
func (s *Store) Reviews(ctx context.Context, repo string, beforeID int64, limit int) ([]Review, error) {
	rows, _ := s.pool.Query(ctx, selectReviews+`
		WHERE ($1 = '' OR r.name = $1) AND ($2::bigint = 0 OR v.id < $2) ORDER BY v.id DESC LIMIT $3`, repo, beforeID, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Review])
}

// Siblings is what a posting review needs to know of the others on its pull request.
type Siblings struct {
	// Ahead is set while an earlier one is under way, has met no trouble and has a worker.
	Ahead bool
	// Overtaken is set once a later one has a result.
	Overtaken bool
	// Previous is the result of the newest earlier one that has any.
	Previous json.RawMessage
}

// Siblings looks at the other posting reviews of the review's pull request.
func (s *Store) Siblings(ctx context.Context, repo Repo, review Review) (sib Siblings, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH others AS NOT MATERIALIZED (SELECT * FROM reviews WHERE repo_id = $1 AND pr = $2 AND post)
		SELECT EXISTS (SELECT FROM others WHERE id < $3 AND status IN ('queued', 'running') AND error IS NULL
		           AND id NOT IN (`+strandedReviews+`)),
		       EXISTS (SELECT FROM others WHERE id > $3 AND result IS NOT NULL),
		       (SELECT result FROM others WHERE id < $3 AND result IS NOT NULL ORDER BY id DESC LIMIT 1)`,
		repo.ID, review.PR, review.ID).Scan(&sib.Ahead, &sib.Overtaken, &sib.Previous)
	return sib, err
}

// UpdateReview writes a review's HeadSHA, Author, Status, Stage, Result and
// Error. It gives fault.NotFound if the review was purged or has already ended.
// A review that fails keeps its request, for a retry.
func (t *Tx) UpdateReview(ctx context.Context, r Review) error {
	tag, err := t.tx.Exec(ctx, `
		UPDATE reviews SET head_sha = $2, author = $3, status = $4, stage = $5, result = $6, error = $7,
			request = CASE WHEN $4 = 'done' THEN '{}' ELSE request END,
			ended_at = CASE WHEN $8 THEN now() END
		WHERE id = $1 AND ended_at IS NULL`,
		r.ID, r.HeadSHA, r.Author, r.Status, r.Stage, r.Result, r.Error, r.Status.Ended())
	if err == nil && tag.RowsAffected() == 0 {
		return errNoReview(r.ID)
	}
	if err != nil || r.Result == nil {
		return err
	}
	// The result was read or made before this transaction, and a purge may have come between.
	return t.unquotePurged(ctx, r.ID)
}

// SetReviewPrecedents replaces the precedents that a review shows. One that was
// purged since it was recalled is left out.
func (t *Tx) SetReviewPrecedents(ctx context.Context, id int64, precedents []finding.Precedent) error {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM review_precedents WHERE review_id = $1`, id)
	for i, p := range precedents {
		batch.Queue(`
			INSERT INTO review_precedents (review_id, position, occurrence_id, match)
			SELECT $1, $2, id, $4 FROM occurrences WHERE id = $3 FOR KEY SHARE`, id, i, p.OccurrenceID, p.Match)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// ReviewPrecedents returns a review's precedents as they stand today, in order.
func (s *Store) ReviewPrecedents(ctx context.Context, repo Repo, id int64) ([]finding.Precedent, error) {
	var (
		ids     []int64
		matches []finding.Match
	)
	err := s.pool.QueryRow(ctx, `
		SELECT array_agg(occurrence_id ORDER BY position), jsonb_agg(match ORDER BY position)
		FROM review_precedents WHERE review_id = $1`, id).Scan(&ids, &matches)
	if err != nil {
		return nil, err
	}
	found, err := s.PrecedentsByID(ctx, repo, ids)
	byID := make(map[int64]finding.Precedent, len(found))
	for _, p := range found {
		byID[p.OccurrenceID] = p
	}
	precedents := make([]finding.Precedent, 0, len(ids))
	for i, id := range ids {
		if p, ok := byID[id]; ok {
			p.Match = matches[i]
			precedents = append(precedents, p)
		}
	}
	return precedents, err
}

// DeleteReviews deletes the repo's reviews, with their waiting jobs, and
// returns how many. A non-zero before keeps the newer ones, and a non-empty
// author keeps those of others' pull requests.
func (t *Tx) DeleteReviews(ctx context.Context, before time.Time, author string) (n int64, err error) {
	err = t.tx.QueryRow(ctx, `
		WITH reviewed AS (
			DELETE FROM reviews
			WHERE repo_id = $1 AND ($2 OR created_at < $3) AND ($4 = '' OR lower(author) = lower($4))
			RETURNING id),
		jobs AS (`+deleteReviewJobs+`)
		SELECT count(*) FROM reviewed`, t.Repo.ID, before.IsZero(), before, author).Scan(&n)
	return n, err
}

func errNoReview(id int64) error {
	return fault.New(fault.NotFound, "there is no review %d; it may have been purged", id)
}
