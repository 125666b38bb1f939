package finding

import "precedent/internal/scrub"

// Refuted is a finding of the model that a second call showed to be wrong.
type Refuted struct {
	Finding
	Reason scrub.Text `json:"reason"`
}
