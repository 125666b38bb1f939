package judge

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var concernWordings = sync.OnceValue(func() []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(concerns))
	for i, c := range concerns {
		compiled[i] = regexp.MustCompile(c.wording)
	}
	return compiled
})

func concernAt(i int, against bool) Ask {
	c := concerns[i]
	ask := Ask{Key: c.text, Strength: c.strength, Patterns: c.patterns, Anywhere: c.anywhere, wording: concernWordings()[i]}
	ask.Layout, ask.Naming = c.layout, c.naming
	if against && c.opposite != "" {
		ask.Key = c.opposite
	}
	return ask
}

func concernAsk(text string, against bool) Ask {
	return concernAt(slices.IndexFunc(concerns, func(c concern) bool { return c.text == text }), against)
}

func (r *Reading) concernAsks() (asks []Ask) {
	said := r.opening
	for _, name := range Named(said) {
		if strings.Contains(name, "_") && name != "snake_case" {
			said = strings.ReplaceAll(said, name, "x") // sanitize_path is not a request to sanitise.
		}
	}
	said = strings.ToLower(said)
	for i, c := range concerns {
		if c.codeOnly && r.InProse || !hasClue(said, c.clues) {
			continue
		}
		if at := concernWordings()[i].FindStringIndex(said); at != nil && (r.Words <= openingWords || requestedAt(said, at[0])) {
			asks = append(asks, concernAt(i, r.Against))
		}
	}
	if changed := slices.Concat(r.Removed, r.Added); r.InProse && len(changed) > 0 && strings.Trim(strings.Join(changed, ""), ".") == "" {
		asks = append(asks, concernAsk(fullStop, len(r.Removed) > 0))
	}
	// Whatever else is said of a copyright line, it is about the name and the year.
	if !slices.ContainsFunc(asks, func(a Ask) bool { return a.Layout }) && strings.Contains(r.Lines[len(r.Lines)-1], "Copyright") {
		asks = append(asks, Ask{Key: "Give a copyright notice the right name and year.", Strength: 0.9, Anywhere: true})
	}
	return asks
}

// requestedAt reports whether the sentence around a place asks for something.
// A long comment mentions much that it only explains.
func requestedAt(said string, at int) bool {
	start := max(strings.LastIndex(said[:at], ". "), 0)
	sentence, _, _ := strings.Cut(said[at:], ". ")
	sentence = said[start:at] + sentence
	return strings.Contains(sentence, "?") || cues().request.MatchString(sentence) || cues().against.MatchString(sentence)
}

func hasClue(said, clues string) bool {
	for clue := range strings.FieldsSeq(clues) {
		if strings.Contains(said, clue) {
			return true
		}
	}
	return false
}
