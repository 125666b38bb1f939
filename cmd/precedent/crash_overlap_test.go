package main

import (
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/jobs"
	"precedent/pipeline"
	"precedent/store"
)

func TestFiftyRequestsAndFourWorkersNeverMakeTwoLiveBackfills(t *testing.T) {
	t.Parallel()
	r, ctx := newCrashRig(t, noCeiling), t.Context()
	var live, overlaps atomic.Int64
	r.ai.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		if live.Add(1) > 1 {
			overlaps.Add(1)
		}
		defer live.Add(-1)
		time.Sleep(50 * time.Millisecond) // room for a twin to show itself
		return nil
	}
	for range 4 {
		r.worker()
	}
	s, err := store.Open(ctx, r.dsn)
	check(t, err)
	defer s.Close()
	log := slog.New(slog.DiscardHandler)
	queue, err := jobs.NewClient(s, log)
	check(t, err)
	p := pipeline.New(config.Default(), s, queue.Enqueue, log)

	for n := range 50 {
		addNote(r.shop, crashNotes+n)
		_, err := p.RequestBackfill(ctx, pipeline.BackfillRequest{Repo: "acme/shop"})
		check(t, err)
		if n%10 == 0 {
			// River may run a job twice at once, and then only the lease keeps them apart.
			pgtest.Exec(t, r.dsn, `
				INSERT INTO river_job (kind, args, queue, max_attempts)
				SELECT kind, args, queue, max_attempts FROM (SELECT * FROM river_job ORDER BY id DESC LIMIT 1) newest, generate_series(1, 3)`)
			r.awaitValue(`SELECT count(*) FROM tasks WHERE status = 'queued'`, "0")
		}
	}
	r.awaitIdle()
	r.wantHistory(crashNotes + 50)
	sent := 0
	for _, request := range r.ai.Requests("") {
		sent += len(request.Inputs)
	}
	if overlaps.Load() > 0 || sent != crashNotes+50 {
		t.Errorf("%d calls overlapped another, and %d texts were sent", overlaps.Load(), sent)
	}
}

func TestARequestDuringTheLastSliceStillRuns(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	last := r.hold(embedCall, crashNotes/4-1)
	r.ok("backfill", "--repo", "acme/shop", "--detach")
	r.worker()
	last.await()
	addNote(r.shop, crashNotes)
	r.ok("backfill", "--repo", "acme/shop", "--detach")
	last.release()
	r.awaitIdle()
	r.wantHistory(crashNotes + 1)
}

func TestNothingThatAWorkerHasInHandOutlivesAPurge(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		call    string
		command []string
	}{
		"a page of history": {historyCall, []string{"backfill", "--repo", "acme/shop"}},
		"a backfill's call": {embedCall, []string{"backfill", "--repo", "acme/shop"}},
		"a model's answer":  {chatCall, []string{"review", "--pr", "acme/shop#1", "--post"}},
		"a posted comment":  {postCall, []string{"review", "--pr", "acme/shop#1", "--post"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCrashRig(t, noCeiling)
			r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
			inHand := r.hold(c.call, 0)
			r.ok(append(c.command, "--detach")...)
			r.worker()
			inHand.await()
			r.ok(append(c.command, "--detach")...) // and one that waits its turn
			r.ok("purge", "--repo", "acme/shop", "--yes")
			writes := len(r.github.Requests("POST", "/reviews"))
			inHand.release()
			r.awaitIdle()
			for _, table := range []string{"findings", "finding_embeddings", "recall_blocks", "imports", "reviews", "embed_requests", "tasks WHERE kind <> 'purge'"} {
				r.want(`SELECT count(*) FROM `+table, "0")
			}
			if later := len(r.github.Requests("POST", "/reviews")) - writes; later > 0 {
				t.Errorf("%d reviews were posted after the purge", later)
			}
		})
	}
}

func TestAPurgeThatFallsDueWhileNoWorkerRunsHappensOnce(t *testing.T) {
	t.Parallel()
	r := &crashRig{home: newHome(t, localMemory+"[[retention]]\nrepo = 'acme/*'\nolder_than = '365d'\nevery = '24h'\n")}
	r.db = r.pool()
	const purges = `SELECT ROW(count(*), count(*) FILTER (WHERE status = 'done')) FROM tasks WHERE kind = 'purge'`
	r.ok("backfill", "--from", r.write("history.jsonl",
		fmt.Sprintf(`{"repo":"acme/shop","id":"1","file":"ledger.go","quoted_code":%q,"rationale":"This rounds twice."}`, ledgerLine(1))))
	first := r.worker()
	r.awaitValue(purges, "(1,1)")
	r.kill(first)
	r.want(`SELECT count(*) FROM findings`, "1")

	// Three due times go by, and the comment grows old.
	pgtest.Exec(t, r.dsn, `UPDATE schedules SET last_run_at = last_run_at - interval '3 days'; UPDATE occurrences SET created_at = now() - interval '366 days'`)
	workers := []*process{r.worker(), r.worker(), r.worker()}
	r.awaitValue(`SELECT count(*) FROM findings`, "0")
	r.kill(workers[0])
	for _, worker := range append(workers[1:], r.worker()) {
		r.stop(worker)
	}
	r.want(purges, "(2,2)")
}

func TestEightCommandsStartColdAtOnce(t *testing.T) {
	t.Parallel()
	pgtest.DSN(t) // skips where there are to be no servers
	if _, err := exec.LookPath("initdb"); err != nil {
		t.Skip("needs the programs of Postgres on PATH")
	}
	h := newHomeWithoutDatabase(t, "")
	h.env = append(h.env, "PRECEDENT_PG_DSN=")
	defer h.ok("db", "stop")
	results := make([]ran, 8)
	var commands sync.WaitGroup
	for i := range results {
		commands.Go(func() { results[i] = h.run("status") })
	}
	commands.Wait()
	if i := slices.IndexFunc(results, func(r ran) bool { return r.status != 0 }); i >= 0 {
		t.Errorf("exit status %d:\n%s", results[i].status, results[i].stderr)
	}
}

func TestReviewsAndPurgesGoOnWhileBulkWorkFillsItsQueue(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	r.worker()
	for _, name := range []string{"acme/huge", "acme/vast"} {
		r.github.Repo(name)
		history := name + "/pulls/comments"
		r.github.Fail(fakegithub.Fault{Path: history, Delay: time.Hour, Times: fakegithub.Always})
		r.ok("backfill", "--repo", name, "--detach")
		eventually(t, history, func() bool { return len(r.github.Requests("GET", history)) > 0 })
	}
	r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
	r.ok("review", "--pr", "acme/shop#1", "--post")
	r.awaitValue(`SELECT count(*) FROM finding_embeddings`, "1")
	r.wantPostedOnce()
	r.ok("purge", "--repo", "acme/shop", "--yes")
	r.want(`SELECT count(*) FROM tasks WHERE status = 'running'`, "2")
}

func TestJobsAndLogsHoldIdsAndCodesOnly(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, noCeiling)
	const echo = "cannot read g.client.Do(req)\x00"
	r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
	// The review and the backfill each get two failures, whichever of them calls first.
	var chats, embeddings atomic.Int32
	r.ai.Intercept = func(request fakeopenai.Request) *fakeopenai.Fault {
		ofBackfill := request.Path == fakeopenai.Embeddings && strings.Contains(request.Body, "postEntry")
		if request.Path == fakeopenai.Chat && chats.Add(1) <= 2 || ofBackfill && embeddings.Add(1) <= 2 {
			return fakeopenai.Error(503, "", echo)
		}
		return nil
	}
	r.github.Fail(fakegithub.Fault{Path: "/pulls/1/comments", Status: 500, Message: echo})
	r.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
	r.ok("backfill", "--repo", "acme/shop", "--detach")
	worker := r.worker()
	r.awaitIdle()
	r.stop(worker)

	r.want(`SELECT string_agg(DISTINCT kind, ' ') FROM river_job`, "backfill embed_write learn post review")
	r.want(`SELECT string_agg(DISTINCT key || ' ' || jsonb_typeof(value), ', ') FROM river_job, jsonb_each(args)`, "epoch number, id number, repo_id number")
	r.want(`SELECT string_agg(DISTINCT e->>'error', ' ') FROM river_job, unnest(errors) e`, "forge.unavailable provider.unavailable")
	kept := r.value(`SELECT string_agg(j::text, ' ') FROM river_job j`) + worker.output()
	for _, text := range []string{"client.Do", "cannot read", "gateway.go", "postEntry", "rounds twice"} {
		if strings.Contains(kept, text) {
			t.Errorf("%q is in a job or the log:\n%s", text, kept)
		}
	}
}
