package render

import (
	"strings"
	"testing"

	"precedent/pipeline"
	"precedent/store"
)

func TestAReviewThatCouldNotReadEveryFileIsNotShownAsClean(t *testing.T) {
	t.Parallel()
	review := pipeline.Review{
		Status: store.Done, Stats: pipeline.ReviewStats{Model: "reviewer", Unread: 1, SemanticWrite: "off"},
		Files: []pipeline.ReviewFile{{Path: "huge.go", Status: pipeline.FileSkipped, Reason: "too large"}},
	}
	var out strings.Builder
	if err := SARIF(&out, review, "test"); err != nil {
		t.Fatal(err)
	}
	page := NewPage(false)
	Review(page, review)
	for _, want := range []string{"The review is incomplete", `"results": null`, `"executionSuccessful": false`} {
		if shown := out.String() + page.buf.String(); !strings.Contains(shown, want) {
			t.Errorf("%s is missing from:\n%s", want, shown)
		}
	}
}
