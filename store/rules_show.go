package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
)

// ShownRules returns the repo's rules with the ids, in that order, or all of them
// for nil: the approved first, the retired last, and otherwise the best first.
// They are as they would be after a purge of the threads on withheld paths.
func (s *Store) ShownRules(ctx context.Context, repo Repo, ids []string, withheld func(path string) bool) ([]finding.Rule, error) {
	shown, paths, err := s.rulesWithout(ctx, repo, ids, []string{})
	if err != nil {
		return shown, err
	}
	// Threads on such paths are stored only if the setting is newer than they are, so once is mostly enough.
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !withheld(path) }); len(paths) > 0 {
		shown, _, err = s.rulesWithout(ctx, repo, ids, paths)
	}
	return shown, err
}

// rulesWithout passes over the sources on the hidden paths. It also returns the paths of the others.
func (s *Store) rulesWithout(ctx context.Context, repo Repo, ids, hidden []string) (shown []finding.Rule, paths []string, err error) {
	const mostLinks = 3
	rows, _ := s.pool.Query(ctx, `
		SELECT `+ruleColumns+`, coalesce(src.sentences[1], ''), coalesce(src.examples[1], ''), coalesce(src.reasons[1], ''),
			coalesce(src.ids, '{}'), coalesce(src.links[:$3], '{}'), coalesce(src.pulls, '{}'), src.times, src.paths, r.size
		FROM rules r, LATERAL (
			SELECT array_agg(sentence ORDER BY position) AS sentences, array_agg(example ORDER BY position) AS examples,
				array_agg(outcome_note ORDER BY position) FILTER (WHERE r.do_not_raise AND outcome = 'dismissed') AS reasons,
				array_agg(source_id ORDER BY position) AS ids, array_agg(url ORDER BY position) FILTER (WHERE url <> '') AS links,
				array_agg(DISTINCT pr) FILTER (WHERE pr > 0) AS pulls, count(DISTINCT coalesce(nullif(pr, 0), -o.id)) AS times,
				array_agg(path) AS paths
			FROM rule_sources s, LATERAL (SELECT * FROM occurrences WHERE id = s.occurrence_id LIMIT 1) o,
				LATERAL (SELECT path FROM findings WHERE id = o.finding_id LIMIT 1) f
			WHERE (s.repo_id, s.rule_id) = (r.repo_id, r.id) AND path <> ALL ($4)) src
		WHERE r.repo_id = $1 AND ($2::text[] IS NULL OR r.id = ANY ($2))
		ORDER BY array_position($2, r.id), r.status = 'retired', r.status <> 'approved', r.score DESC, r.id`, repo.ID, ids, mostLinks, hidden)
	defer rows.Close()
	shown = []finding.Rule{}
	for rows.Next() {
		v := finding.Rule{Repo: repo.Name, Matched: []finding.Matched{}}
		var on []string
		var size int
		r, err := scanRule(rows, &v.Quote, &v.Example, &v.Reason, &v.SourceIDs, &v.Links, &v.PullRequests, &v.TimesRaised, &on, &size)
		if err != nil {
			return nil, nil, err
		}
		v.ID, v.Text, v.Status, v.WordedBy, v.DoNotRaise = r.ID, r.Text, r.Status, r.WordedBy, r.DoNotRaise
		v.Paths, v.Pattern, v.Unless, v.Backtest = r.Paths, r.Pattern, r.Unless, r.Backtest
		switch {
		case len(v.SourceIDs) >= size, r.WordedBy == finding.ByPerson:
		case v.TimesRaised == 0, v.TimesRaised == 1 && r.DecidedAt.IsZero():
			continue
		case !slices.Contains(v.SourceIDs, r.WordedFrom):
			v.Text, v.WordedBy = v.Quote, finding.ByComment
		}
		if v.Quote == v.Text {
			v.Quote = v.Quote.Truncate(0)
		}
		shown, paths = append(shown, v), append(paths, on...)
	}
	slices.Sort(paths)
	return shown, slices.Compact(paths), rows.Err()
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

// SetReviewRules replaces the rules that a review shows.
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

// ReviewRules returns a review's rules as ShownRules gives them today, in order.
func (s *Store) ReviewRules(ctx context.Context, repo Repo, id int64, withheld func(path string) bool) ([]finding.Rule, error) {
	var ids []string
	var matched map[string][]finding.Matched
	err := s.pool.QueryRow(ctx, `
		SELECT array_agg(rule_id ORDER BY position), jsonb_object_agg(rule_id, matched) FROM review_rules WHERE review_id = $1`,
		id).Scan(&ids, &matched)
	if err != nil || len(ids) == 0 {
		return []finding.Rule{}, err
	}
	rules, err := s.ShownRules(ctx, repo, ids, withheld)
	for i := range rules {
		rules[i].Matched = append(rules[i].Matched, matched[rules[i].ID]...)
	}
	return rules, err
}
