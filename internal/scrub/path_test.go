package scrub

import (
	"strings"
	"testing"
)

func TestPathKeepsWhatNeverSendRulesGoBy(t *testing.T) {
	t.Parallel()
	token := "ghp_" + "R8x2LmQ9vT4kWz7NpB3cYd6HsJ1fGa5UeK0o"
	for _, want := range []string{"auth/token_test.go", "cache/[REDACTED]/.env", "[REDACTED].tfstate.backup", ".ssh/[REDACTED]"} {
		if got := Path(strings.ReplaceAll(want, Placeholder, token)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
