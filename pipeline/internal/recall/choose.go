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
	// All fills each hunk's places with candidates under the threshold.
	All bool
}

// Choice is an occurrence that is to be shown, and why.
type Choice struct {
	OccurrenceID int64
	Match        finding.Match

	path      string // of the finding
	confident bool
}

// perFile is how many precedents one file may have before the others' come first.
const perFile = 3

// Find returns the precedents of the change. A reader with little room takes
// them from the front: they are best first, but files take turns.
func (q Query) Find(ctx context.Context, limits Limits) (_ []*Choice, err error) {
	defer survive(&err)
	c := newChooser(limits, len(q.Only) == 0)
	if err := q.Weigh(ctx, c.add); err != nil {
		return nil, err
	}
	return c.result(), nil
}

// chooser gathers the precedents of a change, a part at a time.
type chooser struct {
	Limits
	diversify    bool
	choices      []*Choice
	byOccurrence map[int64]*Choice
}

func newChooser(limits Limits, diversify bool) *chooser {
	return &chooser{Limits: limits, diversify: diversify, byOccurrence: map[int64]*Choice{}}
}

func (ch *chooser) add(candidates []*Candidate) {
	for _, p := range ch.points(candidates) {
		next := p.choice(ch.Limits)
		if at := slices.IndexFunc(p.members, func(id int64) bool { return ch.byOccurrence[id] != nil }); at >= 0 {
			next = ch.byOccurrence[p.members[at]].absorb(next)
		} else {
			ch.choices = append(ch.choices, next)
		}
		for _, id := range p.members {
			ch.byOccurrence[id] = next
		}
	}
}

func (ch *chooser) result() []*Choice {
	slices.SortStableFunc(ch.choices, func(a, b *Choice) int { return cmp.Compare(b.Match.Score, a.Match.Score) })
	if ch.diversify {
		takeTurns(ch.choices, func(c *Choice) (bool, []string) {
			return c.confident, []string{"from " + c.path, "for " + c.Match.Matched[0].File}
		})
	}
	return ch.choices
}

// points returns those that one part is given.
func (ch *chooser) points(candidates []*Candidate) []*point {
	if !ch.All {
		candidates = slices.DeleteFunc(candidates, func(c *Candidate) bool { return c.Confidence < ch.MinConfidence })
	}
	slices.SortStableFunc(candidates, func(a, b *Candidate) int { return cmp.Compare(b.Score, a.Score) })
	points := fold(candidates, ch.MinConfidence)
	if ch.diversify {
		spreadOverPulls(points)
		takeTurns(points, func(p *point) (bool, []string) {
			return p.Confidence >= ch.MinConfidence, []string{p.Path}
		})
	}
	return first(points, ch.PerHunk)
}

// spreadOverPulls moves back a point that is no repeat when a better one came
// from the same pull request: one review tends to say one thing.
func spreadOverPulls(points []*point) {
	const discount = 0.7
	worth, earlier := make(map[*point]float64, len(points)), map[int]float64{}
	for _, p := range points {
		worth[p] = p.Score
		if p.shown.PR != 0 && !p.isRepeat() {
			worth[p] *= math.Pow(discount, earlier[p.shown.PR])
		}
		earlier[p.shown.PR]++
	}
	slices.SortStableFunc(points, func(a, b *point) int { return cmp.Compare(worth[b], worth[a]) })
}

// takeTurns puts confident items first, and among each sort moves back the
// items of a file that has had its share. It otherwise keeps the order.
func takeTurns[T comparable](items []T, describe func(T) (confident bool, files []string)) {
	turns, counts := make(map[T]int, len(items)), map[string]int{}
	for _, confidentNow := range []bool{true, false} {
		for _, item := range items {
			confident, files := describe(item)
			if confident != confidentNow {
				continue
			}
			if !confident {
				turns[item] = 2 * len(items)
			}
			for _, file := range files {
				turns[item] += counts[file] / perFile
				counts[file]++
			}
		}
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(turns[a], turns[b]) })
}

func (p *point) choice(limits Limits) *Choice {
	return &Choice{
		OccurrenceID: p.shown.OccurrenceID, path: p.Path, confident: p.Confidence >= limits.MinConfidence,
		Match: finding.Match{
			Score: math.Round(p.Score*1e4) / 1e4,
			// Rounded down, so that none under the threshold reads as if it were on it.
			Confidence: min(math.Floor(p.Confidence*100)/100, 0.99),
			Reason:     p.reason(), TimesRaised: p.times, Matched: p.matched(),
		},
	}
}

// absorb merges into c the same point as another part chose it, and returns c.
func (c *Choice) absorb(other *Choice) *Choice {
	worse := *other
	if other.confident && !c.confident || other.confident == c.confident && other.Match.Score > c.Match.Score {
		*c, worse = *other, *c
	}
	if worse.confident != c.confident {
		return c
	}
	c.Match.TimesRaised = max(c.Match.TimesRaised, worse.Match.TimesRaised)
	for _, run := range worse.Match.Matched {
		// Neighbouring parts of a long hunk share lines.
		if !slices.ContainsFunc(c.Match.Matched, func(m finding.Matched) bool {
			return m.Line <= run.EndLine && run.Line <= m.EndLine && m.File == run.File
		}) {
			c.Match.Matched = append(c.Match.Matched, run)
		}
	}
	return c
}
