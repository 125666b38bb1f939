// Package golden compares output with a file under testdata.
package golden

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Equal fails the test unless got is the content of testdata/name. With
// UPDATE_GOLDEN=1 it writes the file instead.
func Equal(t testing.TB, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run with UPDATE_GOLDEN=1:\n%s", path, diff)
	}
}

// Grows fails the test unless got has the lines of testdata/name, in any order.
// With UPDATE_GOLDEN=1 it adds new lines to the file, but never erases one.
func Grows(t testing.TB, name string, got []string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	kept := true
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); !slices.Contains(got, line) {
			t.Errorf("%s promises this, and it has changed or gone: %s", path, line)
			kept = false
		}
	}
	// A line added during a break could not be taken out after the mend.
	if kept {
		all := slices.Sorted(slices.Values(got))
		Equal(t, name, strings.Join(slices.Compact(all), "\n")+"\n")
	}
}
