package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
)

// ShownRules returns the repo's rules with the ids, in that order, or all of them
// for nil: the approved first, the retired last, and otherwise the best first. It
// leaves out a rule that has a source on a withheld path, if withheld is not nil.
func (s *Store) ShownRules(ctx context.Context, repo Repo, ids []string, withheld func(path string) bool) ([]finding.Rule, error) {
	const mostLinks = 3
	rows, _ := s.pool.Query(ctx, `
		SELECT `+ruleColumns+`, coalesce(src.sentences[1], ''), coalesce(src.examples[1], ''), coalesce(src.reasons[1], ''),
			coalesce(src.ids, '{}'), coalesce(src.links[:$3], '{}'), coalesce(src.pulls, '{}'), src.times, coalesce(src.paths, '{}')
		FROM rules r, LATERAL (
			SELECT array_agg(sentence ORDER BY position) AS sentences, array_agg(example ORDER BY position) AS examples,
				array_agg(outcome_note ORDER BY position) FILTER (WHERE r.do_not_raise AND outcome = 'dismissed') AS reasons,
				array_agg(source_id ORDER BY position) AS ids, array_agg(url ORDER BY position) FILTER (WHERE url <> '') AS links,
				array_agg(DISTINCT pr) FILTER (WHERE pr > 0) AS pulls, count(DISTINCT coalesce(nullif(pr, 0), -o.id)) AS times,
				array_agg(DISTINCT (SELECT path FROM findings WHERE id = finding_id)) AS paths
			FROM rule_sources s, LATERAL (SELECT * FROM occurrences WHERE id = s.occurrence_id LIMIT 1) o
			WHERE (s.repo_id, s.rule_id) = (r.repo_id, r.id)) src
		WHERE r.repo_id = $1 AND ($2::text[] IS NULL OR r.id = ANY ($2))
		ORDER BY array_position($2, r.id), r.status = 'retired', r.status <> 'approved', r.score DESC, r.id`, repo.ID, ids, mostLinks)
	defer rows.Close()
	shown := []finding.Rule{}
	for rows.Next() {
		v := finding.Rule{Repo: repo.Name, Matched: []finding.Matched{}}
		var paths []string
		r, err := scanRule(rows, &v.Quote, &v.Example, &v.Reason, &v.SourceIDs, &v.Links, &v.PullRequests, &v.TimesRaised, &paths)
		if err != nil {
			return nil, err
		}
		v.ID, v.Text, v.Status, v.WordedBy, v.DoNotRaise = r.ID, r.Text, r.Status, r.WordedBy, r.DoNotRaise
		v.Paths, v.Pattern, v.Unless, v.Backtest = r.Paths, r.Pattern, r.Unless, r.Backtest
		if v.Quote == v.Text {
			v.Quote = v.Quote.Truncate(0)
		}
		if withheld == nil || !slices.ContainsFunc(paths, withheld) {
			shown = append(shown, v)
		}
	}
	return shown, rows.Err()
}

// CountRuleFindings sets how the findings that each of the repo's rules made were received.
func (s *Store) CountRuleFindings(ctx context.Context, repo Repo, rules []finding.Rule) error {
	rows, _ := s.pool.Query(ctx, `
		SELECT category, count(*) FILTER (WHERE outcome = 'accepted'), count(*) FILTER (WHERE outcome = 'dismissed')
		FROM findings f JOIN occurrences o ON o.finding_id = f.id
		WHERE f.repo_id = $1 AND starts_with(category, $2) AND own GROUP BY 1`, repo.ID, finding.RuleCategory(""))
	var category string
	var accepted, dismissed int
	_, err := pgx.ForEachRow(rows, []any{&category, &accepted, &dismissed}, func() error {
		if i := slices.IndexFunc(rules, func(r finding.Rule) bool { return finding.RuleCategory(r.ID) == category }); i >= 0 {
			rules[i].Received(accepted, dismissed)
		}
		return nil
	})
	return err
}

// ReposWithRule returns the repos that have a rule of that id. An import can put one id in several.
func (s *Store) ReposWithRule(ctx context.Context, id string) ([]Repo, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, name, epoch FROM repos p WHERE EXISTS (SELECT FROM rules WHERE repo_id = p.id AND id = $1) ORDER BY name`, id)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
}

// SetReviewRules replaces the rules that a review shows. One that was deleted since it was applied is left out.
func (t *Tx) SetReviewRules(ctx context.Context, id int64, rules []finding.Rule) error {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM review_rules WHERE review_id = $1`, id)
	for i, r := range rules {
		batch.Queue(`
			INSERT INTO review_rules (review_id, position, repo_id, rule_id, matched)
			SELECT $1, $2, repo_id, id, $5 FROM rules WHERE repo_id = $3 AND id = $4 FOR KEY SHARE`, id, i, t.Repo.ID, r.ID, r.Matched)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// ReviewRules returns a review's rules as they stand today, in order.
func (s *Store) ReviewRules(ctx context.Context, repo Repo, id int64) ([]finding.Rule, error) {
	var ids []string
	var matched map[string][]finding.Matched
	err := s.pool.QueryRow(ctx, `
		SELECT array_agg(rule_id ORDER BY position), jsonb_object_agg(rule_id, matched) FROM review_rules WHERE review_id = $1`,
		id).Scan(&ids, &matched)
	if err != nil || len(ids) == 0 {
		return []finding.Rule{}, err
	}
	rules, err := s.ShownRules(ctx, repo, ids, nil)
	for i := range rules {
		rules[i].Matched = matched[rules[i].ID]
	}
	return rules, err
}
