package judge

import (
	"path"
	"slices"
	"strings"

	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// Flaw is the code that a comment objects to, and what was done about it.
type Flaw struct {
	// Lines are those that the comment points at.
	Lines []string
	// Fix replaced them, if Fixed: by a suggestion, or by a later commit.
	Fix   []string
	Fixed bool
	// Removed and Added are the tokens that the fix took out and put in.
	Removed, Added []string
	// Named are the names in Lines that the comment mentions.
	Named []string
	// InProse is set when Lines are a comment or a document, and no code.
	InProse bool
}

// Respaced reports whether the fix changed only white space.
func (f Flaw) Respaced() bool { return f.Fixed && len(f.Removed)+len(f.Added) == 0 }

// maxFlaggedLines keeps the end of a long passage, which is where a comment points.
const maxFlaggedLines = 30

// FlawOf is the Flaw of Read, at less cost.
func FlawOf(t *store.Thread) Flaw { return readFlaw(t, readComment(t)) }

func readFlaw(t *store.Thread, c comment) Flaw {
	var f Flaw
	switch {
	case c.suggests:
		f.Fixed, f.Fix = true, splitLines(c.suggestion)
	case !t.Sequel.Fix.IsZero():
		f.Fixed, f.Fix = true, splitLines(t.Sequel.Fix.String())
	}
	f.Lines = flagged(t, f.Fix)
	old := Tokens(f.Lines)
	if f.Fixed {
		fixed := Tokens(f.Fix)
		f.Removed, f.Added = without(old, fixed), without(fixed, old)
	}
	for _, name := range Named(c.prose) {
		if slices.Contains(old, name) && !slices.Contains(f.Named, name) {
			f.Named = append(f.Named, name)
		}
	}
	f.InProse = !slices.ContainsFunc(f.Lines, func(line string) bool { return isCode(t.File, line) })
	return f
}

func splitLines(code string) []string {
	if code == "" {
		return nil
	}
	lines := strings.Split(code, "\n")
	return lines[:min(len(lines), 2*maxFlaggedLines)]
}

// flagged returns the lines that a comment points at. A forge quotes a few more
// above them. Where the source gives no range, they are the last lines that are
// most like the fix, or else all of a quotation that was chosen by hand.
func flagged(t *store.Thread, fix []string) []string {
	lines := strings.Split(t.QuotedCode.String()+t.Trailing, "\n")
	lines = lines[max(len(lines)-maxFlaggedLines, 0):]
	span := 1
	if t.Line > 0 && t.EndLine > 0 {
		span = min(max(t.EndLine-t.Line+1, 1), len(lines))
	} else if fixed := Tokens(fix); len(fixed) > 0 {
		best := 0.0
		for n := 1; n <= len(lines); n++ {
			if alike := Likeness(Tokens(lines[len(lines)-n:]), fixed); alike > best {
				best, span = alike, n
			}
		}
	} else if t.Line > 0 || t.Context.IsZero() || t.Context == t.QuotedCode {
		span = len(lines)
	}
	return lines[len(lines)-span:]
}

// maxLineBytes bounds what is read of a line. Past it, code is minified or data.
const maxLineBytes = 1000

// Tokens returns the names, numbers and punctuation of lines.
func Tokens(lines []string) (tokens []string) {
	for _, line := range lines {
		for t := range lexical.Scan(line[:min(len(line), maxLineBytes)]) {
			tokens = append(tokens, t.Text)
		}
	}
	return tokens
}

// without returns the tokens that are left when each of others has cancelled one.
func without(tokens, others []string) (left []string) {
	spare := make(map[string]int, len(others))
	for _, t := range others {
		spare[t]++
	}
	for _, t := range tokens {
		if spare[t]--; spare[t] < 0 {
			left = append(left, t)
		}
	}
	return left
}

// Likeness is the share of their bytes that two rows of tokens have in common,
// from 0 to 1. Counting bytes lets names outweigh punctuation.
func Likeness(a, b []string) float64 {
	total := size(a) + size(b)
	if total == 0 {
		return 0
	}
	return 2 * float64(size(a)-size(without(a, b))) / float64(total)
}

func size(tokens []string) (n int) {
	for _, t := range tokens {
		n += len(t)
	}
	return n
}

// IsDocument reports whether a file holds prose.
func IsDocument(file string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown", ".rst", ".adoc", ".mediawiki", ".tex"}, strings.ToLower(path.Ext(file)))
}

func isCode(file, line string) bool {
	return strings.TrimSpace(line) != "" && !IsDocument(file) && !lexical.IsComment(line)
}
