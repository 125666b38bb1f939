package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Scope says what a purge takes: what meets both conditions. The zero value
// takes the whole repo.
type Scope struct {
	Before time.Time `json:"before,omitzero"`
	Author string    `json:"author,omitempty"`
}

// Whole reports whether the scope is the whole repo.
func (s Scope) Whole() bool { return s.Before.IsZero() && s.Author == "" }

// Purged counts what a purge takes.
type Purged struct {
	Findings   int64 `json:"findings"`
	Threads    int64 `json:"threads"`
	Replies    int64 `json:"replies"`
	Vectors    int64 `json:"vectors"`
	Reviews    int64 `json:"reviews"`
	Staged     int64 `json:"staged"` // records of a file that a backfill had yet to store
	Deliveries int64 `json:"deliveries"`
	CodeFiles  int64 `json:"code_files"`
	Jobs       int64 `json:"jobs"`
}

// These select by a scope's arguments. A thread with no date is as old as its import.
const (
	byAuthor       = `(@author = '' OR lower(author) = lower(@author))`
	inScope        = byAuthor + ` AND (@before::timestamptz IS NULL OR created_at < @before)`
	threadInScope  = byAuthor + ` AND (@before::timestamptz IS NULL OR coalesce(created_at, imported_at) < @before)`
	doomedThreads  = `SELECT source_id FROM occurrences WHERE repo_id = @repo AND ` + threadInScope
	doomedFindings = `SELECT finding_id FROM occurrences WHERE repo_id = @repo GROUP BY 1 HAVING bool_and(` + threadInScope + `)`
)

// overScope runs the statements that add queues, with the scope's arguments.
func (t *Tx) overScope(ctx context.Context, scope Scope, add func(queue func(sql string) *pgx.QueuedQuery)) error {
	args := pgx.NamedArgs{"repo": t.Repo.ID, "before": timeOrNull(scope.Before), "author": scope.Author, "whole": scope.Whole()}
	var batch pgx.Batch
	// Statistics can lag far behind an import. A nested loop chosen for a repo
	// that they call empty would take quadratic time.
	batch.Queue(`SET LOCAL enable_nestloop = off`)
	batch.Queue(`SET LOCAL jit = off`)
	add(func(sql string) *pgx.QueuedQuery { return batch.Queue(sql, args) })
	batch.Queue(`SET LOCAL enable_nestloop TO DEFAULT`)
	return t.tx.SendBatch(ctx, &batch).Close()
}

// CountPurge counts what a purge would take. Under WriteAlone it is exact. It
// counts staged records only for the whole repo.
func (t *Tx) CountPurge(ctx context.Context, scope Scope) (n Purged, err error) {
	err = t.overScope(ctx, scope, func(queue func(string) *pgx.QueuedQuery) {
		queue(`
			WITH threads AS (` + doomedThreads + `), doomed AS (` + doomedFindings + `),
				reviewed AS (SELECT id FROM reviews WHERE repo_id = @repo AND ` + inScope + `)
			SELECT (SELECT count(*) FROM doomed), (SELECT count(*) FROM threads),
				(SELECT count(*) FROM replies LEFT JOIN threads t ON t.source_id = thread_id
					WHERE repo_id = @repo AND (t.source_id IS NOT NULL OR ` + inScope + `)),
				(SELECT count(*) FROM finding_embeddings JOIN doomed USING (finding_id)),
				(SELECT count(*) FROM reviewed),
				(SELECT count(*) FROM import_records JOIN imports ON id = import_id WHERE repo_id = @repo AND @whole),
				(SELECT count(*) FROM deliveries
					WHERE repo_id = @repo AND event IS NOT NULL AND @before::timestamptz IS NULL AND ` + byAuthor + `),
				(SELECT count(DISTINCT path) FROM code_files WHERE repo_id = @repo AND @whole),
				(SELECT count(*) FROM ` + purgedJobs + ` AND (@whole OR ` + jobOfPurgedReview + `))`,
		).QueryRow(func(row pgx.Row) error {
			return row.Scan(&n.Findings, &n.Threads, &n.Replies, &n.Vectors, &n.Reviews, &n.Staged, &n.Deliveries, &n.CodeFiles, &n.Jobs)
		})
	})
	return n, err
}

// PurgeRepo deletes the repo's history, tasks, leases and waiting jobs, but for
// those of purges. It raises the epoch, which stops the work in flight, and
// leaves a tombstone for all written until now. Call it under WriteAlone.
func (t *Tx) PurgeRepo(ctx context.Context) error {
	return t.overScope(ctx, Scope{}, func(queue func(string) *pgx.QueuedQuery) {
		queue(`UPDATE repos SET epoch = epoch + 1 WHERE id = @repo`)
		queue(`DELETE FROM ` + purgedJobs)
		queue(`DELETE FROM tasks WHERE repo_id = @repo AND kind <> 'purge'`)
		queue(`DELETE FROM leases WHERE repo_id = @repo`)
		queue(`WITH gone AS (DELETE FROM imports WHERE repo_id = @repo RETURNING id)` + deleteImports)
		queue(`DELETE FROM import_marks WHERE repo_id = @repo`)
		queue(`DELETE FROM abandoned_pulls WHERE repo_id = @repo`)
		// In one statement, as the cascade would rewrite a block of sketches for each.
		queue(`DELETE FROM finding_embeddings WHERE finding_id IN (SELECT id FROM findings WHERE repo_id = @repo)`)
		queue(`DELETE FROM rules WHERE repo_id = @repo`)
		queue(`DELETE FROM points WHERE repo_id = @repo`)
		queue(`DELETE FROM replies WHERE repo_id = @repo`)
		queue(`DELETE FROM occurrences WHERE repo_id = @repo`)
		queue(`DELETE FROM findings WHERE repo_id = @repo`)
		queue(`DELETE FROM bars WHERE repo_id = @repo AND kind IN ('repo', 'age', 'comment')`)
		queue(`INSERT INTO bars (repo_id, kind, before, made_at) VALUES (@repo, 'repo', clock_timestamp(), clock_timestamp())`)
	})
}

// PurgeThreads deletes the threads and replies in a scope, and the findings
// that nobody else raised, and leaves tombstones. It returns the threads that
// stay but have lost a reply. Call it under WriteAlone.
func (t *Tx) PurgeThreads(ctx context.Context, scope Scope) (shortened []string, err error) {
	kind, key := "age", ""
	if scope.Author != "" {
		kind, key = "author", loginHash(scope.Author)
	}
	_, err = t.tx.Exec(ctx, `
		INSERT INTO bars AS b (repo_id, kind, key, before, made_at) VALUES ($1, $2, $3, $4, clock_timestamp())
		ON CONFLICT (repo_id, kind, key) DO UPDATE SET made_at = excluded.made_at,
			before = CASE WHEN b.before IS NOT NULL AND excluded.before IS NOT NULL THEN greatest(b.before, excluded.before) END`,
		t.Repo.ID, kind, key, timeOrNull(scope.Before))
	if err != nil {
		return nil, err
	}
	err = t.overScope(ctx, scope, func(queue func(string) *pgx.QueuedQuery) {
		// A thread's own tombstone also stops the replies of others, and holds if it has no date.
		queue(`INSERT INTO bars (repo_id, kind, key) SELECT @repo, 'comment', source_id FROM (` + doomedThreads + `) t ON CONFLICT DO NOTHING`)
		queue(`DELETE FROM replies WHERE repo_id = @repo AND thread_id IN (` + doomedThreads + `)`)
		queue(`DELETE FROM finding_embeddings WHERE finding_id IN (` + doomedFindings + `)`)
		queue(`DELETE FROM findings WHERE id IN (` + doomedFindings + `)`)
		queue(`DELETE FROM occurrences WHERE repo_id = @repo AND ` + threadInScope)
		// No judge revisits a stated outcome, but its note may be a copy of a reply.
		queue(`
			WITH gone AS (DELETE FROM replies WHERE repo_id = @repo AND ` + inScope + ` RETURNING thread_id, body),
			notes AS (
				UPDATE occurrences SET outcome_note = '' FROM gone
				WHERE repo_id = @repo AND source_id = thread_id AND outcome_note <> ''
					AND strpos(body, split_part(rtrim(outcome_note, '…'), E'\n', 1)) > 0)
			SELECT ARRAY(SELECT DISTINCT thread_id FROM gone)`,
		).QueryRow(func(row pgx.Row) error { return row.Scan(&shortened) })
	})
	if err != nil {
		return nil, err
	}
	return shortened, t.pruneRules(ctx, shortened)
}

// TaskEnded reports whether a task is done, has failed or is gone.
func (t *Tx) TaskEnded(ctx context.Context, id int64) (ended bool, err error) {
	err = t.tx.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM tasks WHERE id = $1 AND status NOT IN ('done', 'failed'))`, id).Scan(&ended)
	return ended, err
}

// ForgetTaskParams drops an ended task's request, which for a purge may name a person.
func (t *Tx) ForgetTaskParams(ctx context.Context, id int64) error {
	_, err := t.tx.Exec(ctx, `UPDATE tasks SET params = 'null' WHERE id = $1`, id)
	return err
}

// OpenPurges returns the repo's purges that have yet to end, oldest first: all, or those of the whole repo.
func (s *Store) OpenPurges(ctx context.Context, repo Repo, all bool) (ids []int64, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT ARRAY(
			SELECT id FROM tasks
			WHERE repo_id = $1 AND kind = 'purge' AND status NOT IN ('done', 'failed') AND ($2 OR params = '{}') ORDER BY id)`,
		repo.ID, all).Scan(&ids)
	return ids, err
}
