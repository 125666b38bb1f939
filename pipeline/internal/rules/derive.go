package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
)

// commentLine is a line in which a name is only spoken of.
const commentLine = `^\s*(//|/?\*|# )`

// lineWithText is a line that may hold a string or a comment.
const lineWithText = `["']|//|/\*|# |^\s*\*`

// habitPatterns proposes the ways of writing that the sources object to.
func habitPatterns(sources []*source, ask judge.Ask) (patterns []pattern) {
	stock := map[string]bool{}
	for _, s := range sources {
		if s.ask.Key == ask.Key {
			for _, text := range s.ask.Patterns {
				stock[text] = true
			}
		}
	}
	texts := slices.Sorted(maps.Keys(stock))
	if len(texts) > len(ask.Patterns) {
		// The sources object to several habits, which their rule can look for together.
		texts = slices.Insert(texts, 0, strings.Join(texts, "|"))
	}
	for _, text := range texts {
		switch {
		case ask.Anywhere || strings.Contains(text, "//"):
			patterns = append(patterns, pattern{text: text})
		case ask.Spacing:
			patterns = append(patterns, pattern{text, lineWithText})
		default:
			patterns = append(patterns, pattern{text, commentLine})
		}
	}
	return patterns
}

// namePatterns proposes the names that the sources' fixes take out, or that their words object to.
func namePatterns(sources []*source, ask judge.Ask) (patterns []pattern) {
	unless := commentLine
	if ask.Wanted != "" {
		unless += `|\b` + regexp.QuoteMeta(ask.Wanted) + `\b`
	}
	const mostTokens = 3
	for _, text := range first(agreedFlaws(sources, ask), mostTokens) {
		patterns = append(patterns, pattern{text, unless})
	}
	return patterns
}

// agreedFlaws returns expressions for the flaws that the pull requests agree on, the commonest first, and then the most exact.
func agreedFlaws(sources []*source, ask judge.Ask) []string {
	having := map[string][]*source{}
	for _, s := range sources {
		for _, text := range s.flaws(ask) {
			having[text] = append(having[text], s)
		}
	}
	maps.DeleteFunc(having, func(_ string, some []*source) bool { return pulls(some) < min(pulls(sources), 2) })
	return slices.SortedFunc(maps.Keys(having), func(a, b string) int {
		return cmp.Or(len(having[b])-len(having[a]), len(b)-len(a), strings.Compare(a, b))
	})
}

// flaws returns an expression for each name of the flagged lines that is at
// fault, alone and with the punctuation on either side of it.
func (s *source) flaws(ask judge.Ask) (texts []string) {
	if s.InProse {
		return nil
	}
	for _, line := range s.Lines {
		tokens := judge.Tokens([]string{line})
		for i, name := range tokens {
			replaced := ask.Wanted != "" && name != ask.Wanted && judge.Related(name, ask.Wanted)
			objected := slices.Contains(s.Named, name) && (s.Against || ask.Wanted != "") || name == s.ask.Unwanted
			if !s.Shares(name) || !replaced && !objected && !slices.Contains(s.Removed, name) {
				continue
			}
			word := `\b` + regexp.QuoteMeta(name)
			alone := word + `\b`
			if i+1 < len(tokens) && strings.Contains("(.", tokens[i+1]) {
				alone = word + `\` + tokens[i+1]
			}
			texts = append(texts, alone)
			if i > 1 && tokens[i-1] == "." && lexical.IsName(tokens[i-2]) {
				texts = append(texts, `\b`+regexp.QuoteMeta(tokens[i-2])+`\.`+strings.TrimPrefix(alone, `\b`))
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
