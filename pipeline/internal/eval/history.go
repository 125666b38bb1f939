package eval

import (
	"precedent/internal/finding"
	"precedent/pipeline/internal/admission"
)

// history is a repo's comments, oldest first.
type history struct {
	comments []finding.Occurrence
	// visible holds, for each comment, how many came before the first comment
	// of its pull request: all that a review of it could have recalled.
	visible []int
	// place finds a comment by its source id.
	place map[string]int
	pulls int
}

// newHistory counts a comment with no pull request as a change of its own.
func newHistory(comments []finding.Occurrence) history {
	h := history{comments: comments, visible: make([]int, len(comments)), place: map[string]int{}}
	began := map[int]int{}
	for i, c := range comments {
		if _, seen := began[c.PR]; !seen || c.PR == 0 {
			began[c.PR] = i
			h.pulls++
		}
		h.visible[i], h.place[c.SourceID] = began[c.PR], i
	}
	return h
}

func (h history) digest() string {
	digests := make([]string, len(h.comments))
	for i, c := range h.comments {
		digests[i] = admission.Digest([]any{c.SourceID, c.PR, c.File, c.QuotedCode, c.Context, c.Title, c.Rationale})
	}
	return admission.Digest(digests)
}

// spread picks at most n of items, evenly and in order, so that a sample is the
// same at every run and covers the whole history.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i := range picked {
		picked[i] = items[(2*i+1)*len(items)/(2*n)]
	}
	return picked
}
