package model

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// looseToken matches the next token of JSON as models write it, with the
// habits of JavaScript and Python: a comment, a string in either quotes, a bare
// word, or any other character.
var looseToken = regexp.MustCompile(`(?s)^\s*(?://[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.+-]+|.)`)

var pythonWords = map[string]string{"None": "null", "True": "true", "False": "false"}

// mend rewrites the object that text starts with as strict JSON, and says how
// much of text that took. It closes nothing that was left open, since an answer
// that was cut short must stay unreadable.
func mend(text string) (strict string, length int) {
	var tokens []string
	for depth := 0; length == 0 || depth > 0; {
		match := looseToken.FindString(text[length:])
		length += len(match)
		token, last := strings.TrimSpace(match), len(tokens)-1
		switch {
		case token == "":
			return "", length
		case token[0] == '/' && len(token) > 1:
			continue
		case token == "{" || token == "[":
			depth++
		case token == "}" || token == "]":
			depth--
			if tokens[last] == "," {
				tokens = tokens[:last]
			}
		case token == ":" && tokens[last][0] != '"':
			tokens[last] = `"` + tokens[last] + `"`
		case len(token) > 1 && (token[0] == '"' || token[0] == '\''):
			token = mendString(token[1 : len(token)-1])
		}
		tokens = append(tokens, cmp.Or(pythonWords[token], token))
	}
	return strings.Join(tokens, " "), length
}

var stringPart = regexp.MustCompile(`(?s)\\u[[:xdigit:]]{4}|\\.|["\x00-\x1f]`)

// mendString escapes raw line breaks and tabs. A backslash that starts no JSON
// escape, as in a quoted \d, stands for itself.
func mendString(inside string) string {
	return `"` + stringPart.ReplaceAllStringFunc(inside, func(part string) string {
		switch {
		case part == `\'`:
			return "'"
		case json.Valid([]byte(`"` + part + `"`)):
			return part
		}
		quoted, _ := json.Marshal(part)
		return string(quoted[1 : len(quoted)-1])
	}) + `"`
}
