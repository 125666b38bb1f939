package symbols

import (
	"path"
	"strings"
)

// Language names the programming language of the file at name, or returns ""
// for prose, data and the unknown.
func Language(name string) string {
	switch ext := strings.ToLower(path.Ext(name)); ext {
	case ".go", ".java", ".c", ".tsx", ".swift", ".scala", ".dart", ".lua", ".zig", ".sql", ".vue", ".svelte", ".groovy", ".r":
		return ext[1:]
	case ".py", ".pyi", ".pyw":
		return "python"
	case ".js", ".jsx", ".mjs", ".cjs":
		return "javascript"
	case ".ts", ".mts", ".cts":
		return "typescript"
	case ".rs":
		return "rust"
	// A header may be either, and the C++ grammar reads nearly all of C.
	case ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".ipp", ".inl":
		return "cpp"
	case ".cs":
		return "csharp"
	case ".rb", ".rake", ".gemspec":
		return "ruby"
	case ".php", ".phtml":
		return "php"
	case ".kt", ".kts":
		return "kotlin"
	case ".sh", ".bash", ".zsh":
		return "shell"
	case ".ex", ".exs":
		return "elixir"
	case ".erl", ".hrl":
		return "erlang"
	case ".hs":
		return "haskell"
	case ".ml", ".mli":
		return "ocaml"
	case ".clj", ".cljs":
		return "clojure"
	case ".pl", ".pm":
		return "perl"
	case ".m", ".mm":
		return "objective-c"
	case ".s", ".asm":
		return "assembly"
	}
	return ""
}

// Parses reports whether this build finds symbols in the language.
func Parses(language string) bool { return language == "go" || TreeSitter && NeedsTreeSitter(language) }

// NeedsTreeSitter reports whether only a build with cgo finds symbols in the language.
func NeedsTreeSitter(language string) bool {
	switch language {
	case "python", "javascript", "typescript", "tsx", "java", "rust", "c", "cpp", "csharp", "ruby", "php", "kotlin":
		return true
	}
	return false
}

// Family is the same for languages whose files can call one another by name.
func Family(language string) string {
	switch language {
	case "typescript", "tsx":
		return "javascript"
	case "cpp":
		return "c"
	case "kotlin":
		return "java"
	}
	return language
}
