package recall

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func randomly[T any](n int, next func() T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = next()
	}
	return items
}

func TestBitsAreCountedAlikeOnEveryProcessor(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		words, findings := 8+4*random.IntN(8), 4*random.IntN(blockSize/4+1)+random.IntN(4)/3
		c := &comparison{randomly(words, random.Uint64), randomly(words*findings, random.Uint64), words, 0, 240 + random.Uint32N(40)}
		got, want := sift(make([]rival, findings), c), make([]rival, findings)
		if want = want[:siftGo(want, c)]; !slices.Equal(got, want) {
			t.Fatalf("sifted %v, want %v", got, want)
		}
		c.weight, c.limit = 2, uint32(32*words+480+random.IntN(40))
		if got, want = narrow(got, c), want[:narrowGo(want, c)]; !slices.Equal(got, want) {
			t.Fatalf("narrowed to %v, want %v", got, want)
		}
	}
}

func TestRowsAreScoredAlikeOnEveryProcessor(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	few := func() uint32 { return random.Uint32N(3) }
	score := func() float32 { return random.Float32() * float32(random.IntN(3)*random.IntN(3)*random.IntN(9)) }
	for range 2000 {
		n := 1 + random.IntN(2*bandWidth+1)
		got := cellRow{make([]float32, n+2), randomly(n+2, score), randomly(n, few), randomly(n, few), few(), few(), 3 * random.Float32()}
		want := got
		want.cells = make([]float32, n+2)
		if a, b := got.fill(), want.fillFrom(0); a != b || !slices.Equal(got.cells, want.cells) {
			t.Fatalf("got %v with a best of %v, want %v and %v", got.cells, a, want.cells, b)
		}
	}
}

func TestTermsAreSortedAtAnyLength(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{0, 127, 128, 5000} {
		terms := randomly(n, func() term { return term(random.Uint32() >> random.IntN(32)) })
		want := slices.Sorted(slices.Values(terms))
		if sortTerms(terms); !slices.Equal(terms, want) {
			t.Errorf("%d terms are out of order", n)
		}
	}
}
