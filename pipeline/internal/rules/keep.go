package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/store"
)

// reconcile returns the rules to store and the ids to delete. A draft takes the
// id of the stored rule with which it shares the most threads. Of a rule that a
// person has decided on, only the sources and the rank change.
func reconcile(repo string, stored []store.Rule, drafts []*Draft) (put []store.Rule, gone []string) {
	heirs, taken := matchUp(stored, drafts), map[string]bool{}
	for _, r := range stored {
		taken[r.ID] = true
	}
	inherited := map[string]bool{}
	for _, d := range drafts {
		rule, old := d.Rule, heirs[d]
		switch {
		case old == nil:
			rule.ID = newID(repo+" "+slices.MinFunc(d.sources, func(a, b *source) int { return cmp.Compare(a.id, b.id) }).sourceID, taken)
		case inherited[old.ID]:
			continue // It is a part of a retired point.
		case old.DecidedAt.IsZero():
			rule.ID = old.ID
		default:
			rule = *old
			rule.Sources, rule.Score, rule.Cues = joinSources(old.Sources, d.Sources), d.Score, d.Cues
		}
		inherited[rule.ID] = true
		put = append(put, rule)
	}
	for _, r := range stored {
		switch {
		case inherited[r.ID]:
		case r.DecidedAt.IsZero():
			gone = append(gone, r.ID)
		default:
			put = append(put, r)
		}
	}
	return put, gone
}

// matchUp pairs drafts with stored rules, the closest pairs first. A retired
// rule also claims every other draft that makes its point.
func matchUp(stored []store.Rule, drafts []*Draft) map[*Draft]*store.Rule {
	type pair struct {
		draft  *Draft
		rule   *store.Rule
		shared int
	}
	owners := map[int64][]int{}
	for i, r := range stored {
		for _, s := range r.Sources {
			owners[s.OccurrenceID] = append(owners[s.OccurrenceID], i)
		}
	}
	var pairs []pair
	for _, d := range drafts {
		shared := make([]int, len(stored))
		for _, s := range d.Sources {
			for _, i := range owners[s.OccurrenceID] {
				shared[i]++
			}
		}
		for i, n := range shared {
			r := &stored[i]
			sameTopic := r.Status == finding.Retired && r.Topic != "" && r.Topic == d.Topic
			if overlaps := n > 0 && 2*n >= min(len(r.Sources), len(d.Sources)); (overlaps || sameTopic) && r.DoNotRaise == d.DoNotRaise {
				pairs = append(pairs, pair{d, r, n})
			}
		}
	}
	decided := func(p pair) int { return p.rule.DecidedAt.Compare(store.Rule{}.DecidedAt) }
	// Shared threads come before a shared topic, so that retiring a rule does not take its neighbour too.
	slices.SortStableFunc(pairs, func(a, b pair) int {
		return cmp.Or(min(b.shared, 1)-min(a.shared, 1), decided(b)-decided(a), b.shared-a.shared)
	})
	heirs, claimed := map[*Draft]*store.Rule{}, map[*store.Rule]bool{}
	for _, p := range pairs {
		if heirs[p.draft] == nil && (!claimed[p.rule] || p.rule.Status == finding.Retired) {
			heirs[p.draft], claimed[p.rule] = p.rule, true
		}
	}
	return heirs
}

// joinSources keeps the threads that a person saw when deciding, and adds the new ones.
func joinSources(old, learned []store.RuleSource) []store.RuleSource {
	known := map[int64]bool{}
	for _, s := range old {
		known[s.OccurrenceID] = true
	}
	return append(slices.Clone(old), slices.DeleteFunc(slices.Clone(learned), func(s store.RuleSource) bool { return known[s.OccurrenceID] })...)
}

// ValidID reports whether id has the form that newID gives.
func ValidID(id string) bool {
	return len(id) == 9 && id[0] == 'r' && strings.Trim(id[1:], "0123456789abcdef") == ""
}

// newID returns an id that is not taken, and takes it. It is the same for the same seed.
func newID(seed string, taken map[string]bool) string {
	for sum := sha256.Sum256([]byte(seed)); ; sum = sha256.Sum256(sum[:]) {
		if id := fmt.Sprintf("r%x", sum[:4]); !taken[id] {
			taken[id] = true
			return id
		}
	}
}
