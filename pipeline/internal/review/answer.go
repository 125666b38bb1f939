package review

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/model"
)

// Answer is what the model found. Its findings have no lines or fingerprint yet.
type Answer struct {
	Summary  scrub.Text
	Findings []finding.Finding
}

// Format is how a model is asked for a review.
var Format = model.Format[Answer]{Decode: decodeAnswer, Schema: model.Schema{
	Name: "review", JSON: schema, Keys: []string{"summary", "findings"},
	Reminder: `That could not be read. Reply with one JSON object and nothing else: ` +
		`{"summary": string, "findings": [{"file", "quoted_code", "severity", "category", "title", "rationale", "suggested_patch"}]}. ` +
		`Keep every finding that you made.`,
}}

// schema is text because a model writes the fields in this order, and should
// quote and reason before it judges.
const schema = `{
	"type": "object", "additionalProperties": false, "required": ["summary", "findings"],
	"properties": {
		"summary": {"type": "string"},
		"findings": {"type": "array", "items": {
			"type": "object", "additionalProperties": false,
			"required": ["file", "quoted_code", "title", "rationale", "severity", "category", "suggested_patch"],
			"properties": {
				"file": {"type": "string"},
				"quoted_code": {"type": "string"},
				"title": {"type": "string"},
				"rationale": {"type": "string"},
				"severity": {"type": "string", "enum": ["info", "low", "medium", "high", "critical"]},
				"category": {"type": "string"},
				"suggested_patch": {"type": ["string", "null"]}
			}
		}}
	}
}`

var (
	errNoFindings = errors.New("it held no JSON object with a list of findings")
	errNotFinding = errors.New("its list held something that is no finding")
)

// decodeAnswer reads the answer in a model's message. If there are several, as when
// the prose shows an example, it keeps the findings of all: a spurious one
// matches no code and is dropped later, whereas a lost one is lost.
func decodeAnswer(objects []model.Object) (Answer, error) {
	var answer Answer
	for _, object := range objects {
		value := object.Field("findings")
		list, ok := value.([]any)
		if !ok && value != nil {
			return Answer{}, errNoFindings
		}
		if !ok {
			continue
		}
		if len(list) > 0 || len(answer.Findings) == 0 {
			answer.Summary = object.Text("summary").TrimSpace()
		}
		answer.Findings = append([]finding.Finding{}, answer.Findings...)
		for _, item := range list {
			f, ok := findingOf(item)
			if !ok {
				return Answer{}, errNotFinding
			}
			if !slices.Contains(answer.Findings, f) {
				answer.Findings = append(answer.Findings, f)
			}
		}
	}
	if answer.Findings == nil {
		return Answer{}, errNoFindings
	}
	return answer, nil
}

func findingOf(item any) (finding.Finding, bool) {
	fields, _ := item.(map[string]any)
	object := model.Object(fields)
	f := finding.Finding{
		File:           object.Text("file", "path").TrimSpace().String(),
		Severity:       severityOf(object.Text("severity").String()),
		Category:       finding.Category(object.Text("category").String()),
		Title:          object.Text("title").TrimSpace(),
		Rationale:      object.Text("rationale", "description", "message").TrimSpace(),
		QuotedCode:     object.Text("quoted_code", "code"),
		SuggestedPatch: object.Text("suggested_patch"),
	}
	if f.Rationale.IsZero() {
		f.Rationale = f.Title
	}
	return f, !f.Rationale.IsZero() || !f.QuotedCode.IsZero()
}

// severityOf takes the words of other tools too, and the middle for one it does not know.
func severityOf(word string) finding.Severity {
	return cmp.Or(finding.SeverityWords[strings.ToLower(strings.Trim(word, " \t\n*.!"))], finding.Medium)
}
