package sarif

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// logOf puts the results before all that they refer to, as several analysers do.
func logOf(results string) string {
	return `{"runs": [{"results": [` + results + `],
		"artifacts": [{"location": {"uri": "by%20index.go"}}],
		"originalUriBaseIds": {"ROOT": {"uri": "file:///build/shop/"}, "SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "LOOP": {"uri": "./", "uriBaseId": "LOOP"}},
		"tool": {
			"driver": {"name": "lint", "globalMessageStrings": {"any": {"text": "{0} {{is}} odd"}}, "rules": [
				{"id": "first", "defaultConfiguration": {"level": "error"}},
				{"id": "second", "defaultConfiguration": {"level": "note"}, "messageStrings": {"unused": {"text": "{1} leaves {0} unused"}}}]},
			"extensions": [{"name": "pack", "rules": [{"id": "injection", "properties": {"security-severity": "9.8"}}]}]}
	}], "version": "2.1.0"}`
}

func placed(location string) string {
	return `{"message": {"text": "m"}, "locations": [{"physicalLocation": ` + location + `}]}`
}

func TestResults(t *testing.T) {
	t.Parallel()
	m := scrub.Const("m")
	const lines = `"locations": [{"physicalLocation": {"region": {"startLine": 3}}}], "message": {"text": "m"}`
	fix := func(region string) string {
		return `{` + lines + `, "fixes": [{"artifactChanges": [{"replacements": [{"deletedRegion": ` + region + `, "insertedContent": {"text": "b()\n"}}]}]}]}`
	}
	for result, want := range map[string]Result{
		// An absent index is not the first rule.
		`{"message": {"text": "m"}}`:                                                        {Message: m},
		`{"ruleIndex": -1, "message": {"text": "m"}}`:                                       {Message: m},
		`{"ruleIndex": 0, "message": {"text": "m"}}`:                                        {Rule: "first", Severity: finding.High, Message: m},
		`{"ruleId": "first", "level": "note", "message": {"text": "m"}}`:                    {Rule: "first", Severity: finding.Low, Message: m},
		`{"kind": "Fail", "level": "Critical", "message": {"text": "m"}}`:                   {Severity: finding.Critical, Message: m},
		`{"ruleId": "first", "kind": "review", "message": {"text": "m"}}`:                   {Rule: "first", Severity: finding.Info, Message: m},
		`{"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": {"text": "m"}}`:   {Rule: "injection", Severity: finding.Critical, Message: m},
		`{"ruleId": "second", "message": {"id": "unused", "arguments": ["x", "f"]}}`:        {Rule: "second", Severity: finding.Low, Message: scrub.Const("f leaves x unused")},
		`{"message": {"id": "any", "arguments": ["x"]}}`:                                    {Message: scrub.Const("x {is} odd")},
		`{"message": {"text": "use map{{}} or {0}"}}`:                                       {Message: scrub.Const("use map{{}} or {0}")},
		`{"message": {"text": "m"}, "suppressions": [{"justification": "m"}]}`:              {Message: m, Suppressed: true, Justification: m},
		`{"message": {"text": "m"}, "suppressions": [{"status": "rejected"}]}`:              {Message: m},
		placed(`{"artifactLocation": {"index": 0}}`):                                        {Path: "by index.go", Message: m},
		placed(`{"artifactLocation": {"uri": "a.go", "uriBaseId": "SRC"}}`):                 {Path: "src/a.go", Message: m},
		placed(`{"artifactLocation": {"uri": "a.go", "uriBaseId": "LOOP"}}`):                {Path: "a.go", Message: m},
		placed(`{"artifactLocation": {"uri": "file:///build/shop/x/caf%C3%A9.go"}}`):        {Path: "x/café.go", Message: m},
		placed(`{"artifactLocation": {"uri": "file:///elsewhere/a.go"}}`):                   {Path: "/elsewhere/a.go", Message: m},
		placed(`{"region": {"startLine": 3, "endLine": 5, "endColumn": 1}}`):                {Line: 3, EndLine: 4, Message: m},
		placed(`{"region": {"charOffset": 10, "charLength": 4, "snippet": {"text": "m"}}}`): {Offset: 10, Length: 4, Snippet: m, Message: m},
		fix(`{"startLine": 3}`):                                   {Line: 3, EndLine: 3, Fix: scrub.Const("b()"), Message: m},
		fix(`{"startLine": 3, "startColumn": 4, "endColumn": 6}`): {Line: 3, EndLine: 3, Message: m},
		placed(`{"region": {"startLine": 3, "snippet": {"text": "b"}}, "contextRegion": {"startLine": 2, "snippet": {"text": "a\r\nb()\r\n"}}}`): {
			Line: 3, EndLine: 3, Snippet: scrub.Const("b()"), Context: scrub.Const("a\nb()"), Message: m,
		},
		placed(`{"region": {"startLine": 3, "snippet": {"text": "2: a\n3: \tb()\n4: \n"}}}`): {
			Line: 3, EndLine: 3, Snippet: scrub.Const("\tb()"), Context: scrub.Const("a\n\tb()\n"), Message: m,
		},
		placed(`{"region": {"startLine": 3, "snippet": {"text": "7: a"}}}`):           {Line: 3, EndLine: 3, Snippet: scrub.Const("7: a"), Message: m},
		placed(`{"region": {"startLine": 3, "snippet": {"text": "requires login"}}}`): {Line: 3, EndLine: 3, Message: m},
	} {
		if want.Tool = "lint"; want.Severity == "" {
			want.Severity = finding.Medium
		}
		got, err := Read(strings.NewReader("\uFEFF" + logOf(result)))
		if diff := cmp.Diff([]Result{want}, got.Results); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", result, err, diff)
		}
	}
}

func TestCleanRuns(t *testing.T) {
	t.Parallel()
	for _, log := range []string{logOf(""), logOf(`{"kind": "pass"}, {"baselineState": "absent"}`), `{"runs": []}`} {
		if got, err := Read(strings.NewReader(log)); err != nil || len(got.Results) != 0 {
			t.Errorf("%s: got %v, %v", log, got, err)
		}
	}
}

func TestFailureIsNeverACleanRun(t *testing.T) {
	t.Parallel()
	for log, cause := range map[string]string{
		`{"runs": [{"results": null}]}`: "the analyser failed",
		`{"runs": [{"tool": {}}]}`:      "the analyser failed",
		`{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}`: "the analyser failed",
		`{"version": "1.0.0", "runs": []}`:                                             "version",
		`{"runs": [{"results": [` + "\n" + `{"message": 5}]}]}`:                        "line 2: message",
		`{"runs": [{"results": [{"message": {`:                                         "cut short",
		logOf(`{"level": "eror"}`):                                                     `the level is "eror"`,
		logOf(`{"kind": "failed"}`):                                                    `the kind is "failed"`,
		`{"issues": []}`:                                                               "not a SARIF log",
		"":                                                                             "not a SARIF log",
	} {
		if _, err := Read(strings.NewReader(log)); !fault.Is(err, fault.InputInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", log, err, cause)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(logOf(placed(`{"artifactLocation": {"index": 0}, "region": {"startLine": 2, "endLine": 9}, "contextRegion": {"startLine": 1, "snippet": {"text": "a\nb"}}}`)))
	f.Add(logOf(`{"ruleIndex": 1, "message": {"id": "unused", "arguments": ["{0}"]}}`))
	f.Fuzz(func(t *testing.T, log string) {
		got, err := Read(strings.NewReader(log))
		if err != nil && !fault.Is(err, fault.InputInvalid) && !fault.Is(err, fault.InputTooLarge) {
			t.Errorf("untyped error: %v", err)
		}
		for _, r := range got.Results {
			if r.Line < 0 || r.EndLine < r.Line || r.Severity.Rank() < 0 || r.Path != scrub.Valid(r.Path) {
				t.Errorf("got %+v", r)
			}
		}
	})
}
