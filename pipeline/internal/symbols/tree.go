//go:build cgo

package symbols

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	sitter "github.com/smacker/go-tree-sitter"
)

// parseLimit is far beyond any real file. One that sends a grammar's error
// recovery astray is then indexed as text.
const parseLimit = 10 * time.Second

// tag is a name in the source, and the part that it plays.
type tag struct {
	role    string
	pattern int
	// start and end are the name's bytes.
	start, end, line int

	// The rest is set for a definition or a scope.
	kind     Kind
	owner    string // as written before the name, in Class::method
	from, to int
	endLine  int
	head     string
}

func extractTree(language, source string) File {
	g := grammars[language]()
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(g.language)
	parser.SetOperationLimit(int(parseLimit.Microseconds()))
	deadline := time.Now().Add(parseLimit)
	text := []byte(source)
	if Family(language) == "c" {
		text = withoutDecorations(source)
	}
	// The binding races when a context can be cancelled, so the limit does that work.
	tree, err := parser.ParseCtx(context.Background(), nil, text)
	if err != nil {
		return File{}
	}
	defer tree.Close()
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	cursor.Exec(g.query, tree.RootNode())

	tags := map[int]tag{}
	for match, ok := cursor.NextMatch(); ok; match, ok = cursor.NextMatch() {
		t, ok := g.tagOf(match, source)
		if old, seen := tags[t.start]; ok && (!seen || t.outranks(old)) {
			tags[t.start] = t
		}
		if time.Now().After(deadline) {
			return File{}
		}
	}
	return assemble(source, slices.SortedFunc(maps.Values(tags), func(a, b tag) int { return cmp.Compare(a.start, b.start) }))
}

func (t tag) outranks(other tag) bool {
	if (t.to == 0) != (other.to == 0) {
		return other.to == 0
	}
	return t.pattern < other.pattern
}

func (g grammar) tagOf(match *sitter.QueryMatch, source string) (t tag, ok bool) {
	var name, whole *sitter.Node
	t.pattern = int(match.PatternIndex)
	for _, capture := range match.Captures {
		switch role := g.captures[capture.Index]; role {
		case "name":
			name = capture.Node
		case "call", "use", "local", "ignore":
			name, t.role = capture.Node, role
		default:
			whole, t.role, t.kind = capture.Node, role, KindNamed(role)
		}
	}
	if name != nil && t.role != "use" {
		name = t.unwrap(name, source)
	}
	if name == nil {
		return t, false
	}
	t.start, t.end, t.line = int(name.StartByte()), int(name.EndByte()), int(name.StartPoint().Row)+1
	if whole != nil {
		t.from, t.to = int(whole.StartByte()), int(whole.EndByte())
		// A macro's node takes in its line ending.
		t.endLine = t.line + strings.Count(strings.TrimRight(source[t.start:max(t.start, t.to)], "\n"), "\n")
		t.head = source[t.from : t.start+len(firstLine(source[t.start:max(t.start, t.to)]))]
		if body := whole.ChildByFieldName("body"); body != nil && t.kind.Callable() && int(body.StartByte()) > t.start {
			t.head = source[t.from:body.StartByte()]
		}
	}
	return t, t.end > t.start
}

// unwrap finds the name inside what a pattern captured: a C declarator, or a
// name with a scope or type arguments. It returns nil if there is none.
func (t *tag) unwrap(node *sitter.Node, source string) *sitter.Node {
	for declared := t.kind; node != nil; {
		switch node.Type() {
		case "function_declarator":
			if t.kind == Variable || t.kind == Field {
				t.kind = Function
			}
			node = node.ChildByFieldName("declarator")
		case "parenthesized_declarator": // int (*handler)(void) is no function
			t.kind, node = declared, node.NamedChild(0)
		case "pointer_declarator", "array_declarator", "init_declarator":
			node = node.ChildByFieldName("declarator")
		case "reference_declarator", "attributed_declarator", "generic_name":
			node = node.NamedChild(0)
		case "qualified_identifier", "scope_resolution":
			if scope := node.ChildByFieldName("scope"); scope != nil {
				t.owner, _, _ = strings.Cut(source[scope.StartByte():scope.EndByte()], "<")
			}
			node = node.ChildByFieldName("name")
		case "template_function", "template_type", "template_method", "scoped_identifier", "scoped_type_identifier":
			node = node.ChildByFieldName("name")
		case "generic_type", "reference_type":
			node = cmp.Or(node.ChildByFieldName("type"), node.NamedChild(0))
		case "field_expression":
			node = node.ChildByFieldName("field")
		case "operator_name", "destructor_name", "operator", "setter", "qualified_name", "namespace_name":
			return node
		default:
			if node.NamedChildCount() > 0 {
				return nil
			}
			return node
		}
	}
	return nil
}

// scope is an open definition, or the file.
type scope struct {
	tag
	// prefix is the owner of what it holds.
	prefix string
	// inFunction is set inside any function, where a variable is a local.
	inFunction bool
	locals     map[string]bool
}

// assemble nests the tags, which are in order.
func assemble(source string, tags []tag) File {
	const maxDepth = 64
	file := File{Parsed: true}
	open := []scope{{tag: tag{to: len(source) + 1}}}
	for _, t := range tags {
		open = slices.DeleteFunc(open, func(s scope) bool { return s.to <= t.start })
		name, in := source[t.start:t.end], &open[len(open)-1]
		switch {
		case t.role == "ignore":
		case t.role == "local" || in.inFunction && (t.role == "variable" || t.role == "constant"):
			if in.inFunction {
				in.locals[name] = true
			}
		// const Cart = require("./cart") only imports.
		case t.to == 0, t.kind == Variable && strings.Contains(t.head, "= require("):
			r := Reference{Name: name, Qualifier: qualifierBefore(source[:t.start]), Line: t.line, Call: t.role == "call"}
			// In Java a local and a method can share a name, and the bracket tells which is meant.
			if r.Qualifier != "" || strings.HasPrefix(source[t.end:], "(") || !slices.ContainsFunc(open, func(s scope) bool { return s.locals[name] }) {
				file.References = append(file.References, r)
			}
		default:
			d, inner := in.define(t, strings.TrimPrefix(name, ":"))
			if t.role != "scope" {
				file.Definitions = append(file.Definitions, d)
			}
			if len(open) < maxDepth && t.kind != Field && t.kind != Variable && t.kind != Constant {
				open = append(open, inner)
			}
		}
	}
	return file
}

// define returns the definition that t makes in s, and the scope that it opens.
func (s scope) define(t tag, name string) (Definition, scope) {
	d := Definition{Name: name, Owner: s.prefix, Kind: t.kind, Line: t.line, EndLine: t.endLine, Signature: signature(t.head)}
	if t.owner != "" {
		d.Owner = Definition{Owner: s.prefix, Name: t.owner}.Qualified()
	}
	if member := s.kind.IsType() || s.role == "scope" || t.owner != ""; member && d.Kind == Function {
		d.Kind = Method
	} else if member && d.Kind == Variable {
		d.Kind = Field
	}
	if (d.Kind == Variable || d.Kind == Field) && len(name) > 1 && name == strings.ToUpper(name) {
		d.Kind = Constant
	}
	if d.Kind.Callable() {
		return d, scope{tag: t, inFunction: true, locals: map[string]bool{}}
	}
	return d, scope{tag: t, prefix: d.Qualified()}
}

// qualifierBefore reads back over ".", "?.", "::" or "->" to the word before it.
func qualifierBefore(before string) string {
	before = strings.TrimRight(before, " \t")
	for _, joint := range []string{".", "::", "->"} {
		rest, ok := strings.CutSuffix(before, joint)
		// Not a spread, a range, or the arrow before a return type or a lambda's body.
		if !ok || strings.HasSuffix(rest, ".") || joint == "->" && strings.HasSuffix(rest, " ") {
			continue
		}
		if strings.HasSuffix(rest, "from ") { // Python's relative import
			return ""
		}
		rest = strings.TrimRight(rest, " \t\n?!&")
		word := rest[len(strings.TrimRightFunc(rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })):]
		return cmp.Or(word, Unnamed)
	}
	return ""
}
