package main

import (
	"strings"
	"testing"

	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/golden"
)

func TestACodeQualityReportIsEmptyOnlyForACleanReview(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	astray := func(title string) fakeopenai.Finding {
		return fakeopenai.Finding{File: "gateway.go", QuotedCode: "absent(" + title + ")", Severity: "low", Category: "bug", Title: title, Rationale: title + " have\nno limit."}
	}
	ai.Script(fakeopenai.Review("Charges a card.", leakFinding("gateway.go"), astray("Retries"), astray("Timeouts")), fakeopenai.Review("Fine."))
	h := newHomeWithoutDatabase(t, model)
	h.write("change.diff", leakyDiff("gateway.go"))
	args := []string{"review", "--diff", "change.diff", "-o", "codequality"}

	golden.Equal(t, "review.codequality.json", h.ok(args...))
	if r := h.run(args...); r.status != 0 || r.stdout != "[]\n" || !strings.Contains(r.stderr, "No history was used") {
		t.Errorf("a clean review: %+v", r)
	}
	for cause, config := range map[string]string{"neither a model nor a linter ran": "", "404": strings.Replace(model, "/v1", "", 1)} {
		h.write("config.toml", config)
		if r := h.run(args...); r.status != exitFailed || !strings.Contains(r.stdout, `"blocker"`) || !strings.Contains(r.stdout, cause) {
			t.Errorf("%s: %+v", cause, r)
		}
	}
}
