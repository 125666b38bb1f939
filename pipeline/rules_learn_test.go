package pipeline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/testkit/faketeam"
	"precedent/internal/testkit/pgtest"
)

func TestRulesAreLearnedInEachLanguageWithNoModel(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	var history [][]faketeam.Thread
	for i, p := range faketeam.Points {
		history = append(history, p.Threads(10*i+11, 3))
	}
	r.remember(history...)

	wantSame(t, "rules", r.ruleSources(), "11 12 13; 21 22 23; 31 32 33; 41 42 43; 51 52 53")
	for i, p := range faketeam.Points {
		rule := r.ruleFrom(history[i][0].ID)
		wantSame(t, "status", rule.Status, finding.Proposed)
		wantSame(t, "pull requests and links", [2]int{len(rule.PullRequests), len(rule.Links)}, [2]int{3, 3})
		wantHolds(t, "text", rule.Text.String(), p.Right, true)
		pattern := regexp.MustCompile(rule.Pattern)
		if !pattern.MatchString(p.Flawed("x")) || pattern.MatchString(p.Fixed("x")) || !rule.Backtest.Passed {
			t.Errorf("%s: the pattern is %q, with %+v", p.Wrong, rule.Pattern, rule.Backtest)
		}
	}
	wantSame(t, "calls to the model that the settings name", len(r.ai.Requests("")), 0)
}

func TestAPointOfOnePullRequestIsNoRule(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	threads := faketeam.C.Threads(1, 3)
	for i := range threads {
		threads[i].PR = 7
	}
	r.remember(threads)
	wantSame(t, "rules", r.ruleSources(), "")
	r.remember(faketeam.C.Threads(4, 1))
	wantSame(t, "times raised", r.ruleFrom("1").TimesRaised, 2)
}

func TestDecisionsSurviveRelearning(t *testing.T) {
	t.Parallel()
	for name, adjust := range map[string]func(*config.Config){"with no model": func(*config.Config) {}, "with a model": distilling} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTeamRig(t)
			r.remember(faketeam.C.Threads(11, 3), faketeam.Python.Threads(21, 3), faketeam.TypeScript.Threads(31, 3), faketeam.Go.Threads(41, 3))
			r.approveFrom("11")
			r.changeRule(r.ruleFrom("21").ID, RuleEdit{Text: new("Ask the shop for the time."), Pattern: new(`localtime`), Paths: &[]string{"src"}})
			r.changeRule(r.ruleFrom("31").ID, RuleEdit{Status: finding.Retired})
			written := r.writeRule("Keep handlers short.", "")
			decided := func() (all string) {
				for _, rule := range []finding.Rule{r.ruleFrom("11"), r.ruleFrom("21"), r.ruleFrom("31")} {
					all += fmt.Sprintln(rule.ID, rule.Status, rule.Text, rule.Pattern, rule.Unless, rule.Paths)
				}
				return all + r.ruleFrom("41").ID
			}
			before := decided()

			r = r.with(adjust)
			r.remember(faketeam.C.Threads(14, 4), faketeam.Python.Threads(24, 1), faketeam.TypeScript.Threads(34, 4), faketeam.Go.Threads(44, 1))
			wantSame(t, "rules in use", r.learn().Rules, 4)
			wantSame(t, "decisions", decided(), before)
			wantSame(t, "sources", r.ruleSources(), "; 11 12 13 14 15 16 17; 21 22 23 24; 31 32 33 34 35 36 37; 41 42 43 44")
			wantSame(t, "sources that the approved pattern was tested on", r.ruleFrom("11").Backtest.Sources, 7)
			_, err := r.p.Rule(t.Context(), "", written.ID)
			check(t, err)
		})
	}
}

func TestARetiredPointDoesNotComeBack(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t)
	r.indexCode(shopCode)
	r.remember(faketeam.Go.Threads(1, 2))
	retired := r.changeRule(r.ruleFrom("1").ID, RuleEdit{Status: finding.Retired})

	r.forgetThread("2")
	r.learn()
	wantSame(t, "patterns of the one thread that is left", r.count(`SELECT count(*) FROM flaw_patterns`), 0)

	r.remember(faketeam.Go.Threads(3, 5))
	wantSame(t, "rules", r.ruleSources(), "1 3 4 5 6 7")
	wantSame(t, "id and status", r.ruleFrom("7").ID+string(r.ruleFrom("7").Status), retired.ID+"retired")
	wantSame(t, "rules of a review", len(r.reviewDiff(mistakeDiff(faketeam.Go)).Rules), 0)
	wantHolds(t, "prompt", r.prompts()[0], "<rules-", false)
}

func TestAPointThatIsAlwaysDismissedIsNotToBeRaised(t *testing.T) {
	t.Parallel()
	const reason = "This is intentional: the table never has more than ten rows."
	r := newTeamRig(t)
	r.remember(refused(faketeam.Ruby.Threads(1, 3), reason), refused(faketeam.Go.Threads(4, 3), "Not in this PR, I will do it in a follow-up."))
	wantSame(t, "rules, of which putting work off makes none", r.ruleSources(), "1 2 3")
	rule := r.approveFrom("1")
	wantSame(t, "do not raise", rule.DoNotRaise, true)
	wantSame(t, "reason", rule.Reason.String(), reason)

	wantSame(t, "findings", len(r.reviewDiff(mistakeDiff(faketeam.Ruby)).Findings), 0)
	line := ruleLines(r.prompts()[0])[0]
	wantHolds(t, "its line of the prompt", line, "Do not raise", true)
	wantHolds(t, "its line of the prompt", line, reason, true)
}

func TestLearningMovesInTheShortestSlices(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t, distilling)
	job := r.importOnly(faketeam.C.Threads(1, 200))
	for done, slices := false, 0; !done; slices++ {
		if slices == 50 {
			t.Fatal("learning does not end")
		}
		var err error
		done, err = r.runSlice(job, 0)
		check(t, err)
	}
	wantSame(t, "sources", len(r.ruleFrom("1").SourceIDs), 200)
	r.wantEachJudgedOnce(200)
}

func TestAnOlderJudgesThreadsAreJudgedAgainInSlices(t *testing.T) {
	t.Parallel()
	const threads = 1100
	r := newTeamRig(t)
	r.remember(refused(faketeam.Ruby.Threads(1, threads), "This is intentional: the table is small."))
	_, err := r.p.SetOutcome(t.Context(), r.rowOf("1"), finding.Accepted, "It was changed later.")
	check(t, err)
	r.bySQL(`UPDATE occurrences SET judge = 0, kind = '', outcome = CASE outcome_source WHEN 'thread' THEN 'unknown' ELSE outcome END`)

	check(t, r.p.RequestDueLearning(t.Context()))
	wantSame(t, "jobs just after the last learning", r.count(`SELECT count(*) FROM test_jobs`), 0)
	r.bySQL(`UPDATE tasks SET updated_at = now() - interval '1 day'`)
	check(t, r.p.RequestDueLearning(t.Context()))
	check(t, r.p.RequestDueLearning(t.Context()))
	wantSame(t, "jobs a day later", r.count(`SELECT count(*) FROM test_jobs`), 1)

	job, _ := r.nextJob()
	judged := 0
	for range 3 {
		if judged == 0 {
			_, err := r.runSlice(job, 0)
			check(t, err)
			judged = r.count(`SELECT count(*) FROM occurrences WHERE kind <> ''`)
		}
	}
	if judged == 0 || judged == threads {
		t.Errorf("the first slices judged %d threads of %d", judged, threads)
	}
	check(t, r.runJob(job))
	wantSame(t, "dismissed", r.count(`SELECT count(*) FROM occurrences WHERE kind <> '' AND outcome = 'dismissed'`), threads-1)
	wantSame(t, "the corrected thread", r.count(`SELECT count(*) FROM occurrences WHERE outcome = 'accepted' AND outcome_note LIKE 'It was%'`), 1)
	wantSame(t, "calls", len(r.ai.Requests(""))+len(r.github.Requests("GET", "")), 0)

	r.bySQL(`UPDATE tasks SET updated_at = now() - interval '1 day'`)
	check(t, r.p.RequestDueLearning(t.Context()))
	wantSame(t, "jobs with nothing left to judge", r.count(`SELECT count(*) FROM test_jobs`), 0)
}

func TestTheCodeIndexSettlesOnlyWhatWasMerged(t *testing.T) {
	t.Parallel()
	p := faketeam.Python
	const (
		old  = "def close_the_books(ledger):\n    ledger.check_balances()"
		news = "def open_the_till(drawer):\n    drawer.count_the_float()"
	)
	flawed, fixed := "\n"+p.Flawed("zone"), "\n"+p.Fixed("zone")
	// In each, nobody answered a comment on the flawed line. lead is the hunk above that line.
	threads := []struct{ name, lead, indexed, want string }{
		{"merged with the fix", "+" + news, news + fixed, "accepted"},
		{"merged as it was", "+" + news, news + flawed, "dismissed"},
		{"never merged", "+" + news, old, "unknown"},
		{"never merged, under lines that were there before", " " + old, old + "\n    started = localtime(zone, strict)", "unknown"},
		{"never merged, in a file of its own", "+" + news, "", "unknown"},
		{"merged, but a person knows better", "+" + news, news + fixed, "dismissed"},
	}
	r := newTeamRig(t)
	tree, history := map[string]string{}, ""
	for i, thread := range threads {
		path := fmt.Sprintf("till%d.py", i)
		if thread.indexed != "" {
			tree[path] = thread.indexed + "\n"
		}
		var comment map[string]any
		check(t, json.Unmarshal(pastComment{id: i + 1, path: path, body: "Use our clock.\n```suggestion" + fixed + "\n```"}.json(), &comment))
		comment["diff_hunk"] = "@@ -1,2 +1,3 @@\n" + strings.ReplaceAll(thread.lead, "\n", "\n"+thread.lead[:1]) + "\n+" + p.Flawed("zone")
		comment["pull_request_url"] = fmt.Sprint("https://api.github.com/repos/acme/shop/pulls/", i+1)
		line, err := json.Marshal(comment)
		check(t, err)
		history += string(line) + "\n"
	}
	r.importFile(history)
	wantSame(t, "outcomes known before the index", r.count(`SELECT count(*) FROM occurrences WHERE outcome <> 'unknown'`), 0)
	_, err := r.p.SetOutcome(t.Context(), r.rowOf("6"), finding.Dismissed, "")
	check(t, err)

	r.indexCode(tree)
	r.drain()
	for i, thread := range threads {
		got := pgtest.Value[string](t, r.store.Pool(), `SELECT outcome FROM occurrences WHERE source_id = $1`, fmt.Sprint(i+1))
		wantSame(t, thread.name, got, thread.want)
	}
}
