package markdown

import (
	"testing"

	"precedent/internal/scrub"
)

func TestGistKeepsACommentsOwnWords(t *testing.T) {
	t.Parallel()
	for comment, want := range map[string]string{
		"":                               "",
		"> Why?\r\n\r\nIt leaks,\r\nso.": "It leaks, so.",
		"> only a quotation":             "> only a quotation",
		"nit:\n```suggestion\n  if (a) {\n  > b\n```": "nit: Suggests `if (a) { > b`",
		"```suggestion\n```\nUnused.":                 "(Suggests deleting it.) Unused.",
		"Try\n```go\nx++":                             "Try `x++`",
	} {
		if got := Gist(scrub.Clean(comment)).String(); got != want {
			t.Errorf("%q: got %q, want %q", comment, got, want)
		}
	}
}
