package history

import (
	"errors"
	"slices"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// ruleRow is an element of the rules column. A rule stands on the row of each
// of its sources, and its text on one of them, so that deleting a row deletes
// the words that came from it.
type ruleRow struct {
	ruleHead
	Text string `json:"text,omitempty"`
	// Position is the row's place among the rule's sources, from 1. It is 0 on a
	// row that only carries a rule which has none.
	Position count  `json:"position,omitempty"`
	Sentence string `json:"sentence,omitempty"`
	Example  string `json:"example,omitempty"`
}

// ruleHead is the part of a rule that is the same on all its rows.
type ruleHead struct {
	ID         string             `json:"id"`
	Status     finding.RuleStatus `json:"status"`
	WordedBy   finding.Wording    `json:"worded_by"`
	DoNotRaise bool               `json:"do_not_raise,omitempty"`
	Paths      []string           `json:"paths,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Unless     string             `json:"unless,omitempty"`
	Topic      string             `json:"topic,omitempty"`
	DecidedAt  string             `json:"decided_at,omitempty"`
	Sources    count              `json:"sources,omitempty"`
}

// count is a whole number, however a data frame has spelled it.
type count int

func (n *count) UnmarshalJSON(raw []byte) error {
	c := cells{row: row{"n": scalar(raw)}}
	if *n = count(c.number("n")); c.bad != nil {
		return errors.New("sources and position must be whole numbers")
	}
	return nil
}

// Rule is a rule as a file gave it.
type Rule struct {
	store.Rule
	// Threads are its sources, in order. Missing counts those that the file has lost.
	Threads []RuleThread `json:"threads"`
	Missing int          `json:"missing,omitempty"`
}

// RuleThread is one source of a rule.
type RuleThread struct {
	store.RuleSource
	// Voices are the comments that the rule may repeat: the first, and for a model's wording the replies too.
	Voices []Voice `json:"voices"`

	position count
}

// Voice is as much of a comment as it takes to know whether a purge covers it.
type Voice struct {
	Author string    `json:"author"`
	At     time.Time `json:"at,omitzero"`
}

// Lose takes sources out of the rule, with any wording that may have come from
// them. It reports whether there were any.
func (r *Rule) Lose(lost func(RuleThread) bool) bool {
	had := len(r.Threads)
	r.Threads = slices.DeleteFunc(r.Threads, lost)
	r.Missing += had - len(r.Threads)
	r.reword()
	return len(r.Threads) < had
}

// reword does for a file's rule what a purge does for a stored one. A rule that
// is left with no text has nothing to stand on.
func (r *Rule) reword() {
	if r.Missing == 0 {
		return
	}
	if r.DecidedAt.IsZero() {
		r.Pattern, r.Unless = "", ""
	}
	quoted := slices.ContainsFunc(r.Threads, func(t RuleThread) bool { return t.SourceID == r.WordedFrom })
	switch {
	case r.WordedBy == finding.ByPerson && !r.Text.IsZero():
	case len(r.Threads) == 0:
		r.Text, r.Pattern, r.Unless = scrub.Text{}, "", ""
	case r.Text.IsZero() || r.WordedBy == finding.ByModel || r.WordedBy == finding.ByComment && !quoted:
		r.Text, r.WordedBy, r.WordedFrom = r.Threads[0].Sentence, finding.ByComment, r.Threads[0].SourceID
	}
}

// placeRules returns the rules column of each source thread, and the rules that have no source.
func placeRules(rules []store.Rule) (bySource map[string][]ruleRow, sourceless []ruleRow) {
	bySource = map[string][]ruleRow{}
	for _, r := range rules {
		head := ruleHead{r.ID, r.Status, r.WordedBy, r.DoNotRaise, r.Paths, r.Pattern, r.Unless, r.Topic, timeCell(r.DecidedAt), count(len(r.Sources))}
		if len(r.Sources) == 0 {
			sourceless = append(sourceless, ruleRow{ruleHead: head, Text: r.Text.String()})
		}
		worded := max(slices.IndexFunc(r.Sources, func(s store.RuleSource) bool { return s.SourceID == r.WordedFrom }), 0)
		for i, s := range r.Sources {
			part := ruleRow{ruleHead: head, Position: count(i + 1), Sentence: s.Sentence.String(), Example: s.Example.String()}
			if i == worded {
				part.Text = r.Text.String()
			}
			bySource[s.SourceID] = append(bySource[s.SourceID], part)
		}
	}
	return bySource, sourceless
}
