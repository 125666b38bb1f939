package review

import "precedent/internal/scrub"

// WithSuppliedLinks removes from what a model wrote the links that its prompt did not hold.
func WithSuppliedLinks(text, sent scrub.Text) scrub.Text {
	answer := Answer{Summary: text}
	keepSuppliedLinks(&answer, sent)
	return answer.Summary
}
