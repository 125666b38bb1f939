// Package symbols finds the definitions and references in one source file.
//
// It reads syntax only, with no build and no imports followed, so it works on
// any checkout and runs none of its code.
package symbols

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is what a definition defines. Indexes store the number.
type Kind uint8

// The kinds of definition.
const (
	Function Kind = iota + 1
	Method
	Class
	Struct
	Interface
	Enum
	Type
	Constant
	Variable
	Field
	Module
	Macro
)

var kindNames = []string{
	Function: "function", Method: "method", Class: "class", Struct: "struct", Interface: "interface", Enum: "enum",
	Type: "type", Constant: "constant", Variable: "variable", Field: "field", Module: "module", Macro: "macro",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return ""
	}
	return kindNames[k]
}

// KindNamed returns the kind with that name, or 0.
func KindNamed(name string) Kind { return Kind(max(slices.Index(kindNames, name), 0)) }

// KindNames lists the name of every kind.
func KindNames() []string { return slices.Clone(kindNames[1:]) }

// IsType reports whether the kind declares a type.
func (k Kind) IsType() bool { return Class <= k && k <= Type }

// Callable reports whether the kind has a body that runs when it is called.
func (k Kind) Callable() bool { return k == Function || k == Method || k == Macro }

// Is reports whether k answers a request for want, as people use the words: a
// method is a function, a struct is a class, and any class or enum is a type.
func (k Kind) Is(want Kind) bool {
	return want == 0 || k == want || want == Type && k.IsType() ||
		want == Function && k == Method || want == Class && k == Struct
}

// Definition is a named thing. Lines count from 1.
type Definition struct {
	Name string
	// Owner is the receiver, or the enclosing types and modules joined by dots.
	Owner         string
	Kind          Kind
	Line, EndLine int
	Signature     string
	// Calls counts the different names that are called in it.
	Calls int
}

// Qualified is the name behind its owner.
func (d Definition) Qualified() string {
	if d.Owner == "" {
		return d.Name
	}
	return d.Owner + "." + d.Name
}

// Reference is one mention of a name outside its definition.
type Reference struct {
	Name string
	// Qualifier is what the name was reached through: the value's type where
	// the syntax tells it, or else the word before the dot, or Unnamed.
	Qualifier string
	Line      int
	Call      bool
}

// Unnamed qualifies a member of something that has no name, as in f().g().
const Unnamed = "?"

// File is what one file defines and mentions, each in order of line.
type File struct {
	// Parsed is false where no parser read the file, so that nothing is known.
	Parsed      bool
	Definitions []Definition
	References  []Reference
}

// Extract reads the file at path. It makes what it can of broken syntax.
func Extract(path, source string) File {
	var file File
	switch language := Language(path); {
	case language == "go":
		file = extractGo(source)
	case Parses(language):
		file = extractTree(language, source)
	}
	slices.SortStableFunc(file.Definitions, func(a, b Definition) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(b.EndLine, a.EndLine))
	})
	slices.SortStableFunc(file.References, func(a, b Reference) int { return cmp.Compare(a.Line, b.Line) })
	for i, d := range file.Definitions {
		file.Definitions[i].Calls = countCalls(file.References, d)
	}
	return file
}

func countCalls(references []Reference, d Definition) int {
	// One line of a minified file can hold thousands of definitions, and every reference.
	const maxRead = 2000
	from, _ := slices.BinarySearchFunc(references, d.Line, func(r Reference, line int) int { return cmp.Compare(r.Line, line) })
	called := map[string]bool{}
	for _, r := range references[from:min(len(references), from+maxRead)] {
		if r.Line > d.EndLine {
			break
		}
		if r.Call {
			called[r.Name] = true
		}
	}
	return len(called)
}

const maxSignature = 200

// signature puts the head of a definition on one line.
func signature(head string) string {
	// A table of data can follow a name for a megabyte.
	head = strings.Join(strings.Fields(head[:min(len(head), 4*maxSignature)]), " ")
	head = strings.TrimRight(strings.ToValidUTF8(head, ""), " {:;=")
	if len(head) <= maxSignature {
		return head
	}
	return strings.ToValidUTF8(head[:maxSignature], "") + "…"
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}
