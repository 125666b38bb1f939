package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/faketeam"
)

// A badPattern is for the threads of newPatternRig, and why holds words of the reason that it must be given.
type badPattern struct{ name, pattern, why string }

var (
	unrunnable = []badPattern{
		{"invalid", `(?<=total)\(`, "not RE2"},
		{"matches even an empty line", `.*`, "every line"},
		{"matches any code", `\S`, "every line"},
		{"too costly", `(\w{1,30} ?){30}sum`, "too costly"},
		{"too long", strings.Repeat(`sum|`, 200) + `sum`, "too long"},
	}
	matchesFixes  = badPattern{"matches the fixes", `total`, "fixes"}
	commonInTree  = badPattern{"common in the tree", `\* 1\.`, "merged code"}
	missesSources = badPattern{"misses its sources", `eval\(`, "flagged lines"}
)

const soundPattern = `\* 1\.19`

// newPatternRig has a point whose fixes change no name, so that no pattern can be derived for it.
func newPatternRig(t *testing.T) teamRig {
	t.Helper()
	r := newTeamRig(t)
	r.indexCode(map[string]string{"weights.py": strings.Repeat("padded = weight * 1.5\n", 100)})
	threads := faketeam.Python.Threads(1, 3)
	for i := range threads {
		threads[i].Code, threads[i].Suggestion = fmt.Sprintf("total = net%d * 1.19", i), fmt.Sprintf("total = net%d * 119 / 100", i)
		threads[i].Comment = "We never multiply money by a fraction, as the cents drift."
	}
	r.remember(threads)
	wantSame(t, "the derived pattern", r.ruleFrom("1").Pattern, "")
	return r
}

func TestAModelsPatternIsKeptOnlyIfItPassesItsBacktest(t *testing.T) {
	t.Parallel()
	r := newPatternRig(t).with(distilling)
	propose := func(pattern string) finding.Rule {
		r.bySQL(`DELETE FROM verdicts`)
		var verdicts []map[string]any
		for n := 1; n <= 3; n++ {
			verdicts = append(verdicts, map[string]any{"n": n, "kind": "lesson", "outcome": "accepted", "lesson": "Keep money whole."})
		}
		r.ai.Script(faketeam.JSON(map[string]any{"threads": verdicts}), faketeam.JSON(map[string]any{
			"points": []map[string]any{{"ids": []string{"N1", "N2", "N3"}, "text": "Keep money in whole cents.", "pattern": pattern}},
		}))
		r.learn()
		return r.ruleFrom("1")
	}
	for _, bad := range append(unrunnable, matchesFixes, commonInTree, missesSources) {
		rule := propose(bad.pattern)
		if rule.Pattern != "" || rule.Text.String() != "Keep money in whole cents." || rule.Backtest == nil || rule.Backtest.Passed {
			t.Fatalf("%s: the rule is %+v", bad.name, rule)
		}
		wantHolds(t, bad.name, rule.Backtest.Why, bad.why, true)
	}
	rule := propose(soundPattern)
	wantSame(t, "pattern", rule.Pattern, soundPattern)
	wantSame(t, "backtest", *rule.Backtest,
		finding.Backtest{Pattern: soundPattern, Passed: true, Sources: 3, Flagged: 3, Fixes: 3, Lines: rule.Backtest.Lines, Indexed: true})
}

func TestAPersonsBadPatternLeavesTheRuleAsItWas(t *testing.T) {
	t.Parallel()
	r := newPatternRig(t)
	id := r.ruleFrom("1").ID
	for _, held := range []string{"", soundPattern} {
		r.changeRule(id, RuleEdit{Pattern: &held})
		for _, bad := range append(unrunnable, matchesFixes, commonInTree, missesSources) {
			_, err := r.p.EditRule(t.Context(), "", id, RuleEdit{Pattern: &bad.pattern, Text: new("Changed."), Status: finding.Approved})
			wantCode(t, err, fault.InputInvalid)
			wantHolds(t, bad.name, err.Error(), bad.why, true)
			if rule := r.ruleFrom("1"); rule.Pattern != held || rule.Status != finding.Proposed || rule.WordedBy == finding.ByPerson {
				t.Errorf("%s: the rule became %+v", bad.name, rule)
			}
		}
	}
}

func TestARuleThatIsAddedWithABadPatternMakesNoFinding(t *testing.T) {
	t.Parallel()
	r := newPatternRig(t)
	for _, bad := range unrunnable {
		_, err := r.p.AddRule(t.Context(), faketeam.Repo, RuleEdit{Text: new("No fractions."), Pattern: &bad.pattern})
		wantCode(t, err, fault.InputInvalid)
		wantHolds(t, bad.name, err.Error(), bad.why, true)
	}
	wantSame(t, "rules", len(r.allRules()), 1)

	rule := r.writeRule("No fractions.", commonInTree.pattern)
	wantSame(t, "pattern", rule.Pattern, "")
	wantHolds(t, "backtest", rule.Backtest.Why, commonInTree.why, true)
	r.learn()
	r.ai.Script(fakeopenai.Review("Fine."))
	wantSame(t, "findings", len(r.reviewDiff(newFileDiff("tax.py", "gross = net * 1.07")).Findings), 0)
	wantHolds(t, "prompt", r.prompts()[0], "No fractions.", true)

	wantSame(t, "the pattern, outside the files that are full of it", r.writeRule("No fractions in bills.", commonInTree.pattern, "billing").Pattern, commonInTree.pattern)
}

func TestAddingARuleTwiceKeepsWhatWasLearnedOfIt(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	r.remember(refused(faketeam.Ruby.Threads(1, 3), "This is intentional: the table is small."))
	edited := r.changeRule(r.ruleFrom("1").ID, RuleEdit{Text: new("Small tables may be read whole."), Paths: &[]string{}})
	added := r.writeRule("Small  tables may be\nread whole.", "")
	if added.ID != edited.ID || !added.DoNotRaise || added.Status != finding.Approved || len(added.SourceIDs) != 3 {
		t.Errorf("the rule became %+v", added)
	}
}

func TestALearnedRuleCanBeRetiredWhateverItsFilesAreCalled(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	threads := faketeam.C.Threads(1, 2)
	threads[0].File, threads[1].File = "gen/a.{{ext}}", "gen/b.{{ext}}"
	r.remember(threads)
	r.approveFrom("1")
	wantSame(t, "findings", len(r.reviewDiff(newFileDiff("gen/c.{{ext}}", faketeam.C.Flawed("x"))).Findings), 1)
	wantSame(t, "status", r.changeRule(r.ruleFrom("1").ID, RuleEdit{Status: finding.Retired}).Status, finding.Retired)
}
