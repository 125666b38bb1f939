package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
)

// importNotes imports the ledger's notes from first up to end into acme/shop.
func (r *crashRig) importNotes(first, end int, flags ...string) {
	r.t.Helper()
	var history strings.Builder
	for n := first; n < end; n++ {
		fmt.Fprintf(&history, `{"id":"%d","file":"ledger.go","quoted_code":%q,"rationale":"This rounds twice."}`+"\n", n, ledgerLine(n))
	}
	r.ok(append([]string{"backfill", "--repo", "acme/shop", "--from", r.write("history.jsonl", history.String())}, flags...)...)
}

// jobs words what `precedent jobs` lists.
func (h *home) jobs() string {
	h.t.Helper()
	var lines []string
	for _, job := range data[struct {
		Jobs []struct {
			ID, Kind, Status string
			Error            struct{ Code string }
		}
	}](h, "jobs").Jobs {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(job.ID, job.Kind, job.Status, job.Error.Code)))
	}
	return strings.Join(lines, ", ")
}

func (h *home) wantJobs(want string) {
	h.t.Helper()
	if got := h.jobs(); got != want {
		h.t.Errorf("the jobs are %q, want %q", got, want)
	}
}

// interrupt sends Ctrl-C to a command, and wants it to fail with those words.
func (h *home) interrupt(p *process, words string) {
	h.t.Helper()
	h.signal(p, syscall.SIGINT)
	if p.Wait() == nil || !strings.Contains(p.output(), words) {
		h.t.Errorf("the interrupted command did not say %q:\n%s", words, p.output())
	}
}

const (
	threadIDs = `SELECT string_agg(source_id, ' ' ORDER BY source_id) FROM occurrences`
	// heldPurges counts the writes that have locked a repo, and wait for another lock.
	heldPurges = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
		AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND granted)`
	// wakeJobs stands in for the time until each job's next try.
	wakeJobs = `UPDATE river_job SET state = 'available', scheduled_at = now() WHERE state IN ('available', 'scheduled', 'retryable');`
)

func TestAnInterruptCancelsAPurgeWhoeverRunsIt(t *testing.T) {
	t.Parallel()
	for _, lasting := range []bool{false, true} {
		r := newCrashRig(t, noCeiling)
		r.importNotes(0, 2)
		if lasting {
			r.worker()
		}
		lock, err := r.db.Begin(t.Context())
		check(t, err)
		_, err = lock.Exec(t.Context(), `LOCK occurrences`)
		check(t, err)
		purge := r.start("", "purge", "--repo", "acme/shop", "--yes")
		r.awaitValue(heldPurges, "1")
		r.interrupt(purge, "nothing was deleted")
		check(t, lock.Rollback(t.Context()))

		r.importNotes(2, 4)
		r.worker()
		r.awaitIdle()
		r.want(threadIDs, "0 1 2 3")
		r.fails(exitUsage, fault.Usage, "jobs", "retry", "task-2")
	}
}

func TestAQueuedPurgeNeverTakesWhatCameAfterIt(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.importNotes(0, 2)
	r.ok("purge", "--repo", "acme/shop", "--yes", "--detach")
	r.importNotes(1, 4)
	r.worker()
	r.awaitIdle()
	r.want(threadIDs, "1 2 3")
}

func TestAnInterruptedReviewIsSentAgainOnlyOnRequest(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ai.Respond = func(fakeopenai.Request) fakeopenai.Answer { return fakeopenai.Review("", leakFinding("gateway.go")) }
	call := r.hold(chatCall, 0)
	review := r.start("", "review", "--repo", "acme/shop", "--diff", r.write("a.diff", leakyDiff("gateway.go")))
	call.await()
	r.interrupt(review, "precedent jobs retry review-1")
	r.ok("review", "--pr", "acme/shop#1")
	r.stop(r.worker())
	if calls := len(r.ai.Requests(fakeopenai.Chat)); calls != 2 {
		t.Errorf("the model was asked %d times", calls)
	}
	r.wantJobs("")
	if out := r.ok("jobs", "retry", "review-1"); !strings.Contains(out, "leaves the body open") {
		t.Errorf("the retry printed:\n%s", out)
	}
	r.wantJobs("")
}

func TestACommandRunsOnlyItsOwnWork(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
	r.github.Repo("acme/blog")
	r.ok("backfill", "--repo", "acme/blog", "--detach")
	r.ok("purge", "--repo", "acme/blog", "--yes", "--detach")
	// The command's review of this pull request must neither run this one nor wait for it.
	r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")

	r.ok("review", "--pr", "acme/shop#1", "--post")
	r.importNotes(0, 2)
	r.want(`SELECT string_agg(kind || ' ' || queue || ' ' || attempt, ', ' ORDER BY id) FROM river_job WHERE finalized_at IS NULL`,
		"backfill bulk 0, purge maintenance 0, review reviews 0")
	r.want(`SELECT count(*) FROM finding_embeddings`, "3")
}

func TestTheWorkOfACommandThatLeftIsTakenUp(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*crashRig, *process){
		"interrupted, and run again": func(r *crashRig, p *process) {
			r.interrupt(p, "stays queued")
			r.ok("backfill", "--repo", "acme/shop")
		},
		"killed, and left to a worker": func(r *crashRig, p *process) {
			r.kill(p)
			r.worker()
			r.awaitIdle()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCrashRig(t, noCeiling)
			call := r.hold(embedCall, 1)
			first := r.start("", "backfill", "--repo", "acme/shop")
			call.await()
			leave(r, first)
			r.wantHistory(crashNotes)
		})
	}
}

func TestCancellingStopsAJobInAnotherProcess(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
	r.importNotes(0, crashNotes, "--detach")
	r.wantJobs("task-1 backfill queued, review-1 review queued")
	r.fails(exitUsage, fault.Usage, "jobs", "cancel", "1")
	r.fails(exitFailed, fault.NotFound, "jobs", "cancel", "review-2")
	cancel := func(id, queue string, call *heldCall) {
		r.start("worker started", "worker", "--queue", queue)
		call.await()
		r.ok("jobs", "cancel", id)
		eventually(t, "the hang-up", closed(call.hungUp))
	}
	cancel("review-1", "reviews", r.hold(chatCall, 0))
	cancel("task-1", "bulk", r.hold(embedCall, 1))
	r.awaitValue(`SELECT count(*) FROM leases`, "0")
	r.wantJobs("")
	r.want(`SELECT count(*) FROM finding_embeddings`, "4")

	r.ok("jobs", "retry", "task-1")
	r.wantHistory(crashNotes)
	r.fails(exitUsage, fault.Usage, "jobs", "retry", "task-1")
	if posts := len(r.github.Requests("POST", "/reviews")); posts > 0 {
		t.Errorf("the cancelled review made %d posts", posts)
	}
}

func TestEveryRetryButtonRunsAFailedReviewAgain(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	s := newService(t, localMemory+model)
	pool := s.pool()
	for i, press := range []func(id int) httpReply{
		func(id int) httpReply {
			reply := s.authorized(fmt.Sprintf("POST /v1/jobs/review-%d/retry", id), "")
			s.conforms("POST /v1/jobs/1/retry", reply)
			return reply
		},
		func(id int) httpReply {
			action := fmt.Sprintf("/jobs/review-%d/retry", id)
			for _, page := range []string{"GET /jobs", fmt.Sprintf("GET /reviews/%d", id)} {
				if !strings.Contains(s.authorized(page, "").body, `action="`+action) {
					t.Errorf("%s offers no retry", page)
				}
			}
			return s.authorized("POST "+action, "")
		},
		func(int) httpReply {
			return s.authorized("POST /river/api/jobs/retry", pgtest.Value[string](t, pool, `SELECT format('{"ids": ["%s"]}', max(id)) FROM river_job`))
		},
	} {
		ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "The key has been replaced."))
		ai.Script(fakeopenai.Review("", leakFinding("gateway.go")))
		rest[any](s, http.StatusAccepted, "POST /v1/reviews", map[string]string{"repo": "acme/shop", "diff": leakyDiff("gateway.go")})
		s.settle()
		if reply := press(i + 1); reply.status >= http.StatusBadRequest {
			t.Fatalf("button %d: %d %s", i, reply.status, reply.body)
		}
		s.settle()
		const outcome = `SELECT concat_ws(' ', status, jsonb_array_length(result->'findings'), request) FROM reviews WHERE id = $1`
		if got := pgtest.Value[string](t, pool, outcome, i+1); got != "done 1 {}" {
			t.Errorf("button %d left the review as: %s", i, got)
		}
	}
	if listed := rest[struct{ Jobs []any }](s, http.StatusOK, "GET /v1/jobs", nil); len(listed.Jobs) > 0 {
		t.Errorf("still listed: %v", listed)
	}
}

// skipWait stands in for the time until a review's next try, and returns that time once the try is over.
func (r *crashRig) skipWait() time.Duration {
	r.t.Helper()
	const waits = `SELECT count(*) FROM river_job WHERE kind = 'review' AND state <> 'running' AND attempted_at > now() - interval '1 day'`
	r.awaitValue(waits, "1")
	wait := pgtest.Value[time.Duration](r.t, r.db, `SELECT scheduled_at - attempted_at FROM river_job WHERE kind = 'review'`)
	pgtest.Exec(r.t, r.dsn, `
		UPDATE river_job SET state = 'available', scheduled_at = now(), attempted_at = now() - interval '2 days'
		WHERE kind = 'review' AND state IN ('available', 'scheduled', 'retryable')`)
	r.awaitValue(waits, "1")
	return wait
}

func TestABackgroundReviewOutlastsAnOutageOfAnHour(t *testing.T) {
	t.Parallel()
	for _, route := range []string{chatCall, "GET /repos/acme/shop/pulls/1"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			r := newCrashRig(t, noCeiling)
			r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
			r.down.Store(&outage{route, http.StatusServiceUnavailable})
			r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
			r.worker()
			for lasted := time.Duration(0); lasted < time.Hour; lasted += r.skipWait() {
				if status := r.value(`SELECT ROW(status, stage) FROM reviews`); !strings.HasSuffix(status, "review)") || strings.Contains(status, "failed") {
					t.Fatalf("after %v the review is %s", lasted, status)
				}
			}
			r.down.Store(nil)
			r.ok("jobs", "retry", "review-1")
			r.awaitIdle()
			r.wantPostedOnce()
		})
	}
}

func TestARateLimitThatNeverEndsFailsTheReview(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.down.Store(&outage{chatCall, http.StatusTooManyRequests})
	review := r.start("", "review", "--pr", "acme/shop#1")
	eventually(t, "the schema", func() bool { return r.value(`SELECT to_regclass('reviews_not_done')`) != "" })
	var waited time.Duration
	for tries := 0; tries < 20 && r.value(`SELECT status FROM reviews`) != "failed"; tries++ {
		waited += r.skipWait()
	}
	if waited < 2*time.Minute || waited > 5*time.Minute {
		t.Fatalf("the review waited %v", waited)
	}
	if review.Wait() == nil || !strings.Contains(review.output(), string(fault.ProviderRateLimited)) {
		t.Errorf("the command printed:\n%s", review.output())
	}
}

func TestPostingNeverWaitsForAnEmbedding(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ai.Respond = func(fakeopenai.Request) fakeopenai.Answer {
		return fakeopenai.Review("Leaks.", leakFinding("gateway.go"))
	}
	// A review's own look-up has the same code, so only the calls after its post are held.
	r.start("worker started", "worker", "--queue", "reviews")
	const pulls = 6
	for pr := 1; pr <= pulls; pr++ {
		r.shop.SetPull(fakegithub.Pull{Number: pr, Diff: leakyDiff("gateway.go")})
		r.ok("review", "--pr", fmt.Sprint("acme/shop#", pr), "--post", "--detach")
	}
	r.awaitValue(`SELECT count(*) FROM reviews WHERE stage = 'post'`, fmt.Sprint(pulls))
	pgtest.Exec(t, r.dsn, `UPDATE river_job SET scheduled_at = now() + interval '1 hour' WHERE kind = 'post' AND (args->>'id')::int = $1`, pulls)
	var hung []*heldCall
	for range pulls {
		hung = append(hung, r.hold(embedCall, 0))
	}
	r.start("worker started", "worker", "--queue", "followups")
	hung[3].await()
	pgtest.Exec(t, r.dsn, wakeJobs)
	r.awaitValue(`SELECT count(*) FROM reviews WHERE status = 'done'`, fmt.Sprint(pulls))
	if closed(hung[0].hungUp)() {
		t.Error("the last post came only once a call to the embedder had timed out")
	}
}

// importPoint imports one point that was raised on three pull requests, the first of them long ago.
func (h *home) importPoint(repo string, flags ...string) {
	h.t.Helper()
	var history strings.Builder
	for pr, year := range []int{2001, time.Now().Year(), time.Now().Year()} {
		fmt.Fprintf(&history, `{"id":"%d","pr":%[1]d,"author":"ann","created_at":"%d-01-01T00:00:00Z","file":"f%[1]d.go","quoted_code":"resp, _ := http.Get(url%[1]d)",`+
			`"rationale":"Please close the response body, or the connection leaks."}`+"\n", pr+1, year)
	}
	h.ok(append([]string{"backfill", "--repo", repo, "--from", h.write("point.jsonl", history.String())}, flags...)...)
}

func TestACommandRunsAndAwaitsWhatFollowsFromIt(t *testing.T) {
	t.Parallel()
	for _, lasting := range []bool{false, true} {
		r := newCrashRig(t, noCeiling)
		if lasting {
			r.worker()
		}
		const tasks = `SELECT string_agg(kind || ' ' || status, ', ' ORDER BY id) FROM tasks`
		r.importPoint("acme/shop")
		r.want(tasks, "backfill done, learn done")
		if rules := data[ruleList](r.home, "rules", "--repo", "acme/shop").Rules; len(rules) != 1 {
			t.Errorf("the rules are %+v", rules)
		}
		r.write("shop/total.go", "package shop\n")
		r.ok("index", "shop", "--repo", "acme/shop")
		r.want(tasks, "backfill done, learn done, index done, learn done")
		if !lasting {
			r.ok("rules", "learn", "--repo", "acme/shop", "--detach")
			r.wantJobs("task-5 learn queued")
		}
	}
}

func TestTroubleWithLearningFailsNoImport(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ok("status")
	pgtest.Exec(t, r.dsn, `
		CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER trouble BEFORE INSERT ON rules EXECUTE FUNCTION trouble()`)
	r.importPoint("acme/shop")
	r.wantJobs("task-2 learn running store.limit")
	r.ok("jobs", "cancel", "task-2")
	pgtest.Exec(t, r.dsn, `DROP TRIGGER trouble ON rules`)
	r.ok("rules", "learn", "--repo", "acme/shop")
	r.fails(exitUsage, fault.Usage, "jobs", "retry", "task-2") // the later one has taken its place
}

func TestWithNoWorkerABackfillAppliesRetentionToItsOwnRepo(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.importPoint("acme/blog")
	r.write("config.toml", "[[retention]]\nrepo = \"*\"\nolder_than = \"730d\"\n")
	r.importPoint("acme/shop")
	r.want(`SELECT string_agg(name || ' ' || source_id, ', ' ORDER BY name, source_id) FROM occurrences JOIN repos r ON r.id = repo_id`,
		"acme/blog 1, acme/blog 2, acme/blog 3, acme/shop 2, acme/shop 3")
}
