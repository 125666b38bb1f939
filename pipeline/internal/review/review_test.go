package review

import (
	"testing"

	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

func TestAnUnlistedFileMayBeOneThatTheForgeLeftOut(t *testing.T) {
	t.Parallel()
	cut := Change{Order: Order{Files: []diff.File{{Path: "a.go"}}}, Omitted: []forge.Omitted{{Unlisted: 12}}}
	if cut.lacksDiff("a.go") || !cut.lacksDiff("z.go") {
		t.Errorf("no diff for the listed file: %t; for another: %t", cut.lacksDiff("a.go"), cut.lacksDiff("z.go"))
	}
}
