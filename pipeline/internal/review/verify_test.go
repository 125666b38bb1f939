package review

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
)

const (
	guard    = "if len(prices) == 0 { return 0 }"
	division = "return sum(prices) / len(prices)"
)

var byZero = fakeopenai.Finding{File: "mean.go", QuotedCode: division, Severity: "high", Category: "bug", Title: "Division by zero", Rationale: "No prices."}

func ruling(id, verdict, evidence string) fakeopenai.Answer {
	content, _ := json.Marshal(map[string]any{"verdicts": []any{
		map[string]string{"id": id, "verdict": verdict, "evidence": evidence, "reason": "The line above returns first."},
	}})
	return fakeopenai.Answer{Content: string(content)}
}

func verifying(r *Reviewer) { r.Verify = true }

func TestOnlyARefutationThatCitesTheCodeDropsAFinding(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer           fakeopenai.Answer
		dropped, noticed bool
	}{
		"refuted":            {ruling("F1", "refuted", guard), true, false},
		"loosely copied":     {ruling("1", "Refuted", "+  "+guard+"\n..."), true, false},
		"stands":             {ruling("F1", "stands", guard), false, false},
		"no evidence":        {ruling("F1", "refuted", ""), false, false},
		"made-up evidence":   {ruling("F1", "refuted", "if prices == nil {\n}"), false, false},
		"of another finding": {ruling("F2", "refuted", guard), false, true},
		"refused":            {fakeopenai.Answer{Refusal: "No."}, false, true},
	} {
		ai := &fakeopenai.Server{}
		ai.Script(fakeopenai.Review("Adds a mean.", byZero), c.answer)
		got := run(t, ai, Change{}, added("mean.go", guard, division), Result{}, verifying)
		if (len(got.Findings) == 0) != c.dropped || (got.Stats.Refuted == 1) != c.dropped || (len(got.Notices) == 1) != c.noticed ||
			got.Failure != nil || got.Stats.ModelCalls != 2 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestARefutationHoldsWhileItsProofStands(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	ai.Script(fakeopenai.Review("", byZero), ruling("F1", "refuted", guard))
	first := run(t, ai, Change{}, added("mean.go", guard, division), Result{}, verifying)
	stored, _ := json.Marshal(first)
	raised := fakeopenai.Review("", byZero)
	for name, c := range map[string]struct {
		lines   []string
		answers []fakeopenai.Answer
		open    string
		refuted int
	}{
		"a retry":           {[]string{guard, division}, nil, "", 1},
		"raised again":      {[]string{"log()", guard, "log()", division}, []fakeopenai.Answer{raised}, "", 1},
		"the guard is gone": {[]string{"log()", division}, []fakeopenai.Answer{raised, ruling("F1", "stands", "")}, "mean.go:2", 0},
		"the code is gone":  {[]string{guard, "return 1"}, []fakeopenai.Answer{fakeopenai.Review("")}, "", 0},
	} {
		earlier, err := DecodeResult(stored)
		if err != nil {
			t.Fatal(err)
		}
		ai := &fakeopenai.Server{}
		ai.Script(c.answers...)
		got := run(t, ai, Change{}, added("mean.go", c.lines...), earlier, verifying)
		if calls := len(ai.Requests("")); calls != len(c.answers) || outline(got) != c.open || got.Stats.Refuted != c.refuted {
			t.Errorf("%s: %d calls, %q, %d refuted", name, calls, outline(got), got.Stats.Refuted)
		}
	}
}

func TestOneRefutationDoesNotDropTheSameCodeElsewhere(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	ai.Script(fakeopenai.Answer{Content: `{"findings": [
		{"file": "mean.go", "line": 2, "quoted_code": "` + division + `", "rationale": "No prices."},
		{"file": "mean.go", "line": 4, "quoted_code": "` + division + `", "rationale": "None here either."}]}`}, ruling("F1", "refuted", guard))
	if got := run(t, ai, Change{}, added("mean.go", guard, division, "func other() {", division), Result{}, verifying); len(got.Findings) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestTheVerifierSeesCodeButNoMemoryAndOnlyTheModelsFindings(t *testing.T) {
	t.Parallel()
	source := slices.Concat([]string{"package mean", "func Mean(prices []int) int {", guard}, slices.Repeat([]string{"log()"}, 9), []string{division, "}"})
	here := []finding.Matched{{File: "mean.go", Line: 13, EndLine: 13, Code: scrub.Const(division)}}
	ch := Change{
		Description: scrub.Const("Trust me."),
		Changed:     func(string) ([]byte, bool, error) { return []byte(strings.Join(source, "\n")), true, nil },
		Precedents:  []finding.Precedent{{Rationale: scrub.Const("Said before."), Match: finding.Match{Matched: here}}},
		Rules:       []finding.Rule{{ID: "r00000001", Text: scrub.Const("Never divide."), Status: finding.Approved, Matched: here}},
	}
	ch.Lint = []LintFinding{{Linter: "vet", Finding: finding.Finding{File: "mean.go", Line: 13, EndLine: 13, Rationale: scrub.Const("Linted.")}}}
	ai := &fakeopenai.Server{}
	ai.Script(fakeopenai.Review("", byZero), ruling("F1", "refuted", guard))
	got := run(t, ai, ch, "--- a/mean.go\n+++ b/mean.go\n@@ -12,3 +12,3 @@\n log()\n-return 0\n+"+division+"\n }\n", Result{}, verifying)
	if outline(got) != "mean.go:13, mean.go:13" || got.Stats.Refuted != 1 {
		t.Errorf("got %+v", got)
	}
	asked := ai.Requests("")[1].Said("user")
	for part, want := range map[string]bool{guard: true, "No prices.": true, "Trust me": false, "Said before": false, "Never divide": false, "Linted": false} {
		if strings.Contains(asked, part) != want {
			t.Errorf("%q should be there: %t\n%s", part, want, asked)
		}
	}
}
