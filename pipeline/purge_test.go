package pipeline

import (
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/store"
)

const aYear = 365 * 24 * time.Hour

func (r *rig) startPurge(req PurgeRequest) PurgeResult {
	r.t.Helper()
	requested, err := r.p.RequestPurge(r.t.Context(), req)
	check(r.t, err)
	return requested
}

// purgeFirst runs a purge ahead of the jobs that are waiting, and checks its dry run against it.
func (r *rig) purgeFirst(req PurgeRequest) store.Purged {
	r.t.Helper()
	dry := req
	dry.DryRun = true
	foreseen := r.startPurge(dry).Purged
	requested := r.startPurge(req)
	for _, task := range requested.Tasks {
		check(r.t, r.p.Purge(r.t.Context(), store.Ref{ID: task.ID}))
	}
	result, err := requested.With(r.tasksOf(requested.Tasks))
	check(r.t, err)
	foreseen.Staged = result.Staged
	wantSame(r.t, "dry run", foreseen, result.Purged)
	return result.Purged
}

// tablesHolding names the tables in which the text is, as text or as bytes.
func (r *rig) tablesHolding(text string) string {
	r.t.Helper()
	rows, _ := r.store.Pool().Query(r.t.Context(), `SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(r.t, err)
	var holding []string
	for _, table := range tables {
		if r.count(`SELECT count(*) FROM `+table+` t WHERE t::text ILIKE '%' || $1 || '%' OR strpos(t::text, $2) > 0`, text, hex.EncodeToString([]byte(text))) > 0 {
			holding = append(holding, table)
		}
	}
	return strings.Join(holding, " ")
}

func TestPurgeOfARepoTakesEverythingAndSparesOthers(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	comments := []pastComment{{id: 1, body: "refunds leak", code: "refunds(1)"}, {id: 2, replyTo: 1, author: "author", body: "Fixed refunds."}}
	r.importFile(pastFile(comments...) + ownRecord("acme/blog", "1", ""))
	r.reviewDiff(injectableDiff("refunds.go"))
	r.request(ReviewRequest{Diff: strings.NewReader(injectableDiff("refunds.go"))})
	r.startBackfill(BackfillRequest{From: strings.NewReader(pastFile(comments...))})
	const job = `INSERT INTO river_job (kind, args, state, max_attempts) SELECT $1, jsonb_build_object('repo_id', id), 'retryable', 3 FROM repos`
	r.bySQL(job, "embed_write")
	r.bySQL(job, "purge")

	got := r.purgeFirst(PurgeRequest{Repo: "Acme/Shop"})
	wantSame(t, "counts", got, store.Purged{Findings: 1, Threads: 1, Replies: 1, Vectors: 1, Reviews: 2, Staged: 2, Jobs: 1})
	for _, stage := range []Stage{StageReview, StageBackfill} {
		_, err := r.step(stage)
		wantCode(t, err, fault.Purged)
	}
	r.overhear(comments...)
	wantSame(t, "tables with its text", r.tablesHolding("refunds"), "")
	wantSame(t, "jobs", r.count(`SELECT count(*) FROM river_job`), 3)
	wantSame(t, "vectors", r.count(`SELECT count(*) FROM finding_embeddings WHERE repo = 'acme/blog'`), 1)
	wantSame(t, "a backfill", backfillCounts(r.importFile(pastFile(comments...))), "imported 1, unchanged 0, embedded 1, skipped map[]")
}

func TestPurgeOfARepoMakesGitHubBeReadAfresh(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.shop.AddRawComments(pastJSON(pastThreads(1, 3)...)...)
	r.backfill(BackfillRequest{Repo: "acme/shop"})
	r.purgeFirst(PurgeRequest{Repo: "acme/shop", Author: "reviewer"})
	r.purgeFirst(PurgeRequest{All: true})
	wantSame(t, "imported", r.backfill(BackfillRequest{Repo: "acme/shop"}).Imported, 3)
}

func TestPurgesQueuedTogetherAllEndWell(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	file := pastFile(pastThreads(1, 5)...)
	r.importFile(file)
	var states []TaskState
	var jobs []queuedJob
	for _, req := range []PurgeRequest{{Repo: "acme/shop"}, {Repo: "acme/shop", Author: "reviewer"}, {All: true}} {
		states = append(states, r.startPurge(req).Tasks...)
		job, _ := r.nextJob()
		jobs = append(jobs, job)
		check(t, r.p.PurgeFailed(t.Context(), job.ref, fault.New(fault.StoreUnavailable, "away"), false))
	}
	var workers sync.WaitGroup
	for _, job := range append(jobs, jobs...) {
		workers.Go(func() {
			if err := r.runJob(job); err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	result, err := PurgeResult{Tasks: states}.With(r.tasksOf(states))
	check(t, err)
	wantSame(t, "threads reported", result.Threads, 5)
	wantSame(t, "purges done", r.count(`SELECT count(*) FROM tasks WHERE status = 'done' AND error IS NULL`), 3)

	r.backfill(BackfillRequest{From: strings.NewReader(file), Full: true})
	check(t, r.runJob(jobs[0]))
	wantSame(t, "threads after a repeat of the job", r.count(`SELECT count(*) FROM occurrences`), 5)
}

func TestPurgeThatCannotReportDeletesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.importFile(pastFile(pastThreads(1, 2)...))
	r.startPurge(PurgeRequest{Repo: "acme/shop"})
	job, _ := r.nextJob()
	r.bySQL(`ALTER TABLE tasks ADD CONSTRAINT crash CHECK (kind <> 'purge' OR status <> 'done')`)
	if err := r.runJob(job); err == nil || r.count(`SELECT count(*) FROM finding_embeddings`) != 2 {
		t.Fatalf("got %v, and the vectors are gone", err)
	}
	r.bySQL(`ALTER TABLE tasks DROP CONSTRAINT crash`)
	check(t, r.runJob(job))
	wantSame(t, "reported", r.count(`SELECT (progress->>'vectors')::int FROM tasks`), 2)
}

func TestPurgeByAuthorTakesTheirWordsForGood(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	comments := []pastComment{
		{id: 1, author: "Leaver", body: "Alone, says leaver."}, {id: 2, replyTo: 1, body: "Thanks, leaver."},
		{id: 3, author: "leaver", body: "Shared, says leaver.", code: "shared()"}, {id: 4, body: "Shared.", code: "shared()"},
		{id: 5, replyTo: 4, author: "leaver", body: "By design, says leaver."},
	}
	file := pastFile(comments...) + ownRecord("acme/shop", "6",
		`,"outcome":"dismissed","outcome_note":"Says leaver.","replies":[{"author":"leaver","body":"No. Says leaver."}]`)
	r.importFile(file)
	review := r.request(ReviewRequest{Diff: strings.NewReader(injectableDiff("a.go"))})
	inFlight := r.startBackfill(BackfillRequest{From: strings.NewReader(strings.Replace(file, "Thanks, leaver", "Thanks", 1))})

	got := r.purgeFirst(PurgeRequest{Repo: "acme/shop", Author: "@LEAVER"})
	wantSame(t, "counts", got, store.Purged{Findings: 1, Threads: 2, Replies: 3, Vectors: 1, Staged: 4})
	wantSame(t, "tables with the name", r.tablesHolding("leaver"), "")
	wantSame(t, "the backfill in flight", r.finishBackfill(inFlight).Skipped["purged"], 2)
	wantSame(t, "the review in flight", r.read(review).Status, store.Done)

	r.overhear(append(comments, pastComment{id: 7, author: "leaver", body: "New."})...)
	wantSame(t, "a later backfill", r.importFile(file).Imported, 0)
	wantSame(t, "tables with the name, later", r.tablesHolding("leaver"), "")
	wantSame(t, "outcomes", r.outcomesStored(), "4 unknown; 6 dismissed")
	wantSame(t, "a full backfill", r.backfill(BackfillRequest{From: strings.NewReader(file), Full: true}).Imported, 4)
}

func TestPurgeByAge(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	comments := []pastComment{
		{id: 1, body: "Ancient.", daysAgo: 900}, {id: 2, replyTo: 1, body: "New, on an ancient thread."},
		{id: 3, author: "author", body: "Ancient too.", daysAgo: 900}, {id: 4, body: "Recent.", daysAgo: 9},
	}
	file := pastFile(comments...) + ownRecord("acme/shop", "5", `,"rationale":"Undated, and ancient."`)
	r.importFile(file)
	r.reviewDiff(injectableDiff("a.go"))
	r.bySQL(`UPDATE reviews SET created_at = now() - interval '2 years'`)
	r.bySQL(`UPDATE occurrences SET imported_at = now() - interval '2 years'`)
	r.reviewDiff(injectableDiff("b.go"))

	wantSame(t, "age and author", r.purgeFirst(PurgeRequest{All: true, OlderThan: aYear, Author: "reviewer"}), store.Purged{Findings: 1, Threads: 1, Replies: 1, Vectors: 1})
	wantSame(t, "age", r.purgeFirst(PurgeRequest{All: true, OlderThan: aYear}), store.Purged{Findings: 2, Threads: 2, Vectors: 2, Reviews: 1})
	r.purgeFirst(PurgeRequest{All: true, OlderThan: 10 * aYear})
	r.importFile(file)
	r.overhear(append(comments, pastComment{id: 6, author: "author", body: "Ancient, and unseen.", daysAgo: 400}, pastComment{id: 7, body: "Fresh."})...)
	wantSame(t, "tables with old text", r.tablesHolding("ancient"), "")
	wantSame(t, "threads", r.outcomesStored(), "4 unknown; 7 unknown")
	wantSame(t, "reviews", r.count(`SELECT count(*) FROM reviews`), 1)
}

func TestPurgeRefusesWhatItWouldHaveToGuess(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.importFile(pastFile(pastThreads(1, 1)...))
	for _, req := range []PurgeRequest{{}, {Repo: "acme/shop", All: true}, {All: true, Author: " @"}, {All: true, OlderThan: -aYear}} {
		_, err := r.p.RequestPurge(t.Context(), req)
		wantCode(t, err, fault.Usage)
	}
	_, err := r.p.RequestPurge(t.Context(), PurgeRequest{Repo: "acme/shpo"})
	wantCode(t, err, fault.NotFound)
}

func TestRetentionPurgesOncePerPeriodAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const old = `,"created_at":"2001-01-01"`
	r.importFile(ownRecord("acme/shop", "1", old) + ownRecord("acme/shop", "2", "") + ownRecord("other/shop", "3", old))
	rule := func(cfg *config.Config) {
		cfg.Retention = []config.Retention{{Repo: "ACME/*", OlderThan: config.Duration{Duration: aYear}}}
	}
	tick := func(adjust ...func(*config.Config)) string {
		var workers sync.WaitGroup
		for range 3 {
			restarted := r.restarted(adjust...)
			workers.Go(func() {
				if err := restarted.p.RequestDuePurges(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		workers.Wait()
		r.drain()
		return fmt.Sprintf("%d: %s", r.count(`SELECT count(*) FROM tasks WHERE kind = 'purge'`), r.outcomesStored())
	}
	wantSame(t, "with no rule", tick(), "0: 1 unknown; 2 unknown; 3 unknown")
	wantSame(t, "when first due", tick(rule), "1: 2 unknown; 3 unknown")
	wantSame(t, "within the period", tick(rule), "1: 2 unknown; 3 unknown")
	r.bySQL(`UPDATE schedules SET last_run_at = now() - interval '3 days'`)
	wantSame(t, "after three periods", tick(rule), "2: 2 unknown; 3 unknown")
}
