package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
)

const noCeiling = "1000"

func TestAKilledWorkersBackfillGoesOnWithNoGapAndNoDouble(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	const notes = 104 // two pages
	for n := crashNotes; n < notes; n++ {
		addNote(r.shop, n)
	}
	r.ok("backfill", "--repo", "acme/shop", "--detach")
	for _, cut := range []*heldCall{r.hold(historyCall, 1), r.hold(embedCall, 2)} {
		worker := r.worker()
		cut.await()
		r.kill(worker)
	}
	r.want(`SELECT count(*) FROM finding_embeddings`, "8")

	r.worker()
	r.awaitIdle()
	r.wantHistory(notes)
	// Only the two calls that were cut off are made again.
	if pages, batches := len(r.github.Requests("GET", "/pulls/comments")), len(r.ai.Requests("")); pages != 2+1 || batches != notes/4+1 {
		t.Errorf("%d pages were read and %d batches sent", pages, batches)
	}
}

// overtake pauses a worker as it awaits an answer, and wakes it once another
// has taken over and is held too. It returns when the first has done all it will.
func (r *crashRig) overtake(first, second *heldCall) {
	r.t.Helper()
	const stored = `
		SELECT ROW((SELECT count(*) FROM finding_embeddings),
			(SELECT ROW(status, cursor, progress, error) FROM tasks WHERE kind = 'backfill'), (SELECT ROW(status, stage, result, error) FROM reviews))`
	stale := r.worker()
	first.await()
	r.pause(stale)
	first.release()
	r.worker()
	// Again and again, as a last heartbeat may still have been on its way.
	eventually(r.t, "the takeover", func() bool {
		r.expire(stale)
		return closed(second.arrived)()
	})
	before := r.value(stored)
	r.signal(stale, syscall.SIGCONT)
	r.stop(stale)
	r.want(stored, before)
	second.release()
	r.awaitIdle()
}

func TestAWorkerPausedPastItsLeaseIsRefused(t *testing.T) {
	t.Parallel()
	t.Run("its vectors", func(t *testing.T) {
		t.Parallel()
		r := newCrashRig(t, noCeiling)
		r.ok("backfill", "--repo", "acme/shop", "--detach")
		r.overtake(r.hold(embedCall, 1), r.hold(embedCall, 0))
		r.wantHistory(crashNotes)
	})
	t.Run("its failure", func(t *testing.T) {
		t.Parallel()
		r := newCrashRig(t, noCeiling)
		r.ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "The key has been replaced."))
		r.ok("backfill", "--repo", "acme/shop", "--detach")
		r.overtake(r.hold(embedCall, 0), r.hold(embedCall, 0))
		r.wantHistory(crashNotes)
	})
	t.Run("its review", func(t *testing.T) {
		t.Parallel()
		r := newCrashRig(t, noCeiling)
		r.ai.Script(fakeopenai.Review("Looks fine."), fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
		r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
		r.overtake(r.hold(chatCall, 0), r.hold(chatCall, 0))
		r.wantPostedOnce()
	})
	t.Run("its comments", func(t *testing.T) {
		t.Parallel()
		r := newCrashRig(t, noCeiling)
		r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
		r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
		r.overtake(r.hold(markersCall, 0), r.holdEarly(postCall))
		r.wantPostedOnce()
	})
}

func TestAWorkerKilledBetweenPostingAndRecordingPostsOnce(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
	r.github.Fail(fakegithub.Fault{Method: "POST", Path: "/reviews", Stored: true, Status: http.StatusBadGateway})
	r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
	for _, cut := range []*heldCall{r.hold(postCall, 0), r.hold("POST /repos/acme/shop/issues/1/comments", 0)} {
		worker := r.worker()
		cut.await()
		r.kill(worker)
	}
	r.want(`SELECT count(*) FROM occurrences`, "0")

	r.worker()
	r.awaitIdle()
	r.wantPostedOnce()
	if calls := len(r.ai.Requests(fakeopenai.Chat)); calls != 1 {
		t.Errorf("the model was asked %d times", calls)
	}
}

func TestCallsCutOffByKillsStayChargedUpToTheCeiling(t *testing.T) {
	t.Parallel()
	// Room for two batches at their upper bound, and for the whole history at its true cost.
	const ceilingTokens = 500
	r := newCrashRig(t, fmt.Sprint(ceilingTokens/100))
	r.ok("backfill", "--repo", "acme/shop", "--detach")
	for range 2 {
		cut, worker := r.hold(embedCall, 0), r.worker()
		cut.await()
		r.kill(worker)
	}
	r.want(fmt.Sprintf(`SELECT ROW(calls, input_tokens > %d) FROM spend`, r.billed()), "(2,t)")
	_, err := r.db.Exec(t.Context(), `UPDATE spend SET held_until = now()`)
	check(t, err)

	r.worker()
	r.awaitValue(`SELECT ROW(status, error->>'code') FROM tasks WHERE kind = 'backfill'`, "(paused,spend.ceiling)")
	r.want(fmt.Sprintf(`SELECT input_tokens BETWEEN %d AND %d FROM spend`, r.billed(), ceilingTokens), "true")
}

func TestFurtherSignalsDoNotCutShortTheSettlingOfAReservation(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.ok("backfill", "--repo", "acme/shop", "--detach")
	paid, worker := r.hold(embedCall, 0), r.worker()
	paid.await()
	// This call is there to show when the second signal has taken effect.
	r.github.Repo("acme/blog")
	witness := r.hold("GET /repos/acme/blog/pulls/comments", 0)
	r.ok("backfill", "--repo", "acme/blog", "--detach")
	witness.await()
	r.signal(worker, syscall.SIGTERM)
	eventually(t, "the first signal", func() bool { return strings.Contains(worker.output(), "worker stopping") })

	ledger, err := r.db.Begin(t.Context())
	check(t, err)
	defer func() { _ = ledger.Rollback(t.Context()) }()
	_, err = ledger.Exec(t.Context(), `LOCK spend`)
	check(t, err)
	paid.release()
	r.awaitValue(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`, "1")
	r.signal(worker, syscall.SIGINT)
	eventually(t, "the second signal", closed(witness.hungUp))
	r.signal(worker, syscall.SIGTERM)
	check(t, ledger.Rollback(t.Context()))

	check(t, worker.Wait())
	r.want(`SELECT ROW(calls, input_tokens, held_usd = 0) FROM spend`, fmt.Sprintf("(1,%d,t)", r.billed()))
	r.want(`SELECT ROW(max(attempt), bool_or(state = 'running'), (SELECT count(*) FROM leases)) FROM river_job`, "(0,f,0)")
}
