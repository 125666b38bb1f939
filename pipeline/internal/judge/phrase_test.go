package judge

import (
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
)

// example writes something that re matches, but for what it asks of its surroundings.
func example(random *rand.Rand, re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return string(re.Rune[random.IntN(len(re.Rune))])
	case syntax.OpAnyCharNotNL:
		return " "
	case syntax.OpAlternate:
		return example(random, re.Sub[random.IntN(len(re.Sub))])
	case syntax.OpQuest, syntax.OpStar, syntax.OpRepeat:
		if re.Min == 0 && random.IntN(2) == 0 {
			return ""
		}
	}
	for _, sub := range re.Sub {
		text += example(random, sub)
	}
	return text
}

func TestAPhraseIsFoundWhereItsExpressionIs(t *testing.T) {
	t.Parallel()
	random, cue := rand.New(rand.NewPCG(1, 1)), cues()
	wordings, _ := concernWordings()
	for _, p := range slices.Concat(wordings, []*phrase{cue.request, cue.against, cue.query, cue.typo, cue.convention, cue.callsFor, cue.instead, spaces}) {
		parsed, err := syntax.Parse(p.anywhere().String(), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		found := 0
		for range 100 {
			var text strings.Builder
			for range 1 + random.IntN(3) {
				part := example(random, parsed)
				text.WriteString([]string{"", " ", "x", "é", "so. "}[random.IntN(5)] + part[:max(len(part)-random.IntN(2), 0)])
			}
			want := -1
			if at := p.anywhere().FindStringIndex(text.String()); at != nil {
				want, found = at[0], found+1
			}
			if got := p.index(sift(text.String())); got != want {
				t.Fatalf("%s in %q: at %d, want %d", p.anywhere(), &text, got, want)
			}
		}
		if found == 0 {
			t.Errorf("no example matched %s", p.anywhere())
		}
	}
}
