package render

import (
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline"
	"precedent/store"
)

func TestWhatWasRefutedCanBeRead(t *testing.T) {
	t.Parallel()
	review := pipeline.Review{
		Status: store.Done, Stats: pipeline.ReviewStats{Model: "m", Refuted: 1},
		Files: []pipeline.ReviewFile{{Path: "a.go", Status: pipeline.FileReviewed}},
		Refuted: []pipeline.RefutedFinding{{
			Finding: finding.Finding{File: "a.go", Line: 3, Title: scrub.Const("Division by zero")}, Reason: scrub.Const("Line 1 returns first."),
		}},
	}
	var text, report strings.Builder
	page := NewPage(false)
	Review(page, review)
	_, _ = page.WriteTo(&text)
	if want := "refuted a.go:3 Division by zero\n  Line 1 returns first.\n0 findings; 1 of 1 file reviewed; 1 refuted by a second check.\n"; !strings.HasPrefix(text.String(), want) {
		t.Errorf("got:\n%s", &text)
	}
	if err := SARIF(&report, review, "1"); err != nil || !strings.Contains(report.String(), "Line 1 returns first.") || !strings.Contains(report.String(), `"results": []`) {
		t.Errorf("got %v:\n%s", err, &report)
	}
}
