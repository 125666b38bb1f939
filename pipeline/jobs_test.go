package pipeline

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
)

func (r *rig) exec(sql string) {
	r.t.Helper()
	_, err := r.store.Pool().Exec(r.t.Context(), sql)
	check(r.t, err)
}

func TestASweepTakesUpAFailedHeadABoundedNumberOfTimes(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	refusal := *fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "The key has been replaced.")
	sweeps := func() {
		for range 6 {
			r.requestSweep()
			r.settle()
		}
	}
	r.ai.Fail(refusal)
	sweeps()
	wantSame(t, "reviews and comments after one failure", [2]int{r.reviews(), len(r.shop.Comments(1))}, [2]int{2, 1})

	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "b", Diff: injectableDiff("other.go")})
	r.ai.Intercept = func(fakeopenai.Request) *fakeopenai.Fault { return &refusal }
	sweeps()
	wantSame(t, "reviews of a head that always fails", r.reviews()-2, 4)
}

func TestAPurgeOfAnAuthorTakesTheirUnfinishedReview(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"queued", "with the model"} {
		r := newHookRig(t)
		r.setPull(fakegithub.Pull{Number: 1, Author: "Leaver"})
		r.request(ReviewRequest{PR: 1, Post: true})
		job, _ := r.nextJob()
		if when == "queued" {
			r.purge(PurgeRequest{Author: "leaver"})
		} else {
			r.ai.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
				r.purge(PurgeRequest{Author: "leaver"})
				return nil
			}
		}
		if r.runJob(job) == nil || r.reviews() > 0 || r.tablesHolding("Leaver") != "" {
			t.Errorf("%s: %d reviews are stored, and the name is in %q", when, r.reviews(), r.tablesHolding("Leaver"))
		}
		r.ai.Intercept = nil
		wantSame(t, "findings of a review that is asked for later", len(r.review(ReviewRequest{PR: 1}).Findings), 1)
	}
}

func TestAForgottenFindingOfOurOwnLeavesItsReviewAndStaysGone(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.ai.Respond = func(fakeopenai.Request) fakeopenai.Answer {
		return fakeopenai.Review("", injection("a.go"), injection("b.go"))
	}
	remember := func() Review {
		return r.review(ReviewRequest{Diff: strings.NewReader(injectableDiff("a.go") + injectableDiff("b.go")), Remember: true})
	}
	first := remember()
	_, page := r.listed(FindingsQuery{Text: "a.go"})
	check(t, r.p.Forget(t.Context(), page.Findings[0].ID))
	if left := r.read(first.ID).Findings; len(left) != 1 || left[0].File != "b.go" {
		t.Errorf("its review still has %+v", left)
	}
	wantSame(t, "findings of the next review, which memory never drops", len(remember().Findings), 2)
	wantSame(t, "what is remembered", pgtest.Value[string](t, r.store.Pool(), `SELECT string_agg(path, ' ') FROM findings`), "b.go")
}

func TestAnIdleWorkerWritesNothingAndOldWorkIsClearedAway(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, func(cfg *config.Config) {
		cfg.Retention = []config.Retention{{Repo: "acme/*", OlderThan: config.Duration{Duration: 365 * 24 * time.Hour}}}
	})
	r.ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "The key has been replaced."))
	r.reviewDiff(injectableDiff("store.go"))
	for range 3 {
		r.exec(`DELETE FROM schedules`)
		check(t, r.p.RequestDuePurges(t.Context()))
		r.drain()
	}
	// A row that is only locked keeps the id of the transaction that did it.
	const touched = `SELECT sum(xmin::text::bigint + xmax::text::bigint)::bigint FROM schedules`
	before := r.count(touched)
	check(t, r.p.RequestDuePurges(t.Context()))
	wantSame(t, "the last write to a schedule that is not due", r.count(touched), before)

	const kept = `SELECT concat_ws(' ', (SELECT count(*) FROM tasks), (SELECT request::text LIKE '%store.go%' FROM reviews))`
	for _, step := range []struct{ age, want string }{{"13 days", "3 t"}, {"15 days", "1 f"}} {
		r.exec(`UPDATE tasks SET updated_at = now() - interval '` + step.age + `'; UPDATE reviews SET ended_at = now() - interval '` + step.age + `'`)
		check(t, r.store.Tidy(t.Context()))
		wantSame(t, "tasks and a failed review's diff after "+step.age, pgtest.Value[string](t, r.store.Pool(), kept), step.want)
	}
	_, err := r.p.RetryJob(t.Context(), "review-1")
	wantCode(t, err, fault.Usage)
}

func TestARetryRepeatsOnlyWhatFailed(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	retry := func() Review {
		for range 2 { // a double click
			_, err := r.p.RetryJob(t.Context(), "review-1")
			check(t, err)
		}
		wantSame(t, "jobs", r.count(`SELECT count(*) FROM test_jobs`), 1)
		r.settle()
		return r.read(1)
	}
	r.ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "The key has been replaced."))
	wantSame(t, "the first failure", r.review(ReviewRequest{PR: 1, Post: true}).Error.Code, fault.ProviderAuth)
	r.github.Fail(fakegithub.Fault{Method: "POST", Path: "/reviews", Status: http.StatusUnauthorized})
	wantSame(t, "the second", retry().Error.Code, fault.ForgeAuth)
	if last := retry(); last.Error != nil || len(r.shop.Comments(1)) != 1 || len(r.prompts()) != 2 {
		t.Errorf("%d comments after %d calls to the model, and the error %v", len(r.shop.Comments(1)), len(r.prompts()), last.Error)
	}
}

func TestAPurgeThatIsCancelledAsItRunsDeletesNothing(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.reviewDiff(injectableDiff("store.go"))
	r.startPurge(PurgeRequest{Repo: "acme/shop"})
	job, _ := r.nextJob()
	lock, err := r.store.Pool().Begin(t.Context())
	check(t, err)
	_, err = lock.Exec(t.Context(), `LOCK findings`)
	check(t, err)
	ended := make(chan error)
	go func() { ended <- r.runJob(job) }()
	for r.count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	_, err = r.p.CancelJob(t.Context(), "task-1")
	check(t, err)
	check(t, lock.Rollback(t.Context()))
	wantCode(t, <-ended, fault.Cancelled)
	wantSame(t, "reviews", r.count(`SELECT count(*) FROM reviews`), 1)
}
