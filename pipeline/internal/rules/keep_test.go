package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"precedent/internal/finding"
	"precedent/store"
)

func ruleOn(id string, status finding.RuleStatus, topic string, threads ...int64) store.Rule {
	r := store.Rule{ID: id, Status: status, Topic: topic}
	if status != finding.Proposed {
		r.DecidedAt = time.Now()
	}
	for _, thread := range threads {
		r.Sources = append(r.Sources, store.RuleSource{OccurrenceID: thread})
	}
	return r
}

func draftOn(topic string, threads ...int64) *Draft {
	return &Draft{Rule: ruleOn("", finding.Proposed, topic, threads...), sources: []*source{{id: threads[0], sourceID: fmt.Sprint(threads[0])}}}
}

func TestDraftsInheritTheStoredRules(t *testing.T) {
	t.Parallel()
	proposed, approved, retired := finding.Proposed, finding.Approved, finding.Retired
	for _, c := range []struct {
		name   string
		stored []store.Rule
		drafts []*Draft
		want   string
	}{
		{"a split leaves the id with the larger part",
			[]store.Rule{ruleOn("a", proposed, "", 1, 2, 3, 4, 5)}, []*Draft{draftOn("", 1, 2), draftOn("", 3, 4, 5)}, "a345 new12"},
		{"a merger keeps the id that a person decided on",
			[]store.Rule{ruleOn("a", proposed, "", 1, 2, 3), ruleOn("b", approved, "", 4, 5)}, []*Draft{draftOn("", 1, 2, 3, 4, 5)}, "-a b45123"},
		{"only a decided rule outlasts its group",
			[]store.Rule{ruleOn("a", proposed, "", 1, 2), ruleOn("b", approved, "", 3, 4), ruleOn("c", retired, "", 5, 6)}, nil, "-a b34 c56"},
		{"a retired rule takes both parts of its split",
			[]store.Rule{ruleOn("a", retired, "", 1, 2, 3, 4)}, []*Draft{draftOn("", 1, 2), draftOn("", 3, 4)}, "a1234"},
		{"a retired rule takes new threads on its topic",
			[]store.Rule{ruleOn("a", retired, "tests", 1, 2)}, []*Draft{draftOn("tests", 3, 4), draftOn("names", 5, 6)}, "a1234 new56"},
		{"a retired rule spares one that stood beside it",
			[]store.Rule{ruleOn("a", retired, "tests", 1, 2), ruleOn("b", proposed, "tests", 3, 4)},
			[]*Draft{draftOn("tests", 1, 2), draftOn("tests", 3, 4)}, "a12 b34"},
	} {
		put, gone := reconcile("acme/shop", c.stored, c.drafts)
		var got []string
		for _, id := range gone {
			got = append(got, "-"+id)
		}
		for _, r := range put {
			if ValidID(r.ID) {
				r.ID = "new"
			}
			for _, s := range r.Sources {
				r.ID += fmt.Sprint(s.OccurrenceID)
			}
			got = append(got, r.ID)
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}
