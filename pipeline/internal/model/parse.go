package model

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"precedent/internal/scrub"
)

var errBroken = errors.New("its JSON was broken")

// Object is a JSON object from a model's message. It may not fit the schema.
type Object map[string]any

// reasoningMarks are the ways in which models open and close their reasoning.
var reasoningMarks = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"}, {"[THINK]", "[/THINK]"}, {"◁think▷", "◁/think▷"},
	{"<|begin_of_thought|>", "<|end_of_thought|>"}, {"<|channel|>analysis", "<|channel|>final"}, {"<|channel>thought", "<channel|>"},
}

// objectsIn returns the JSON objects that stand in text, among prose and
// fences but outside the model's reasoning. Tags inside an object are its data.
func objectsIn(text string, keys []string) (objects []Object, err error) {
	for {
		at := strings.IndexAny(text, "{<[◁")
		if at < 0 {
			return objects, err
		}
		text = text[at:]
		switch closing, closes := reasoningMark(text); {
		case closes:
			// The chat template opened it, so all that came before was reasoning.
			objects, err, text = nil, nil, text[1:]
		case closing != "":
			_, after, closed := strings.Cut(text, closing)
			if !closed {
				return objects, err
			}
			text = after
		case text[0] != '{':
			text = text[1:]
		default:
			object, length, broken := looseObject(text, keys)
			if broken {
				// Whatever else can be read, this may have been the real answer. Only
				// the end of reasoning can excuse it, and it may have swallowed that mark.
				err, length = errBroken, nextClosingMark(text)
			} else if object != nil {
				objects = append(objects, object)
			}
			text = text[length:]
		}
	}
}

// reasoningMark gives the closing mark if text starts with one of a pair.
func reasoningMark(text string) (closing string, closes bool) {
	for _, pair := range reasoningMarks {
		if closes = strings.HasPrefix(text, pair[1]); closes || strings.HasPrefix(text, pair[0]) {
			return pair[1], closes
		}
	}
	return "", false
}

func nextClosingMark(text string) int {
	for at := range text {
		if _, closes := reasoningMark(text[at:]); closes {
			return at
		}
	}
	return len(text)
}

// looseObject reads the object that text starts with, mending it if need be.
// Braces that hold something else give nil, and are broken only if they may
// have been meant as the answer.
func looseObject(text string, keys []string) (object Object, length int, broken bool) {
	object, length = leadingObject(text)
	broken = isBrokenAnswer(object, text, length, keys)
	if object != nil || !broken && !objectStart.MatchString(text) {
		return object, length, broken
	}
	strict, length := mend(text)
	if object, all := leadingObject(strict); object != nil {
		return object, length, isBrokenAnswer(object, strict, all, keys)
	}
	cutShort, listsObjects := strict == "", strings.Contains(strict, "[ {")
	return nil, length, broken || cutShort || listsObjects || strings.Contains(strict, keys[len(keys)-1])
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

// objectStart tells an attempt at JSON from a brace in prose or code.
var objectStart = regexp.MustCompile(`^\{\s*["'][^"'\n]{1,40}["']\s*:`)

// isBrokenAnswer reports whether text starts with an attempt at the answer that
// leadingObject could not read whole.
func isBrokenAnswer(object map[string]any, text string, length int, keys []string) bool {
	main := keys[len(keys)-1]
	lists := strings.Count(text[:length], `"`+main+`"`)
	if object != nil {
		// Of a key that is given twice, the decoder keeps the last.
		kept, isList := object[main].([]any)
		return lists > 1 && isList && len(kept) == 0
	}
	firstKey := strings.TrimLeft(text[1:], " \t\r\n\"'")
	return lists > 0 || slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(firstKey, key) })
}

var wordBreaks = strings.NewReplacer("_", "", "-", "", " ", "")

// SameKey reports whether two keys differ only in case and in how words are joined.
func SameKey(a, b string) bool {
	return strings.EqualFold(wordBreaks.Replace(a), wordBreaks.Replace(b))
}

// Field finds a key however the model spelled it.
func (object Object) Field(name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	for key, value := range object {
		if SameKey(key, name) {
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
