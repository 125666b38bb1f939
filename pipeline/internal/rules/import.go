package rules

import (
	"context"
	"slices"
	"time"

	"precedent/internal/finding"
	"precedent/pipeline/internal/history"
	"precedent/store"
)

// Candidate is a pattern that a file gave a rule, and that is yet to be used.
type Candidate struct {
	ID      string `json:"id"`
	Pattern string `json:"pattern"`
	Unless  string `json:"unless"`
	// DecidedAt is that of the rule. If it changes, a person has had a later say.
	DecidedAt time.Time         `json:"decided_at,omitzero"`
	Backtest  *finding.Backtest `json:"-"`
}

// Import stores a file's rule, whose threads must have been imported, unless
// the stored one has a later decision. A new pattern is not stored but returned, for Try and Adopt.
func Import(ctx context.Context, tx *store.Tx, given history.Rule) (changed bool, _ *Candidate, err error) {
	r, err := withStoredSources(ctx, tx, &given)
	if err != nil || r.Text.IsZero() || r.DecidedAt.IsZero() && len(r.Sources) < 2 {
		return false, nil, err
	}
	stored, err := tx.Rules(ctx, r.ID)
	if err != nil {
		return false, nil, err
	}
	var old store.Rule
	if len(stored) > 0 {
		old = stored[0]
		// With the same decision, the file may have been edited. It must be whole to count.
		edited := r.DecidedAt.Equal(old.DecidedAt) && !r.DecidedAt.IsZero() && given.Missing == 0 && !sameDecision(r, old)
		if !edited && !r.DecidedAt.After(old.DecidedAt) {
			return false, nil, nil
		}
		r.Sources, r.Score, r.Cues = joinSources(r.Sources, old.Sources), old.Score, old.Cues
	}
	var candidate *Candidate
	if samePattern(r, old) {
		r.Backtest = old.Backtest
	} else if r.Pattern != "" {
		candidate = &Candidate{ID: r.ID, Pattern: r.Pattern, Unless: r.Unless, DecidedAt: r.DecidedAt}
		r.Pattern, r.Unless = "", ""
	}
	return true, candidate, tx.PutRules(ctx, []store.Rule{r}, nil)
}

// withStoredSources returns the rule without what came from comments that a tombstone kept out.
func withStoredSources(ctx context.Context, tx *store.Tx, given *history.Rule) (store.Rule, error) {
	var ids []string
	for _, t := range given.Threads {
		ids = append(ids, t.SourceID)
	}
	threads, err := tx.JudgedBySource(ctx, ids)
	if err != nil {
		return store.Rule{}, err
	}
	given.Lose(func(t history.RuleThread) bool {
		stored, ok := threads[t.SourceID]
		return !ok || 1+len(stored.Replies) < len(t.Voices)
	})
	r := given.Rule
	r.DecidedAt = r.DecidedAt.Truncate(time.Microsecond) // as it will be read back
	for _, t := range given.Threads {
		t.OccurrenceID = threads[t.SourceID].ID
		r.Sources = append(r.Sources, t.RuleSource)
	}
	return r, nil
}

func samePattern(a, b store.Rule) bool {
	return a.Pattern == b.Pattern && a.Unless == b.Unless && slices.Equal(a.Paths, b.Paths)
}

func sameDecision(a, b store.Rule) bool {
	return a.Status == b.Status && a.Text == b.Text && a.DoNotRaise == b.DoNotRaise && samePattern(a, b)
}

// Try sets the Backtest of each candidate, as that of a person's pattern.
func (b Book) Try(ctx context.Context, repo store.Repo, candidates []*Candidate) error {
	var all trials
	for _, c := range candidates {
		stored, err := b.Store.Rules(ctx, repo, c.ID)
		if err != nil {
			return err
		}
		var r store.Rule
		if len(stored) > 0 {
			r = stored[0]
		}
		r.Pattern, r.Unless = c.Pattern, c.Unless
		t, err := b.personsTrial(ctx, repo, r)
		if err != nil {
			return err
		}
		all, c.Backtest = append(all, t), &t.result
	}
	return b.backtest(ctx, repo, all)
}

// Adopt gives the rules the candidates that have passed. The others stay as prose.
func Adopt(ctx context.Context, tx *store.Tx, candidates []*Candidate) error {
	var put []store.Rule
	for _, c := range candidates {
		stored, err := tx.Rules(ctx, c.ID)
		if err != nil {
			return err
		}
		if len(stored) == 0 || !stored[0].DecidedAt.Equal(c.DecidedAt) {
			continue
		}
		r := stored[0]
		if r.Backtest = c.Backtest; c.Backtest.Passed {
			r.Pattern, r.Unless = c.Pattern, c.Unless
		}
		put = append(put, r)
	}
	return tx.PutRules(ctx, put, nil)
}
