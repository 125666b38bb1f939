package finding

import (
	"encoding/json"
	"fmt"
	"strings"

	"precedent/internal/scrub"
)

// Rule is a point that a team raised on several pull requests, or that a person wrote down.
type Rule struct {
	ID       string     `json:"id"`
	Repo     string     `json:"repo"`
	Text     scrub.Text `json:"text"`
	Status   RuleStatus `json:"status"`
	WordedBy Wording    `json:"worded_by"`
	// DoNotRaise is set for a point that the team keeps dismissing, and Reason is why.
	DoNotRaise bool       `json:"do_not_raise"`
	Reason     scrub.Text `json:"reason,omitzero"`
	// Quote is how one of its threads put it, unless that is Text. Example is a line that the thread flagged.
	Quote   scrub.Text `json:"quote,omitzero"`
	Example scrub.Text `json:"example,omitzero"`

	// SourceIDs are its threads, the most telling first, and Links lead to the first few.
	SourceIDs    []string `json:"source_ids"`
	Links        []string `json:"links"`
	PullRequests []int    `json:"pull_requests"`
	// TimesRaised counts its pull requests, and each thread that names none.
	TimesRaised int `json:"times_raised"`

	// Paths are globs. With none, it applies everywhere.
	Paths []string `json:"paths"`
	// An added line breaks the rule if it matches Pattern, and does not match Unless.
	Pattern string `json:"pattern"`
	Unless  string `json:"unless"`
	// Backtest is of Pattern, or of the last pattern that was tried and dropped.
	Backtest *Backtest `json:"backtest"`

	// Accepted and Dismissed count the findings that the rule has made.
	Accepted  int `json:"findings_accepted"`
	Dismissed int `json:"findings_dismissed"`
	// ShouldRetire is set when the team keeps dismissing those.
	ShouldRetire bool `json:"should_retire"`

	// Matched are the lines of a change that break it.
	Matched []Matched `json:"matched"`
	// Applies is set in a review if a finding rests on it.
	Applies bool `json:"applies,omitempty"`
}

// Received records how the team took the findings that the rule made.
func (r *Rule) Received(accepted, dismissed int) {
	const tooOften = 3
	r.Accepted, r.Dismissed = accepted, dismissed
	r.ShouldRetire = r.Status != Retired && dismissed >= tooOften && dismissed > accepted
}

// RuleStatus says how far a rule is trusted.
type RuleStatus string

// The statuses.
const (
	Proposed RuleStatus = "proposed" // it is advice
	Approved RuleStatus = "approved" // it also makes a finding when its pattern matches
	Retired  RuleStatus = "retired"  // it is never used, nor learned again
)

// Wording says who wrote the text of a rule.
type Wording string

// The writers.
const (
	ByComment Wording = "comment"
	// BySummary is our own sentence for what the threads ask, when none of them says it in general words.
	BySummary Wording = "summary"
	ByModel   Wording = "model"
	ByPerson  Wording = "person"
)

// Backtest is how a pattern fared against the repo's own past.
type Backtest struct {
	Pattern string `json:"pattern"`
	Passed  bool   `json:"passed"`
	// Why says what it failed on.
	Why string `json:"why,omitempty"`
	// Flagged of the rule's Sources have flagged lines that it matches.
	Sources int `json:"sources"`
	Flagged int `json:"flagged"`
	// FixesMatched of the Fixes that are known still match it.
	Fixes        int `json:"fixes"`
	FixesMatched int `json:"fixes_matched"`
	// It has Hits among the Lines of merged code. Those are the code index if
	// Indexed, and otherwise the unflagged lines that threads quote.
	Lines   int  `json:"lines"`
	Hits    int  `json:"hits"`
	Indexed bool `json:"indexed"`
}

// Summary says in a sentence how the pattern fared.
func (b Backtest) Summary() string {
	if !b.Passed {
		return fmt.Sprintf("%s failed: %s", b.Pattern, b.Why)
	}
	code := "that threads quote"
	if b.Indexed {
		code = "of the code index"
	}
	return fmt.Sprintf("matches %d of %d flagged passages, %d of %d fixes, and %d of %d lines %s",
		b.Flagged, b.Sources, b.FixesMatched, b.Fixes, b.Hits, b.Lines, code)
}

// rulePrefix begins the category of a finding that a rule made. The rest is the
// rule's id, which is how the outcome of the finding counts for the rule.
const rulePrefix = "rule-"

// RuleCategory returns the category of the findings that a rule makes.
func RuleCategory(id string) string { return rulePrefix + id }

// MadeByRule reports whether a finding of our own has such a category.
func MadeByRule(category string) bool { return strings.HasPrefix(category, rulePrefix) }

// IDs is a list of ids that can be compared with ==, as the structs that hold one are.
type IDs struct{ joined string }

// NewIDs returns the list. No id holds a NUL, as Postgres cannot store one.
func NewIDs(ids ...string) IDs { return IDs{strings.Join(ids, "\x00")} }

// List returns the ids, and never nil.
func (ids IDs) List() []string {
	if ids.joined == "" {
		return []string{}
	}
	return strings.Split(ids.joined, "\x00")
}

// Equal is == for callers that cannot see inside.
func (ids IDs) Equal(other IDs) bool { return ids == other }

// MarshalJSON writes an array.
func (ids IDs) MarshalJSON() ([]byte, error) { return json.Marshal(ids.List()) }

// UnmarshalJSON reads an array.
func (ids *IDs) UnmarshalJSON(data []byte) error {
	var list []string
	err := json.Unmarshal(data, &list)
	*ids = NewIDs(list...)
	return err
}
