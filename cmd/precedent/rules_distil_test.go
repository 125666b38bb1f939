package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/faketeam"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
	"precedent/store"
)

// newDistilRig remembers so many threads, which no model has read. distil turns
// the model on: it reads ten threads in a call, at a hundredth of a cent a token.
func newDistilRig(t *testing.T, threads int) (r *crashRig, distil func(ceiling string)) {
	t.Helper()
	r = &crashRig{home: newHome(t, localMemory), ai: &fakeopenai.Server{Respond: faketeam.Distil}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.db = r.pool()
	r.ok("backfill", "--from", r.write("history.jsonl", faketeam.File(faketeam.C.Threads(1, threads))))
	r.ok("rules", "learn", "--repo", faketeam.Repo)
	r.ok("rules", "learn", "--repo", faketeam.Repo) // It waits for any that the backfill left.
	pgtest.Exec(t, r.dsn, `DELETE FROM rules`)
	return r, func(ceiling string) {
		r.write("config.toml", localMemory+fmt.Sprintf(`
			[review]
			model = "reviewer"
			base_url = "%s/v1"
			max_output_tokens = 600
			usd_per_million_input_tokens = 100
			usd_per_million_output_tokens = 100
			[rules]
			distil = true
			max_usd_per_day = %s`, server.URL, ceiling))
	}
}

// threadsSent counts the threads that were sent to be judged, and how many differ.
func (r *crashRig) threadsSent() (sent, distinct int) {
	seen := map[string]bool{}
	for _, request := range r.ai.Requests(fakeopenai.Chat) {
		for _, thread := range faketeam.Shown(request) {
			sent, seen[thread] = sent+1, true
		}
	}
	return sent, len(seen)
}

func (r *crashRig) wantOneRule(sources int, byModel bool) {
	r.t.Helper()
	if all := r.rulesOfShop(); len(all) != 1 || len(all[0].SourceIDs) != sources || (all[0].WordedBy == finding.ByModel) != byModel {
		r.t.Errorf("the rules are %+v", all)
	}
}

func TestAKilledWorkersLearningGoesOnAndPaysOnlyForTheCallThatWasCutOff(t *testing.T) {
	t.Parallel()
	const threads, perCall = 80, 10
	r, distil := newDistilRig(t, threads)
	distil(noCeiling)
	wantWords(t, r.ok("rules", "learn", "--repo", faketeam.Repo, "--detach"), "queued")

	// Four calls go out at once. Of the second four, three are answered.
	judging, worker := r.hold(chatCall, 5), r.worker()
	judging.await()
	r.awaitValue(`SELECT count(*) FROM verdicts`, fmt.Sprint(threads-perCall))
	r.kill(worker)
	r.wantOneRule(threads, false)

	// After the call that is made again, the lessons are merged.
	merging := r.hold(chatCall, 2)
	worker = r.worker()
	merging.await()
	r.kill(worker)
	r.want(`SELECT count(*) > 0 AND count(*) < 80 FROM verdicts WHERE compared`, "true")

	r.worker()
	r.awaitIdle()
	r.wantOneRule(threads, true)
	r.want(`SELECT ROW(status, progress->'distilled') FROM tasks ORDER BY id DESC LIMIT 1`, "(done,80)")
	if sent, distinct := r.threadsSent(); distinct != threads || sent != threads+perCall {
		t.Errorf("%d threads were sent, of which %d differ", sent, distinct)
	}
}

func TestLearningAtItsCeilingSaysWhyAndGoesOnOnceItIsRaised(t *testing.T) {
	t.Parallel()
	const threads = 30
	r, distil := newDistilRig(t, threads)
	distil("0.01")
	wantWords(t, r.ok("rules", "learn", "--repo", faketeam.Repo, "--dry-run"), "30 of 30 threads", "more than one day")
	wantWords(t, r.ok("rules", "learn", "--repo", faketeam.Repo), "1 rule,", "waits", "daily ceiling", "rules.max_usd_per_day")
	if again := data[learned](r.home, "rules", "learn", "--repo", faketeam.Repo); again.Task.Status != store.Paused || again.Waiting == nil {
		t.Errorf("the second try gave %+v", again)
	}
	r.want(`SELECT count(*) FROM tasks WHERE status = 'paused'`, "1")
	r.wantOneRule(threads, false)
	if r.billed() != 0 {
		t.Errorf("%d tokens were billed", r.billed())
	}

	distil(noCeiling)
	wantWords(t, r.ok("rules", "learn", "--repo", faketeam.Repo), "the model read 30")
	r.wantOneRule(threads, true)
	if status := r.ok("status"); strings.Contains(status, "paused") {
		t.Errorf("the status is:\n%s", status)
	}
}

// The threads are written as the first release wrote them, with the outcome that its judge gave.
func TestTheFirstReleasesThreadsAreJudgedAgainWithNoImportAndNoCall(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	h := newHome(t, localMemory+model)
	h.restore("first-release.sql")
	pgtest.Exec(t, h.dsn, `
		DELETE FROM river_job;
		DELETE FROM tasks;
		WITH f AS (
			INSERT INTO findings (repo_id, fingerprint, path, category, quoted_code, context)
			SELECT 1, md5(n::text), 'keys' || n || '.c', 'general', 'differs = memcmp(key' || n || ', given, 32);', ''
			FROM generate_series(1, 5) n RETURNING id, substring(path, '\d')::int AS n)
		INSERT INTO occurrences (repo_id, finding_id, source_id, pr, author, rationale)
		SELECT 1, id, 'old' || n, 200 + n, 'maintainer', 'Use timingsafe_equal instead of memcmp.' FROM f;
		INSERT INTO replies (repo_id, thread_id, source_id, author, body) VALUES
			(1, 'old1', '1', 'contributor', 'Not in this PR.'), (1, 'old2', '2', 'contributor', 'Not in this PR.');
		UPDATE occurrences SET outcome = 'accepted', outcome_source = 'corrected' WHERE source_id = 'old2'`)
	h.worker()
	pool := h.pool()
	eventually(t, "learning", func() bool {
		return pgtest.Value[bool](t, pool, `SELECT EXISTS (SELECT FROM tasks WHERE status = 'done')`)
	})

	const state = `
		SELECT concat_ws('; ',
			(SELECT string_agg(kind, ' ') FROM tasks),
			(SELECT count(*) || ' unjudged' FROM occurrences WHERE kind = ''),
			(SELECT string_agg(outcome, ' ' ORDER BY source_id) FROM occurrences WHERE source_id IN ('1302', 'old1', 'old2', 'old3')))`
	if got, want := pgtest.Value[string](t, pool, state), "learn; 0 unjudged; dismissed dismissed accepted unknown"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantWords(t, h.ok("rules", "--repo", faketeam.Repo), "timingsafe_equal", "#202, #203, #204, #205")
	if estimate := data[pipeline.LearningEstimate](h, "rules", "learn", "--repo", faketeam.Repo, "--dry-run"); estimate.Calls+len(ai.Requests("")) != 0 {
		t.Errorf("%d calls were made, and %d are foreseen", len(ai.Requests("")), estimate.Calls)
	}
}
