package finding

import "precedent/internal/scrub"

// Kind says what a thread is worth to a later review.
type Kind string

// The kinds.
const (
	Lesson  Kind = "lesson"  // its point holds for other code too
	OneOff  Kind = "one-off" // its point is about this code alone
	Chatter Kind = "chatter" // it asks for nothing
)

// Fate is what became of a thread's flagged lines. It is empty while that is not known.
type Fate string

// The fates.
const (
	Changed Fate = "changed"
	Kept    Fate = "kept"
)

// LeadLines is how many lines above the flagged ones, blank lines aside, can show that their pull request was merged.
const LeadLines = 3

// Sequel is what later code shows of a thread.
type Sequel struct {
	Fate Fate `json:"fate"`
	// Fix is what changed lines became. It is empty if they are simply gone.
	Fix scrub.Text `json:"fix,omitzero"`
	// Merged is set when the code is known to hold the thread's own pull request.
	// Only then does it say what the team made of the thread.
	Merged bool `json:"merged,omitempty"`
}
