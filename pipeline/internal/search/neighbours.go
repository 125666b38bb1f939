package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
)

const (
	graphFiles = 60
	graphHits  = 200
	// indirectCallers is how many direct callers an impact question follows one step further.
	indirectCallers = 5
)

// target is what a question about the graph is about.
type target struct {
	name string
	// only picks the definitions meant; nil means any with the name.
	only func(definition) bool
	// defined is nil for a name that the repo uses and does not define.
	defined *definition
	sure    bool
}

// pickTarget prefers a name as the query spells it, defined here or not, to the best symbol.
func (s *searcher) pickTarget(ctx context.Context, symbolHits []hit) (target, error) {
	names := slices.Clone(s.names)
	if subject := s.subject(); len(subject) == 1 {
		names = append(names, name{name: subject[0]})
	}
	// In Client.Start the question is about Start.
	names = slices.DeleteFunc(names, func(n name) bool {
		return slices.ContainsFunc(s.names, func(other name) bool { return other.owner == n.name })
	})
	var terms []codeindex.Term
	for _, n := range names {
		terms = append(terms, codeindex.MentionTerm(n.name))
	}
	if err := s.index.LoadPostings(ctx, terms); err != nil {
		return target{}, err
	}
	for i, n := range names {
		t := target{name: n.name, sure: true}
		if at := slices.IndexFunc(symbolHits, func(h hit) bool { return h.symbol.Name == n.name }); at >= 0 {
			if t.defined = &symbolHits[at].symbol.definition; n.owner != "" && ownedBy(s.index, n.owner)(*t.defined) {
				t.only = ownedBy(s.index, n.owner)
			}
		}
		if t.defined != nil || len(s.index.Postings(terms[i])) > 0 {
			return t, nil
		}
	}
	// A name that shares a word with the question is not what it asks about.
	if len(symbolHits) == 0 || 2*symbolHits[0].symbol.covered <= len(s.symbolTerms()) || len(s.names) > 0 && !symbolHits[0].symbol.exact {
		return target{}, nil
	}
	top := symbolHits[0].symbol
	return target{name: top.Name, only: top.is, defined: &top.definition, sure: top.exact}, nil
}

func (d definition) is(other definition) bool { return d.site == other.site }

func ownedBy(index *codeindex.Reader, owner string) func(definition) bool {
	return func(d definition) bool { return qualifies(owner, index.Files[d.file].Path, d) }
}

// addNeighbours adds what the intent wants of the graph around its target.
func (s *searcher) addNeighbours(ctx context.Context, symbolHits []hit) error {
	t, err := s.pickTarget(ctx, symbolHits)
	if err != nil || t.name == "" {
		return err
	}
	// Where the graph is the answer it goes above all else, and otherwise among the rest.
	top := 0.0
	for _, c := range s.candidates {
		top = max(top, c.score)
	}
	level := top / 2
	if s.graph&callees == 0 && t.sure {
		level = top + 2
	}
	if s.graph&(callers|callSites) != 0 {
		if err := s.addCallers(ctx, t, level); err != nil {
			return err
		}
	}
	if s.graph&callees != 0 && t.defined != nil {
		return s.addCallees(ctx, *t.defined, level)
	}
	return nil
}

func (s *searcher) addCallers(ctx context.Context, t target, level float64) error {
	mentions, _, err := findMentions(ctx, s.index, t.name, t.only, graphFiles)
	if err != nil {
		return err
	}
	mentions = spread(s.index, mentions)
	s.addMentions(mentions, level, t.sure, "")
	if s.graph != callers {
		return nil
	}
	var followed []site
	for _, m := range mentions {
		if !m.within.Kind.Callable() || m.confidence == Ambiguous || slices.Contains(followed, m.within.site) ||
			s.index.Files[m.file].Traits.Has(codeindex.Test) || len(followed) == indirectCallers {
			continue
		}
		followed = append(followed, m.within.site)
		indirect, _, err := findMentions(ctx, s.index, m.within.Name, m.within.is, graphFiles/indirectCallers)
		if err != nil {
			return err
		}
		indirect = slices.DeleteFunc(spread(s.index, indirect), func(m mention) bool { return m.confidence == Ambiguous })
		s.addMentions(indirect[:min(len(indirect), indirectCallers)], level*0.6, false, ", which reaches "+t.name)
	}
	return nil
}

// spread orders mentions so that sure calls lead, and the first of every file
// comes before the second of any.
func spread(index *codeindex.Reader, mentions []mention) []mention {
	type turn struct {
		mention
		n int
	}
	lesser := func(a, b mention) int {
		return cmp.Or(compareBools(b.Call, a.Call), compareBools(a.confidence == Ambiguous, b.confidence == Ambiguous))
	}
	slices.SortStableFunc(mentions, lesser)
	turns, seen := make([]turn, len(mentions)), map[int]int{}
	for i, m := range mentions {
		turns[i] = turn{m, seen[m.file]}
		seen[m.file]++
	}
	slices.SortStableFunc(turns, func(a, b turn) int {
		return cmp.Or(lesser(a.mention, b.mention), cmp.Compare(a.n, b.n), compareFiles(index, a.file, b.file))
	})
	for i, t := range turns {
		mentions[i] = t.mention
	}
	return mentions[:min(len(mentions), graphHits)]
}

func (s *searcher) addMentions(mentions []mention, level float64, sure bool, suffix string) {
	for rank, m := range mentions {
		c := s.candidateAt(place{m.file, s.index.Outline(m.file).ChunkAt(m.Line)})
		switch reason := mentionReason(m) + suffix; {
		case !c.linked:
			// The graph's order stands, so its ranks fall gently and stay above the rest.
			c.score = max(c.score, level*(1-float64(rank)/(4*graphHits)))
			c.linked, c.exact = true, sure && m.confidence != Ambiguous
			c.lines, c.reasons = []int{m.Line}, slices.Insert(c.reasons, 0, reason)
		case c.reasons[0] == reason:
			c.lines = appendNew(c.lines, m.Line)
		}
	}
}

func mentionReason(m mention) string {
	reason := "uses " + m.Name
	if m.Call {
		reason = "calls " + m.Name
	}
	if m.confidence != Extracted {
		reason += " (" + m.confidence + ")"
	}
	return reason
}

func (s *searcher) addCallees(ctx context.Context, caller definition, level float64) error {
	const maxCalls, maxCallees = 40, 6
	if err := s.index.LoadOutlines(ctx, []int{caller.file}, true); err != nil {
		return err
	}
	calls := callsIn(s.index, caller)
	found, err := resolveAll(ctx, s.index, calls[:min(len(calls), maxCalls)])
	for rank, r := range found[:min(len(found), maxCallees)] {
		if r.target.is(caller) {
			continue
		}
		c := s.candidateAt(place{r.target.file, s.index.Outline(r.target.file).ChunkAt(r.target.Line)})
		c.score = max(c.score, level*lexical.FusionK/float64(lexical.FusionK+rank))
		c.reasons = slices.Insert(c.reasons, 0, fmt.Sprintf("called by %s", caller.Name))
		if c.symbol == nil {
			c.symbol = &symbolHit{definition: r.target}
		}
	}
	return err
}
