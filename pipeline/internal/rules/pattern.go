package rules

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// pattern finds the lines that match text, and do not match unless.
type pattern struct{ text, unless string }

const (
	maxPatternBytes = 500
	// maxSteps bounds the work for each byte of a line, which a nested repeat multiplies.
	maxSteps = 1000
	// maxLineBytes bounds what is read of a line. Past it, code is minified or data.
	maxLineBytes = 1000
)

// matcher is a pattern that is ready for use.
type matcher struct {
	// A line that matches holds one of the clues, if there are any. Looking for
	// them first spares most patterns the cost of being compiled.
	clues    []string
	compiled func() (text, unless *regexp.Regexp)
}

// CheckPattern says what is wrong with a pattern and its exception, if anything.
func CheckPattern(text, unless string) error {
	if text == "" {
		if unless != "" {
			return fault.New(fault.InputInvalid, "an exception needs a pattern").WithHint("give a pattern too, or leave out unless")
		}
		return nil
	}
	for _, expression := range []string{text, unless} {
		if expression == "" {
			continue
		}
		if err := checkExpression(expression); err != nil {
			return fault.New(fault.InputInvalid, "the pattern %.60q %v", scrub.Clean(expression), err).
				WithHint(`write RE2 that matches within one line, such as \bmemcmp\(`)
		}
	}
	return nil
}

func checkExpression(expression string) error {
	if len(expression) > maxPatternBytes {
		return errors.New("is too long")
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if why := (*syntax.Error)(nil); errors.As(err, &why) {
		return errors.New("is not RE2: " + why.Code.String())
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxSteps {
		return errors.New("is too costly to run")
	}
	if strings.ContainsRune(expression, 0) {
		return errors.New("holds a NUL")
	}
	// These have nothing in common but that they are lines. With no code to test on, nothing else would stop such a pattern.
	if re := regexp.MustCompile(expression); re.MatchString("x") && re.MatchString("7") && re.MatchString("\tif (Total > 0) {") {
		return errors.New("matches every line")
	}
	return nil
}

// matcher prepares a pattern that has passed CheckPattern.
func (p pattern) matcher() *matcher {
	m := &matcher{compiled: sync.OnceValues(func() (text, unless *regexp.Regexp) {
		text, _ = regexp.Compile(p.text)
		if p.unless != "" {
			unless, _ = regexp.Compile(p.unless)
		}
		return text, unless
	})}
	if parsed, err := syntax.Parse(p.text, syntax.Perl); err == nil {
		m.clues = cluesOf(parsed)
	}
	return m
}

// cluesOf returns strings of which every match holds one, or nil if it knows of none.
func cluesOf(re *syntax.Regexp) (clues []string) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return []string{string(re.Rune)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return cluesOf(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := cluesOf(sub); shortest(other) > shortest(clues) {
				clues = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			other := cluesOf(sub)
			if other == nil {
				return nil
			}
			clues = append(clues, other...)
		}
	}
	return clues
}

func shortest(clues []string) int {
	if clues == nil {
		return 0
	}
	return len(slices.MinFunc(clues, func(a, b string) int { return len(a) - len(b) }))
}

// couldMatch takes one line or many.
func (m *matcher) couldMatch(code string) bool {
	return m.clues == nil || slices.ContainsFunc(m.clues, func(clue string) bool { return strings.Contains(code, clue) })
}

func (m *matcher) matches(line string) bool {
	if len(line) > maxLineBytes || !m.couldMatch(line) {
		return false
	}
	text, unless := m.compiled()
	return text != nil && text.MatchString(line) && (unless == nil || !unless.MatchString(line))
}
