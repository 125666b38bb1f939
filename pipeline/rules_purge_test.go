package pipeline

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/faketeam"
	"precedent/store"
)

// doomedHistory has threads 1, 4 and 7 by one person, long ago. The first is of
// a point that outlasts it, the second of one that does not, and the third stands alone.
func doomedHistory() []faketeam.Thread {
	threads := append(append(faketeam.C.Threads(1, 3), faketeam.Python.Threads(4, 2)...), faketeam.Go.Threads(7, 1)...)
	for _, i := range []int{0, 3, 5} {
		threads[i].Author, threads[i].CreatedAt = "leaver", time.Now().AddDate(-3, 0, 0)
	}
	return threads
}

var doomedMarks = []string{"mark0001", "echo0001", "mark0004", "echo0004", "mark0007", "echo0007", faketeam.Go.Wrong}

// partialPurges each take those three threads.
var partialPurges = map[string]func(teamRig){
	"by author": func(r teamRig) { r.purgeNow(PurgeRequest{Author: "leaver"}) },
	"by age":    func(r teamRig) { r.purgeNow(PurgeRequest{OlderThan: aYear}) },
	"one thread at a time": func(r teamRig) {
		for _, id := range []string{"1", "4", "7"} {
			r.forgetThread(id)
		}
	},
}

func (r teamRig) purgeNow(req PurgeRequest) {
	r.t.Helper()
	req.Repo = faketeam.Repo
	check(r.t, r.p.Purge(r.t.Context(), store.Ref{ID: r.startPurge(req).Tasks[0].ID}))
}

// newDoomedRig has made of doomedHistory all that can be made: verdicts, points,
// rules, a thread's own pattern, and a remembered finding of an approved rule.
func newDoomedRig(t *testing.T) teamRig {
	t.Helper()
	r := newTeamRig(t, distilling)
	r.indexCode(shopCode)
	threads := doomedHistory()
	r.remember(threads[:5])
	r.with().remember(threads[5:])
	r.approveFrom("1")
	r.review(ReviewRequest{Diff: strings.NewReader(mistakeDiff(faketeam.C)), Remember: true})
	wantSame(t, "tables that hold a thread's words", r.tablesHolding("mark0001"), "findings occurrences points reviews rule_sources rules verdicts")
	wantHolds(t, "tables that hold the lone flaw", r.tablesHolding(faketeam.Go.Wrong), "flaw_patterns", true)
	return r
}

func TestAPurgeReachesAllThatWasMadeOfItsThreads(t *testing.T) {
	t.Parallel()
	for name, purge := range partialPurges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newDoomedRig(t)
			approved := r.ruleFrom("1")
			purge(r)
			r.wantNoTrace(doomedMarks...)
			wantSame(t, "rules", r.ruleSources(), "2 3")

			r.drain()
			r.learn()
			r.wantNoTrace(doomedMarks...)
			rule := r.ruleFrom("2")
			if rule.ID != approved.ID || rule.Status != finding.Approved || rule.Pattern != approved.Pattern {
				t.Errorf("the approved rule became %+v", rule)
			}
			wantHolds(t, "its new text", rule.Text.String(), faketeam.C.Right, true)
			r.wantEachJudgedOnce(5)
		})
	}
	t.Run("by repo", func(t *testing.T) {
		t.Parallel()
		r := newDoomedRig(t)
		r.writeRule("Keep handlers short.", "")
		r.purgeNow(PurgeRequest{})
		r.wantNoTrace("mark00", "echo00", faketeam.C.Wrong, faketeam.Go.Wrong, "Keep handlers short")
	})
}

func TestAPurgeReachesAWordingThatAPersonHasSinceReplaced(t *testing.T) {
	t.Parallel()
	r := newDoomedRig(t)
	const own = "Compare secrets in constant time."
	r.changeRule(r.ruleFrom("1").ID, RuleEdit{Text: new(own)})
	later := r.reviewDiff(mistakeDiff(faketeam.C))
	for _, id := range []string{"1", "2", "3"} {
		r.forgetThread(id)
	}
	r.wantNoTrace("mark0001", "mark0002", "mark0003")
	wantSame(t, "the person's rule", r.allRules()[0].Text.String(), own)
	wantSame(t, "the title that it gave", r.read(later.ID).Findings[0].Title.String(), own)
}

func TestAPurgeOfRepliesTakesTheirWordsAndLeavesTheRule(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t, distilling)
	threads := faketeam.C.Threads(1, 2)
	threads[0].Replies[0].Author, threads[1].Replies[0].Author = "leaver", "leaver"
	r.remember(threads)
	approved := r.approveFrom("1")
	r.reviewDiff(mistakeDiff(faketeam.C))
	wantHolds(t, "the model's wording", approved.Text.String(), "echo0001", true)

	r.purgeNow(PurgeRequest{Author: "leaver"})
	r.wantNoTrace("echo00")
	rule := r.ruleFrom("1")
	if rule.ID != approved.ID || rule.Status != finding.Approved || !strings.Contains(rule.Text.String(), faketeam.C.Right) {
		t.Errorf("the approved rule became %+v", rule)
	}
}

func TestAPurgeReachesAThreadThatWordedARuleWithoutBeingItsSource(t *testing.T) {
	t.Parallel()
	r := newTeamRig(t, distilling)
	r.remember(faketeam.C.Threads(1, 2), refused(faketeam.C.Threads(3, 1), "This is intentional: the digest is public."))
	wantSame(t, "rules", r.ruleSources(), "1 2")
	wantHolds(t, "the model's wording", r.ruleFrom("1").Text.String(), "mark0003", true)
	r.forgetThread("3")
	r.wantNoTrace("mark0003")
	wantSame(t, "rules", r.ruleSources(), "1 2")
}

// meanwhile runs work in the background, and act while the model holds the first request that is wanted.
func (r teamRig) meanwhile(work func() error, wanted func(fakeopenai.Request) bool, act func()) error {
	r.t.Helper()
	arrived, ended := make(chan struct{}), make(chan error, 1)
	acted, resume := context.WithCancel(r.t.Context())
	defer resume()
	hold := sync.OnceFunc(func() {
		close(arrived)
		<-acted.Done()
	})
	r.ai.Intercept = func(request fakeopenai.Request) *fakeopenai.Fault {
		if wanted(request) {
			hold()
		}
		return nil
	}
	go func() { ended <- work() }()
	select {
	case <-arrived:
	case err := <-ended:
		r.t.Fatalf("the work ended before the request, with %v", err)
	}
	act()
	resume()
	return <-ended
}

func TestAPurgeWhileTheModelReadsBringsNothingBack(t *testing.T) {
	t.Parallel()
	for step, merging := range map[string]bool{"judging": false, "merging": true} {
		during := func(r teamRig, purge func(teamRig)) error {
			job := r.importOnly(doomedHistory())
			return r.meanwhile(func() error { return r.runJob(job) },
				func(request fakeopenai.Request) bool { return faketeam.Merging(request) == merging }, func() { purge(r) })
		}
		for name, purge := range partialPurges {
			t.Run(step+" "+name, func(t *testing.T) {
				t.Parallel()
				r := newTeamRig(t, distilling)
				check(t, during(r, purge))
				r.wantNoTrace(doomedMarks...)
				wantSame(t, "rules", r.ruleSources(), "2 3")
			})
		}
		t.Run(step+" a reply", func(t *testing.T) {
			t.Parallel()
			r := newTeamRig(t, distilling)
			check(t, during(r, func(r teamRig) { r.purgeNow(PurgeRequest{Author: "author2"}) }))
			r.wantNoTrace("echo0002")
		})
		t.Run(step+" by repo", func(t *testing.T) {
			t.Parallel()
			r := newTeamRig(t, distilling)
			wantCode(t, during(r, func(r teamRig) { r.purgeNow(PurgeRequest{}) }), fault.Purged)
			r.wantNoTrace("mark00", "echo00", faketeam.C.Wrong)
		})
	}
}

// purgeBeforeSaving purges after learning has read every thread, and before it stores the rules.
// It holds learning up at the backtest, by locking the code index.
func (r teamRig) purgeBeforeSaving(purge func(teamRig)) {
	r.t.Helper()
	job := r.startLearning()
	r.bySQL(`UPDATE tasks SET cursor = '{"followed": true}' WHERE id = $1`, job.ref.ID)
	lock, err := r.store.Pool().Begin(r.t.Context())
	check(r.t, err)
	defer func() { _ = lock.Rollback(context.Background()) }()
	_, err = lock.Exec(r.t.Context(), `LOCK code_indexes IN ACCESS EXCLUSIVE MODE`)
	check(r.t, err)
	ended := make(chan error, 1)
	go func() { ended <- r.runJob(job) }()
	for r.count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`) == 0 {
		select {
		case err := <-ended:
			r.t.Fatalf("learning ended before the lock, with %v", err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	purge(r)
	check(r.t, lock.Rollback(r.t.Context()))
	check(r.t, <-ended)
}

func TestAPurgeWhileThreadsAreGroupedBringsNothingBack(t *testing.T) {
	t.Parallel()
	for name, purge := range partialPurges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTeamRig(t)
			r.indexCode(shopCode)
			r.remember(doomedHistory())
			r.purgeBeforeSaving(purge)
			r.wantNoTrace(doomedMarks...)
			wantSame(t, "rules", r.ruleSources(), "2 3")
		})
	}
	t.Run("a reply that a model has repeated", func(t *testing.T) {
		t.Parallel()
		r := newTeamRig(t, distilling)
		r.indexCode(shopCode)
		r.remember(doomedHistory())
		r.with().purgeBeforeSaving(func(r teamRig) { r.purgeNow(PurgeRequest{Author: "author2"}) })
		r.wantNoTrace("echo0002")
	})
}

func TestAPurgeDuringAReviewReachesTheFindingThatARuleMakes(t *testing.T) {
	t.Parallel()
	r := newDoomedRig(t)
	id := r.request(ReviewRequest{Diff: strings.NewReader(mistakeDiff(faketeam.C)), Remember: true})
	job, _ := r.nextJob()
	check(t, r.meanwhile(func() error { return r.runJob(job) }, func(fakeopenai.Request) bool { return true }, func() { r.forgetThread("1") }))
	r.drain()
	wantSame(t, "findings", len(r.read(id).Findings), 1)
	r.wantNoTrace("mark0001")
}

func TestAPurgeDuringAPostReachesTheFindingThatARuleMakes(t *testing.T) {
	t.Parallel()
	r := newDoomedRig(t)
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: mistakeDiff(faketeam.C)})
	id := r.request(ReviewRequest{PR: 1, Post: true})
	thread := r.rowOf("1")
	r.github.Chaos = func(request *http.Request) *fakegithub.Fault {
		if strings.HasSuffix(request.URL.Path, "/reviews") && request.Method == http.MethodPost {
			if err := r.p.Forget(t.Context(), thread); err != nil {
				t.Error(err)
			}
		}
		return nil
	}
	r.drain()
	wantSame(t, "findings", len(r.read(id).Findings), 1)
	wantSame(t, "comments", len(r.shop.Comments(1)), 1)
	r.wantNoTrace("mark0001")
}
