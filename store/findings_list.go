package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"precedent/internal/anycase"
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
	// TimesRaised counts the pull requests that have a thread on the same finding, this one's included.
	TimesRaised int `json:"times_raised"`
}

// ThreadFilter narrows a list of threads. A zero field lets all through.
type ThreadFilter struct {
	RepoID, ID, BeforeID int64
	// Words must each be somewhere in a thread, in any case. MatchThreads does not read them.
	Words []string
	// IDs lets none through if it is empty and not nil.
	IDs         []int64
	Outcome     finding.Outcome
	Fingerprint string
	// Rule is the id of a rule, whose sources are wanted.
	Rule string
}

// passesFilter is a condition on the occurrence o, which takes a ThreadFilter's args.
const passesFilter = `(@repo::bigint = 0 OR o.repo_id = @repo) AND (@before::bigint = 0 OR o.id < @before)
	AND (@id::bigint = 0 OR o.id = @id) AND (@ids::bigint[] IS NULL OR o.id = ANY (@ids)) AND (@outcome = '' OR o.outcome = @outcome)
	AND (@fingerprint = '' OR o.finding_id IN (SELECT id FROM findings WHERE fingerprint = @fingerprint))
	AND (@rule = '' OR o.id IN (SELECT occurrence_id FROM rule_sources WHERE rule_id = @rule))`

func (f ThreadFilter) args() pgx.NamedArgs {
	return pgx.NamedArgs{
		"repo": f.RepoID, "id": f.ID, "before": f.BeforeID, "ids": f.IDs,
		"outcome": string(f.Outcome), "fingerprint": f.Fingerprint, "rule": f.Rule,
	}
}

// conversation is the same for the threads of one pull request. A thread that names none stands alone.
const conversation = `coalesce(nullif(pr, 0), -id)`

// listThreads selects from "page", a CTE of occurrences.
const listThreads = `
	SELECT ` + threadColumns + `, ` + threadReplies + `, (SELECT name FROM repos WHERE id = o.repo_id),
		(SELECT count(DISTINCT ` + conversation + `) FROM occurrences WHERE finding_id = f.id)
	FROM page o JOIN findings f ON f.id = o.finding_id`

func scanListed(row pgx.CollectableRow) (l ListedThread, err error) {
	l.Thread, err = scanDiscussion(row, &l.Repo, &l.TimesRaised)
	l.ID = l.id
	return l, err
}

// ListThreads returns the threads that pass the filter, the last stored first.
func (s *Store) ListThreads(ctx context.Context, filter ThreadFilter, limit int) ([]ListedThread, error) {
	if len(filter.Words) > 0 {
		matches, err := s.MatchThreads(ctx, filter, pluck(filter.Words, func(word string) Term {
			return Term{Needle: anycase.Needle(word), Whole: anycase.Pattern(word), Within: anycase.Pattern(word)}
		}))
		if err != nil {
			return nil, err
		}
		filter.IDs = pluck(matches, func(m Match) int64 { return m.ID })
	}
	args := filter.args()
	args["limit"] = limit
	rows, _ := s.pool.Query(ctx, `
		WITH page AS (SELECT * FROM occurrences o WHERE `+passesFilter+` ORDER BY id DESC LIMIT @limit)`+listThreads+` ORDER BY o.id DESC`,
		replan, args)
	return pgx.CollectRows(rows, scanListed)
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
