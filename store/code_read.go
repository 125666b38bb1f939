package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"precedent/internal/scrub"
)

const selectCodeIndexed = `SELECT EXISTS (SELECT FROM code_indexes WHERE repo_id = $1)`

// CodeIndexed reports whether the repo has a code index to search.
func (s *Store) CodeIndexed(ctx context.Context, repo Repo) (indexed bool, err error) {
	err = s.pool.QueryRow(ctx, selectCodeIndexed, repo.ID).Scan(&indexed)
	return indexed, err
}

// CodeIndexed reports whether the repo has a code index to search.
func (t *Tx) CodeIndexed(ctx context.Context) (indexed bool, err error) {
	err = t.tx.QueryRow(ctx, selectCodeIndexed, t.Repo.ID).Scan(&indexed)
	return indexed, err
}

// CodeIndexWanted reports whether the repo has a code index, or waits for its first.
func (t *Tx) CodeIndexWanted(ctx context.Context) (wanted bool, err error) {
	err = t.tx.QueryRow(ctx, `
		SELECT (`+selectCodeIndexed+`)
			OR EXISTS (SELECT FROM tasks WHERE repo_id = $1 AND kind = 'index' AND status IN ('queued', 'running', 'paused'))`,
		t.Repo.ID).Scan(&wanted)
	return wanted, err
}

// CodeView is a repo's code index as it stood at one moment.
type CodeView struct {
	// BuildID is 0 if the repo has no index.
	BuildID int64
	BuiltAt time.Time
	// Catalog is nil if the caller said that it has this build's.
	Catalog []byte

	repoID int64
	tx     pgx.Tx
}

// ViewCode runs fn on a snapshot, which no update or purge disturbs. fn must
// not use the store: it holds one of the pool's connections.
func (s *Store) ViewCode(ctx context.Context, repo Repo, haveBuild int64, fn func(*CodeView) error) error {
	// Every read is a handful of index probes, but a fresh index has no statistics to say so.
	options := pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off; SET LOCAL enable_seqscan = off`}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error {
		view := &CodeView{repoID: repo.ID, tx: tx}
		err := tx.QueryRow(ctx, `
			SELECT build_id, built_at, CASE WHEN build_id <> $2 THEN catalog END FROM code_indexes WHERE repo_id = $1`,
			repo.ID, haveBuild).Scan(&view.BuildID, &view.BuiltAt, &view.Catalog)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return fn(view)
	})
}

// Blocks calls fn with the block of each segment that would hold each term.
// segment and term are indexes into the arguments. fn must not keep the block.
func (v *CodeView) Blocks(ctx context.Context, segmentIDs, terms []int64, fn func(segment, term int, block []byte) error) error {
	rows, _ := v.tx.Query(ctx, `
		SELECT s.n - 1, t.n - 1, p.block
		FROM unnest($1::bigint[]) WITH ORDINALITY s (id, n), unnest($2::bigint[]) WITH ORDINALITY t (term, n),
		LATERAL (SELECT block FROM code_postings WHERE segment_id = s.id AND last_term >= t.term ORDER BY last_term LIMIT 1) p`,
		segmentIDs, terms)
	var segment, term int
	var block pgtype.DriverBytes
	_, err := pgx.ForEachRow(rows, []any{&segment, &term, &block}, func() error { return fn(segment, term, block) })
	return err
}

// Outlines returns the outline of each file in the segment beside it, and its
// references too if they are wanted.
func (v *CodeView) Outlines(ctx context.Context, segmentIDs, fileIDs []int64, refs bool) ([]CodeOutline, error) {
	rows, _ := v.tx.Query(ctx, `
		SELECT f.id, o.outline, CASE WHEN $3 THEN o.refs END
		FROM unnest($1::bigint[], $2::bigint[]) f (segment_id, id),
		LATERAL (SELECT outline, refs FROM code_outlines WHERE segment_id = f.segment_id AND file_id = f.id LIMIT 1) o`,
		segmentIDs, fileIDs, refs)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (outline CodeOutline, err error) {
		return outline, row.Scan(&outline.FileID, &outline.Outline, &outline.Refs)
	})
}

// CodeRange is the bytes [From, To) of a file. Both must start a character.
type CodeRange struct {
	FileID   int64
	From, To int
}

// Text returns the text of each range.
func (v *CodeView) Text(ctx context.Context, ranges []CodeRange) ([]scrub.Text, error) {
	var ids []int64
	var starts, lengths []int32
	for _, r := range ranges {
		ids, starts, lengths = append(ids, r.FileID), append(starts, int32(r.From+1)), append(lengths, int32(r.To-r.From))
	}
	rows, _ := v.tx.Query(ctx, `
		SELECT (SELECT substring(content FROM r.start FOR r.length) FROM code_files WHERE id = r.id)
		FROM unnest($1::bigint[], $2::integer[], $3::integer[]) WITH ORDINALITY r (id, start, length, n) ORDER BY r.n`,
		ids, starts, lengths)
	return pgx.CollectRows(rows, pgx.RowTo[scrub.Text])
}
