package anchor

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// safe reports whether patch can be written over p's lines without harm.
func safe(p Placement, patch string) bool {
	code, ext := p.Code.String(), path.Ext(p.File)
	beyondASCII := func(r rune) bool { return r > unicode.MaxASCII }
	switch {
	case strings.Contains(patch, scrub.Placeholder), strings.Contains(code+patch, diff.DataMark): // it would overwrite the real value
		return false
	case strings.ContainsRune(code+patch, unicode.ReplacementChar), p.recoded && strings.ContainsFunc(code+patch, beyondASCII):
		return false // the model saw, or would write, other bytes than the file's
	case ext == ".ipynb": // its code is inside JSON strings
		return false
	case slices.Equal(trimmedLines(code), trimmedLines(patch)):
		return false
	case strings.Count(patch, "```")%2 != strings.Count(code, "```")%2:
		return false
	case elides(patch) && !elides(code), repeatsNeighbours(p, patch), losesLines(code, patch):
		return false
	case slices.Contains([]string{".md", ".mdx", ".rst", ".txt", ".adoc"}, ext):
		return true
	case slices.ContainsFunc(notCode(), func(form *regexp.Regexp) bool { return form.MatchString(patch) && !form.MatchString(code) }):
		return false
	case indentsMatter(p.File) && !indentedAlike(code, patch):
		return false
	}
	return endingOf(patch).continues(endingOf(code))
}

// notCode are forms that a patch has by mistake, unless the code has them too.
var notCode = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`^\s*(?:[A-Z][a-z]+(?: [a-z]+){2} |(?:Use|Consider|Replace|Remove|Add|Change|Delete) [^=(])`), // advice
		regexp.MustCompile(`^\s*L?\d+ ?[:|] `),          // a line's number
		regexp.MustCompile(`^\s*-[^-]`),                 // a diff that only removes
		regexp.MustCompile(`&(?:lt|gt|quot|amp);`),      // escaped for HTML
		regexp.MustCompile(`(?m)^[^"'\x60/\n]*\\[nt"]`), // escaped for JSON once too often
	}
})

// repeatsNeighbours reports a patch that takes in the lines before or after the
// quoted ones, which would then stand twice.
func repeatsNeighbours(p Placement, patch string) bool {
	code, offered := squeeze(p.Code.String()), squeeze(patch)
	for n := 1; n <= contextLines; n++ {
		before := squeeze(joined(p.before[max(len(p.before)-n, 0):]).String())
		after := squeeze(joined(p.after[:min(n, len(p.after))]).String())
		if len(wordsOf(before)) > 0 && strings.HasPrefix(offered, before) && !strings.HasPrefix(code, before) ||
			len(wordsOf(after)) > 0 && strings.HasSuffix(offered, after) && !strings.HasSuffix(code, after) {
			return true
		}
	}
	return false
}

// losesLines reports a patch that mends a part of the quoted lines and forgets
// the rest. One that only deletes lines is taken to mean it.
func losesLines(code, patch string) bool {
	lines := strings.Split(code, "\n")
	offered := strings.Split(patch, "\n")
	if len(offered) >= len(lines) || !slices.ContainsFunc(offered, func(l string) bool { return !strings.Contains(squeeze(code), squeeze(l)) }) {
		return false
	}
	kept := wordsOf(patch)
	return slices.ContainsFunc(lines, func(line string) bool {
		words := wordsOf(line)
		all := len(words)
		lost := len(slices.DeleteFunc(words, func(word string) bool { return slices.Contains(kept, word) }))
		return all > 0 && 2*lost >= all
	})
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func indentsMatter(file string) bool {
	return path.Base(file) == "Makefile" || slices.Contains([]string{".py", ".pyi", ".yml", ".yaml", ".mk", ".hs", ".fs", ".nim", ".coffee", ".pug", ".sass"}, path.Ext(file))
}

// indentedAlike reports whether patch starts as deep as code, and does not mix tabs with spaces.
func indentedAlike(code, patch string) bool {
	indent := func(s string) string { return s[:len(s)-len(strings.TrimLeft(s, " \t"))] }
	all := "\n" + code + "\n" + patch
	return indent(code) == indent(patch) && (!strings.Contains(all, "\n\t") || !strings.Contains(all, "\n "))
}

func trimmedLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRightFunc(line, unicode.IsSpace)
	}
	return lines
}

// elides reports a line that stands for code left out, such as "// ... as before".
func elides(text string) bool {
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		words := strings.TrimLeft(bare, "/#*<!- ")
		if bare == "..." || strings.HasPrefix(words, "…") || words != bare && strings.HasPrefix(words, "...") {
			return true
		}
	}
	return false
}

// ending is what a run of lines leaves open for the lines after it.
type ending struct {
	depth    [3]int // of (), [] and {}
	inString bool
	last     string // the last line's code, without comments or what strings hold
}

// continues reports whether what followed old can follow e instead.
func (e ending) continues(old ending) bool {
	if e.depth != old.depth || e.inString && !old.inString {
		return false
	}
	if strings.HasSuffix(old.last, ";") && e.last != "" && !strings.ContainsAny(e.last[len(e.last)-1:], ";{}") {
		return false
	}
	return e.dangles() == old.dangles()
}

func (e ending) dangles() bool {
	if strings.HasSuffix(e.last, "++") || strings.HasSuffix(e.last, "--") || strings.HasSuffix(e.last, "...") {
		return false
	}
	word := e.last[strings.LastIndexAny(e.last, " \t")+1:]
	return e.last != "" && strings.ContainsAny(e.last[len(e.last)-1:], `=+-*/%&|,.:\`) ||
		slices.Contains([]string{"and", "or", "not", "if", "in", "new", "await", "=>", "->", "<", ">", "?"}, word)
}

// endingOf reads code in no language in particular. A quote mark that nothing
// closes on its line opens a string only if it is a double one: the others are
// as often apostrophes and lifetimes.
func endingOf(code string) (e ending) {
	for line := range strings.Lines(code) {
		var bare []byte
		e.inString = false
		for i := 0; i < len(line) && !startsComment(line, i); i++ {
			c := line[i]
			if k := strings.IndexByte("([{", c); k >= 0 {
				e.depth[k]++
			} else if k := strings.IndexByte(")]}", c); k >= 0 {
				e.depth[k]--
			} else if c == '"' || c == '\'' || c == '`' {
				end := closingQuote(line, i)
				e.inString = e.inString || end == i && c == '"'
				i = end
			}
			bare = append(bare, c)
		}
		if last := strings.TrimSpace(string(bare)); last != "" {
			e.last = last
		}
	}
	return e
}

func startsComment(line string, i int) bool {
	rest := line[i:]
	return strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") || strings.HasPrefix(rest, "# ") && (i == 0 || line[i-1] <= ' ')
}

// closingQuote returns where the string that opens at i ends, or i if it does not.
func closingQuote(line string, i int) int {
	for j := i + 1; j < len(line); j++ {
		switch line[j] {
		case '\\':
			j++
		case line[i]:
			return j
		}
	}
	return i
}
