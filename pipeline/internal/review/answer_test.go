package review

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
)

const (
	oneFinding = `{"summary":"One fault.","findings":[{"file":"a.go","quoted_code":"if x {","severity":"high","rationale":"Inverted."}]}`
	noFinding  = `{"summary":"Fine.","findings":[]}`
)

var wrappedAnswers = map[string]string{
	"bare":                         oneFinding,
	"fenced among prose":           "Here is my review:\n```json\n" + oneFinding + "\n```\nHope it helps!",
	"fence with CRLF and a mark":   "\ufeff```\r\n" + oneFinding + "\r\n```",
	"braces in the prose":          "The block { x } and map[k]{} and {\"a\": 1} <b> {\n" + oneFinding + " }",
	"reasoning with braces":        "<think>maybe " + noFinding + ` or {"findings": [ hmm</think>` + oneFinding,
	"reasoning opened for it":      `maybe {"findings":[{"rationale":"draft"}]} or {"summary": no</think>` + "\n" + oneFinding,
	"reasoning by another name":    `<thinking>{"findings":[{"rationale":"draft"}]}</thinking>` + oneFinding,
	"reasoning afterwards":         oneFinding + "<think>was that right? {",
	"a tag named afterwards":       oneFinding + " Note that the code strips <think> and </think>.",
	"an empty example first":       "With no faults I would say " + noFinding + ", but:\n" + oneFinding,
	"an empty example afterwards":  oneFinding + "\nOnce fixed: " + noFinding,
	"said twice":                   oneFinding + oneFinding,
	"Magistral's reasoning":        "[THINK]" + strings.Replace(oneFinding, "Inverted", "draft", 1) + "[/THINK]" + oneFinding,
	"channels":                     `<|channel|>analysis<|message|>{"findings": [ no<|end|><|channel|>final<|message|>` + oneFinding,
	"in a wrapper":                 `{"review":` + oneFinding + `}`,
	"in a list":                    "[" + oneFinding + "]",
	"after our own example":        `{"summary":"...","findings":[{"file":"...","quoted_code":"...","rationale":"..."}]} So: ` + oneFinding,
	"after JSON of the code's":     `It returns {"code": 400, "message": "bad"} and {"id": <n>, ...}. ` + oneFinding,
	"other names":                  strings.NewReplacer("findings", "issues", "file", "filePath", "quoted_code", "Code Snippet", "severity", "level", "rationale", "explanation").Replace(oneFinding),
	"beside an empty list of ours": strings.Replace(oneFinding, `"findings"`, `"findings":[],"concerns"`, 1),
	"beside remarks":               strings.Replace(oneFinding, `"findings"`, `"comments":["Tidy."],"findings"`, 1),
	"one with no list":             strings.NewReplacer("[", "", "]", "").Replace(oneFinding),
	"a list with no object":        `{"summary":"One fault."} [{"file":"a.go","quoted_code":"if x {","severity":"high","rationale":"Inverted."}]`,
	"a list as a string":           `{"summary":"One fault.","findings":"[{\"file\":\"a.go\",\"quoted_code\":\"if x {\",\"severity\":\"high\",\"rationale\":\"Inverted.\"}]"}`,
	"keyed by file":                `{"summary":"One fault.","findings":{"a.go":[{"quoted_code":"if x {","severity":"high","rationale":"Inverted."}]}}`,
	"grouped by file":              `{"summary":"One fault.","files":[{"path":"b.go","findings":[]},{"path":"a.go","findings":[{"code":"if x {","severity":"high","comment":"Inverted."}]}]}`,
	"a location":                   strings.Replace(oneFinding, `"file":"a.go"`, `"location":{"path":"a.go","lines":[3,4]}`, 1),
	"a decorated severity":         strings.Replace(oneFinding, "high", "🔴 **High-severity** (not critical)", 1),
	"null in words":                strings.Replace(oneFinding, `"severity"`, `"suggested_patch":"None","severity"`, 1),
	"commas and comments":          strings.NewReplacer("}]}", ", /* sure */ }, // it's the last\n],}").Replace(oneFinding),
	"Python's":                     noFinding + strings.NewReplacer(`"severity"`, `'suggested_patch': None, 'severity'`, `"`, "'").Replace(oneFinding),
	"JavaScript's":                 `{summary: "One fault.", findings: [{file: 'a.go', quoted_code: "if x {", severity: "high", rationale: "Inverted."}]}`,
	"capitalised keys":             strings.NewReplacer("findings", "Findings", "quoted_code", "quotedCode").Replace(oneFinding),
}

func TestParseFindsTheAnswer(t *testing.T) {
	t.Parallel()
	want := finding.Finding{
		File: "a.go", QuotedCode: scrub.Const("if x {"), Severity: finding.High, Category: finding.DefaultCategory, Rationale: scrub.Const("Inverted."),
	}
	for name, text := range wrappedAnswers {
		got, err := Format.Parse(text)
		if err != nil || len(got.Findings) != 1 || got.Findings[0] != want || got.Summary.String() != "One fault." {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
}

var unusableAnswers = []string{
	"", "Looks good to me!", "{}", "[]", "null", `{"summary":"Fine."}`, `{"findings":null}`, `{"findings":"none"}`, `{"findings":{}}`,
	`{"findings":[],"issues":["a.go is wrong"]}`, `{"comments":[],"verdict":"a.go is wrong"}`, `{"findings":[],"error":"The diff is missing."}`,
	`{"summary":"...","findings":[{"file":"...","rationale":"..."}]}`, schema,
	`{"findings":["a.go is wrong"]}`, `{"findings":[{}]}`, `{"findings":[null]}`,
	oneFinding[:len(oneFinding)-2],
	"<think>" + noFinding,
	"<think>" + noFinding + "</think>",
	// An empty list must not stand in for the answer that is broken.
	"The form is " + noFinding + ": " + oneFinding[:60],
	noFinding + strings.Replace(oneFinding, "if x {", `if x == "" {`, 1),
	noFinding + `{'summary': 'One fault.', 'findings': [{'rationale': 'It's inverted.'}]}`,
	noFinding + `{summary: "One fault.", findings: [{rationale: "Inverted."},`,
	`{"files":[{"path":"b.go","note":"a "b"","findings":[]},{"path":"a.go","findings":[{"rationale":"Inv`,
	`{'findings':[{'rationale':'Inverted.'}],'findings':[],}`,
	`{"findings":[{"rationale":"Inverted."}],"findings":[]}`,
	strings.Repeat(`{"a":`, 20_000),
}

func TestParseNeverTakesAnUnusableAnswerForClean(t *testing.T) {
	t.Parallel()
	for _, text := range unusableAnswers {
		if got, err := Format.Parse(text); err == nil {
			t.Errorf("%.80q was read as %+v", text, got)
		}
	}
	for _, text := range []string{noFinding, `{"summary":"Fine.","issues":[]}`, `{"review":{"findings":[],},"error":null}`} {
		if got, err := Format.Parse(text); err != nil || got.Findings == nil || len(got.Findings) > 0 {
			t.Errorf("%s: got %+v and %v", text, got, err)
		}
	}
}

func TestParseKeepsCodeThatWasNotEscaped(t *testing.T) {
	t.Parallel()
	got, err := Format.Parse("{\"findings\":[{\"quoted_code\":\"if m(`\\d,]`) { // it\\'s \\\"\\u00e9\\\"\n\tNone\"}]}")
	if want := "if m(`\\d,]`) { // it's \"é\"\n\tNone"; err != nil || got.Findings[0].QuotedCode.String() != want {
		t.Errorf("got %+v and %v, want %q", got, err, want)
	}
}

func TestParseKeepsTagsAndFencesInsideTheAnswer(t *testing.T) {
	t.Parallel()
	const code = "strip(\"<think>\", \"</think>\") // ``` }"
	got, err := Format.Parse("```json\n" + `{"findings":[{"quoted_code":"` + strings.ReplaceAll(code, `"`, `\"`) + `"}]}` + "\n```")
	if err != nil || got.Findings[0].QuotedCode.String() != code {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestParseLosesNoFindingToAnOddField(t *testing.T) {
	t.Parallel()
	got, err := Format.Parse(`{"findings":[
		{"file":"a.go","quoted_code":"a","title":"Only a title"},
		{"file":"a.go","quoted_code":["b","\tc"],"severity":" Critical","category":"Error Handling","rationale":"r","suggested_patch":null,"line":7},
		{"path":"b.go","quoted_code":"d","severity":"nit","description":"r","category":["x"],"title":{}},
		{"file":"a.go","quoted_code":"e","severity":3,"rationale":"r\u0000\ud800"},
		{"file":"a.go","quoted_code":"f","severity":"ERROR","rationale":"r"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, f := range got.Findings {
		lines = append(lines, strings.Join([]string{f.File, f.QuotedCode.String(), string(f.Severity), f.Category, f.Rationale.String()}, "|"))
	}
	want := "a.go|a|medium|general|Only a title;a.go|b\n\tc|critical|error-handling|r;b.go|d|info|x|r;" +
		"a.go|e|medium|general|r\ufffd\ufffd;a.go|f|high|general|r"
	if strings.Join(lines, ";") != want {
		t.Errorf("got %q", lines)
	}
}

func TestEveryFieldOfAnAnswerIsScrubbed(t *testing.T) {
	t.Parallel()
	secret := "ghp_" + strings.Repeat("aB3xK9mQ2", 4)
	reply := fakeopenai.Review(secret, fakeopenai.Finding{File: secret, QuotedCode: secret, Category: secret, Title: secret, Rationale: secret, SuggestedPatch: secret})
	got, err := Format.Parse(reply.Content)
	if err != nil || len(got.Findings) != 1 || strings.Contains(strings.ToLower(fmt.Sprint(got)), strings.ToLower(secret[4:])) {
		t.Errorf("got %+v and %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range wrappedAnswers {
		f.Add(text)
	}
	for _, text := range unusableAnswers {
		f.Add(text[:min(len(text), 500)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer, err := Format.Parse(text)
		if (err == nil) != (answer.Findings != nil) {
			t.Errorf("got %+v and %v", answer, err)
		}
		for _, f := range answer.Findings {
			if all := f.File + f.Rationale.String() + f.QuotedCode.String(); f.Severity.Rank() < 0 || scrub.Valid(all) != all {
				t.Errorf("accepted %+v", f)
			}
		}
	})
}
