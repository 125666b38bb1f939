package admission

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Encode writes a manifest or evidence for a person to read.
func Encode(document any) ([]byte, error) {
	data, err := json.MarshalIndent(document, "", "  ")
	return append(data, '\n'), err
}

// decode reads a document of the given format, or says what is wrong with it.
// What a reviewer reads must be what the program reads, so a field that is
// repeated or unknown is refused.
func decode(data []byte, format string, into any) (problem string) {
	data, problem = asUTF8(data)
	if problem != "" {
		return problem
	}
	var head struct {
		Format string `json:"format"`
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, &head); errors.As(err, &syntax) {
		return fmt.Sprintf("is not valid JSON at line %d", lineAt(data, syntax.Offset))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if name, found := repeatedField(decoder); found {
		return fmt.Sprintf("has the field %.40q twice, at line %d", name, lineAt(data, decoder.InputOffset()))
	}
	if head.Format != format {
		return fmt.Sprintf("has the format %.40q, not %s", head.Format, format)
	}
	decoder = json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var wrongType *json.UnmarshalTypeError
	if err := decoder.Decode(into); errors.As(err, &wrongType) {
		return fmt.Sprintf("has the wrong kind of value for %.60s, at line %d", wrongType.Field, lineAt(data, wrongType.Offset))
	} else if err != nil {
		return fmt.Sprintf("cannot be read: %.100s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return ""
}

// repeatedField walks one value of valid JSON. Names are compared without
// case, as encoding/json matches them.
func repeatedField(d *json.Decoder) (string, bool) {
	open, _ := d.Token()
	if open != json.Delim('{') && open != json.Delim('[') {
		return "", false
	}
	seen := map[string]bool{}
	for d.More() {
		if open == json.Delim('{') {
			token, _ := d.Token()
			name, _ := token.(string)
			folded := strings.ToLower(strings.ToUpper(name))
			if seen[folded] {
				return name, true
			}
			seen[folded] = true
		}
		if name, found := repeatedField(d); found {
			return name, true
		}
	}
	_, _ = d.Token() // the closing bracket
	return "", false
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}
