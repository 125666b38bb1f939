package rules

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"precedent/internal/sieve"
)

func TestCluesNeverHideAMatch(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts []string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	matched := 0
	for range 3000 {
		text := join([]string{"a", "ab", "abab", "K", "é", "|", "(", ")", "(?i)", "?", "*", "+", "{2}", "{0,1}", `\b`, "[ab]", "[Kk]", "^", "$", "."}, 7)
		plain, err := regexp.Compile(text)
		if err != nil {
			continue
		}
		m := pattern{text: text}.matcher()
		for range 20 {
			line := join([]string{"a", "b", "abab", "A", "k", "K", "\u212a", "é", "É", " "}, 6)
			if want := plain.MatchString(line); m.matches(line) != want || want && m.clues != nil && !sieve.New(line, 4).Holds(m.clues...) {
				t.Fatalf("%q on %q: want %t", text, line, want)
			} else if want && m.clues != nil {
				matched++
			}
		}
	}
	if matched < 500 {
		t.Errorf("only %d matches went by a clue", matched)
	}
}

func TestWhatAGlobCovers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		glob, path string
		want       bool
	}{
		{"*.go", "a/b/c.go", true}, {"*.go", "a/c.got", false},
		{"docs", "site/docs/a.md", true}, {"docs/", "docs/a.md", true}, {"docs", "docs2/a.md", false},
		{"src/api", "src/api/v1/a.ts", true}, {"src/api", "old/src/api/a.ts", false},
		{"./docs", "docs/a.md", true}, {"./docs", "site/docs/a.md", false}, {"src/*.c", "./src/a.c", true},
		{"**/*{.c,.h}", "a.h", true},
	} {
		if covers(c.glob, c.path) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
