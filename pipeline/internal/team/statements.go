package team

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// statement is a table's header, a key with its value, or text that is neither.
type statement struct {
	line int
	// key has its parts joined by dots.
	key    string
	header bool
	// value is a string, an int, a list of values or a list of statements. It is nil for any other type.
	value any
	// text is the statement as it was written. Broken text runs up to the next statement.
	text   string
	broken bool
}

// opening matches a line that looks like the start of a statement.
var opening = regexp.MustCompile(`(?m)^[ \t]*(?:\[\[?[ \t]*[\w.-]+[ \t]*\]*[ \t]*(?:#.*)?$|[\w.-]+[ \t]*(?:=|:(?:\s|$)))`)

// statements reads TOML one statement at a time. A decoder would stop at the
// first mistake, and lose the settings on both sides of it.
func statements(text string) (all []statement) {
	parser := unstable.Parser{KeepComments: true}
	data := []byte(text)
	for at, line := 0, 1; at < len(text); {
		start := at
		advance := func(to int) { at, line = to, line+strings.Count(text[at:to], "\n") }
		skipBlanks := func() { advance(len(text) - len(strings.TrimLeft(text[at:], " \t\n"))) }
		for parser.Reset(data[start:]); parser.NextExpression(); {
			skipBlanks()
			node := parser.Expression()
			end := endOfLine(text, max(at, start+int(node.Raw.Offset+node.Raw.Length)))
			if node.Kind != unstable.Comment {
				s := statementOf(node, line)
				s.text = text[at:end]
				all = append(all, s)
			}
			advance(end)
		}
		if parser.Error() == nil {
			break
		}
		skipBlanks()
		end := endOfLine(text, at)
		if next := opening.FindStringIndex(text[end:]); next != nil {
			end += next[0]
		} else {
			end = len(text)
		}
		all = append(all, statement{line: line, text: text[at:end], broken: true})
		advance(end)
	}
	return all
}

// endOfLine returns where the next line starts.
func endOfLine(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

func statementOf(node *unstable.Node, line int) statement {
	var parts []string
	for key := node.Key(); key.Next(); {
		parts = append(parts, string(key.Node().Data))
	}
	s := statement{line: line, key: strings.Join(parts, "."), header: node.Kind != unstable.KeyValue}
	if !s.header {
		s.value = valueOf(node.Value(), line)
	}
	return s
}

func valueOf(node *unstable.Node, line int) any {
	switch node.Kind {
	case unstable.String:
		return string(node.Data)
	case unstable.Integer:
		if n, err := strconv.ParseInt(string(node.Data), 0, 32); err == nil {
			return int(n)
		}
	case unstable.Array:
		list := []any{}
		for item := node.Children(); item.Next(); {
			if item.Node().Kind != unstable.Comment {
				list = append(list, valueOf(item.Node(), line))
			}
		}
		return list
	case unstable.InlineTable:
		table := []statement{}
		for item := node.Children(); item.Next(); {
			if item.Node().Kind == unstable.KeyValue {
				table = append(table, statementOf(item.Node(), line))
			}
		}
		return table
	}
	return nil
}
