package excerpt

import (
	"strings"
	"testing"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/symbols"
)

func TestTheDefinitionAroundAnEdit(t *testing.T) {
	t.Parallel()
	// Each file is the text before, the definition, and the text after.
	for path, parts := range map[string][3]string{
		"a.go":   {"package a\n\nvar x = 1\n", "// F counts.\nfunc F() {\n\tgo func() {\n\t\tEDIT()\n\t}()\n}", "\n\nfunc G() {}"},
		"b.go":   {"package a\n", "type T struct {\n\tA int\n\tEDIT int\n}", "\n"},
		"a.h":    {"int other; /* not this */\n", "/* A point,\n   in two parts. */\ntypedef struct {\n    union { int a; } u;\n    int EDIT;\n} point;", "\nint next;"},
		"a.c":    {"static int other(void) { return 1; }\n", "static int\nf(void)\n{\n    return EDIT();\n}", "\n"},
		"a.py":   {"class A:\n    x = 1\n\n", "    @cached\n    def f(self):\n        def g():\n            EDIT()\n        return g", "\n\n    def h(self):\n        pass"},
		"A.java": {"package a;\n", "class A {\n  int x;\n  int EDIT;\n}", "\n"},
	} {
		if !symbols.Parses(symbols.Language(path)) {
			continue
		}
		source := strings.Join(parts[:], "")
		lines, definitions := scrub.Clean(source).Lines(), symbols.Extract(path, source).Definitions
		edit := 1 + strings.Count(source[:strings.Index(source, "EDIT")], "\n")
		found := Enclosing(lines, definitions, []Span{{edit, edit}, {edit, edit + 1}})
		if len(found) != 1 {
			t.Errorf("%s: found %v in %+v", path, found, definitions)
		} else if got := Of(lines, definitions[found[0]]).Code.String(); got != parts[1] {
			t.Errorf("%s: got\n%s\nwant\n%s", path, got, parts[1])
		}
	}
}
