package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
)

// blankPoints takes the words from each point that has lost a lesson, and returns them as they were.
const blankPoints = `
	UPDATE points p SET (text, pattern, unless, size) = ('', '', '', 0) FROM points was
	WHERE was.id = p.id AND p.repo_id = $1 AND p.size > (SELECT count(*) FROM verdicts WHERE point_id = p.id)
	RETURNING was.text, was.pattern`

// pruneRules takes out of the repo's rules whatever came from threads that are
// gone, or from the replies that the shortened threads have lost. A rule is
// reworded from the rest of its sources, or deleted if they are too few.
func (t *Tx) pruneRules(ctx context.Context, shortened []string) error {
	touched, err := t.forgetModelsWords(ctx, shortened)
	if err != nil {
		return err
	}
	err = t.tx.QueryRow(ctx, `
		WITH rest AS (
			SELECT r.id, l.*, r.worded_by = 'model' OR r.worded_by = 'comment' AND l.has_text IS NOT TRUE AS reword,
				r.worded_by <> 'person' AND (l.size = 0 OR l.pulls < 2 AND r.decided_at IS NULL) AS doomed
			FROM rules r, LATERAL (
				SELECT count(*) AS size, count(DISTINCT coalesce(nullif(o.pr, 0), -o.id)) AS pulls, min(o.id) AS any_thread,
					bool_or(o.source_id = r.worded_from AND s.sentence = r.text) AS has_text,
					(array_agg(s.sentence ORDER BY s.position))[1] AS sentence, (array_agg(o.source_id ORDER BY s.position))[1] AS source_id
				FROM rule_sources s JOIN occurrences o ON o.id = s.occurrence_id WHERE s.repo_id = $1 AND s.rule_id = r.id) l
			WHERE r.repo_id = $1
				AND (r.id = ANY ($2) OR r.size > (SELECT count(*) FROM rule_sources WHERE repo_id = $1 AND rule_id = r.id))),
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
		SELECT ARRAY(SELECT id FROM rest)`, t.Repo.ID, touched).Scan(&touched)
	if err != nil {
		return err
	}
	return t.unquoteRules(ctx, touched)
}

// forgetModelsWords deletes what a model wrote after it had read something that
// is gone, and returns the rules that may repeat it. A shortened thread stays a
// source, in the words of its first comment, so its rule keeps its approval.
func (t *Tx) forgetModelsWords(ctx context.Context, shortened []string) (ruleIDs []string, err error) {
	collect := func(rows pgx.Rows) error {
		ruleIDs, err = pgx.AppendRows(ruleIDs, rows, pgx.RowTo[string])
		return err
	}
	var batch pgx.Batch
	batch.Queue(`
		WITH shortened AS (SELECT id, title, rationale FROM occurrences WHERE repo_id = $1 AND source_id = ANY ($2)),
			judged AS (DELETE FROM verdicts WHERE occurrence_id IN (SELECT id FROM shortened) RETURNING occurrence_id)
		UPDATE rule_sources s SET sentence = left(btrim(regexp_replace(o.title || ' ' || o.rationale, '\s+', ' ', 'g')), 200)
		FROM shortened o, rules r
		WHERE s.occurrence_id = o.id AND (r.repo_id, r.id) = (s.repo_id, s.rule_id)
			AND (r.worded_by = 'model' OR o.id IN (SELECT occurrence_id FROM judged))
		RETURNING r.id`, t.Repo.ID, shortened).Query(collect)
	// A point is worded from its dismissed threads too, though they are no sources of its rule.
	batch.Queue(`
		WITH blanked AS (`+blankPoints+`),
			flaws AS (DELETE FROM flaw_patterns WHERE repo_id = $1 AND pattern IN (SELECT pattern FROM blanked))
		SELECT r.id FROM rules r, blanked b
		WHERE r.repo_id = $1 AND (r.worded_by = 'model' AND r.text = b.text OR r.backtest->>'pattern' = b.pattern)`, t.Repo.ID).Query(collect)
	err = t.tx.SendBatch(ctx, &batch).Close()
	return ruleIDs, err
}

// unquotePurged takes out of a review's findings the wording that their rules have lost to a purge.
// Only a person or a purge takes its words from a rule that makes findings.
func (t *Tx) unquotePurged(ctx context.Context, reviewID int64) error {
	rows, _ := t.tx.Query(ctx, `
		SELECT DISTINCT a.id
		FROM reviews v, jsonb_path_query(v.result, '$.*[*] ? (exists (@.rules[0]))') f, LATERAL (SELECT f->'rules'->>0, f->>'title') a (id, text)
		WHERE v.id = $2 AND f->>'category' = $3 || a.id
			AND NOT EXISTS (SELECT FROM rules WHERE repo_id = $1 AND id = a.id AND (text = a.text OR worded_by = 'person'))
			AND NOT EXISTS (SELECT FROM rule_sources WHERE repo_id = $1 AND rule_id = a.id AND sentence = a.text)`,
		t.Repo.ID, reviewID, finding.RuleCategory(""))
	purged, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	return t.unquoteRules(ctx, purged)
}

// unquoteRules takes out of the findings that the rules made every wording but the one that stands.
func (t *Tx) unquoteRules(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	const (
		gone     = "This broke a team rule whose wording has since been purged."
		standing = `(SELECT @prefix::text || id, text FROM rules WHERE repo_id = @repo)`
	)
	args := func(list string) pgx.NamedArgs {
		return pgx.NamedArgs{
			"repo": t.Repo.ID, "prefix": finding.RuleCategory(""), "categories": pluck(ids, finding.RuleCategory), "gone": gone, "list": list,
		}
	}
	var batch pgx.Batch
	batch.Queue(`
		UPDATE occurrences SET title = '', rationale = @gone FROM findings f
		WHERE own AND f.id = finding_id AND f.repo_id = @repo AND category = ANY (@categories) AND (category, title) NOT IN `+standing, args(""))
	for _, list := range []string{"findings", "fixed", "unplaced"} {
		batch.Queue(`
			UPDATE reviews SET result = jsonb_set(result, ARRAY[@list::text], (
				SELECT jsonb_agg(CASE WHEN f->>'category' = ANY (@categories) AND (f->>'category', f->>'title') NOT IN `+standing+`
					THEN f || jsonb_build_object('title', @gone::text, 'rationale', @gone::text) ELSE f END ORDER BY n)
				FROM jsonb_array_elements(result->@list) WITH ORDINALITY e (f, n)))
			WHERE repo_id = @repo AND jsonb_path_query_array(result->@list, '$[*].category') ?| @categories`, args(list))
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}
