package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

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

// citingFormat also asks what each finding rests on. A strict server would refuse the field otherwise.
var citingFormat = func() model.Format[Answer] {
	format := Format
	format.JSON = strings.NewReplacer(`"suggested_patch"]`, `"suggested_patch", "based_on"]`,
		`"suggested_patch": {`, `"based_on": {"type": "array", "items": {"type": "string"}}, "suggested_patch": {`).Replace(schema)
	return format
}()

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
	errGaveUp     = errors.New("it reported an error in place of findings")
)

// listNames are what models call their list when no schema holds them to ours.
var listNames = []string{"findings", "issues", "problems", "comments", "review_comments", "bugs", "results"}

// decodeAnswer reads the answer in a model's message. If there are several, as when
// the prose shows an example, it keeps the findings of all: a spurious one
// matches no code, whereas a lost one is lost. A review is clean only if the
// model gave an empty list, and nothing beside it says otherwise.
func decodeAnswer(objects []model.Object) (Answer, error) {
	r := answerReader{Answer: Answer{Findings: []finding.Finding{}}}
	gaveUp := false
	for _, object := range objects {
		r.read(map[string]any(object), "", false)
		if why := object.Field("error"); why != nil && why != "" && why != false {
			gaveUp = true
		}
	}
	switch {
	case r.unreadable:
		return Answer{}, errNotFinding
	case len(r.Findings) > 0:
	case !r.sawEmptyList:
		return Answer{}, errNoFindings
	case gaveUp:
		return Answer{}, errGaveUp
	}
	return r.Answer, nil
}

// answerReader gathers findings wherever a model put them: in a wrapper, in
// groups by file or by severity, or with no list around them.
type answerReader struct {
	Answer
	sawEmptyList bool
	unreadable   bool // a list of findings held something else
}

// read reports whether value held a finding or a list of them. file is that of
// the group that value stands in, and listed says that it is in a list of findings.
func (r *answerReader) read(value any, file string, listed bool) (held bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found := r.read(item, file, listed)
			r.unreadable = r.unreadable || listed && !found
			held = held || found
		}
	case map[string]any:
		held = r.readObject(value, file, listed)
	case string:
		// Some models write the list as a string of JSON.
		var inner []any
		held = listed && json.Unmarshal([]byte(value), &inner) == nil && r.read(inner, file, listed)
	}
	return held
}

func (r *answerReader) readObject(object model.Object, file string, listed bool) (held bool) {
	f, ok := findingOf(object)
	f.File = cmp.Or(f.File, file)
	if f.File == "..." {
		return true // the example in our prompt, repeated, is neither a finding nor a clean answer
	}
	before := len(r.Findings)
	// Outside a list, only what names a place and a fault is a finding.
	isFinding := ok && (listed || f.File != "" && !f.Rationale.IsZero() && (!f.QuotedCode.IsZero() || object.Field("severity") != nil))
	ours, _ := object.Field("findings").([]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value := object[key]
		isList := len(ours) == 0 && slices.ContainsFunc(listNames, func(name string) bool { return model.SameKey(key, name) })
		list, isArray := value.([]any)
		switch {
		case isFinding && (!isList || !f.QuotedCode.IsZero()):
		case isList && isArray && len(list) == 0:
			// Another list that is empty, such as "comments", may stand beside findings that we cannot read.
			r.sawEmptyList = r.sawEmptyList || !listed && (model.SameKey(key, "findings") || hasOneList(object))
			held = !isFinding || held
		case model.SameKey(key, "findings") && value != nil:
			found := r.read(value, f.File, true)
			r.unreadable = r.unreadable || !found
			held = held || found
		case strings.ContainsAny(key, "./"):
			held = r.read(value, scrub.Clean(key).String(), listed) || held
		default:
			held = r.read(value, f.File, listed || isList) || held
		}
	}
	if isFinding && !held {
		if !slices.Contains(r.Findings, f) {
			r.Findings = append(r.Findings, f)
		}
		return true
	}
	if summary := object.Text("summary").TrimSpace(); !summary.IsZero() && (len(r.Findings) > before || before == 0) {
		r.Summary = summary
	}
	return held
}

func findingOf(object model.Object) (finding.Finding, bool) {
	location, _ := object.Field("location").(map[string]any)
	fileKeys := []string{"file", "path", "file_path", "file_name"}
	f := finding.Finding{
		File:       cmp.Or(object.Text(fileKeys...), model.Object(location).Text(fileKeys...)).TrimSpace().String(),
		Severity:   severityOf(object.Text("severity", "level", "priority").String()),
		Category:   finding.Category(object.Text("category", "type").String()),
		Title:      object.Text("title", "headline").TrimSpace(),
		Rationale:  object.Text("rationale", "description", "explanation", "message", "comment", "body", "reason", "details", "issue", "problem").TrimSpace(),
		QuotedCode: object.Text("quoted_code", "quote", "code_snippet", "snippet", "existing_code", "original_code", "code"),
		// "suggestion" and "fix" are as often prose as code, and a click would write it into the file.
		SuggestedPatch: object.Text("suggested_patch", "suggested_code"),
		Precedents:     citedIDs(object.Field("based_on")),
	}
	if slices.Contains([]string{"null", "none", "n/a"}, strings.ToLower(f.SuggestedPatch.String())) {
		f.SuggestedPatch = scrub.Text{}
	}
	// No line is asked for, but one that is given can choose between equal quotes.
	f.Line, _ = strconv.Atoi(object.Text("line", "start_line", "line_number").String())
	f.Rationale = cmp.Or(f.Rationale, f.Title)
	return f, !f.Rationale.IsZero() || !f.QuotedCode.IsZero()
}

// severityOf takes the first word that some tool uses for a severity, as in
// "🔴 High (security)", and the middle if there is none.
func severityOf(text string) finding.Severity {
	text = strings.NewReplacer("non-blocking", "low", "not blocking", "low").Replace(strings.ToLower(text))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if severity, ok := finding.SeverityWords[word]; ok {
			return severity
		}
	}
	return finding.Medium
}

// hasOneList reports whether an object with a list has nothing else but a summary.
func hasOneList(object model.Object) bool {
	return len(object) == 1 || len(object) == 2 && object.Field("summary") != nil
}
