package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"precedent/internal/scrub"
)

// ThreadTexts calls fn with the path and the words of the threads on the last findings
// stored, each comment cut to so many characters. It leaves out the wording of our own findings.
// It reads the threads' own rows, so one that is purged or forgotten leaves nothing behind.
func (v *CodeView) ThreadTexts(ctx context.Context, findings, characters int, fn func(path string, said scrub.Text)) error {
	rows, _ := v.tx.Query(ctx, `
		SELECT f.path, concat_ws(E'\n', CASE WHEN NOT o.own THEN left(o.title || ' ' || o.rationale, $3) END,
			(SELECT left(string_agg(body, E'\n' ORDER BY created_at, source_id), $3) FROM replies WHERE repo_id = $1 AND thread_id = o.source_id))
		FROM (SELECT id, path FROM findings WHERE repo_id = $1 ORDER BY id DESC LIMIT $2) f,
		LATERAL (SELECT * FROM occurrences WHERE finding_id = f.id ORDER BY id DESC LIMIT 3) o`,
		v.repoID, findings, characters)
	var path string
	var said scrub.Text
	_, err := pgx.ForEachRow(rows, []any{&path, &said}, func() error {
		fn(path, said)
		return nil
	})
	return err
}
