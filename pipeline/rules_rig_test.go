package pipeline

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/faketeam"
	"precedent/internal/testkit/pgtest"
)

// teamRig is a reviewRig for the threads of faketeam, whose model distils when it is asked to.
type teamRig struct{ *reviewRig }

func newTeamRig(t *testing.T, adjust ...func(*config.Config)) teamRig {
	t.Helper()
	r := teamRig{newReviewRig(t, adjust...)}
	r.ai.Respond = faketeam.Distil
	return r
}

func distilling(cfg *config.Config) { cfg.Rules.Distil = true }

// with is another process on the same database and fakes.
func (r teamRig) with(adjust ...func(*config.Config)) teamRig {
	other := *r.reviewRig
	other.rig = r.restarted(append([]func(*config.Config){r.wire}, adjust...)...)
	return teamRig{&other}
}

// remember imports the threads, and runs the learning that follows.
func (r teamRig) remember(threads ...[]faketeam.Thread) {
	r.t.Helper()
	r.importFile(faketeam.File(threads...))
}

// importOnly imports the threads, and takes the learning that follows off the queue.
func (r teamRig) importOnly(threads ...[]faketeam.Thread) queuedJob {
	r.t.Helper()
	r.startBackfill(BackfillRequest{From: strings.NewReader(faketeam.File(threads...))})
	_, err := r.step(StageBackfill)
	check(r.t, err)
	job, _ := r.nextJob()
	wantSame(r.t, "the job after a backfill", job.stage, StageLearn)
	return job
}

func (r teamRig) startLearning() queuedJob {
	r.t.Helper()
	_, err := r.p.RequestLearning(r.t.Context(), faketeam.Repo)
	check(r.t, err)
	job, _ := r.nextJob()
	return job
}

func (r teamRig) learn() (progress Learning) {
	r.t.Helper()
	job := r.startLearning()
	check(r.t, r.runJob(job))
	task, err := r.p.Task(r.t.Context(), job.ref.ID)
	check(r.t, err)
	check(r.t, json.Unmarshal(task.Progress, &progress))
	return progress
}

func (r teamRig) allRules() []finding.Rule {
	r.t.Helper()
	all, err := r.p.Rules(r.t.Context(), faketeam.Repo)
	check(r.t, err)
	return all
}

// ruleFrom returns the one rule that has the thread as a source.
func (r teamRig) ruleFrom(threadID string) finding.Rule {
	r.t.Helper()
	found := slices.DeleteFunc(r.allRules(), func(rule finding.Rule) bool { return !slices.Contains(rule.SourceIDs, threadID) })
	if len(found) != 1 {
		r.t.Fatalf("%d rules come from thread %s; the rules are of: %s", len(found), threadID, r.ruleSources())
	}
	return found[0]
}

// ruleSources lists the threads of each rule, in an order that no ranking changes.
func (r teamRig) ruleSources() string {
	r.t.Helper()
	var all []string
	for _, rule := range r.allRules() {
		all = append(all, strings.Join(slices.Sorted(slices.Values(rule.SourceIDs)), " "))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func (r teamRig) changeRule(id string, edit RuleEdit) finding.Rule {
	r.t.Helper()
	rule, err := r.p.EditRule(r.t.Context(), "", id, edit)
	check(r.t, err)
	return rule
}

func (r teamRig) approveFrom(threadID string) finding.Rule {
	r.t.Helper()
	return r.changeRule(r.ruleFrom(threadID).ID, RuleEdit{Status: finding.Approved})
}

func (r teamRig) writeRule(text, pattern string, paths ...string) finding.Rule {
	r.t.Helper()
	rule, err := r.p.AddRule(r.t.Context(), faketeam.Repo, RuleEdit{Text: &text, Pattern: &pattern, Paths: &paths})
	check(r.t, err)
	return rule
}

func (r teamRig) rowOf(threadID string) int64 {
	r.t.Helper()
	return pgtest.Value[int64](r.t, r.store.Pool(), `SELECT id FROM occurrences WHERE source_id = $1`, threadID)
}

func (r teamRig) forgetThread(threadID string) {
	r.t.Helper()
	check(r.t, r.p.Forget(r.t.Context(), r.rowOf(threadID)))
}

// mistakeDiff adds a file that makes the point's mistake, on code that no thread has.
func mistakeDiff(p faketeam.Point) string {
	return newFileDiff("lib/fresh"+p.Extension, p.Flawed("incoming"))
}

// sent is all that the model has been sent.
func (r teamRig) sent() string {
	var all []string
	for _, request := range r.ai.Requests("") {
		all = append(all, request.Body)
	}
	return strings.Join(all, "\n")
}

// timesJudged counts how often the model was shown each thread, by its mark.
func (r teamRig) timesJudged() map[string]int {
	times := map[string]int{}
	for _, request := range r.ai.Requests(fakeopenai.Chat) {
		for _, mark := range faketeam.Marks(strings.Join(faketeam.Shown(request), "\n")) {
			if strings.HasPrefix(mark, "mark") {
				times[mark]++
			}
		}
	}
	return times
}

func (r teamRig) wantEachJudgedOnce(threads int) {
	r.t.Helper()
	times := r.timesJudged()
	wantSame(r.t, "threads that the model read", len(times), threads)
	for mark, n := range times {
		wantSame(r.t, "times that it read "+mark, n, 1)
	}
}

func (r teamRig) wantNoTrace(words ...string) {
	r.t.Helper()
	for _, word := range words {
		wantSame(r.t, "tables that hold "+word, r.tablesHolding(word), "")
	}
}

// refused has each thread turned down, for the reason.
func refused(threads []faketeam.Thread, reason string) []faketeam.Thread {
	for i := range threads {
		threads[i].Replies[0].Body = reason
	}
	return threads
}

func wantHolds(t *testing.T, what, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("%s: holds %q is %t in:\n%.2000s", what, part, !want, text)
	}
}
