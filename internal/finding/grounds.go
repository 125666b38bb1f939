package finding

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// Grounds are precedents and rules: what findings can rest on. The terminal,
// the page and the pull request all sort them here, and so show the same ones.
type Grounds struct {
	Precedents []Precedent
	Rules      []Rule
}

// Len counts both kinds.
func (g Grounds) Len() int { return len(g.Precedents) + len(g.Rules) }

// Of returns those that a finding rests on.
func (g Grounds) Of(f Finding) (of Grounds) {
	for _, p := range g.Precedents {
		if f.restsOn(p) {
			of.Precedents = append(of.Precedents, p)
		}
	}
	for _, r := range g.Rules {
		if slices.Contains(f.Rules.List(), r.ID) {
			of.Rules = append(of.Rules, r)
		}
	}
	return of
}

// restsOn looks at every thread of a precedent, as a later push may show it by another of them.
func (f Finding) restsOn(p Precedent) bool {
	return slices.ContainsFunc(f.Precedents.List(), func(id string) bool { return id == p.SourceID || slices.Contains(p.SourceIDs, id) })
}

// MarkApplied sets Applies, in place, on those that any of the findings rests on.
func (g Grounds) MarkApplied(findings []Finding) {
	for i, p := range g.Precedents {
		g.Precedents[i].Applies = slices.ContainsFunc(findings, func(f Finding) bool { return f.restsOn(p) })
	}
	for i, r := range g.Rules {
		g.Rules[i].Applies = slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(f.Rules.List(), r.ID) })
	}
}

// MostShown is how many precedents and rules a person is shown for a whole change, beside those of its findings.
const MostShown = 5

// Apart sorts those that no finding rests on. A precedent whose flaw is back
// and a rule that matched are shown alone, and the rest are folded away. A model
// is offered more than a person should read, so after one only MostShown stand
// alone. Without one, recall has already kept to the room that the settings give.
func (g Grounds) Apart(modelRan bool) (alone, folded Grounds) {
	for _, p := range g.Precedents {
		if !p.Applies && p.Back {
			alone.Precedents = append(alone.Precedents, p)
		} else if !p.Applies {
			folded.Precedents = append(folded.Precedents, p)
		}
	}
	for _, r := range g.Rules {
		if !r.Applies && len(r.Matched) > 0 {
			alone.Rules = append(alone.Rules, r)
		} else if !r.Applies {
			folded.Rules = append(folded.Rules, r)
		}
	}
	if !modelRan {
		return alone, folded
	}
	// Neither kind may crowd the other out.
	rules := min(len(alone.Rules), MostShown-min(len(alone.Precedents), (MostShown+1)/2))
	precedents := min(len(alone.Precedents), MostShown-rules)
	return Grounds{alone.Precedents[:precedents], alone.Rules[:rules]},
		Grounds{slices.Concat(alone.Precedents[precedents:], folded.Precedents), slices.Concat(alone.Rules[rules:], folded.Rules)}
}

// Link leads to one of a rule's threads.
type Link struct{ Label, URL string }

var pullInURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/(?:pulls?|merge_requests)/(\d{1,10})\b`) })

// Labelled returns the rule's links, each named after its pull request if its address shows one.
// Of several to one pull request it keeps the first.
func (r Rule) Labelled() (links []Link) {
	for i, url := range r.Links {
		label := fmt.Sprintf("thread %d", i+1)
		if pull := pullInURL().FindStringSubmatch(url); pull != nil {
			label = "#" + pull[1]
		}
		if !slices.ContainsFunc(links, func(l Link) bool { return l.Label == label }) {
			links = append(links, Link{label, url})
		}
	}
	return links
}
