package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

var (
	errNoFindings = errors.New("it held no JSON object with a list of findings")
	errBroken     = errors.New("its JSON was broken")
	errNotFinding = errors.New("its list held something that is no finding")
)

// parse reads the answer in a model's message. If there are several, as when
// the prose shows an example, it keeps the findings of all: a spurious one
// matches no code and is dropped later, whereas a lost one is lost.
func parse(text string) (Answer, error) {
	objects, err := objectsIn(text)
	if err != nil {
		return Answer{}, err
	}
	var answer Answer
	for _, object := range objects {
		value := field(object, "findings")
		list, ok := value.([]any)
		if !ok && value != nil {
			return Answer{}, errNoFindings
		}
		if !ok {
			continue
		}
		if len(list) > 0 || len(answer.Findings) == 0 {
			answer.Summary = textOf(object, "summary").TrimSpace()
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

// objectsIn returns the JSON objects that stand in text, among prose and
// fences but outside the model's reasoning. Tags inside an object are its data.
func objectsIn(text string) (objects []map[string]any, err error) {
	for {
		at := strings.IndexAny(text, "{<")
		if at < 0 {
			return objects, err
		}
		text = text[at:]
		switch name, closes := reasoningTag(text); {
		case closes:
			// The chat template opened it, so all that came before was reasoning.
			objects, err, text = nil, nil, text[1:]
		case name != "":
			_, after, closed := strings.Cut(text, "</"+name+">")
			if !closed {
				return objects, err
			}
			text = after
		case text[0] == '<':
			text = text[1:]
		default:
			object, length := leadingObject(text)
			if isBrokenAnswer(object, text, length) {
				// Whatever else can be read, this may have been the real answer.
				err = errBroken
			} else if object != nil {
				objects = append(objects, object)
			}
			text = text[length:]
		}
	}
}

func reasoningTag(text string) (name string, closes bool) {
	rest, closes := strings.CutPrefix(text, "</")
	if !closes {
		rest = strings.TrimPrefix(text, "<")
	}
	for _, name := range []string{"think", "thinking", "thought", "reasoning"} {
		if strings.HasPrefix(rest, name+">") {
			return name, closes
		}
	}
	return "", false
}

// leadingObject decodes the object that text starts with. If there is none, it
// returns nil and how far the text looked like one, so that no byte is read twice.
func leadingObject(text string) (object map[string]any, length int) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&object)
	var syntax *json.SyntaxError
	switch {
	case err == nil:
		return object, int(decoder.InputOffset())
	case errors.As(err, &syntax):
		return nil, min(max(int(syntax.Offset)-1, 1), len(text))
	}
	return nil, len(text)
}

// isBrokenAnswer judges what leadingObject made of text.
func isBrokenAnswer(object map[string]any, text string, length int) bool {
	lists := strings.Count(text[:length], `"findings"`)
	if object != nil {
		// Of a key that is given twice, the decoder keeps the last.
		kept, _ := object["findings"].([]any)
		return lists > 1 && len(kept) == 0
	}
	firstKey := strings.TrimLeft(text[1:], " \t\r\n\"'")
	return lists > 0 || strings.HasPrefix(firstKey, "summary") || strings.HasPrefix(firstKey, "findings")
}

func findingOf(item any) (finding.Finding, bool) {
	object, _ := item.(map[string]any)
	f := finding.Finding{
		File:           textOf(object, "file", "path").TrimSpace().String(),
		Severity:       severityOf(textOf(object, "severity").String()),
		Category:       finding.Category(textOf(object, "category").String()),
		Title:          textOf(object, "title").TrimSpace(),
		Rationale:      textOf(object, "rationale", "description", "message").TrimSpace(),
		QuotedCode:     textOf(object, "quoted_code", "code"),
		SuggestedPatch: textOf(object, "suggested_patch"),
	}
	if f.Rationale.IsZero() {
		f.Rationale = f.Title
	}
	return f, !f.Rationale.IsZero() || !f.QuotedCode.IsZero()
}

// field finds a key however the model capitalised it.
func field(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	for key, value := range object {
		if strings.EqualFold(key, name) || strings.EqualFold(key, strings.ReplaceAll(name, "_", "")) {
			return value
		}
	}
	return nil
}

// textOf returns the first of the named fields that holds text.
func textOf(object map[string]any, names ...string) scrub.Text {
	for _, name := range names {
		if text := flatten(field(object, name)); text != "" {
			return scrub.Clean(text)
		}
	}
	return scrub.Text{}
}

// flatten takes a list for its lines: models often quote code that way.
func flatten(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	case []any:
		lines := make([]string, len(value))
		for i, line := range value {
			lines[i] = flatten(line)
		}
		return strings.Join(lines, "\n")
	}
	return ""
}

// severityOf takes the words of other tools too, and the middle for one it does not know.
func severityOf(word string) finding.Severity {
	return cmp.Or(finding.SeverityWords[strings.ToLower(strings.Trim(word, " \t\n*.!"))], finding.Medium)
}
