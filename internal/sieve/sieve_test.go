package sieve

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEveryPartOfATextPassesAndMostOthersDoNot(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	word := func(n int) string {
		letters := make([]byte, n)
		for i := range letters {
			letters[i] = "abcdefghijKLMNOPQRSTuvwxyz _(\xc3"[random.IntN(30)]
		}
		return string(letters)
	}
	for _, run := range []int{3, 4} {
		passed := 0
		for size := range 400 {
			text := word(size)
			s, from := New(text, run), random.IntN(size+1)
			part := text[from:min(from+random.IntN(9), size)]
			if !s.Holds(part) || !s.MayHold(strings.ReplaceAll(part, "K", "k")) {
				t.Fatalf("%q was turned away from %q", part, text)
			}
			if s.MayHold(word(6)) {
				passed++
			}
		}
		if passed > 4 {
			t.Errorf("with runs of %d, %d of 400 other words passed", run, passed)
		}
	}
}
