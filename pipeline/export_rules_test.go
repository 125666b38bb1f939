package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
)

// recurringPoints are each raised on three pull requests, by three people.
var recurringPoints = []struct{ code, comment, fix string }{
	{"\tif memcmp(key%d, other, 32) == 0 {", "Use `constantCompare` instead of `memcmp` on keys.", "\tif constantCompare(key%d, other, 32) == 0 {"},
	{"\tlog.Printf(\"order %d\", order)", "Use `slog.Info` instead of `log.Printf` for logging.", "\tslog.Info(\"order %d\", order)"},
	{"\tcharge(context.TODO(), card%d)", "Pass `requestCtx` instead of `context.TODO` so that cancellation works.", "\tcharge(requestCtx, card%d)"},
	{"\ttime.Sleep(%d * pause)", "Use `waitUntil` instead of `time.Sleep` in tests.", "\twaitUntil(%d * pause)"},
}

// newDecidedRig has learned a rule for each point. A person has approved,
// reworded and retired one each, and added two of their own.
func newDecidedRig(t *testing.T) *rig {
	r := newRig(t)
	var file strings.Builder
	for n := range 3 * len(recurringPoints) {
		point := recurringPoints[n/3]
		check(t, json.NewEncoder(&file).Encode(map[string]any{
			"repo": "acme/shop", "id": fmt.Sprint("t", n), "pr": n + 1, "file": fmt.Sprintf("cart%d.go", n), "author": fmt.Sprint("reviewer", n%3),
			"quoted_code": fmt.Sprintf(point.code, n), "rationale": point.comment, "suggested_patch": fmt.Sprintf(point.fix, n), "outcome": "accepted",
			"replies": []map[string]string{{"author": "answerer", "body": "Done."}},
		}))
	}
	r.importFile(file.String())
	r.editRule("memcmp", RuleEdit{Status: finding.Approved})
	r.editRule("log.Printf", RuleEdit{Text: new("Log with slog, = \"always\".")})
	r.editRule("context.TODO", RuleEdit{Status: finding.Retired})
	for _, edit := range []RuleEdit{{Text: new("Never panic."), Pattern: new(`\bpanic\(`), Paths: &[]string{"**/*.go"}}, {Text: new("Be kind.")}} {
		_, err := r.p.AddRule(t.Context(), "acme/shop", edit)
		check(t, err)
	}
	return r
}

func (r *rig) ruleSaying(repo, words string) finding.Rule {
	r.t.Helper()
	rules, err := r.p.Rules(r.t.Context(), repo)
	check(r.t, err)
	at := slices.IndexFunc(rules, func(rule finding.Rule) bool { return strings.Contains(rule.Text.String(), words) })
	if at < 0 {
		r.t.Fatalf("no rule says %q among\n%s", words, r.rulebook(repo))
	}
	return rules[at]
}

func (r *rig) editRule(words string, edit RuleEdit) {
	r.t.Helper()
	_, err := r.p.EditRule(r.t.Context(), "acme/shop", r.ruleSaying("acme/shop", words).ID, edit)
	check(r.t, err)
}

// rulebook gives all that an export must keep of a repo's rules, a line each.
func (r *rig) rulebook(repo string) string {
	r.t.Helper()
	rules, err := r.p.Rules(r.t.Context(), repo)
	check(r.t, err)
	var lines []string
	for _, u := range rules {
		lines = append(lines, fmt.Sprintln(u.ID, u.Status, u.WordedBy, u.Text, u.Quote, u.Example, u.Paths, u.Pattern, u.Unless, u.SourceIDs))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func TestRulesSurviveAnExportAndLearningElsewhere(t *testing.T) {
	t.Parallel()
	from := newDecidedRig(t)
	want := from.rulebook("acme/shop")
	wantSame(t, "rules", strings.Count(want, "\n"), 6)
	for _, format := range []string{"jsonl", "csv"} {
		file, to := from.exported("acme/shop", format), newRig(t)
		requested := to.startBackfill(BackfillRequest{Repo: "acme/copy", From: strings.NewReader(file)})
		job, _ := to.nextJob()
		for done := false; !done; {
			var err error
			done, err = to.runSlice(job, 0)
			check(t, err)
		}
		wantSame(t, format+" before learning", to.rulebook("acme/copy"), want)
		got := to.finishBackfill(requested)
		wantSame(t, format+" counts", fmt.Sprint(got.Imported, got.Rules, got.Problems), "12 6 []")
		wantSame(t, "learnings", to.count(`SELECT count(*) FROM tasks WHERE kind = $1 AND status = 'done'`, StageLearn), 1)
		wantSame(t, format+" after learning", to.rulebook("acme/copy"), want)

		wantSame(t, format+" changed where it came from", from.importFile(file).Rules, 0)
		wantSame(t, format+" where it came from", from.rulebook("acme/shop"), want)
	}
}

func TestEveryExportedRowIsAThreadIfThereIsOne(t *testing.T) {
	t.Parallel()
	r := newDecidedRig(t)
	rows := func() (ids []string) {
		for line := range strings.Lines(r.exported("acme/shop", "jsonl")) {
			var row struct{ ID, File string }
			check(t, json.Unmarshal([]byte(line), &row))
			ids = append(ids, row.ID[:1]+row.File[:min(len(row.File), 4)])
		}
		return ids
	}
	wantSame(t, "rows", fmt.Sprint(rows()), fmt.Sprint(slices.Repeat([]string{"tcart"}, 12)))
	wantSame(t, "rows with the text", strings.Count(r.exported("acme/shop", "jsonl"), "Log with slog"), 1)

	for _, author := range []string{"reviewer0", "reviewer1", "reviewer2"} {
		r.purgeFirst(PurgeRequest{Repo: "acme/shop", Author: author})
	}
	for threads, want := range []string{"[r r r]", "[1a.go]"} {
		if threads > 0 {
			r.importFile(`{"repo":"acme/shop","id":"1","file":"a.go","quoted_code":"a()","rationale":"Why?"}`)
		}
		wantSame(t, "rows", fmt.Sprint(rows()), want)
		for _, format := range []string{"jsonl", "csv"} {
			name := fmt.Sprint("acme/", format, threads)
			got := r.backfill(BackfillRequest{Repo: name, From: strings.NewReader(r.exported("acme/shop", format))})
			wantSame(t, name, fmt.Sprint(got.Rules, got.Problems, r.rulebook(name)), fmt.Sprint(3, []Problem{}, r.rulebook("acme/shop")))
		}
	}
}

func TestTheLaterDecisionOnARuleWins(t *testing.T) {
	t.Parallel()
	r := newDecidedRig(t)
	older := r.exported("acme/shop", "jsonl")
	r.editRule("memcmp", RuleEdit{Status: finding.Retired})
	r.editRule("time.Sleep", RuleEdit{Status: finding.Approved})
	newer, want := r.exported("acme/shop", "jsonl"), r.rulebook("acme/shop")
	for name, files := range map[string][]string{"acme/forwards": {older, newer}, "acme/backwards": {newer, older}} {
		for _, file := range files {
			r.backfill(BackfillRequest{Repo: name, From: strings.NewReader(file)})
		}
		wantSame(t, name, r.rulebook(name), want)
	}
	r.importFile(strings.Replace(newer, "Be kind.", "Be brief.", 1))
	wantSame(t, "after an edit of the file", r.rulebook("acme/shop"), strings.Replace(want, "Be kind.", "Be brief.", 1))
}

func TestABadRuleIsReportedAndLosesNothingElse(t *testing.T) {
	t.Parallel()
	const start = `[{"id":"r0000000b","status":"approved","text":"Do."`
	r, n := newRig(t), 0
	row := func(id int, rules string) string {
		return fmt.Sprintf(`{"id":"%d","file":"a.go","quoted_code":"a(%[1]d)","rationale":"Why?","outcome_source":"thread","rules":%s}`+"\n", id, rules)
	}
	bad := map[string]string{
		start + `,"pattern":"(a"}]`:                        `rule r0000000b: the pattern "(a" is not RE2`,
		start + `,"pattern":".*"}]`:                        "matches every line",
		start + `,"pattern":"a\u0000"}]`:                   "holds a NUL",
		start + `,"unless":"a"}]`:                          "an exception needs a pattern",
		start + `,"paths":["/src/["]}]`:                    "is not a glob",
		start + `,"paths":"src"}]`:                         "paths holds the wrong kind of value",
		start + `,"status":"on"}]`:                         "use proposed, approved or retired",
		start + `,"worded_by":"me"}]`:                      "worded_by is not",
		start + `,"topic":"\u0000"}]`:                      "topic is not",
		start + `,"decided_at":"2999-01-01T00:00:00Z"}]`:   "decided_at is not",
		start + `,"text":""}]`:                             "needs a text",
		start + `,"id":"mine"}]`:                           "an id is r and eight hex digits",
		start + `},{"id":"r0000000b","status":"retired"}]`: "differs from the same rule on line 2",
		`["E501"]`:           `not an object with an "id"`,
		`{"id":"r0000000b"}`: "not a JSON list",
	}
	for _, rules := range slices.Sorted(maps.Keys(bad)) {
		n++
		name := fmt.Sprint("acme/bad", n)
		file := row(1, `[{"id":"r0000000a","status":"approved","text":"Be kind."}]`) + row(2, rules)
		estimate, err := r.p.EstimateBackfill(t.Context(), BackfillRequest{Repo: name, From: strings.NewReader(file)})
		check(t, err)
		got := r.backfill(BackfillRequest{Repo: name, From: strings.NewReader(file)})
		wantSame(t, rules, fmt.Sprint(got.Imported, got.Rules, got.Skipped, estimate.Skipped), "2 1 map[bad_rule:1] map[bad_rule:1]")
		if len(got.Problems) != 1 || got.Problems[0].Line != 2 || !strings.Contains(got.Problems[0].Message, bad[rules]) {
			t.Errorf("%s gave %v, want %q on line 2", rules, got.Problems, bad[rules])
		}
		wantSame(t, "the good rule", r.ruleSaying(name, "Be kind.").Status, finding.Approved)
	}
}

func TestAnImportedPatternIsNeverUsedWithoutPassingItsBacktest(t *testing.T) {
	t.Parallel()
	from, to := newDecidedRig(t), newRig(t)
	pattern, err := json.Marshal(from.ruleSaying("acme/shop", "memcmp").Pattern)
	check(t, err)
	file := strings.ReplaceAll(from.exported("acme/shop", "jsonl"), `"pattern":`+string(pattern), `"pattern":"elsewhere"`)
	requested := to.startBackfill(BackfillRequest{From: strings.NewReader(file)})
	job, _ := to.nextJob()
	for done := false; !done; {
		done, err = to.runSlice(job, 0)
		check(t, err)
		wantSame(t, "rules with the pattern", to.count(`SELECT count(*) FROM rules WHERE pattern = 'elsewhere'`), 0)
	}
	got, rule := to.finishBackfill(requested), to.ruleSaying("acme/shop", "memcmp")
	wantSame(t, "problems", fmt.Sprint(got.Problems),
		"[{1 bad_rule rule "+rule.ID+": it is kept without its pattern, which fails its backtest: "+
			"it matches the flagged lines of only 0 of its 3 sources}]")
	wantSame(t, "status and pattern", string(rule.Status)+rule.Pattern, "approved")
}

func TestAnImportedRuleRepeatsNothingThatWasPurged(t *testing.T) {
	t.Parallel()
	from := newDecidedRig(t)
	id := from.ruleSaying("acme/shop", "memcmp").ID
	from.bySQL(`UPDATE rules SET text = 'As the marmot said.', worded_by = 'model', worded_from = '' WHERE id = $1`, id)
	from.bySQL(`UPDATE rule_sources SET sentence = 'The marmot says so.' FROM occurrences o WHERE o.id = occurrence_id AND author = 'reviewer1' AND rule_id = $1`, id)
	file := from.exported("acme/shop", "jsonl")
	for _, author := range []string{"reviewer1", "answerer"} {
		for _, staged := range []bool{true, false} {
			to := newRig(t)
			_, err := to.store.EnsureRepo(t.Context(), "acme/shop")
			check(t, err)
			if !staged {
				to.purgeFirst(PurgeRequest{Repo: "acme/shop", Author: author})
			}
			requested := to.startBackfill(BackfillRequest{From: strings.NewReader(file)})
			if staged {
				to.purgeFirst(PurgeRequest{Repo: "acme/shop", Author: author})
				wantSame(t, "tables before the import", to.tablesHolding("marmot"), "")
			}
			to.finishBackfill(requested)
			wantSame(t, "tables without "+author, to.tablesHolding("marmot"), "")
			wantSame(t, "a person's wording", to.ruleSaying("acme/shop", "Log with slog").WordedBy, finding.ByPerson)
			wantSame(t, "a rule that rode on a row", to.ruleSaying("acme/shop", "Be kind").Status, finding.Approved)
			if author != "answerer" {
				wantSame(t, "the reworded rule", to.ruleSaying("acme/shop", "memcmp").Status, finding.Approved)
			}
		}
	}
}
