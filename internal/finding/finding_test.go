package finding

import (
	"testing"

	"precedent/internal/scrub"
)

// Fingerprints are stored and posted, so this value is a promise.
func TestFingerprint(t *testing.T) {
	t.Parallel()
	const want = "fe1a843e10c3da14ef837de345ed94f2"
	code := scrub.Const("if err != nil {\n\treturn nil\n}")
	for _, same := range []scrub.Text{code, scrub.Const("  if err!=nil { return nil }\r\n")} {
		if got := Fingerprint("cart/total.go", "bug", same); got != want {
			t.Errorf("%q: got %s, want %s", same, got, want)
		}
	}
	for _, other := range []string{
		Fingerprint("cart/tax.go", "bug", code),
		Fingerprint("cart/total.go", "security", code),
		Fingerprint("cart/total.go", "bug", scrub.Const("if err == nil {\n\treturn nil\n}")),
	} {
		if other == want {
			t.Error("path, category and code must each count")
		}
	}
}

func TestCategory(t *testing.T) {
	t.Parallel()
	for label, want := range map[string]string{
		"Error Handling": "error-handling", "error_handling": "error-handling", "": "general", "<b>@all</b>": "b-all-b",
	} {
		if got := Category(label); got != want {
			t.Errorf("%q: got %q, want %q", label, got, want)
		}
	}
}
