package backfill

import (
	"context"

	"precedent/internal/fault"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/rules"
	"precedent/store"
)

// checkedRule holds a file's rule to what a person's must meet.
func checkedRule(r history.Record) history.Record {
	if !rules.ValidID(r.Rule.ID) {
		return history.RefuseRule(r.Line, r.Rule.ID, "an id is r and eight hex digits, such as r1a2b3c4d")
	}
	if why := fault.From(rules.Check(r.Rule.Rule)); why != nil {
		return history.RefuseRule(r.Line, r.Rule.ID, why.Message+"; "+why.Hint)
	}
	return r
}

// heldPattern is the pattern of an imported rule. It comes into use only after
// its backtest, which reads what the import has committed.
type heldPattern struct {
	rules.Candidate
	Line int `json:"line"`
}

func (b *run) importRules(ctx context.Context, tx *store.Tx, records []history.Record) error {
	for _, r := range records {
		changed, candidate, err := rules.Import(ctx, tx, *r.Rule)
		if err != nil {
			return err
		}
		if changed {
			b.result.Rules++
		}
		if candidate != nil {
			b.cursor.Patterns = append(b.cursor.Patterns, heldPattern{*candidate, r.Line})
		}
	}
	return nil
}

// testPatterns backtests the held patterns, and reports those that fail.
func (b *run) testPatterns(ctx context.Context) error {
	var candidates []*rules.Candidate
	for i := range b.cursor.Patterns {
		candidates = append(candidates, &b.cursor.Patterns[i].Candidate)
	}
	if err := b.Book.Try(ctx, b.Fence.Repo, candidates); err != nil {
		return err
	}
	return b.commit(ctx, func(tx *store.Tx) error {
		for _, c := range b.cursor.Patterns {
			if !c.Backtest.Passed {
				b.result.note(history.RefuseRule(c.Line, c.ID, "it is kept without its pattern, which fails its backtest: "+c.Backtest.Why))
			}
		}
		b.cursor.Patterns = nil
		return rules.Adopt(ctx, tx, candidates)
	})
}
