package lexical

import "strings"

// IsComment reports whether a line is a comment, in any of the common languages.
func IsComment(line string) bool {
	line = strings.TrimSpace(line)
	if line == "" {
		return false
	}
	switch line[0] {
	case '#', '*', ';', '%': // but not #include or *p
		return len(line) == 1 || line[1] == line[0] || strings.IndexByte(" \t/", line[1]) >= 0
	}
	return hasAnyPrefix(line, "//", "/*", "-- ", "<!--", "(*", `"""`) || line == "--"
}

// IsImport reports whether a line only names a dependency.
func IsImport(line string) bool {
	line = strings.TrimSpace(line)
	if hasAnyPrefix(line, "import ", "#include", "#import", "# include", "package ", "require ") {
		return true
	}
	if strings.HasPrefix(line, "from ") {
		return strings.Contains(line, " import ")
	}
	if hasAnyPrefix(line, "use ", "using ") {
		return strings.HasSuffix(line, ";") && !strings.ContainsAny(line, "=(")
	}
	// A line of Go's import block.
	return len(line) > 2 && line[0] == '"' && strings.IndexAny(line[1:], "\" \t%\\") == len(line)-2 && line[len(line)-1] == '"'
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
