package render

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"precedent/internal/finding"
	"precedent/pipeline"
)

func TestCodeQualityKeepsTwinsApartAndLeavesOutTheDismissed(t *testing.T) {
	t.Parallel()
	at := func(line int, fingerprint string) finding.Finding {
		return finding.Finding{File: "a.go", Line: line, Category: "bug", Fingerprint: fingerprint}
	}
	findings := []finding.Finding{at(3, "twin"), at(5, "dismissed"), at(9, "twin")}
	for range 2 {
		var out bytes.Buffer
		if err := CodeQuality(&out, pipeline.Review{Findings: findings, Dismissed: []string{"dismissed"}}, nil); err != nil {
			t.Fatal(err)
		}
		var issues []qualityIssue
		if err := json.Unmarshal(out.Bytes(), &issues); err != nil || len(issues) != 2 ||
			issues[0].Fingerprint != "twin" || issues[1].Fingerprint != "twin-2" || issues[1].Location.Lines.Begin != 9 {
			t.Errorf("%v\n%s", err, &out)
		}
		slices.Reverse(findings)
	}
}
