// Package rules learns the points that a team keeps raising, tests their
// patterns against the repo's past, and applies them to a change.
package rules

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/together"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// source is as much of a thread as learning needs.
type source struct {
	*judge.Reading
	id       int64
	sourceID string
	// pull is its pull request. A thread that names none counts as one of its own.
	pull         int64
	path, author string
	at           time.Time
	outcome      finding.Outcome
	// refused is set when it was dismissed for a reason that could hold again.
	refused bool
	// lesson and point are a model's: its wording of the thread, and the group that it put it in.
	lesson scrub.Text
	point  int64

	lexicon *lexicon
	vector  vector
	ask     judge.Ask
	// askShare is how much of the vector stands for the ask.
	askShare float64
}

// History gathers threads, and finds the points that recur among them.
type History struct {
	sources []*source
	lexicon *lexicon
	newest  time.Time
}

// NewHistory returns an empty history.
func NewHistory() *History { return &History{lexicon: newLexicon()} }

// readSource takes a thread, with a model's verdict on it if there is one. It returns nil if no rule can come of it.
func readSource(t *store.Judged) *source {
	if t.Own && (t.Outcome == finding.Unknown || finding.MadeByRule(t.Category)) {
		return nil // What we say ourselves is no rule until the team has answered it.
	}
	s := &source{
		Reading: judge.Read(&t.Thread), id: t.ID, sourceID: t.SourceID, pull: cmp.Or(int64(t.PR), -t.ID),
		path: t.File, author: t.Author, at: t.CreatedAt, outcome: t.Outcome, lesson: t.Verdict.Lesson, point: t.Verdict.Point,
	}
	switch v := t.Verdict; {
	case v.Kind == "" && (s.Kind == finding.Chatter || s.Rewording || s.Query), v.Kind != "" && v.Kind != finding.Lesson:
		return nil
	case v.Compared && v.Point == 0:
		return nil // A model has found nothing like it.
	}
	s.refused = t.Outcome == finding.Dismissed && outcome.Explains(t.OutcomeNote)
	return s
}

// add takes what readSource returned.
func (h *History) add(s *source) {
	if s == nil {
		return
	}
	s.lexicon, s.vector = h.lexicon, h.lexicon.read(s.Reading, cmp.Or(s.lesson.String(), s.Prose))
	s.Compact()
	h.sources = append(h.sources, s)
	if s.at.After(h.newest) && s.at.Before(time.Now()) {
		h.newest = s.at
	}
}

// A group is threads that make one point.
type group struct {
	members []*source
	sum     map[int32]float32
	// sketch has a bit for each term of sum, which other terms share. It spares most look-ups.
	sketch [8]uint64
	point  int64
	// against and askKey are those of its first member.
	against bool
	askKey  string
	// compared is the last thread that was compared with it, which may share several of its terms.
	compared *source
}

func (g *group) add(s *source) {
	g.members = append(g.members, s)
	s.vector.addTo(g.sum)
	for _, w := range s.vector {
		g.sketch[w.term>>6&7] |= 1 << (w.term & 63)
	}
}

func (g *group) dot(v vector) (total float32) {
	for _, w := range v {
		if g.sketch[w.term>>6&7]>>(w.term&63)&1 != 0 {
			total += w.weight * g.sum[w.term]
		}
	}
	return total
}

const (
	// askShare is the most of a vector that its ask takes. In a long history, a
	// narrow ask is then enough to join a group, and a broad one needs words too.
	askShare = 0.56
	// A thread is compared with the groups that share a term of at least this weight.
	heavy = 0.12
	// groupsPerTerm keeps the time for each thread from growing with the history.
	groupsPerTerm = 48
)

// alike is how near one of n threads must be to the members of a group, on
// average. The more threads there are, the nearer some come by chance.
func alike(n int) float32 { return float32(min(max(0.075*math.Log(float64(n))-0.1, 0.24), 0.47)) }

// groups puts each thread into the group that it is most like, or into a new
// one. The clearest threads go first, so that groups form around them.
func (h *History) groups(ctx context.Context) ([]*group, error) {
	h.weigh()
	slices.SortStableFunc(h.sources, func(a, b *source) int {
		return cmp.Or(cmp.Compare(math.Round(b.askShare*10), math.Round(a.askShare*10)), cmp.Compare(a.Words, b.Words))
	})
	var all []*group
	byTerm, byPoint := map[int32][]*group{}, map[int64]*group{}
	for _, s := range h.sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		g := byPoint[s.point]
		if s.point == 0 {
			g = s.nearest(byTerm, alike(len(h.sources)))
		}
		if g == nil {
			g = &group{sum: map[int32]float32{}, point: s.point, against: s.Against, askKey: s.ask.Key}
			all = append(all, g)
		}
		g.add(s)
		if s.point != 0 {
			byPoint[s.point] = g
			continue
		}
		for _, w := range s.vector {
			if w.weight >= heavy && !slices.Contains(byTerm[w.term], g) {
				byTerm[w.term] = admit(byTerm[w.term], g)
			}
		}
	}
	return all, nil
}

// admit adds a group to those of a term. If they are too many, the oldest of the smallest leaves.
func admit(groups []*group, g *group) []*group {
	if len(groups) == groupsPerTerm {
		smallest := slices.MinFunc(groups, func(a, b *group) int { return len(a.members) - len(b.members) })
		groups = slices.DeleteFunc(groups, func(other *group) bool { return other == smallest })
	}
	return append(groups, g)
}

func (s *source) nearest(byTerm map[int32][]*group, best float32) (nearest *group) {
	for _, w := range s.vector {
		if w.weight < heavy {
			continue
		}
		for _, g := range byTerm[w.term] {
			if g.compared == s {
				continue
			}
			g.compared = s
			if s.Against != g.against && s.ask.Key != g.askKey {
				continue // One wants what the other objects to.
			}
			if near := g.dot(s.vector) / float32(len(g.members)); near > best {
				best, nearest = near, g
			}
		}
	}
	return nearest
}

// weigh finishes the vectors. Each thread's ask is its strongest that was made on
// another pull request too, if there is one.
func (h *History) weigh() {
	firstPull, recurs := map[string]int64{}, map[string]bool{}
	for _, s := range h.sources {
		for _, ask := range s.Asks {
			if pull, seen := firstPull[ask.Key]; !seen {
				firstPull[ask.Key] = s.pull
			} else if pull != s.pull {
				recurs[ask.Key] = true
			}
		}
	}
	together.Each(len(h.sources), func(i int) { h.sources[i].vector = h.lexicon.weigh(h.sources[i].vector, len(h.sources)) })
	for _, s := range h.sources {
		if len(s.Asks) == 0 {
			continue
		}
		at := max(slices.IndexFunc(s.Asks, func(ask judge.Ask) bool { return recurs[ask.Key] }), 0)
		// In a long comment, the ask is less often the whole point.
		const brief, long = 30, 90
		if s.ask = s.Asks[at]; !recurs[s.ask.Key] && s.ask.Strength < judge.Firm {
			continue
		}
		s.askShare = askShare * min(s.ask.Strength/0.85, 1) / (1 + float64(max(s.Words-brief, 0))/long)
		for i := range s.vector {
			s.vector[i].weight *= float32(math.Sqrt(1 - s.askShare))
		}
		s.vector = slices.Insert(s.vector, 0, weighted{h.lexicon.id(s.ask.Key), float32(math.Sqrt(s.askShare))})
	}
}
