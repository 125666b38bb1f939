//go:build cgo

package symbols

import (
	"embed"
	"fmt"
	"sync"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/c"
	"github.com/smacker/go-tree-sitter/cpp"
	"github.com/smacker/go-tree-sitter/csharp"
	"github.com/smacker/go-tree-sitter/java"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/kotlin"
	"github.com/smacker/go-tree-sitter/php"
	"github.com/smacker/go-tree-sitter/python"
	"github.com/smacker/go-tree-sitter/ruby"
	"github.com/smacker/go-tree-sitter/rust"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"
)

// TreeSitter says whether this build has the grammars, which are written in C.
const TreeSitter = true

// A query captures a definition as its kind, such as @class, with its @name.
// @scope with a @name is an owner that defines nothing. The other captures are
// of a name alone: @local declares it within a function, @call and @use refer
// to it, and @ignore does neither. Where several capture one name, a definition
// wins, and then the earliest pattern.
//
//go:embed queries/*.scm
var queries embed.FS

type grammar struct {
	language *sitter.Language
	query    *sitter.Query
	captures []string
}

// grammars are compiled on first use, as some take a good part of a second.
var grammars = map[string]func() grammar{
	"python":     compile(python.GetLanguage, "python"),
	"javascript": compile(javascript.GetLanguage, "javascript", "jsx", "ecma"),
	"typescript": compile(typescript.GetLanguage, "typescript", "ecma"),
	"tsx":        compile(tsx.GetLanguage, "typescript", "jsx", "ecma"),
	"java":       compile(java.GetLanguage, "java"),
	"rust":       compile(rust.GetLanguage, "rust"),
	"c":          compile(c.GetLanguage, "c"),
	"cpp":        compile(cpp.GetLanguage, "cpp", "c"),
	"csharp":     compile(csharp.GetLanguage, "csharp"),
	"ruby":       compile(ruby.GetLanguage, "ruby"),
	"php":        compile(php.GetLanguage, "php"),
	"kotlin":     compile(kotlin.GetLanguage, "kotlin"),
}

func compile(language func() *sitter.Language, files ...string) func() grammar {
	return sync.OnceValue(func() grammar {
		var patterns []byte
		for _, file := range files {
			text, _ := queries.ReadFile("queries/" + file + ".scm")
			patterns = append(patterns, text...)
		}
		g := grammar{language: language()}
		var err error
		if g.query, err = sitter.NewQuery(patterns, g.language); err != nil {
			panic(fmt.Sprintf("the %v queries do not fit their grammar: %v", files, err))
		}
		for id := range g.query.CaptureCount() {
			g.captures = append(g.captures, g.query.CaptureNameForId(id))
		}
		return g
	})
}
