package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// Rule is a rule as it is stored. finding.Rule is how it is shown.
type Rule struct {
	ID       string             `json:"id"`
	Status   finding.RuleStatus `json:"status"`
	Text     scrub.Text         `json:"text,omitzero"`
	WordedBy finding.Wording    `json:"worded_by"`
	// WordedFrom is the source id of the thread whose sentence Text is.
	WordedFrom string            `json:"worded_from,omitempty"`
	DoNotRaise bool              `json:"do_not_raise,omitempty"`
	Paths      []string          `json:"paths,omitempty"`
	Pattern    string            `json:"pattern,omitempty"`
	Unless     string            `json:"unless,omitempty"`
	Backtest   *finding.Backtest `json:"-"`
	// Topic is a hash of what its threads ask for, and Cues are hashes of words in their code.
	Topic string  `json:"topic,omitempty"`
	Cues  []int64 `json:"-"`
	Score float64 `json:"-"`
	// DecidedAt is when a person last changed it, or zero.
	DecidedAt time.Time    `json:"decided_at,omitzero"`
	Sources   []RuleSource `json:"-"`
}

// RuleSource is one of a rule's threads, with its own way of putting the rule and a line that it flagged.
type RuleSource struct {
	OccurrenceID int64      `json:"occurrence_id"`
	SourceID     string     `json:"source_id"`
	Sentence     scrub.Text `json:"sentence"`
	Example      scrub.Text `json:"example"`
}

const ruleColumns = `r.id, r.status, r.text, r.worded_by, r.worded_from, r.do_not_raise, r.paths, r.pattern, r.unless,
	r.backtest, r.topic, r.cues, r.score, r.decided_at`

func scanRule(row pgx.CollectableRow, more ...any) (r Rule, err error) {
	err = row.Scan(append([]any{
		&r.ID, &r.Status, &r.Text, &r.WordedBy, &r.WordedFrom, &r.DoNotRaise, &r.Paths, &r.Pattern, &r.Unless,
		&r.Backtest, &r.Topic, &r.Cues, &r.Score, (*zeronull.Timestamptz)(&r.DecidedAt),
	}, more...)...)
	r.DecidedAt = r.DecidedAt.UTC()
	return r, err
}

// ActiveRules returns as much of the rules in use as it takes to apply them to a change.
func (s *Store) ActiveRules(ctx context.Context, repo Repo) ([]Rule, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, status, do_not_raise, paths, pattern, unless, cues, score FROM rules
		WHERE repo_id = $1 AND status <> 'retired' ORDER BY score DESC, id`, repo.ID)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Rule, err error) {
		err = row.Scan(&r.ID, &r.Status, &r.DoNotRaise, &r.Paths, &r.Pattern, &r.Unless, &r.Cues, &r.Score)
		return r, err
	})
}

const selectWholeRules = `
	SELECT ` + ruleColumns + `, (
		SELECT coalesce(json_agg(json_build_object('occurrence_id', s.occurrence_id, 'sentence', s.sentence, 'example', s.example,
			'source_id', (SELECT source_id FROM occurrences WHERE id = s.occurrence_id)) ORDER BY s.position), '[]')
		FROM rule_sources s WHERE (s.repo_id, s.rule_id) = (r.repo_id, r.id))
	FROM rules r WHERE repo_id = $1 AND ($2 = '' OR id = $2) ORDER BY score DESC, id`

func scanWholeRule(row pgx.CollectableRow) (Rule, error) {
	var sources []RuleSource
	r, err := scanRule(row, &sources)
	r.Sources = sources
	return r, err
}

// Rules returns the repo's rules with their sources, or the one with an id.
func (s *Store) Rules(ctx context.Context, repo Repo, id string) ([]Rule, error) {
	rows, _ := s.pool.Query(ctx, selectWholeRules, repo.ID, id)
	return pgx.CollectRows(rows, scanWholeRule)
}

// Rules is Store.Rules. Neither they nor their threads can change until the transaction ends.
func (t *Tx) Rules(ctx context.Context, id string) ([]Rule, error) {
	if err := t.lockThreads(ctx); err != nil {
		return nil, err
	}
	rows, _ := t.tx.Query(ctx, selectWholeRules, t.Repo.ID, id)
	return pgx.CollectRows(rows, scanWholeRule)
}

const upsertRule = `
	INSERT INTO rules AS r (repo_id, id, status, text, worded_by, worded_from, do_not_raise, paths, pattern, unless,
		backtest, topic, cues, score, decided_at, size)
	VALUES ($1, $2, $3, $4, $5, $6, $7, coalesce($8::text[], '{}'), $9, $10, $11, $12, coalesce($13::bigint[], '{}'), $14, $15, $16)
	ON CONFLICT (repo_id, id) DO UPDATE SET
		(status, text, worded_by, worded_from, do_not_raise, paths, pattern, unless, backtest, topic, cues, score, decided_at, size) =
		($3, $4, $5, $6, $7, excluded.paths, $9, $10, $11, $12, excluded.cues, $14, $15, $16)`

func (t *Tx) ruleArgs(r Rule) []any {
	return []any{
		t.Repo.ID, r.ID, string(r.Status), r.Text.String(), string(r.WordedBy), r.WordedFrom, r.DoNotRaise, r.Paths, r.Pattern, r.Unless,
		r.Backtest, r.Topic, r.Cues, r.Score, timeOrNull(r.DecidedAt), len(r.Sources),
	}
}

// PutRules adds or replaces rules with their sources, and deletes those whose
// ids are in gone. What came from a thread that has been purged meanwhile is not kept.
func (t *Tx) PutRules(ctx context.Context, rules []Rule, gone []string) error {
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`DELETE FROM rules WHERE repo_id = $1 AND id = ANY ($2)`, t.Repo.ID, gone)
	for _, r := range rules {
		batch.Queue(upsertRule, t.ruleArgs(r)...)
		batch.Queue(`DELETE FROM rule_sources WHERE repo_id = $1 AND rule_id = $2`, t.Repo.ID, r.ID)
		batch.Queue(`
			INSERT INTO rule_sources (repo_id, rule_id, occurrence_id, position, sentence, example)
			SELECT $1, $2, o.id, s.n, s.sentence, s.example
			FROM unnest($3::bigint[], $4::text[], $5::text[]) WITH ORDINALITY s (id, sentence, example, n),
				LATERAL (SELECT id FROM occurrences WHERE id = s.id LIMIT 1) o`, t.Repo.ID, r.ID,
			pluck(r.Sources, func(s RuleSource) int64 { return s.OccurrenceID }),
			pluck(r.Sources, func(s RuleSource) string { return s.Sentence.String() }),
			pluck(r.Sources, func(s RuleSource) string { return s.Example.String() }))
	}
	if err := t.tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	return t.pruneRules(ctx, nil)
}
