package judge

import (
	"slices"
	"strings"
	"sync"
)

var concernWordings = sync.OnceValues(func() (wordings []*phrase, clues [][]string) {
	for _, c := range concerns {
		wordings, clues = append(wordings, newPhrase(c.wording)), append(clues, strings.Fields(c.clues))
	}
	return wordings, clues
})

func concernAt(i int, against bool) Ask {
	c := concerns[i]
	wordings, _ := concernWordings()
	ask := Ask{Key: c.text, Strength: c.strength, Patterns: c.patterns, Anywhere: c.anywhere, wording: wordings[i]}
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
	text, said := r.opening, r.said
	for _, name := range r.openingNames {
		if strings.Contains(name, "_") && name != "snake_case" {
			text = strings.ReplaceAll(text, name, "x") // sanitize_path is not a request to sanitise.
		}
	}
	if text != r.opening {
		said = sift(strings.ToLower(text))
	}
	wordings, clues := concernWordings()
	for i := range concerns {
		if concerns[i].codeOnly && r.InProse || !said.Holds(clues[i]...) {
			continue
		}
		if at := wordings[i].index(said); at >= 0 && (r.Words <= openingWords || requestedAt(said.Text(), at)) {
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
	whole := sift(said[start:at] + sentence)
	return whole.Holds("?") || cues().request.in(whole) || cues().against.in(whole)
}
