package recall

import (
	"cmp"
	"context"
	"math"
	"slices"

	"precedent/internal/finding"
	"precedent/pipeline/internal/judge"
)

// Depth says how far down the candidates a reader wants to go.
type Depth standing

// The depths.
const (
	Shown   = Depth(back)    // for a person: those whose flaw is back
	Offered = Depth(related) // for a model: also those about code like this
	All     = Depth(moot)
)

// Limits says which candidates become precedents.
type Limits struct {
	MinConfidence float64
	PerHunk       int
	Depth         Depth
}

// repeatsFrom is the threshold if resemblance alone cannot make a precedent, and otherwise 0.
func (l Limits) repeatsFrom() float64 {
	if l.Depth == Shown && l.MinConfidence > resemblance {
		return l.MinConfidence
	}
	return 0
}

// Choice is an occurrence that is to be shown, and why.
type Choice struct {
	OccurrenceID int64
	Match        finding.Match

	path     string // of the finding
	standing standing
	members  []*thread
}

// perFile is how many precedents one file may have before the others' come first.
const perFile = 3

// Find returns the precedents of the change. A reader with little room takes
// them from the front: they are best first, but files take turns.
func (q Query) Find(ctx context.Context, limits Limits) (_ []*Choice, err error) {
	defer survive(&err)
	q.repeatsFrom = limits.repeatsFrom()
	c := newChooser(limits, len(q.Only) == 0, judge.NewChange(q.Files))
	if err := q.Weigh(ctx, c.add); err != nil {
		return nil, err
	}
	return c.result(), nil
}

// chooser gathers the precedents of a change, a part at a time.
type chooser struct {
	Limits
	diversify    bool
	change       *judge.Change
	choices      []*Choice
	byOccurrence map[int64]*Choice
}

func newChooser(limits Limits, diversify bool, change *judge.Change) *chooser {
	return &chooser{Limits: limits, diversify: diversify, change: change, byOccurrence: map[int64]*Choice{}}
}

func (ch *chooser) add(candidates []*Candidate) {
	for _, p := range ch.points(candidates) {
		next := p.choice()
		if at := slices.IndexFunc(p.members, func(t *thread) bool { return ch.byOccurrence[t.OccurrenceID] != nil }); at >= 0 {
			next = ch.byOccurrence[p.members[at].OccurrenceID].absorb(next)
		} else {
			ch.choices = append(ch.choices, next)
		}
		for _, t := range next.members {
			ch.byOccurrence[t.OccurrenceID] = next
		}
	}
}

func (ch *chooser) result() []*Choice {
	slices.SortStableFunc(ch.choices, func(a, b *Choice) int { return cmp.Compare(b.Match.Score, a.Match.Score) })
	if ch.diversify {
		takeTurns(ch.choices, func(c *Choice) (standing, []string) {
			return c.standing, []string{"from " + c.path, "for " + c.Match.Matched[0].File}
		})
	}
	for _, c := range ch.choices {
		c.Match.TimesRaised = timesRaised(c.members)
		for _, t := range c.members {
			if t.OccurrenceID == c.OccurrenceID {
				c.Match.SourceIDs = slices.Insert(c.Match.SourceIDs, 0, t.SourceID)
			} else {
				c.Match.SourceIDs = append(c.Match.SourceIDs, t.SourceID)
			}
		}
	}
	return ch.choices
}

// points returns those that one part is given.
func (ch *chooser) points(candidates []*Candidate) []*point {
	var points []*point
	for _, c := range candidates {
		for _, t := range c.threads {
			if v := c.weigh(t, ch.change, ch.Limits); Depth(v.standing) <= ch.Depth {
				points = append(points, &point{Candidate: c, verdict: v, score: ch.score(c, v), shown: t, members: []*thread{t}})
			}
		}
	}
	slices.SortStableFunc(points, func(a, b *point) int { return cmp.Compare(b.score, a.score) })
	points = fold(points)
	if ch.diversify {
		spreadOverPulls(points)
		takeTurns(points, func(p *point) (standing, []string) { return p.standing, []string{p.Path} })
	}
	return first(points, ch.PerHunk)
}

// score orders threads of one standing.
func (ch *chooser) score(c *Candidate, v verdict) float64 {
	if ch.diversify && v.standing == back {
		return v.confidence + c.Score/10
	}
	return c.Score
}

// spreadOverPulls moves back a point that is no repeat when a better one came
// from the same pull request: one review tends to say one thing.
func spreadOverPulls(points []*point) {
	const discount = 0.7
	worth, earlier := make(map[*point]float64, len(points)), map[int]float64{}
	for _, p := range points {
		worth[p] = p.score
		if p.shown.PR != 0 && !p.isRepeat() {
			worth[p] *= math.Pow(discount, earlier[p.shown.PR])
		}
		earlier[p.shown.PR]++
	}
	slices.SortStableFunc(points, func(a, b *point) int { return cmp.Compare(worth[b], worth[a]) })
}

// takeTurns orders items by their standing, and within each moves back the
// items of a file that has had its share. It otherwise keeps the order.
func takeTurns[T comparable](items []T, describe func(T) (standing, []string)) {
	standings := make(map[T]standing, len(items))
	for _, item := range items {
		standings[item], _ = describe(item)
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(standings[a], standings[b]) })
	turns, counts := make(map[T]int, len(items)), map[string]int{}
	for _, item := range items {
		_, files := describe(item)
		for _, file := range files {
			turns[item] += counts[file] / perFile
			counts[file]++
		}
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Or(cmp.Compare(standings[a], standings[b]), turns[a]-turns[b]) })
}

func (p *point) choice() *Choice {
	match := finding.Match{
		Score: math.Round(p.score*1e4) / 1e4,
		// Rounded down, so that none under the threshold reads as if it were on it.
		Confidence: min(math.Floor(p.confidence*100)/100, 0.99),
		Reason:     cmp.Or(p.verdict.reason, p.Candidate.reason()), Matched: p.verdict.matched, Back: p.standing == back,
	}
	if len(match.Matched) == 0 {
		match.Matched = p.Candidate.matched()
	}
	return &Choice{OccurrenceID: p.shown.OccurrenceID, Match: match, path: p.Path, standing: p.standing, members: p.members}
}

// absorb merges into c the same point as another part chose it, and returns c.
func (c *Choice) absorb(other *Choice) *Choice {
	worse := *other
	if cmp.Or(cmp.Compare(c.standing, other.standing), cmp.Compare(other.Match.Score, c.Match.Score)) > 0 {
		*c, worse = *other, *c
	}
	if worse.standing != c.standing {
		return c
	}
	for _, t := range worse.members {
		if !slices.ContainsFunc(c.members, func(known *thread) bool { return known.OccurrenceID == t.OccurrenceID }) {
			c.members = append(c.members, t)
		}
	}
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

// Join puts precedents that were found by their patterns after those whose code is repeated, and before the rest.
func Join(found, flaws []finding.Precedent, minConfidence float64) []finding.Precedent {
	for _, flaw := range flaws {
		same := func(p finding.Precedent) bool { return slices.Contains(p.SourceIDs, flaw.SourceID) }
		if at := slices.IndexFunc(found, same); flaw.Confidence < minConfidence || at >= 0 && found[at].Back {
			continue
		}
		found = slices.DeleteFunc(found, same)
		at := slices.IndexFunc(found, func(p finding.Precedent) bool { return !p.Back })
		if at < 0 {
			at = len(found)
		}
		found = slices.Insert(found, at, flaw)
	}
	return found
}
