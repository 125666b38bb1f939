package recall

import (
	"cmp"
	"context"
	"math"
	"slices"

	"precedent/internal/finding"
)

// Limits says which candidates become precedents.
type Limits struct {
	MinConfidence float64
	PerHunk       int
}

// Choice is an occurrence that is to be shown, and why.
type Choice struct {
	OccurrenceID int64
	Match        finding.Match
}

// Find returns the precedents of the change, best first.
func (q Query) Find(ctx context.Context, limits Limits) ([]Choice, error) {
	var all []Choice
	err := q.Weigh(ctx, func(candidates []*Candidate) {
		slices.SortStableFunc(candidates, func(a, b *Candidate) int { return cmp.Compare(b.Score, a.Score) })
		n := 0
		for _, c := range candidates {
			if c.Confidence >= limits.MinConfidence && n < limits.PerHunk {
				w := c.part.windows[c.window]
				all = append(all, Choice{c.Raised[0].OccurrenceID, finding.Match{
					Score: c.Score, Confidence: math.Round(c.Confidence*100) / 100, Reason: "similar code", TimesRaised: c.Times,
					Matched: c.part.matched(w.lines[0], w.lines[len(w.lines)-1]),
				}})
				n++
			}
		}
	})
	return all, err
}
