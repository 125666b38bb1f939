package finding

import (
	"fmt"
	"strings"
	"testing"
)

func (g Grounds) ids() string {
	var ids []string
	for _, r := range g.Rules {
		ids = append(ids, r.ID)
	}
	for _, p := range g.Precedents {
		ids = append(ids, p.SourceID)
	}
	return strings.Join(ids, " ")
}

func TestEachGroundIsShownInOnePlace(t *testing.T) {
	t.Parallel()
	matched := []Matched{{Line: 1}}
	g := Grounds{
		Precedents: []Precedent{{SourceID: "p0", Match: Match{Back: true, SourceIDs: []string{"p0", "twin"}}}, {SourceID: "near"}},
		Rules:      []Rule{{ID: "r0", Matched: matched}, {ID: "idle"}},
	}
	for i := 1; i <= 4; i++ {
		g.Precedents = append(g.Precedents, Precedent{SourceID: fmt.Sprint("p", i), Match: Match{Back: true}})
		g.Rules = append(g.Rules, Rule{ID: fmt.Sprint("r", i), Matched: matched})
	}
	f := Finding{Precedents: NewIDs("twin", "purged"), Rules: NewIDs("r0")}
	g.MarkApplied([]Finding{{}, f})
	if got := g.Of(f).ids(); got != "r0 p0" {
		t.Errorf("the finding rests on %s", got)
	}
	for modelRan, want := range map[bool]string{
		true:  "r1 r2 p1 p2 p3 / r3 r4 idle p4 near",
		false: "r1 r2 r3 r4 p1 p2 p3 p4 / idle near",
	} {
		if alone, folded := g.Apart(modelRan); alone.ids()+" / "+folded.ids() != want {
			t.Errorf("with a model %t: got %s / %s, want %s", modelRan, alone.ids(), folded.ids(), want)
		}
	}
}

func TestLinksAreNamedAfterTheirPullRequests(t *testing.T) {
	t.Parallel()
	var got []string
	for _, link := range (Rule{Links: []string{
		"https://github.example/a/b/pull/41#discussion_r7", "https://git.example/a/b/-/merge_requests/5#note_1", "https://wiki.example/pull/9x",
		"https://github.example/a/b/pull/41#discussion_r8",
	}}).Labelled() {
		got = append(got, link.Label)
	}
	if want := "#41, #5, thread 3"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
