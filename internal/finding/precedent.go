package finding

import (
	"time"

	"precedent/internal/scrub"
)

// Precedent is an earlier finding whose code resembles a change.
type Precedent struct {
	OccurrenceID int64      `json:"-"`
	SourceID     string     `json:"source_id"`
	URL          string     `json:"url"`
	PR           int        `json:"pr"`
	Author       string     `json:"author"`
	CreatedAt    time.Time  `json:"created_at,omitzero"`
	File         string     `json:"file"`
	Fingerprint  string     `json:"fingerprint"`
	QuotedCode   scrub.Text `json:"quoted_code"`
	Rationale    scrub.Text `json:"rationale"`
	Outcome      Outcome    `json:"outcome"`
	OutcomeNote  scrub.Text `json:"outcome_note"`
	Match
}

// Match is how and where a precedent resembles the change.
type Match struct {
	Score       float64   `json:"score"`
	Confidence  float64   `json:"confidence"` // from 0 to 1
	Reason      string    `json:"reason"`
	TimesRaised int       `json:"times_raised"`
	Matched     []Matched `json:"matched"`
	// SourceIDs are all the threads that were folded into it, its own first.
	SourceIDs []string `json:"source_ids"`
	// Applies is set in a review if a finding of the model rests on it.
	Applies bool `json:"applies"`
	// Back is set when the change brings the flaw back. Any other precedent is only for a model to judge.
	Back bool `json:"flaw_is_back"`
}

// Matched is a run of changed lines, numbered as in the new file.
type Matched struct {
	File    string     `json:"file"`
	Line    int        `json:"line"`
	EndLine int        `json:"end_line"`
	Code    scrub.Text `json:"code"`
}
