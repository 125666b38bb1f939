package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// importPatience is how long a command may go without staging before its
// import counts as abandoned.
const importPatience = time.Hour

// BeginImport records a new import, and returns its id.
func (t *Tx) BeginImport(ctx context.Context) (id int64, err error) {
	err = t.tx.QueryRow(ctx, `INSERT INTO imports (repo_id) VALUES ($1) RETURNING id`, t.Repo.ID).Scan(&id)
	return id, err
}

// HandOverImport gives an import to a task. It then lasts as long as the task can run.
func (t *Tx) HandOverImport(ctx context.Context, id, taskID int64) error {
	return t.holdImport(ctx, `UPDATE imports SET task_id = $2 WHERE id = $1`, id, taskID)
}

func (t *Tx) holdImport(ctx context.Context, sql string, args ...any) error {
	tag, err := t.tx.Exec(ctx, sql, args...)
	if err == nil && tag.RowsAffected() == 0 {
		return fault.New(fault.Timeout, "the file gave nothing for %s, so its import was given up", importPatience).
			WithHint("save it to disk first, and import that")
	}
	return err
}

// StageRecords stores records of an import at the positions that follow after.
func (t *Tx) StageRecords(ctx context.Context, id, after int64, records [][]byte) error {
	if err := t.holdImport(ctx, `SELECT FROM imports WHERE id = $1 FOR KEY SHARE`, id); err != nil {
		return err
	}
	_, err := t.tx.CopyFrom(ctx, pgx.Identifier{"import_records"}, []string{"import_id", "position", "record"},
		pgx.CopyFromSlice(len(records), func(i int) ([]any, error) { return []any{id, after + int64(i) + 1, records[i]}, nil }))
	return err
}

// TouchImports records that a command is still staging the imports.
func (s *Store) TouchImports(ctx context.Context, ids []int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE imports SET touched_at = now() WHERE id = ANY($1)`, ids)
	return err
}

// A batch of staged records ends at whichever of these it reaches first.
const (
	batchRecords = 1000
	batchBytes   = 4 << 20
)

// batchEnd is the last position of the batch of import $1 that follows
// position $2. Positions have no gaps.
const batchEnd = `(
	SELECT max(position) FROM (
		SELECT position, sum(octet_length(record)) OVER (ORDER BY position) - octet_length(record) AS bytes_before
		FROM import_records WHERE import_id = $1 AND position > $2 AND position <= $2 + $3) sized
	WHERE bytes_before < $4)`

// TakeRecords removes and returns the next batch of an import's records.
func (t *Tx) TakeRecords(ctx context.Context, id, after int64) ([][]byte, error) {
	rows, _ := t.tx.Query(ctx, `
		WITH taken AS (
			DELETE FROM import_records WHERE import_id = $1 AND position > $2 AND position <= `+batchEnd+`
			RETURNING position, record)
		SELECT record FROM taken ORDER BY position`, replan, id, after, batchRecords, batchBytes)
	return pgx.CollectRows(rows, pgx.RowTo[[]byte])
}

// EditRecords passes each of the repo's staged records through edit, which
// returns nil to leave one as it is. It returns how many it changed.
func (t *Tx) EditRecords(ctx context.Context, edit func(record []byte) ([]byte, error)) (edited int64, err error) {
	type span struct{ ID, First, Last int64 }
	rows, _ := t.tx.Query(ctx, `
		SELECT id, min(position), max(position) FROM imports JOIN import_records ON import_id = id WHERE repo_id = $1 GROUP BY id`, t.Repo.ID)
	spans, err := pgx.CollectRows(rows, pgx.RowToStructByPos[span])
	for _, s := range spans {
		for position, before := s.First-1, int64(-1); err == nil && position < s.Last && position > before; {
			before = position
			var record []byte
			var updates pgx.Batch
			rows, _ := t.tx.Query(ctx, `
				SELECT position, record FROM import_records WHERE import_id = $1 AND position > $2 AND position <= `+batchEnd+`
				ORDER BY position`, replan, s.ID, position, batchRecords, batchBytes)
			_, err = pgx.ForEachRow(rows, []any{&position, &record}, func() error {
				next, err := edit(record)
				if next != nil {
					updates.Queue(`UPDATE import_records SET record = $3 WHERE import_id = $1 AND position = $2`, s.ID, position, next)
				}
				return err
			})
			if edited += int64(updates.Len()); err == nil {
				err = t.tx.SendBatch(ctx, &updates).Close()
			}
		}
	}
	return edited, err
}

// Tally is what an import has made of one thread so far.
type Tally struct {
	Result string
	// Opened is set once the thread's first comment has been read.
	Opened bool
}

// Tallies returns what the import has noted of the threads.
func (t *Tx) Tallies(ctx context.Context, id int64, threadIDs []string) (map[string]Tally, error) {
	rows, _ := t.tx.Query(ctx, `
		SELECT thread_id, result, opened FROM unnest($2::text[]) wanted,
			LATERAL (SELECT * FROM import_threads WHERE import_id = $1 AND thread_id = wanted LIMIT 1) t`, replan, id, threadIDs)
	tallies := map[string]Tally{}
	var threadID string
	var tally Tally
	_, err := pgx.ForEachRow(rows, []any{&threadID, &tally.Result, &tally.Opened}, func() error {
		tallies[threadID] = tally
		return nil
	})
	return tallies, err
}

// PutTallies adds or replaces what the import has noted of threads.
func (t *Tx) PutTallies(ctx context.Context, id int64, tallies map[string]Tally) error {
	var threadIDs, results []string
	var opened []bool
	for threadID, tally := range tallies {
		threadIDs, results, opened = append(threadIDs, threadID), append(results, tally.Result), append(opened, tally.Opened)
	}
	_, err := t.tx.Exec(ctx, `
		INSERT INTO import_threads (import_id, thread_id, result, opened)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::boolean[])
		ON CONFLICT (import_id, thread_id) DO UPDATE SET result = excluded.result, opened = excluded.opened`,
		id, threadIDs, results, opened)
	return err
}

// ImportedPulls lists, in order, the pull requests after afterPR on which the import met a stored thread.
func (s *Store) ImportedPulls(ctx context.Context, repo Repo, id int64, afterPR int) (prs []int, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT ARRAY(
			SELECT DISTINCT pr FROM import_threads t,
				LATERAL (SELECT pr FROM occurrences WHERE repo_id = $1 AND source_id = t.thread_id LIMIT 1) o
			WHERE import_id = $2 AND pr > $3 ORDER BY pr)`, replan, repo.ID, id, afterPR).Scan(&prs)
	return prs, err
}

// deleteImports ends a statement that begins with the CTE "gone" of deleted imports.
const deleteImports = `,
	records AS (DELETE FROM import_records WHERE import_id = ANY (ARRAY(SELECT id FROM gone)))
	DELETE FROM import_threads WHERE import_id = ANY (ARRAY(SELECT id FROM gone))`

// EndImport deletes an import's notes, and the replies that it stored for
// threads which never came. kept lists the results of threads that did.
func (t *Tx) EndImport(ctx context.Context, id int64, kept []string) error {
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	_, err := t.tx.Exec(ctx, `
		DELETE FROM replies WHERE repo_id = $1 AND thread_id = ANY (ARRAY(
			SELECT thread_id FROM import_threads t WHERE import_id = $2 AND result <> ALL ($3)
				AND NOT EXISTS (SELECT FROM occurrences WHERE repo_id = $1 AND source_id = t.thread_id OFFSET 0)))`,
		replan, t.Repo.ID, id, kept)
	if err != nil {
		return err
	}
	_, err = t.tx.Exec(ctx, `WITH gone AS (DELETE FROM imports WHERE id = $1 RETURNING id)`+deleteImports, id)
	return err
}

// DiscardImports deletes the given imports unless a task has them, and any that
// is abandoned: its command died while staging, or its task can no longer run.
func (s *Store) DiscardImports(ctx context.Context, ids []int64) error {
	// The rows are locked by a statement of their own, so that the next sees
	// the last batch that a command staged.
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var doomed []int64
		err := tx.QueryRow(ctx, `
			SELECT ARRAY(
				SELECT id FROM imports i WHERE CASE
					WHEN task_id IS NULL THEN id = ANY ($1) OR touched_at < now() - $2::interval
					ELSE NOT EXISTS (SELECT FROM tasks WHERE id = i.task_id AND status <> 'done' AND params <> 'null') END
				ORDER BY id FOR UPDATE)`, ids, importPatience).Scan(&doomed)
		if err != nil || len(doomed) == 0 {
			return err
		}
		_, err = tx.Exec(ctx, `WITH gone AS (DELETE FROM imports WHERE id = ANY ($1) RETURNING id)`+deleteImports, doomed)
		return err
	})
}

// ImportMark returns the time from which a backfill from a forge need read. It
// is zero if none has finished with the same settings.
func (s *Store) ImportMark(ctx context.Context, repo Repo, settings string) (since time.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT since FROM import_marks WHERE repo_id = $1 AND settings = $2`, repo.ID, settings).Scan(&since)
	if errors.Is(err, pgx.ErrNoRows) {
		return time.Time{}, nil
	}
	return since, err
}

// SetImportMark records that all of the repo's comments that last changed before since have been read.
func (t *Tx) SetImportMark(ctx context.Context, settings string, since time.Time) error {
	_, err := t.tx.Exec(ctx, `
		INSERT INTO import_marks (repo_id, since, settings) VALUES ($1, $2, $3)
		ON CONFLICT (repo_id) DO UPDATE SET since = excluded.since, settings = excluded.settings`, t.Repo.ID, since, settings)
	return err
}

// StoredFingerprints returns those of the fingerprints that the repo has a finding for.
func (s *Store) StoredFingerprints(ctx context.Context, repo Repo, fingerprints []string) (stored []string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT ARRAY(SELECT fingerprint FROM findings WHERE fingerprint = ANY ($2) AND repo_id + 0 = $1)`,
		replan, repo.ID, fingerprints).Scan(&stored)
	return stored, err
}
