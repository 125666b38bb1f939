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
	said := strings.ToLower(r.opening)
	for i, c := range concerns {
		if (!c.codeOnly || !r.InProse) && hasClue(said, c.clues) && concernWordings()[i].MatchString(said) {
			asks = append(asks, concernAt(i, r.Against))
		}
	}
	if changed := slices.Concat(r.Removed, r.Added); r.InProse && len(changed) > 0 && strings.Trim(strings.Join(changed, ""), ".") == "" {
		asks = append(asks, concernAsk(fullStop, len(r.Removed) > 0))
	}
	// Whatever is said of a copyright line, it is about the name and the year.
	if strings.Contains(r.Lines[len(r.Lines)-1], "Copyright") {
		asks = append(asks, Ask{Key: "Give a copyright notice the right name and year.", Strength: 0.9, Anywhere: true})
	}
	return asks
}

func hasClue(said, clues string) bool {
	for clue := range strings.FieldsSeq(clues) {
		if strings.Contains(said, clue) {
			return true
		}
	}
	return false
}
