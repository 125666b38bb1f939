package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/xrash/smetrics"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
)

const maxFileBytes = 1 << 20

// readFile returns the file as UTF-8 with plain newlines, or "" if it is missing.
func readFile(path string) (string, error) {
	data, err := readText(path)
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case errors.As(err, &pathErr):
		return "", fault.New(fault.ConfigInvalid, "cannot read %s: %v", path, pathErr.Err)
	case err != nil:
		return "", fault.New(fault.ConfigInvalid, "cannot read %s: %v", path, err)
	case len(data) > maxFileBytes:
		return "", fault.New(fault.ConfigInvalid, "%s is larger than the limit of 1 MiB", path)
	}
	return textfile.Settings(string(data)), nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := textfile.NewReader(file, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(text, maxFileBytes+1))
}

// decode words every error itself. The library's messages quote the input,
// where a DSN may stand on any line once a quote has gone missing.
func decode(text string, cfg *Config) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(cfg)
	var (
		unknown *toml.StrictMissingError
		located *toml.DecodeError
	)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &unknown):
		return unknownKey(&unknown.Errors[0])
	case errors.As(err, &located):
		return wrongLine(text, located)
	case errors.Is(err, errDuration):
		return fault.New(fault.ConfigInvalid, "a length of time has no unit").WithHint("write %s", durationForm)
	}
	return fault.New(fault.ConfigInvalid, "the file is not valid TOML")
}

func unknownKey(at *toml.DecodeError) error {
	line, _ := at.Position()
	key := strings.Join(at.Key(), ".")
	err := fault.New(fault.ConfigInvalid, "line %d: unknown key %s", line, scrub.Clean(key).Truncate(80))
	if likely := nearestKey(strings.ToLower(key)); likely != "" {
		section, name, nested := strings.Cut(likely, ".")
		if nested {
			return err.WithHint("did you mean %s, under %s?", name, header(section))
		}
		return err.WithHint("did you mean %s?", header(section))
	}
	for _, word := range []string{"key", "token", "secret", "password"} {
		if strings.HasSuffix(strings.ToLower(key), word) {
			return err.WithHint(credentialsHint)
		}
	}
	return err.WithHint("docs/configuration.md lists every setting")
}

func wrongLine(text string, at *toml.DecodeError) error {
	number, column := at.Position()
	key := strings.ToLower(strings.Join(at.Key(), "."))
	if strings.Contains(at.Error(), "already") {
		return fault.New(fault.ConfigInvalid, "line %d: this key or section is given twice", number).WithHint("keep one of the two")
	}
	// Only a document of sound syntax has keys that can be trusted.
	if kind, known := settings()[key]; known && toml.Unmarshal([]byte(text), new(map[string]any)) == nil {
		return fault.New(fault.ConfigInvalid, "line %d: %s must be %s", number, key, describe(key, kind))
	}
	lines := strings.Split(text, "\n")
	line := lines[min(max(number, 1), len(lines))-1]
	hint := `write key = value, with text in quotes: model = "name"`
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		hint = "the line has typographic quotes; use straight ones"
	case strings.Contains(line, "\u00a0"):
		hint = "the line has a non-breaking space; use a plain one"
	case strings.Contains(line, `\`):
		hint = "put text with backslashes in single quotes"
	}
	return fault.New(fault.ConfigInvalid, "line %d, column %d: not valid TOML", number, column).WithHint("%s", hint)
}

// settings maps every section and every full key to its type.
func settings() map[string]reflect.Type {
	all := map[string]reflect.Type{}
	var walk func(prefix string, t reflect.Type)
	walk = func(prefix string, t reflect.Type) {
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return
		}
		for field := range t.Fields() {
			if name := field.Tag.Get("toml"); name != "" && name != "-" {
				all[prefix+name] = field.Type
				walk(prefix+name+".", field.Type)
			}
		}
	}
	walk("", reflect.TypeFor[Config]())
	return all
}

func header(section string) string {
	if settings()[section].Kind() == reflect.Slice {
		return "[[" + section + "]]"
	}
	return "[" + section + "]"
}

func describe(key string, t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case !strings.Contains(key, "."):
		return fmt.Sprintf("a section, written %s", header(key))
	case t == reflect.TypeFor[Duration]():
		return durationForm
	case t.Kind() == reflect.Bool:
		return "true or false, without quotes"
	case t.Kind() == reflect.String:
		return "text in quotes"
	case t.Kind() == reflect.Slice:
		return `a list, like ["a", "b"]`
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct:
		return `a table, like { name = "value" }`
	case t.Kind() == reflect.Float64:
		return "a number, without quotes"
	}
	return "a whole number, without quotes"
}

// nearestKey finds the setting that key misspells, or puts in the wrong
// section, or "".
func nearestKey(key string) string {
	const maxKeyBytes, wrongSection = 100, 2
	if len(key) > maxKeyBytes {
		return ""
	}
	last := func(key string) string { return key[strings.LastIndex(key, ".")+1:] }
	best, least := "", 1+max(2, len(last(key))/3)
	for _, known := range slices.Sorted(maps.Keys(settings())) {
		distance := min(editDistance(key, known), wrongSection+editDistance(last(key), last(known)))
		if strings.HasPrefix(key, known) && !strings.Contains(key[len(known):], ".") {
			distance = min(distance, 1) // spelled out, as in "dimensions"
		}
		if distance < least {
			best, least = known, distance
		}
	}
	return best
}

// editDistance is Levenshtein's, in bytes.
func editDistance(a, b string) int { return smetrics.WagnerFischer(a, b, 1, 1, 1) }
