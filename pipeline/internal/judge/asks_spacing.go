package judge

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A habit is a way of spacing code that some teams object to.
type habit struct {
	text    string
	pattern *regexp.Regexp
	// A comment must mention this, if it is set, as other teams want the habit.
	mention string
}

var habits = sync.OnceValue(func() []habit {
	const keyword = `\b(if|for|while|switch|catch)`
	return []habit{
		// The while(0) that ends a macro is an idiom, and no loop.
		{"Put a space between a keyword and its parenthesis.", regexp.MustCompile(keyword + `\(([^0]|$)`), ""},
		{"Put spaces around operators and after commas.", regexp.MustCompile(`\w,[A-Za-z_&*]`), ""},
		{"Put spaces around operators and after commas.", regexp.MustCompile(`[\w\])]([-+*=!<>]=|&&|\|\|)\w|^[^(]*\w=\w.*;`), ""},
		{"Put spaces around operators and after commas.", regexp.MustCompile(`[\w\])]\+\w`), ""},
		{"Put a space before an opening brace.", regexp.MustCompile(`\)\{`), ""},
		{"Put a space after the start of a comment.", regexp.MustCompile(`(^|\s)//\w`), ""},
		{"Put the asterisk of a pointer next to its name.", regexp.MustCompile(`\w ?\*+ [A-Za-z_]\w*\s*[,)=;]`), "*"},
		{"Put no space between a keyword and its parenthesis.", regexp.MustCompile(keyword + ` \(`), "`if"},
	}
})

// spacingAsks finds the habit that a fix of white space took out, or that the
// flagged line has when the comment only speaks of spaces.
func (r *Reading) spacingAsks() []Ask {
	respaced := r.Respaced()
	if respaced && r.Words <= openingWords && !r.InProse && len(r.Lines) == len(r.Fix) && !slices.EqualFunc(r.Lines, r.Fix, sameIndent) {
		return []Ask{concernAsk(indent, false)}
	}
	if r.InProse || !respaced && (r.Fixed || !r.said.Holds("spacing", "space") || r.Words > openingWords) {
		return nil
	}
	for _, h := range habits() {
		count := func(lines []string) (n int) {
			for _, line := range lines {
				n += len(h.pattern.FindAllString(line, -1))
			}
			return n
		}
		if count(r.Lines) > count(r.Fix) && (respaced || r.said.Holds(h.mention)) {
			return []Ask{{Key: h.text, Strength: 0.97, Layout: true, Spacing: true, wording: spaces, Patterns: []string{h.pattern.String()}}}
		}
	}
	return nil
}

func sameIndent(a, b string) bool {
	return a[:len(a)-len(strings.TrimLeft(a, " \t"))] == b[:len(b)-len(strings.TrimLeft(b, " \t"))]
}

var spaces = newPhrase(`\bspac(es?|ing) (after|before|around|between)`)
