package model

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"precedent/internal/scrub"
)

var errBroken = errors.New("its JSON was broken")

// Object is a JSON object from a model's message. It may not fit the schema.
type Object map[string]any

// objectsIn returns the JSON objects that stand in text, among prose and
// fences but outside the model's reasoning. Tags inside an object are its data.
func objectsIn(text string, keys []string) (objects []Object, err error) {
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
			if isBrokenAnswer(object, text, length, keys) {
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

// isBrokenAnswer reports whether text starts with an attempt at the answer that
// leadingObject could not read whole.
func isBrokenAnswer(object map[string]any, text string, length int, keys []string) bool {
	main := keys[len(keys)-1]
	lists := strings.Count(text[:length], `"`+main+`"`)
	if object != nil {
		// Of a key that is given twice, the decoder keeps the last.
		kept, _ := object[main].([]any)
		return lists > 1 && len(kept) == 0
	}
	firstKey := strings.TrimLeft(text[1:], " \t\r\n\"'")
	return lists > 0 || slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(firstKey, key) })
}

// Field finds a key however the model capitalised it.
func (object Object) Field(name string) any {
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

// Text returns the first of the named fields that holds text, scrubbed.
func (object Object) Text(names ...string) scrub.Text {
	for _, name := range names {
		if text := flatten(object.Field(name)); text != "" {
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
