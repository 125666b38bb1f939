package finding

import (
	"time"

	"precedent/internal/scrub"
)

// Outcome is what the team made of a finding.
type Outcome string

// The outcomes.
const (
	Accepted  Outcome = "accepted"
	Dismissed Outcome = "dismissed"
	Unknown   Outcome = "unknown"
)

// Occurrence is one time that a finding was raised: the first comment of a
// thread, a row of a history file, or a finding of our own.
type Occurrence struct {
	Finding
	SourceID  string    `json:"source_id"` // unique within the repo
	PR        int       `json:"pr"`        // 0 for none
	URL       string    `json:"url"`
	Author    string    `json:"author"`
	CreatedAt time.Time `json:"created_at"` // zero when the source gives none
	Outcome   Outcome   `json:"outcome"`

	// OutcomeNote is the fix, or the reason for dismissal, where the thread holds one.
	OutcomeNote scrub.Text `json:"outcome_note"`
}

// Reply is a later comment in an occurrence's thread.
type Reply struct {
	SourceID  string     `json:"source_id"`
	ThreadID  string     `json:"thread_id"` // the occurrence's SourceID
	Author    string     `json:"author"`
	Body      scrub.Text `json:"body"`
	CreatedAt time.Time  `json:"created_at"`
}
