package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// Judged is a thread with its row's id, and what a model made of it.
type Judged struct {
	Thread
	ID      int64
	Verdict Verdict
}

// Verdict is a model's judgement of a thread. It is zero if no model was asked.
type Verdict struct {
	// Digest is of what the model was shown.
	Digest string
	// Kind is empty if the model would not judge the thread.
	Kind    finding.Kind
	Outcome finding.Outcome
	// Lesson is the point in general words.
	Lesson scrub.Text
	// Compared is set once the lesson has been put into a Point, or found to stand alone.
	Compared bool
	Point    int64
}

// selectJudged reads from "page", a CTE of occurrences.
const selectJudged = `
	SELECT ` + threadColumns + `, ` + threadReplies + `, coalesce(v.digest, ''), coalesce(v.kind, ''), coalesce(v.outcome, ''),
		coalesce(v.lesson, ''), coalesce(v.compared, false), coalesce(v.point_id, 0)
	FROM page o CROSS JOIN LATERAL (SELECT * FROM findings WHERE id = o.finding_id LIMIT 1) f
		LEFT JOIN LATERAL (SELECT * FROM verdicts WHERE occurrence_id = o.id LIMIT 1) v ON true
	ORDER BY o.id`

func scanJudged(row pgx.CollectableRow) (j Judged, err error) {
	v := &j.Verdict
	j.Thread, err = scanDiscussion(row, &v.Digest, &v.Kind, &v.Outcome, &v.Lesson, &v.Compared, &v.Point)
	j.ID = j.id
	return j, err
}

// JudgedAfter returns the repo's next threads, in the order in which they were stored.
func (s *Store) JudgedAfter(ctx context.Context, repo Repo, afterID int64, limit int) ([]Judged, error) {
	// "+ 0" keeps the walk on the primary key. Any other index would sort the whole repo for each page.
	rows, _ := s.pool.Query(ctx, `
		WITH page AS (SELECT * FROM occurrences WHERE repo_id + 0 = $1 AND id > $2 ORDER BY id LIMIT $3)`+selectJudged,
		repo.ID, afterID, limit)
	return pgx.CollectRows(rows, scanJudged)
}

// JudgedByID returns those of the threads that still exist.
func (s *Store) JudgedByID(ctx context.Context, repo Repo, ids []int64) ([]Judged, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH page AS (SELECT * FROM occurrences WHERE id = ANY ($2) AND repo_id + 0 = $1)`+selectJudged, replan, repo.ID, ids)
	return pgx.CollectRows(rows, scanJudged)
}

// JudgedBySource returns those of the threads that are stored, by source id. They cannot change until the transaction ends.
func (t *Tx) JudgedBySource(ctx context.Context, sourceIDs []string) (map[string]Judged, error) {
	if err := t.lockThreads(ctx); err != nil {
		return nil, err
	}
	rows, _ := t.tx.Query(ctx, `
		WITH page AS (
			SELECT o.* FROM unnest($2::text[]) wanted,
				LATERAL (SELECT * FROM occurrences WHERE repo_id = $1 AND source_id = wanted LIMIT 1) o)`+selectJudged, t.Repo.ID, sourceIDs)
	found, err := pgx.CollectRows(rows, scanJudged)
	threads := make(map[string]Judged, len(found))
	for _, j := range found {
		threads[j.SourceID] = j
	}
	return threads, err
}

// PathThreads is the threads on one file.
type PathThreads struct {
	Path string
	IDs  []int64
}

// ThreadsByPath returns the threads that no merge has settled, for each path after one, in order.
func (s *Store) ThreadsByPath(ctx context.Context, repo Repo, afterPath string) ([]PathThreads, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT f.path, array_agg(o.id) FROM findings f JOIN occurrences o ON o.finding_id = f.id
		WHERE f.repo_id = $1 AND f.path > $2 AND NOT o.merged GROUP BY 1 ORDER BY 1`, replan, repo.ID, afterPath)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[PathThreads])
}

// PullThreads returns the threads of a pull request. They cannot change until the transaction ends.
func (t *Tx) PullThreads(ctx context.Context, pr int) ([]Judged, error) {
	if err := t.lockThreads(ctx); err != nil {
		return nil, err
	}
	rows, _ := t.tx.Query(ctx, `
		WITH page AS (SELECT * FROM occurrences WHERE pr = $2 AND repo_id = $1 AND pr > 0)`+selectJudged, t.Repo.ID, pr)
	return pgx.CollectRows(rows, scanJudged)
}

// UnsettledPulls returns, in order, the pull requests after one that have a
// thread whose outcome is unknown, and on which no merge has shed light.
func (s *Store) UnsettledPulls(ctx context.Context, repo Repo, afterPR int) ([]int, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT DISTINCT pr FROM occurrences
		WHERE repo_id = $1 AND pr > $2 AND outcome = 'unknown' AND outcome_source = 'thread' AND NOT merged ORDER BY 1`, replan, repo.ID, afterPR)
	return pgx.CollectRows(rows, pgx.RowTo[int])
}

// Unjudged returns some threads that are new, or changed, or were judged by an
// earlier version. They cannot change until the transaction ends.
func (t *Tx) Unjudged(ctx context.Context, version, limit int) ([]Judged, error) {
	if err := t.lockThreads(ctx); err != nil {
		return nil, err
	}
	rows, _ := t.tx.Query(ctx, `
		WITH page AS (SELECT * FROM occurrences WHERE repo_id = $1 AND judge < $2 ORDER BY judge LIMIT $3)`+selectJudged,
		t.Repo.ID, version, limit)
	return pgx.CollectRows(rows, scanJudged)
}

// SetJudgements stores the threads' Kind, Outcome and OutcomeNote.
func (t *Tx) SetJudgements(ctx context.Context, threads []Judged, version int) error {
	var batch pgx.Batch
	for _, j := range threads {
		batch.Queue(`UPDATE occurrences SET (kind, outcome, outcome_note, judge) = ($2, $3, $4, $5) WHERE id = $1`,
			j.ID, string(j.Kind), string(j.Outcome), j.OutcomeNote.String(), version)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// SetSequels stores the threads' Sequel and Applied. They then need judging
// again. What a merge showed is never replaced by weaker evidence.
func (t *Tx) SetSequels(ctx context.Context, threads []Judged) error {
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	var batch pgx.Batch
	for _, thread := range threads {
		batch.Queue(`
			UPDATE occurrences SET (fate, fix, merged, applied, judge) = ($2, $3, $4, applied OR $5, 0)
			WHERE id = $1 AND ($4 OR NOT merged)`,
			thread.ID, string(thread.Sequel.Fate), thread.Sequel.Fix.String(), thread.Sequel.Merged, thread.Applied)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// ReposToLearn returns the repos that have threads to judge, and whose last
// task of the kind has been over for a while.
func (s *Store) ReposToLearn(ctx context.Context, version int, taskKind string, rest time.Duration) ([]Repo, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, name, epoch FROM repos r
		WHERE (SELECT min(judge) FROM occurrences WHERE repo_id = r.id) < $1 AND NOT EXISTS (
			SELECT FROM tasks WHERE repo_id = r.id AND kind = $2 AND (status IN ('queued', 'running') OR updated_at > now() - $3::interval))
		ORDER BY id`, version, taskKind, rest)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
}

// EndWaitingTasks marks as done the earlier tasks of the same repo and kind that
// are paused for long. One in a short pause may still have a command waiting for it.
func (t *Tx) EndWaitingTasks(ctx context.Context, later Task) error {
	_, err := t.tx.Exec(ctx, `
		UPDATE tasks SET status = 'done', error = NULL, resume_at = NULL, updated_at = now()
		WHERE repo_id = $1 AND kind = $2 AND id < $3 AND status = 'paused' AND resume_at > updated_at + interval '10 minutes'`,
		t.Repo.ID, later.Kind, later.ID)
	return err
}

// HasThreads reports whether the repo remembers anything.
func (t *Tx) HasThreads(ctx context.Context) (has bool, err error) {
	err = t.tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM occurrences WHERE repo_id = $1)`, t.Repo.ID).Scan(&has)
	return has, err
}

// SetIdioms marks these threads of the repo, and no others, as made on a line of a common kind.
func (t *Tx) SetIdioms(ctx context.Context, ids []int64) error {
	_, err := t.tx.Exec(ctx, `
		UPDATE occurrences o SET idiom = NOT idiom
		WHERE repo_id = $1 AND idiom <> (id IN (SELECT unnest($2::bigint[])))`, t.Repo.ID, ids)
	return err
}
