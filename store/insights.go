package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
)

// MostRaised returns a thread of each of the findings that were raised on the most pull
// requests, and on more than one. It is the thread that opened the last of those
// conversations, as a later remark on the same code seldom states the point.
func (s *Store) MostRaised(ctx context.Context, repoID int64, limit int) ([]ListedThread, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH openings AS (
			SELECT DISTINCT ON (finding_id, `+conversation+`) finding_id, id FROM occurrences
			WHERE $1::bigint = 0 OR repo_id = $1 ORDER BY finding_id, `+conversation+`, created_at, id),
		top AS (SELECT max(id) AS id, count(*) AS times FROM openings GROUP BY finding_id HAVING count(*) > 1 ORDER BY 2 DESC, 1 DESC LIMIT $2),
		page AS (SELECT * FROM occurrences JOIN top USING (id))`+listThreads+` ORDER BY o.times DESC, o.id DESC`, replan, repoID, limit)
	return pgx.CollectRows(rows, scanListed)
}

// MonthOutcomes counts the threads that began in one month, in UTC.
type MonthOutcomes struct {
	Month     string `json:"month"` // 2024-03
	Accepted  int    `json:"accepted"`
	Dismissed int    `json:"dismissed"`
	Unknown   int    `json:"unknown"`
}

// OutcomesByMonth lists the months that have threads, oldest first. A repoID of 0 means any repo.
func (s *Store) OutcomesByMonth(ctx context.Context, repoID int64) ([]MonthOutcomes, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT to_char(coalesce(created_at, imported_at) AT TIME ZONE 'UTC', 'YYYY-MM'), count(*) FILTER (WHERE outcome = 'accepted'),
			count(*) FILTER (WHERE outcome = 'dismissed'), count(*) FILTER (WHERE outcome = 'unknown')
		FROM occurrences WHERE $1::bigint = 0 OR repo_id = $1 GROUP BY 1 ORDER BY 1`, replan, repoID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[MonthOutcomes])
}

// MostRaisedRules returns the rules in use that were raised on the most pull requests,
// as ShownRules gives them. A repoID of 0 means any repo.
func (s *Store) MostRaisedRules(ctx context.Context, repoID int64, limit int, withheld func(path string) bool) ([]finding.Rule, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, name, epoch FROM repos p WHERE ($1::bigint = 0 OR id = $1) AND EXISTS (SELECT FROM rules WHERE repo_id = p.id) ORDER BY name`, repoID)
	repos, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
	if err != nil {
		return nil, err
	}
	all := []finding.Rule{}
	for _, repo := range repos {
		rules, err := s.ShownRules(ctx, repo, nil, withheld)
		if err == nil {
			err = s.CountRuleFindings(ctx, repo, rules)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(rules, func(r finding.Rule) bool { return r.Status == finding.Retired || r.TimesRaised == 0 })...)
	}
	slices.SortStableFunc(all, func(a, b finding.Rule) int { return b.TimesRaised - a.TimesRaised })
	return all[:min(len(all), limit)], nil
}

// OwnMonth counts the findings that precedent first posted on a repo in one month, in UTC.
type OwnMonth struct {
	Repo  string `json:"repo"`
	Month string `json:"month"` // 2024-03
	// WithMemory counts those that rested on a precedent or a rule when they were first posted.
	WithMemory    Reception `json:"with_memory"`
	WithoutMemory Reception `json:"without_memory"`
}

// Reception says what became of some findings. Each is in Posted, and in one of the next three.
type Reception struct {
	Posted    int `json:"posted"`
	ActedOn   int `json:"acted_on"`
	Dismissed int `json:"dismissed"`
	Undecided int `json:"undecided"`
	// Share is ActedOn as a share of Posted, and nil if none was posted.
	Share *float64 `json:"acted_on_share"`
}

// Plus returns the sum of two counts.
func (r Reception) Plus(other Reception) Reception {
	sum := Reception{ActedOn: r.ActedOn + other.ActedOn, Dismissed: r.Dismissed + other.Dismissed, Undecided: r.Undecided + other.Undecided}
	if sum.Posted = sum.ActedOn + sum.Dismissed + sum.Undecided; sum.Posted > 0 {
		sum.Share = new(float64(sum.ActedOn) / float64(sum.Posted))
	}
	return sum
}

// OwnFindingsByMonth lists the months in which findings were posted, by repo and then
// oldest first. A repoID of 0 means any repo.
//
// A finding counts once for its pull request, however many reviews carried it. It must have a
// thread of our own, which only posting gives it, and must not be a linter's. What a person
// corrected stands. Otherwise a dismissal outweighs a change to the code, which may have had another cause.
func (s *Store) OwnFindingsByMonth(ctx context.Context, repoID int64) ([]OwnMonth, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH posted AS (
			SELECT repo_id, pr, f->>'fingerprint' AS fingerprint,
				(array_agg(f @? '$.precedents[0]' OR f @? '$.rules[0]' ORDER BY v.id) FILTER (WHERE list = 'findings'))[1] AS with_memory,
				(array_agg(list ORDER BY v.id DESC))[1] = 'fixed' AS fixed
			FROM reviews v, unnest(ARRAY['findings', 'fixed']) list, jsonb_path_query(result->list, '$[*] ? (exists (@.fingerprint))') f
			WHERE ($1::bigint = 0 OR repo_id = $1) AND post AND result->>'url' <> ''
			GROUP BY 1, 2, 3 HAVING bool_or(list = 'findings' AND (f->>'linter' IS NULL OR starts_with(f->>'category', $2)))),
		received AS (
			SELECT repo_id, with_memory, to_char(first AT TIME ZONE 'UTC', 'YYYY-MM') AS month, CASE
				WHEN corrected IS NOT NULL THEN corrected
				WHEN dismissed THEN 'dismissed'
				WHEN accepted OR fixed THEN 'accepted'
				ELSE 'unknown' END AS outcome
			FROM posted p, LATERAL (
				SELECT min(coalesce(created_at, imported_at)) AS first, max(outcome) FILTER (WHERE outcome_source = 'corrected') AS corrected,
					bool_or(outcome = 'dismissed') AS dismissed, bool_or(outcome = 'accepted' OR applied OR merged AND fate = 'changed') AS accepted
				FROM findings f JOIN occurrences o ON o.finding_id = f.id
				WHERE (f.fingerprint, f.repo_id) = (p.fingerprint, p.repo_id) AND o.pr = p.pr AND own AND url <> '') threads
			WHERE first IS NOT NULL)
		SELECT name, month, with_memory, count(*) FILTER (WHERE outcome = 'accepted'),
			count(*) FILTER (WHERE outcome = 'dismissed'), count(*) FILTER (WHERE outcome = 'unknown')
		FROM received JOIN repos r ON r.id = repo_id GROUP BY 1, 2, 3 ORDER BY 1, 2`, replan, repoID, finding.RuleCategory(""))
	var (
		months      = []OwnMonth{}
		repo, month string
		withMemory  bool
		counts      Reception
	)
	_, err := pgx.ForEachRow(rows, []any{&repo, &month, &withMemory, &counts.ActedOn, &counts.Dismissed, &counts.Undecided}, func() error {
		if n := len(months); n == 0 || months[n-1].Repo != repo || months[n-1].Month != month {
			months = append(months, OwnMonth{Repo: repo, Month: month})
		}
		if last := &months[len(months)-1]; withMemory {
			last.WithMemory = last.WithMemory.Plus(counts)
		} else {
			last.WithoutMemory = last.WithoutMemory.Plus(counts)
		}
		return nil
	})
	return months, err
}
