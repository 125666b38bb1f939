package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
)

// pruneRules takes out of the repo's rules whatever came from threads that are
// gone, or from the replies that the shortened threads have lost. A rule is
// reworded from the rest of its sources, or deleted if they are too few.
func (t *Tx) pruneRules(ctx context.Context, shortened []string) error {
	var batch pgx.Batch
	// A model read the replies too, and its sentence may repeat one.
	batch.Queue(`
		WITH gone AS (
			DELETE FROM verdicts WHERE occurrence_id IN (SELECT id FROM occurrences WHERE repo_id = $1 AND source_id = ANY ($2))
			RETURNING occurrence_id)
		DELETE FROM rule_sources WHERE occurrence_id IN (SELECT occurrence_id FROM gone)`, t.Repo.ID, shortened)
	batch.Queue(`
		UPDATE points p SET (text, pattern, unless, size) = ('', '', '', 0)
		WHERE repo_id = $1 AND size > (SELECT count(*) FROM verdicts WHERE point_id = p.id)`, t.Repo.ID)
	var reworded []string
	batch.Queue(`
		WITH shrunk AS (
			SELECT id FROM rules r
			WHERE repo_id = $1 AND size > (SELECT count(*) FROM rule_sources WHERE repo_id = $1 AND rule_id = r.id)),
		rest AS (
			SELECT r.id, l.*, r.worded_by = 'model' OR r.worded_by = 'comment' AND l.has_text IS NOT TRUE AS reword,
				r.worded_by <> 'person' AND (l.size = 0 OR l.pulls < 2 AND r.decided_at IS NULL) AS doomed
			FROM rules r JOIN shrunk USING (id), LATERAL (
				SELECT count(*) AS size, count(DISTINCT coalesce(nullif(o.pr, 0), -o.id)) AS pulls, min(o.id) AS any_thread,
					bool_or(o.source_id = r.worded_from) AS has_text, (array_agg(s.sentence ORDER BY s.position))[1] AS sentence,
					(array_agg(o.source_id ORDER BY s.position))[1] AS source_id
				FROM rule_sources s JOIN occurrences o ON o.id = s.occurrence_id WHERE s.repo_id = $1 AND s.rule_id = r.id) l
			WHERE r.repo_id = $1),
		deleted AS (DELETE FROM rules WHERE repo_id = $1 AND id IN (SELECT id FROM rest WHERE doomed)),
		updated AS (
			UPDATE rules r SET size = rest.size, cues = '{}', backtest = NULL,
				text = CASE WHEN reword THEN sentence ELSE text END,
				worded_by = CASE WHEN reword THEN 'comment' ELSE worded_by END,
				worded_from = CASE WHEN reword THEN source_id ELSE worded_from END,
				pattern = CASE WHEN decided_at IS NULL THEN '' ELSE pattern END,
				unless = CASE WHEN decided_at IS NULL THEN '' ELSE unless END
			FROM rest WHERE r.repo_id = $1 AND r.id = rest.id AND NOT doomed),
		to_relearn AS (UPDATE occurrences SET judge = 0 WHERE id IN (SELECT any_thread FROM rest))
		SELECT ARRAY(SELECT id FROM rest WHERE reword OR doomed)`, t.Repo.ID,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&reworded) })
	if err := t.tx.SendBatch(ctx, &batch).Close(); err != nil || len(reworded) == 0 {
		return err
	}
	return t.unquoteRules(ctx, pluck(reworded, finding.RuleCategory))
}

// unquoteRules takes the old text of rules out of the findings that they made.
func (t *Tx) unquoteRules(ctx context.Context, categories []string) error {
	const gone = "This broke a team rule whose wording has since been purged."
	var batch pgx.Batch
	batch.Queue(`
		UPDATE occurrences SET title = '', rationale = $3
		WHERE own AND finding_id IN (SELECT id FROM findings WHERE repo_id = $1 AND category = ANY ($2))`, t.Repo.ID, categories, gone)
	for _, list := range []string{"findings", "fixed", "unplaced"} {
		batch.Queue(`
			UPDATE reviews SET result = jsonb_set(result, ARRAY[$4::text], (
				SELECT jsonb_agg(CASE WHEN f->>'category' = ANY ($2) THEN f || jsonb_build_object('title', $3::text, 'rationale', $3::text) ELSE f END ORDER BY n)
				FROM jsonb_array_elements(result->$4) WITH ORDINALITY e (f, n)))
			WHERE repo_id = $1 AND jsonb_path_query_array(result->$4, '$[*].category') ?| $2`, t.Repo.ID, categories, gone, list)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}
