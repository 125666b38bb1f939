package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// lockSpend's key is a hash of the purpose, as each has ceilings of its own.
const lockSpend int32 = 0x70726505

const today = `(now() AT TIME ZONE 'UTC')::date`

// Cost is what a call uses.
type Cost struct {
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	USD          float64 `json:"usd"`
}

// Budget is an account in the ledger, with its daily ceilings. Zero is no ceiling.
type Budget struct {
	Purpose              string
	RepoID               int64
	MaxUSD, MaxUSDOfRepo float64
}

// Reservation is the ledger's answer to a call that is about to be made.
type Reservation struct {
	Granted bool
	// Of a refusal: RepoShare says that only the repo's share is in the way.
	// Crowded says that calls in flight may yet settle low enough to make room.
	RepoShare, Crowded bool
	// DayLeft is the time until the ceilings start afresh.
	DayLeft time.Duration

	day    time.Time
	budget Budget
	bound  Cost
}

// Reserve charges bound, the most that a call lasting up to within can cost,
// unless that would pass a ceiling.
func (s *Store) Reserve(ctx context.Context, budget Budget, bound Cost, within time.Duration) (Reservation, error) {
	r := Reservation{budget: budget, bound: bound}
	// One batch is one transaction, sent whole: a paused worker cannot keep the lock.
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock($1, hashtext($2))`, lockSpend, budget.Purpose)
	batch.Queue(`
		WITH rows AS (
			SELECT repo_id = $2 AS own, usd, usd - CASE WHEN held_until > now() THEN held_usd ELSE 0 END AS firm
			FROM spend WHERE day = `+today+` AND purpose = $1
		), room AS (
			SELECT $3::numeric = 0 OR coalesce(sum(usd), 0) + $7 <= $3 AS in_all,
			       $4::numeric = 0 OR coalesce(sum(usd) FILTER (WHERE own), 0) + $7 <= $4 AS in_share,
			       ($3 = 0 OR coalesce(sum(firm), 0) + $7 <= $3)
			         AND ($4 = 0 OR coalesce(sum(firm) FILTER (WHERE own), 0) + $7 <= $4) AS once_settled
			FROM rows
		), charged AS (
			INSERT INTO spend AS s (day, purpose, repo_id, calls, input_tokens, output_tokens, usd, held_usd, held_until, uncertain_tokens, uncertain_usd)
			SELECT `+today+`, $1, $2, 1, $5, $6, $7, $7, now() + $8, $5::bigint + $6::bigint, $7 FROM room WHERE in_all AND in_share
			ON CONFLICT (day, purpose, repo_id) DO UPDATE SET
				calls = s.calls + 1, input_tokens = s.input_tokens + $5, output_tokens = s.output_tokens + $6,
				usd = s.usd + $7, held_usd = s.held_usd + $7, held_until = greatest(s.held_until, excluded.held_until),
				uncertain_tokens = s.uncertain_tokens + excluded.uncertain_tokens, uncertain_usd = s.uncertain_usd + $7
		)
		SELECT in_all AND in_share, in_all, once_settled, `+today+`,
		       (`+today+` + 1)::timestamp - (now() AT TIME ZONE 'UTC')
		FROM room`,
		budget.Purpose, budget.RepoID, budget.MaxUSD, budget.MaxUSDOfRepo, bound.InputTokens, bound.OutputTokens, bound.USD, within,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&r.Granted, &r.RepoShare, &r.Crowded, &r.day, &r.DayLeft) })
	return r, s.pool.SendBatch(ctx, &batch).Close()
}

// Settle replaces a granted reservation with what the call cost, on the day
// that it was reserved. Call it once: if it fails, the bound stays charged.
// A cost that equals the bound was not reported by the provider, and stays uncertain.
func (s *Store) Settle(ctx context.Context, r Reservation, cost Cost) error {
	var known Cost
	if cost != r.bound {
		known = r.bound
	}
	_, err := s.pool.Exec(ctx, `
		UPDATE spend SET input_tokens = input_tokens + $4, output_tokens = output_tokens + $5,
		                 usd = usd - $6 + $7, held_usd = held_usd - $6,
		                 uncertain_tokens = uncertain_tokens - $8, uncertain_usd = uncertain_usd - $9
		WHERE day = $1 AND purpose = $2 AND repo_id = $3`,
		r.day, r.budget.Purpose, r.budget.RepoID,
		cost.InputTokens-r.bound.InputTokens, cost.OutputTokens-r.bound.OutputTokens, r.bound.USD, cost.USD,
		known.InputTokens+known.OutputTokens, known.USD)
	return err
}

// Spend is what one purpose cost on one day.
type Spend struct {
	Day     string `json:"day"` // in UTC, as 2006-01-02
	Purpose string `json:"purpose"`
	Calls   int64  `json:"calls"`
	Cost
	Uncertain Uncertain `json:"uncertain"`
}

// Uncertain is the part of a Cost that no provider reported. It is the upper bound of each
// call that is under way, that failed in a way that may be billed, or whose reply gave no usage.
type Uncertain struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}

// Reported returns the tokens and the dollars of a cost without its uncertain part.
func (c Cost) Reported(u Uncertain) (tokens int64, usd float64) {
	return c.InputTokens + c.OutputTokens - u.Tokens, max(c.USD-u.USD, 0)
}

// SpendByDay returns the last days' spending, today's included, oldest first.
// A day and purpose with no call has no row.
func (s *Store) SpendByDay(ctx context.Context, days int) ([]Spend, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT to_char(day, 'YYYY-MM-DD'), purpose, sum(calls)::bigint,
		       sum(input_tokens)::bigint, sum(output_tokens)::bigint, sum(usd)::float8, sum(uncertain_tokens)::bigint, sum(uncertain_usd)::float8
		FROM spend WHERE day > `+today+` - $1::int GROUP BY day, purpose ORDER BY day, purpose`, days)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (s Spend, err error) {
		err = row.Scan(&s.Day, &s.Purpose, &s.Calls, &s.InputTokens, &s.OutputTokens, &s.USD, &s.Uncertain.Tokens, &s.Uncertain.USD)
		return s, err
	})
}
