package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// FlawPattern finds one thread's flaw in any code.
type FlawPattern struct {
	OccurrenceID    int64
	Pattern, Unless string
	Paths           []string
}

// SetFlawPatterns replaces the repo's. One whose thread is gone is left out.
func (t *Tx) SetFlawPatterns(ctx context.Context, patterns []FlawPattern) error {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM flaw_patterns WHERE repo_id = $1`, t.Repo.ID)
	for _, p := range patterns {
		batch.Queue(`
			INSERT INTO flaw_patterns (repo_id, occurrence_id, pattern, unless, paths)
			SELECT $1, id, $3, $4, coalesce($5::text[], '{}') FROM occurrences WHERE id = $2 FOR KEY SHARE`,
			t.Repo.ID, p.OccurrenceID, p.Pattern, p.Unless, p.Paths)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// FlawPatterns returns those of the threads that can be recalled, and that were
// neither dismissed nor raised on the pull request excludePR.
func (s *Store) FlawPatterns(ctx context.Context, repo Repo, excludePR int) ([]FlawPattern, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT occurrence_id, pattern, unless, paths
		FROM flaw_patterns p, LATERAL (SELECT pr, outcome, finding_id FROM occurrences WHERE id = p.occurrence_id LIMIT 1) o
		WHERE p.repo_id = $1 AND ($2 = 0 OR o.pr <> $2) AND o.outcome <> 'dismissed'
			AND EXISTS (SELECT FROM finding_embeddings WHERE finding_id = o.finding_id OFFSET 0)
		ORDER BY occurrence_id DESC`, repo.ID, excludePR)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[FlawPattern])
}
