package recall

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

const bindIt = "Bind the address as a parameter, or it can inject SQL."

// raisedAgain adds a newer occurrence to the first finding. Its id is 100 or more.
func (h history) raisedAgain(comment string, outcome finding.Outcome) history {
	h = slices.Clone(h)
	n := h[0].Times
	again := store.Raised{OccurrenceID: int64(99 + n), Outcome: outcome, Opening: scrub.Clean(comment), CreatedAt: time.Unix(int64(n), 0)}
	h[0].Raised, h[0].Times = append([]store.Raised{again}, h[0].Raised...), n+1
	return h
}

func TestRepeatsAreFolded(t *testing.T) {
	t.Parallel()
	one := history{}.with("a.go", injection, bindIt)
	var copies, variants history
	reworded := one
	for i, wording := range []string{"Injection.", "Use placeholders", "Unsafe!", "Who escapes this?", "Prepared statement, please", "Attackers control it"} {
		copies = copies.with(fmt.Sprintf("store%d.go", i), injection, bindIt)
		variants = variants.with(fmt.Sprintf("store%d.go", i), fmt.Sprintf("begin%d()\n", i)+injection, bindIt)
		reworded = reworded.raisedAgain(wording, finding.Unknown)
	}
	byModel := one.raisedAgain("The query is open to attack.", finding.Unknown)
	byModel[0].Category = "security"
	often := one.raisedAgain(bindIt, finding.Unknown)
	often[0].Times = 500
	for name, c := range map[string]struct {
		history history
		times   []int
	}{
		"in several files":       {copies, []int{6}},
		"on code that differs":   {variants, []int{6}},
		"in many wordings":       {reworded, []int{7}},
		"by a model":             {byModel, []int{2}},
		"more often than loaded": {often, []int{500}},
		"but not two points":     {one.raisedAgain("These rows are never closed.", finding.Unknown), []int{1, 1}},
		"nor other code":         {one.with("a.go", nPlusOne, bindIt), []int{1}},
	} {
		var times []int
		for _, choice := range c.history.find(usual, adding("new.go", injection)) {
			times = append(times, choice.Match.TimesRaised)
		}
		if !slices.Equal(times, c.times) {
			t.Errorf("%s: raised %v times, want %v", name, times, c.times)
		}
	}
}

func TestAFoldedPointShowsTheLastDecision(t *testing.T) {
	t.Parallel()
	h := history{}.with("a.go", injection, bindIt).
		raisedAgain(bindIt, finding.Accepted).raisedAgain(bindIt, finding.Dismissed).raisedAgain(bindIt, finding.Unknown)
	if got := ids(h.find(usual, adding("new.go", injection))); !slices.Equal(got, []int64{101}) {
		t.Errorf("got %v, want the dismissal", got)
	}
}

func TestAPointOfSeveralHunksIsListedOnce(t *testing.T) {
	t.Parallel()
	h := history{}.with("a.go", injection, bindIt).with("b.go", injection, bindIt)
	// In a.go it lies where two parts of a long hunk overlap.
	got := h.find(usual, adding("a.go", filler(partLines-7)+"\n"+injection+"\n"+filler(50)), adding("b.go", injection))
	if len(got) != 1 || len(got[0].Match.Matched) != 2 || got[0].Match.TimesRaised != 2 {
		t.Fatalf("got%s", describe(got))
	}
	if matched := got[0].Match.Matched; matched[0].File == matched[1].File {
		t.Errorf("matched %v, want each file once", matched)
	}
}

func TestNoOneFileFillsTheList(t *testing.T) {
	t.Parallel()
	step := func(i int) string {
		return fmt.Sprintf("stage%d := buildStage%[1]d(inputs%[1]d, options%[1]d, limits%[1]d)", i)
	}
	var oneSource, manySources history
	code := ""
	for i := range 8 {
		oneSource = oneSource.with("busy.go", step(i), fmt.Sprint("remark", i))
		manySources = manySources.with(fmt.Sprint(i, ".go"), step(i), fmt.Sprint("remark", i))
		code += step(i) + "\n"
	}

	got := ids(oneSource.with("quiet.go", sleep, "Wait on a channel.").find(usual, adding("busy.go", code+sleep)))
	if len(got) != usual.PerHunk || got[perFile] != 8 {
		t.Errorf("from one file: got %v, want 8 after the first %d", got, perFile)
	}
	roomy := Limits{MinConfidence: usual.MinConfidence, PerHunk: 10}
	got = ids(manySources.with("quiet.go", sleep, "Wait on a channel.").find(roomy, adding("big.go", code), adding("small.go", sleep)))
	if len(got) != 9 || got[perFile] != 8 {
		t.Errorf("for one file: got %v, want 8 after the first %d", got, perFile)
	}
}

func TestOnePullRequestDoesNotFillTheList(t *testing.T) {
	t.Parallel()
	var points []*point
	for i, pr := range []int{7, 7, 7, 9} {
		score := 0.3 - float64(i)/100
		points = append(points, &point{Candidate: &Candidate{related: score}, score: score, shown: &thread{Raised: store.Raised{PR: pr}}})
	}
	if spreadOverPulls(points); points[1].shown.PR != 9 {
		t.Error("the other pull request's point is not second")
	}
}

func TestAllListsTheDoubtfulAfterTheConfident(t *testing.T) {
	t.Parallel()
	h, change := sizes("cart/store.go", injection)[1], adding("cart/total.go", injection)
	all := usual
	all.Depth = All
	shown, listed := h.find(usual, change), h.find(all, change)
	if !slices.Equal(ids(shown), []int64{0}) || len(listed) < 2 || listed[0].OccurrenceID != 0 || listed[1].Match.Confidence >= usual.MinConfidence {
		t.Errorf("shown:%s\nlisted:%s", describe(shown), describe(listed))
	}
}
