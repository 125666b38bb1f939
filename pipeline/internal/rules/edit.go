package rules

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// Edit is a person's change to a rule. What is nil or empty stays as it is.
type Edit struct {
	Status  finding.RuleStatus `json:"status"`
	Text    *string            `json:"text"`
	Pattern *string            `json:"pattern"`
	Unless  *string            `json:"unless"`
	Paths   *[]string          `json:"paths"`
}

const maxPersonsText, maxPaths = 1000, 50

func isRetired(r store.Rule) bool { return r.Status == finding.Retired }

func (e Edit) apply(r *store.Rule) {
	if e.Status != "" {
		r.Status = e.Status
	}
	if e.Text != nil {
		if text := scrub.Clean(strings.Join(strings.Fields(*e.Text), " ")); text != r.Text {
			r.Text, r.WordedBy, r.WordedFrom = text, finding.ByPerson, ""
		}
	}
	if e.Pattern != nil && *e.Pattern != r.Pattern {
		r.Pattern, r.Unless, r.Backtest = *e.Pattern, "", nil
	}
	if e.Unless != nil {
		r.Unless = *e.Unless
	}
	if e.Paths != nil {
		r.Paths = slices.DeleteFunc(slices.Clone(*e.Paths), func(glob string) bool { return strings.TrimSpace(glob) == "" })
	}
	r.DecidedAt = time.Now()
}

// Check says what is wrong with a rule that a person or a file gave, if anything.
func Check(r store.Rule) error {
	switch {
	case !slices.Contains([]finding.RuleStatus{finding.Proposed, finding.Approved, finding.Retired}, r.Status):
		return fault.New(fault.InputInvalid, "a rule cannot have the status %.40q", scrub.Clean(string(r.Status))).
			WithHint("use proposed, approved or retired")
	case r.Text.IsZero() || r.Text.Len() > maxPersonsText:
		return fault.New(fault.InputInvalid, "a rule needs a text of 1 to %d bytes", maxPersonsText).WithHint("say the rule in one sentence")
	case len(r.Paths) > maxPaths:
		return fault.New(fault.InputInvalid, "a rule has at most %d paths", maxPaths).WithHint("use globs, such as src/**/*.go")
	}
	for _, glob := range r.Paths {
		if !doublestar.ValidatePattern(glob) || strings.HasPrefix(glob, "/") || strings.HasPrefix(glob, "!") || scrub.Valid(glob) != glob {
			return fault.New(fault.InputInvalid, "the path %.60q is not a glob", scrub.Clean(glob)).
				WithHint("write it from the top of the repo, such as src/**/*.go")
		}
	}
	return CheckPattern(r.Pattern, r.Unless)
}

// test backtests the pattern that a person gave.
func (b Book) test(ctx context.Context, repo store.Repo, r store.Rule) (*finding.Backtest, error) {
	t, err := b.personsTrial(ctx, repo, r)
	if err != nil {
		return nil, err
	}
	err = b.backtest(ctx, repo, trials{t})
	return &t.result, err
}

// New returns a rule that a person wrote, approved unless the edit says otherwise.
func New(e Edit) (store.Rule, error) {
	r := store.Rule{ID: newID(rand.Text(), map[string]bool{}), Status: finding.Approved}
	e.apply(&r)
	return r, Check(r)
}

// Add stores a New rule, and returns its id. If its pattern fails the backtest, the rule is kept as prose.
func (b Book) Add(ctx context.Context, repo store.Repo, r store.Rule) (id string, err error) {
	if r.Pattern != "" {
		if r.Backtest, err = b.test(ctx, repo, r); err != nil {
			return "", err
		}
		if !r.Backtest.Passed {
			r.Pattern, r.Unless = "", ""
		}
	}
	err = b.Store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		stored, err := tx.Rules(ctx, "")
		if err != nil {
			return err
		}
		// Asked twice, as by a double click, it is still one rule.
		same := func(o store.Rule) bool {
			return o.WordedBy == finding.ByPerson && o.Text == r.Text && o.Pattern == r.Pattern && slices.Equal(o.Paths, r.Paths)
		}
		if at := slices.IndexFunc(stored, same); at >= 0 {
			known := stored[at]
			known.Status, known.DecidedAt, known.Unless, known.Backtest = r.Status, r.DecidedAt, r.Unless, r.Backtest
			r = known
		}
		return tx.PutRules(ctx, []store.Rule{r}, nil)
	})
	return r.ID, err
}

// Change applies an edit to a rule. If a new pattern fails its backtest, the
// rule stays as it was: its old pattern may be guarding something.
func (b Book) Change(ctx context.Context, repo store.Repo, id string, e Edit) error {
	stored, err := b.Store.Rules(ctx, repo, id)
	if err != nil || len(stored) == 0 {
		return cmp.Or(err, ErrNoRule(id))
	}
	old, r := stored[0], stored[0]
	e.apply(&r)
	if err := Check(r); err != nil {
		return err
	}
	if r.Pattern != "" && (r.Pattern != old.Pattern || r.Unless != old.Unless || !slices.Equal(r.Paths, old.Paths)) {
		if r.Backtest, err = b.test(ctx, repo, r); err != nil {
			return err
		}
		if !r.Backtest.Passed {
			return fault.New(fault.InputInvalid, "the pattern fails its backtest: %s", r.Backtest.Why).
				WithHint("narrow it, or its paths, or give it an exception; the rule is unchanged")
		}
	}
	return b.Store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		// Read again, as learning or a purge may have changed it since.
		stored, err := tx.Rules(ctx, id)
		if err != nil || len(stored) == 0 {
			return cmp.Or(err, ErrNoRule(id))
		}
		e.apply(&stored[0])
		if stored[0].Pattern == r.Pattern {
			stored[0].Backtest = r.Backtest
		}
		return tx.PutRules(ctx, stored, nil)
	})
}

// ErrNoRule is the error for an id that no rule has.
func ErrNoRule(id string) error {
	return fault.New(fault.NotFound, "there is no rule %.40q", id).WithHint("`precedent rules --repo REPO` lists them")
}
