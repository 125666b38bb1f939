package eval

import (
	"cmp"
	_ "embed"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/config"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/lexical"
)

// unrelatedText holds short pieces of code on subjects that few repos share,
// each after a line "-- name". Another repo's stored code would be more like
// real life, but it is not ours to send to a provider.
//
//go:embed unrelated.txt
var unrelatedText string

type snippet struct{ path, code string }

// unrelated leaves off an extension that is never sent, which would make silence certain.
func unrelated(privacy config.Privacy) (snippets []snippet) {
	for _, part := range strings.Split("\n"+strings.ReplaceAll(unrelatedText, "\r", ""), "\n-- ")[1:] {
		name, code, _ := strings.Cut(part, "\n")
		if privacy.Withholds(name) {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		snippets = append(snippets, snippet{probeFolder + name, strings.TrimSpace(code)})
	}
	return snippets
}

// probeFolder is where made-up changes live, so that no path gives a copy away.
const probeFolder = "precedent-eval/"

// bury puts code in the middle of the nth haystack of unrelated code.
func bury(code string, hay []snippet, n int) string {
	pick := func(k int) string { return hay[(4*n+k)%len(hay)].code }
	return strings.Join([]string{pick(0), pick(1), code, pick(2), pick(3)}, "\n")
}

// Code under these sizes, such as a lone brace or an import, is not meant to
// match anything; code over them is a whole file.
const (
	minCopyTokens = 12
	minCopyNames  = 3
	maxCopyLines  = 40
	maxCopyBytes  = 4000
)

func worthCopying(code string) bool {
	tokens, names := 0, map[string]bool{}
	for token := range lexical.Scan(code) {
		tokens++
		if token.Kind == lexical.Name && lexical.Commonness(token.Text) == lexical.Distinctive {
			names[token.Text] = true
		}
	}
	return tokens >= minCopyTokens && len(names) >= minCopyNames && len(code) <= maxCopyBytes && strings.Count(code, "\n") < maxCopyLines
}

var disguises = []struct {
	name  string
	apply func(code string) string
	rate  func(*admission.Scores) *admission.Rate
}{
	{"verbatim", strings.Clone, func(s *admission.Scores) *admission.Rate { return &s.Verbatim }},
	{"reformatted", reformat, func(s *admission.Scores) *admission.Rate { return &s.Reformatted }},
	{"renamed", rename, func(s *admission.Scores) *admission.Rate { return &s.Renamed }},
	{"edited", edit, func(s *admission.Scores) *admission.Rate { return &s.Edited }},
}

// reformat keeps every token, and changes the indentation, the spacing and
// where lines break.
func reformat(code string) string {
	var b strings.Builder
	b.WriteString("  ")
	var last lexical.Token
	commas := 0
	for token := range lexical.Scan(code) {
		if last.Text == "," {
			commas++
		}
		switch {
		case last.Text == "":
		case token.Line > last.Line && token.Line%2 == 0, last.Text == "," && commas%2 == 1:
			b.WriteString("\n  ")
		case token.Kind != lexical.Punct && last.Kind != lexical.Punct, last.Text == "(", token.Text == ")":
			b.WriteString(" ")
		}
		b.WriteString(token.Text)
		last = token
	}
	return b.String()
}

var freshNames = []string{"subject", "holder", "scratch"}

// rename gives new names to the three most used names that look like
// variables: not keywords, not called, and not after a dot.
func rename(code string) string {
	tokens := slices.Collect(lexical.Scan(code))
	uses, fixed := map[string]int{}, map[string]bool{}
	for i, token := range tokens {
		if token.Kind != lexical.Name || lexical.Commonness(token.Text) == lexical.Keyword {
			continue
		}
		uses[token.Text]++
		if i > 0 && tokens[i-1].Text == "." || i+1 < len(tokens) && tokens[i+1].Text == "(" || !unicode.IsLower([]rune(token.Text)[0]) {
			fixed[token.Text] = true
		}
	}
	maps.DeleteFunc(uses, func(name string, _ int) bool { return fixed[name] })
	names := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	return rewrite(code, func(_ int, token lexical.Token) string {
		if i := slices.Index(names, token.Text); i >= 0 && i < len(freshNames) {
			return freshNames[i]
		}
		return token.Text
	})
}

// edit changes the first name or number past the middle, and adds a line.
func edit(code string) string {
	middle, changed := len(slices.Collect(lexical.Scan(code)))/2, false
	lines := strings.Split(rewrite(code, func(i int, token lexical.Token) string {
		if changed || i < middle || token.Kind == lexical.Punct {
			return token.Text
		}
		changed = true
		if token.Kind == lexical.Number {
			return token.Text + "7"
		}
		return "fallback"
	}), "\n")
	return strings.Join(slices.Insert(lines, (len(lines)+1)/2, "    visits += 1"), "\n")
}

// rewrite replaces each token, and keeps what lies between them.
func rewrite(code string, replace func(i int, token lexical.Token) string) string {
	var b strings.Builder
	rest, i := code, 0
	for token := range lexical.Scan(code) {
		between, after, _ := strings.Cut(rest, token.Text)
		b.WriteString(between + replace(i, token))
		rest, i = after, i+1
	}
	return b.String() + rest
}
