package admission

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"precedent/internal/fault"
)

// parseCatalog walks the YAML tree itself, so that each refusal has a line and
// none of YAML's ways to compute a value gets through.
func parseCatalog(text []byte) (Entry, *fault.Error) {
	list, err := configurations(text)
	if err != nil {
		return Entry{}, err
	}
	switch len(list) {
	case 0:
		return Entry{}, badCatalog("it holds no configuration").WithHint("%s", template())
	case 1:
		return parseEntry(list[0])
	}
	return Entry{}, badCatalog("it holds %d configurations", len(list)).
		WithHint("keep the one that agrees with [embedding], and remove the rest")
}

func configurations(text []byte) ([]*yaml.Node, *fault.Error) {
	var doc, next yaml.Node
	// Text that is pasted from a web page has no-break spaces.
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))))
	if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, badCatalog("it is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: ")).
			WithHint("indent with spaces, and write each setting as `key: value`")
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		return nil, badCatalog("it holds more than one YAML document").WithHint("remove the second --- and what follows it")
	}
	if len(doc.Content) == 0 || isNull(doc.Content[0]) {
		return nil, nil
	}
	top, err := mapping(doc.Content[0], []string{"configurations"})
	if err != nil {
		return nil, err
	}
	list := top["configurations"]
	switch {
	case list == nil || isNull(list):
		return nil, nil
	case list.Kind != yaml.SequenceNode:
		return nil, badCatalog("line %d: configurations must be a list", list.Line).WithHint("%s", template())
	}
	return list.Content, nil
}

func parseEntry(node *yaml.Node) (Entry, *fault.Error) {
	var entry Entry
	var keys, missing, meanings []string
	for _, f := range entry.fields() {
		keys = append(keys, f.key)
	}
	values, err := mapping(node, keys)
	if err != nil {
		return Entry{}, err
	}
	for _, f := range entry.fields() {
		value := values[f.key]
		switch {
		case value != nil && computed(value):
			return Entry{}, badCatalog("line %d: %s is not a plain value", value.Line, f.key).
				WithHint("write the value out: the catalog takes no variable, template, alias, tag or list")
		case value == nil || isNull(value) || strings.TrimSpace(value.Value) == "":
			if !f.optional {
				missing, meanings = append(missing, f.key), append(meanings, "add "+f.key+": "+f.meaning)
			}
		default:
			if problem := f.set(strings.TrimSpace(value.Value)); problem != "" {
				return Entry{}, badCatalog("line %d: %s %s", value.Line, f.key, problem).WithHint("%s is %s", f.key, f.meaning)
			}
		}
	}
	if len(missing) > 0 {
		return Entry{}, badCatalog("its entry lacks %s", strings.Join(missing, ", ")).WithHint("%s", strings.Join(meanings, "\n"))
	}
	return entry, nil
}

// mapping returns a node's values by key. Each key must be known, and come once.
func mapping(node *yaml.Node, known []string) (map[string]*yaml.Node, *fault.Error) {
	if node.Kind != yaml.MappingNode {
		return nil, badCatalog("line %d: expected `key: value` settings", node.Line).WithHint("%s", template())
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		switch {
		case key.Kind != yaml.ScalarNode || !slices.Contains(known, key.Value):
			return nil, badCatalog("line %d: unknown field %.40q", key.Line, key.Value).
				WithHint("the fields here are %s", strings.Join(known, ", "))
		case values[key.Value] != nil:
			return nil, badCatalog("line %d: %s is given twice", key.Line, key.Value).WithHint("remove one")
		}
		values[key.Value] = pair[1]
	}
	return values, nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// computed spots a value that its writer expects something to expand: $NAME,
// ${NAME}, %NAME%, {{name}}, `command`, an alias or a tag such as !env.
func computed(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode || node.Style&yaml.TaggedStyle != 0 {
		return true
	}
	// "$2.00" is a price with its currency, which has a message of its own.
	value := node.Value
	if len(value) > 1 && value[0] == '$' && value[1] >= '0' && value[1] <= '9' && strings.Trim(value[1:], "0123456789.,") == "" {
		value = value[1:]
	}
	return strings.ContainsAny(value, "$`") || strings.Contains(value, "{{") || strings.Count(value, "%") > 1
}
