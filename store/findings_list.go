package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// oneMoment is a transaction whose reads all see the same state.
var oneMoment = pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}

// EachThread streams the repo's threads as they stood at one moment, with their
// replies, in the order in which they were stored.
func (s *Store) EachThread(ctx context.Context, repo Repo, visit func(Thread) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, oneMoment, func(tx pgx.Tx) error { return eachThread(ctx, tx, repo, visit) })
}

// RulesAndThreads is EachThread, after it has handed over the rules of the same moment.
func (s *Store) RulesAndThreads(ctx context.Context, repo Repo, first func([]Rule), visit func(Thread) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, oneMoment, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, selectWholeRules, repo.ID, "")
		rules, err := pgx.CollectRows(rows, scanWholeRule)
		if err != nil {
			return err
		}
		first(rules)
		return eachThread(ctx, tx, repo, visit)
	})
}

func eachThread(ctx context.Context, tx pgx.Tx, repo Repo, visit func(Thread) error) error {
	rows, _ := tx.Query(ctx, `
		SELECT `+threadColumns+`, `+threadReplies+`
		FROM occurrences o, LATERAL (SELECT * FROM findings WHERE id = o.finding_id LIMIT 1) f
		WHERE o.repo_id = $1 ORDER BY o.id`, repo.ID)
	defer rows.Close()
	for rows.Next() {
		thread, err := scanDiscussion(rows)
		if err == nil {
			err = visit(thread)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// ListedThread is a thread as people browse it.
type ListedThread struct {
	ID   int64  `json:"id"`
	Repo string `json:"repo"`
	Thread
	// TimesRaised counts the threads on the same finding, this one included.
	TimesRaised int `json:"times_raised"`
}

// ThreadFilter narrows a list of threads. A zero field lets all through.
type ThreadFilter struct {
	RepoID, ID, BeforeID int64
	// Words must each be in a thread's path, code, text, note or author, in any case.
	Words       []string
	Outcome     finding.Outcome
	Fingerprint string
	// Rule is the id of a rule, whose sources are wanted.
	Rule string
}

// listThreads selects from "page", a CTE of occurrences.
const listThreads = `
	SELECT ` + threadColumns + `, ` + threadReplies + `, (SELECT name FROM repos WHERE id = o.repo_id),
		(SELECT count(*) FROM occurrences WHERE finding_id = f.id)
	FROM page o JOIN findings f ON f.id = o.finding_id`

func scanListed(row pgx.CollectableRow) (l ListedThread, err error) {
	l.Thread, err = scanDiscussion(row, &l.Repo, &l.TimesRaised)
	l.ID = l.id
	return l, err
}

var likeLiteral = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// ListThreads returns the threads that pass the filter, the last stored first.
func (s *Store) ListThreads(ctx context.Context, filter ThreadFilter, limit int) ([]ListedThread, error) {
	patterns := pluck(filter.Words, func(word string) string { return "%" + likeLiteral.Replace(word) + "%" })
	rows, _ := s.pool.Query(ctx, `
		WITH page AS (
			SELECT o.* FROM occurrences o JOIN findings f ON f.id = o.finding_id
			WHERE ($1::bigint = 0 OR o.repo_id = $1) AND ($2::bigint = 0 OR o.id = $2) AND ($3::bigint = 0 OR o.id < $3)
				AND ($4 = '' OR outcome = $4) AND ($5 = '' OR fingerprint = $5)
				AND ($8 = '' OR o.id IN (SELECT occurrence_id FROM rule_sources WHERE rule_id = $8))
				AND concat_ws(E'\n', path, quoted_code, title, rationale, outcome_note, author) ILIKE ALL ($6)
			ORDER BY o.id DESC LIMIT $7)`+listThreads+` ORDER BY o.id DESC`,
		replan, filter.RepoID, filter.ID, filter.BeforeID, string(filter.Outcome), filter.Fingerprint, patterns, limit, filter.Rule)
	return pgx.CollectRows(rows, scanListed)
}

// MostRaised returns the latest thread of each of the findings that were raised
// on the most pull requests, and on more than one: remarks on one hunk of one
// pull request are seldom the same point. A thread that names none counts alone.
func (s *Store) MostRaised(ctx context.Context, repoID int64, limit int) ([]ListedThread, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH top AS (
			SELECT * FROM (
				SELECT max(id) AS id, count(DISTINCT coalesce(nullif(pr, 0), -id)) AS times FROM occurrences
				WHERE $1::bigint = 0 OR repo_id = $1 GROUP BY finding_id) counted
			WHERE times > 1 ORDER BY 2 DESC, 1 DESC LIMIT $2),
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

// LocateThread returns the repo and the source id of a listed thread, or fault.NotFound.
func (s *Store) LocateThread(ctx context.Context, id int64) (repo Repo, sourceID string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT r.id, name, epoch, source_id FROM occurrences o JOIN repos r ON r.id = repo_id WHERE o.id = $1`, id).
		Scan(&repo.ID, &repo.Name, &repo.Epoch, &sourceID)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.NotFound, "there is no finding %d; it may have been purged", id)
	}
	return repo, sourceID, err
}

// CorrectOutcome sets a thread's outcome for good: no reply and no import of a
// guess or a statement changes it again.
func (t *Tx) CorrectOutcome(ctx context.Context, id int64, outcome finding.Outcome, note scrub.Text) error {
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	_, err := t.tx.Exec(ctx, `
		UPDATE occurrences SET outcome = $3, outcome_note = $4, outcome_source = 'corrected', judge = 0
		WHERE repo_id = $1 AND id = $2`,
		t.Repo.ID, id, string(outcome), note.String())
	return err
}
