package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"precedent/internal/scrub"
)

// Point is a model's wording of lessons that say the same.
type Point struct {
	ID              int64
	Text            scrub.Text
	Pattern, Unless string
}

// PutVerdicts stores what a model made of threads, which then need judging
// again. A thread that is gone, or has lost a reply meanwhile, gets none.
func (t *Tx) PutVerdicts(ctx context.Context, threads []Judged) error {
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	var batch pgx.Batch
	for _, j := range threads {
		v := j.Verdict
		batch.Queue(`
			WITH o AS (
				UPDATE occurrences o SET judge = 0
				WHERE id = $1 AND $6 <@ ARRAY(SELECT source_id FROM replies WHERE repo_id = o.repo_id AND thread_id = o.source_id)
				RETURNING id)
			INSERT INTO verdicts (occurrence_id, digest, kind, outcome, lesson) SELECT id, $2, $3, $4, $5 FROM o
			ON CONFLICT (occurrence_id) DO UPDATE SET (digest, kind, outcome, lesson) = ($2, $3, $4, $5),
				compared = verdicts.compared AND verdicts.lesson = $5`,
			j.ID, v.Digest, string(v.Kind), string(v.Outcome), v.Lesson.String(), pluck(j.Replies, func(r Reply) string { return r.SourceID }))
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// HasVerdicts reports whether each of the threads still has one. Only a purge takes one away.
func (t *Tx) HasVerdicts(ctx context.Context, ids []int64) (all bool, err error) {
	if err := t.lockThreads(ctx); err != nil {
		return false, err
	}
	err = t.tx.QueryRow(ctx, `SELECT count(*) = $2 FROM verdicts WHERE occurrence_id = ANY ($1)`, replan, ids, len(ids)).Scan(&all)
	return all, err
}

// Lesson is a model's sentence for one thread.
type Lesson struct {
	OccurrenceID int64
	Path         string
	Text         scrub.Text
	Compared     bool
	Point        int64
}

// Lessons returns all that a model has found in the repo, oldest first.
func (s *Store) Lessons(ctx context.Context, repo Repo) ([]Lesson, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT o.id, f.path, v.lesson, v.compared, coalesce(v.point_id, 0)
		FROM verdicts v JOIN occurrences o ON o.id = v.occurrence_id JOIN findings f ON f.id = o.finding_id
		WHERE o.repo_id = $1 AND v.lesson <> '' ORDER BY o.id`, replan, repo.ID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Lesson])
}

// Points returns the repo's points by id.
func (s *Store) Points(ctx context.Context, repo Repo) (map[int64]Point, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, text, pattern, unless FROM points WHERE repo_id = $1`, repo.ID)
	points := map[int64]Point{}
	var p Point
	_, err := pgx.ForEachRow(rows, []any{&p.ID, &p.Text, &p.Pattern, &p.Unless}, func() error {
		points[p.ID] = p
		return nil
	})
	return points, err
}

// PutPoints marks the threads' lessons as compared, and makes each point of its
// members, who leave any other. All are occurrence ids.
func (t *Tx) PutPoints(ctx context.Context, compared []int64, points []Point, members [][]int64) error {
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`UPDATE verdicts SET compared = true, point_id = NULL WHERE occurrence_id = ANY ($1)`, compared)
	for i, p := range points {
		batch.Queue(`
			WITH p AS (INSERT INTO points (repo_id, text, pattern, unless, size) VALUES ($1, $2, $3, $4, $5) RETURNING id)
			UPDATE verdicts SET point_id = (SELECT id FROM p) WHERE occurrence_id = ANY ($6)`,
			t.Repo.ID, p.Text.String(), p.Pattern, p.Unless, len(members[i]), members[i])
	}
	batch.Queue(`DELETE FROM points p WHERE repo_id = $1 AND NOT EXISTS (SELECT FROM verdicts WHERE point_id = p.id)`, t.Repo.ID)
	batch.Queue(blankPoints, t.Repo.ID)
	return t.tx.SendBatch(ctx, &batch).Close()
}
