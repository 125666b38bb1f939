package markdown

import (
	"fmt"
	"testing"

	"precedent/internal/scrub"
)

func TestRead(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                  `[] ""`,
		"a\n```suggestion\n\tb()\n```\nc":   `[{"suggestion" "\tb()"}] "a\nc"`,
		"```suggestion\n```":                `[{"suggestion" ""}] ""`,
		"````md\n```go\nb\n```\n````":       "[{\"md\" \"```go\\nb\\n```\"}] \"\"",
		"- a\n  ~~~ go \r\n  b\n  ~~~~\r\n": `[{"go" "  b"}] "- a\n"`,
		"```a``` b":                         "[] \"```a``` b\"",
		"a\n```\nb\n~~~":                    `[{"" "b\n~~~"}] "a"`,
		"a\n```":                            `[{"" ""}] "a"`,
	} {
		blocks, prose := Read(scrub.Clean(text))
		if got := fmt.Sprintf("%q %q", blocks, prose); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
