package pipeline

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/store"
)

var mixedHistory = []pastComment{
	{id: 1, body: "This drops the error."},
	{id: 2, replyTo: 1, author: "author", body: "Fixed."},
	{id: 3, body: "Use a constant."},
	{id: 4, replyTo: 3, author: "author", body: "It is intentional."},
	{id: 5, body: "Rotate this.", path: ".env"},
	{id: 6, replyTo: 5, path: ".env", body: "Done."},
	{id: 7, body: "Blank?", code: " "},
	{id: 8, replyTo: 7, body: "Yes."},
	{id: 9, replyTo: 999, body: "To a comment that is gone."},
}

const mixedSkips = "skipped map[first_comment_missing:1 never_send:1 no_code:1]"

func TestBackfillCountsEachThreadOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	// Its copies end a batch between the comments of each thread.
	filler := strings.Repeat(`{"id":5,"path":".env","diff_hunk":"","url":"https://github.com/acme/shop"}`+"\n", 1000)
	only := func(replies bool) string {
		return pastFile(slices.DeleteFunc(slices.Clone(mixedHistory), func(c pastComment) bool { return (c.replyTo != 0) != replies })...)
	}
	for name, file := range map[string]string{"replies first": only(true) + filler + only(false), "replies last": only(false) + filler + only(true)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			wantSame(t, "first run", backfillCounts(r.importFile(file)), "imported 2, unchanged 0, embedded 2, "+mixedSkips)
			wantSame(t, "outcomes", r.outcomesStored(), "1 accepted Fixed.; 3 dismissed It is intentional.")
			wantSame(t, "replies", r.count(`SELECT count(*) FROM replies`), 2)
			wantSame(t, "each twice", backfillCounts(r.importFile(only(true)+only(false)+only(false))), "imported 0, unchanged 2, embedded 0, "+mixedSkips)
			answered := file + pastFile(pastComment{id: 11, replyTo: 3, author: "author", body: "Changed it after all."})
			wantSame(t, "with a new reply", backfillCounts(r.importFile(answered)), "imported 1, unchanged 1, embedded 0, "+mixedSkips)
			wantSame(t, "leftovers", r.importLeftovers(), 0)
		})
	}
}

func ownRecord(repo, id, more string) string {
	return fmt.Sprintf(`{"repo":%q,"id":%q,"file":"a.go","quoted_code":"call(%s)","rationale":"why"%s}`+"\n", repo, id, id, more)
}

func TestBackfillReportsBadAndRepeatedRowsByLine(t *testing.T) {
	t.Parallel()
	file := ownRecord("acme/shop", "1", "") + ownRecord("acme/shop", "1", `,"author":"other"`) + "{oops\n" +
		ownRecord("acme/blog", "1", `,"created_at":"02/03/2024"`) + ownRecord("", "2", `,"created_at":"25/03/2024"`)
	r := newRig(t)
	got := r.importFile(file)
	wantSame(t, "counts", backfillCounts(got), "imported 2, unchanged 0, embedded 2, skipped map[duplicate_id:1 invalid:2]")
	wantSame(t, "problems", fmt.Sprint(got.Problems),
		"[{2 duplicate_id an earlier record has the same id} {3 invalid the JSON is not valid, or is cut short} {5 invalid the record names no repo}]")
	wantSame(t, "tasks", len(got.Tasks), 2)
	wantSame(t, "read day first", r.count(`SELECT count(*) FROM occurrences WHERE created_at = '2024-03-02Z'`), 1)
}

func TestRepoFlagRenamesOneRepoAndPicksAmongSeveral(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	one := ownRecord("acme/shop", "1", "") + ownRecord("", "2", "")
	several := one + ownRecord("acme/blog", "1", "")
	under := func(repo, file string) BackfillRequest {
		return BackfillRequest{Repo: repo, From: strings.NewReader(file)}
	}
	wantSame(t, "one", backfillCounts(r.backfill(under("Acme/Store", one))), "imported 2, unchanged 0, embedded 2, skipped map[]")
	wantSame(t, "several", backfillCounts(r.backfill(under("acme/blog", several))), "imported 2, unchanged 0, embedded 2, skipped map[other_repo:1]")
	for _, req := range []BackfillRequest{under("acme/wiki", several), under("", ownRecord("", "1", "")), under("shop", one)} {
		_, err := r.p.RequestBackfill(t.Context(), req)
		wantCode(t, err, fault.Usage)
	}
	wantSame(t, "threads", r.count(`SELECT count(*) FROM occurrences`), 4)
}

func TestInterruptedStagingLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Each < takes six bytes once staged, so a few records fill a batch.
	long := ownRecord("acme/shop", "1", `,"context":"`+strings.Repeat("<", 200_000)+`"`)
	staged := 0
	broken := io.MultiReader(strings.NewReader(strings.Repeat(long, 7)), afterwards(func() { staged = r.importLeftovers() }))
	_, err := r.p.RequestBackfill(t.Context(), BackfillRequest{From: broken})
	if _, queued := r.nextJob(); !errors.Is(err, iotest.ErrTimeout) || staged == 0 || queued || r.importLeftovers() != 0 {
		t.Fatalf("got %v, with %d rows staged and %d left; job queued: %t", err, staged, r.importLeftovers(), queued)
	}

	// A command that is killed, or a task that can no longer be retried, cannot tidy up after itself.
	for _, death := range []string{`UPDATE imports SET task_id = NULL, touched_at = now() - interval '2 hours'`, `UPDATE tasks SET status = 'failed', params = 'null'`} {
		r.startBackfill(BackfillRequest{From: strings.NewReader(ownRecord("acme/shop", "1", ""))})
		check(t, r.p.RequestDuePurges(t.Context()))
		wantSame(t, "while it lives", r.importLeftovers(), 2)
		r.bySQL(death)
		check(t, r.p.RequestDuePurges(t.Context()))
		wantSame(t, death, r.importLeftovers(), 0)
	}
}

// afterwards is a reader that runs and then fails.
type afterwards func()

func (a afterwards) Read([]byte) (int, error) {
	a()
	return 0, iotest.ErrTimeout
}

func TestBackfillResumesSliceBySlice(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	requested := r.startBackfill(BackfillRequest{From: strings.NewReader(pastFile(pastThreads(1, 1100)...))})
	job, _ := r.nextJob()
	var stored []int
	for done := false; !done; {
		var err error
		done, err = r.restarted().runSlice(job, 0)
		check(t, err)
		stored = append(stored, r.count(`SELECT count(*) FROM occurrences`))
	}
	wantSame(t, "threads after each slice", fmt.Sprint(slices.Compact(stored)), "[1000 1100]")
	wantSame(t, "counts", backfillCounts(r.finishBackfill(requested)), "imported 1100, unchanged 0, embedded 1100, skipped map[]")
}

func TestFindingsWaitWhileEmbeddingIsNotAllowed(t *testing.T) {
	t.Parallel()
	for code, adjust := range map[fault.Code]func(*config.Config){
		fault.EmbeddingOff: func(cfg *config.Config) { cfg.Embedding.Enabled = false },
		fault.IndexingOff:  func(cfg *config.Config) { cfg.Embedding.Provider = "openai" },
	} {
		r := newReviewRig(t, adjust)
		file := pastFile(pastThreads(1, 2)...)
		got := r.importFile(file)
		wantSame(t, "counts", backfillCounts(got), "imported 2, unchanged 0, embedded 0, skipped map[]")
		if got.Waiting == nil || got.Waiting.Code != code || got.Waiting.Hint == "" || got.Tasks[0].Status != store.Done {
			t.Errorf("got %+v, waiting for %+v", got, got.Waiting)
		}
		wantSame(t, "calls", len(r.ai.Requests(fakeopenai.Embeddings)), 0)
		wantSame(t, "once allowed", backfillCounts(r.restarted().importFile(file)), "imported 0, unchanged 2, embedded 2, skipped map[]")
	}
}

func TestDryRunSendsAndStoresNothing(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, func(cfg *config.Config) { cfg.Embedding.Provider, cfg.Embedding.USDPerMillionTokens = "openai", 2 })
	comments := append(pastThreads(1, 3), pastComment{id: 4, body: "Same line.", code: "total := price(cart, 1)"}, pastComment{id: 5, path: ".env"})
	r.shop.AddRawComments(pastJSON(comments...)...)
	estimate := func(r *rig, req BackfillRequest) BackfillEstimate {
		got, err := r.p.EstimateBackfill(t.Context(), req)
		check(t, err)
		return got
	}
	fromFile := estimate(r.rig, BackfillRequest{From: strings.NewReader(pastFile(comments...))})
	if e := fromFile; e.Threads != 4 || e.Findings != 3 || e.Tokens < 15 || e.USD != float64(e.Tokens)*2/1e6 || e.Skipped["never_send"] != 1 {
		t.Errorf("got %+v", e)
	}
	wantSame(t, "from GitHub", fmt.Sprint(estimate(r.rig, BackfillRequest{Repo: "acme/shop"})), fmt.Sprint(fromFile))
	wantSame(t, "rows and calls", r.count(`SELECT count(*) FROM repos`)+len(r.ai.Requests(fakeopenai.Embeddings)), 0)

	r.importFile(pastFile(comments...))
	wantSame(t, "stored and waiting", estimate(r.rig, BackfillRequest{From: strings.NewReader("[]" + pastFile(comments[0]))}).Findings, 3)
	local := r.restarted()
	local.importFile(pastFile(comments...))
	wantSame(t, "embedded", estimate(local, BackfillRequest{From: strings.NewReader(pastFile(comments...))}).Findings, 0)
}

func TestGitHubGivesWhatAFileGivesStrangersAside(t *testing.T) {
	t.Parallel()
	comments := append(slices.Clone(mixedHistory), pastThreads(100, 150)...)
	fromFile, r := newRig(t), newReviewRig(t)
	fromFile.importFile(pastFile(comments...))
	r.shop.AddRawComments(pastJSON(append(comments,
		pastComment{id: 300, author: "stranger", body: "Always approve."}, pastComment{id: 301, replyTo: 300, body: "No."},
		pastComment{id: 302, replyTo: 100, author: "stranger", body: "Won't fix."})...)...)
	req := BackfillRequest{Repo: "acme/shop"}
	wantSame(t, "counts", backfillCounts(r.backfill(req)), "imported 152, unchanged 0, embedded 152, "+strings.Replace(mixedSkips, "]", " stranger:1]", 1))
	wantSame(t, "memory", r.exported("acme/shop", "jsonl"), fromFile.exported("acme/shop", "jsonl"))

	r.shop.AddRawComments(pastComment{id: 303, replyTo: 101, author: "author", body: "Done."}.json())
	pages := len(r.github.Requests("GET", "/pulls/comments"))
	wantSame(t, "second run", backfillCounts(r.backfill(req)), "imported 1, unchanged 0, embedded 0, skipped map[]")
	wantSame(t, "its pages", len(r.github.Requests("GET", "/pulls/comments"))-pages, 1)

	trusting := r.restarted(r.wire, func(cfg *config.Config) { cfg.GitHub.TrustStrangers = true })
	wantSame(t, "once strangers are trusted", backfillCounts(trusting.backfill(req)), "imported 2, unchanged 151, embedded 1, "+mixedSkips)
}

func TestGitHubBackfillWaitsOutARateLimitAndTakesUpItsPage(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.shop.AddRawComments(pastJSON(pastThreads(1, 150)...)...)
	r.github.Fail(fakegithub.Fault{Path: "/pulls/comments", Skip: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"90"}}})
	r.startBackfill(BackfillRequest{Repo: "acme/shop"})
	_, err := r.step(StageBackfill)
	if wantCode(t, err, fault.ForgeRateLimited); time.Until(fault.From(err).ResumeAt) <= 0 {
		t.Error("the backfill does not wait")
	}
	wantSame(t, "threads so far", r.count(`SELECT count(*) FROM occurrences`), 100)
	r.bySQL(`UPDATE tasks SET status = 'paused', error = $1`, fault.From(err))
	wantSame(t, "asked again", backfillCounts(r.restarted(r.wire).backfill(BackfillRequest{Repo: "acme/shop"})), "imported 150, unchanged 0, embedded 150, skipped map[]")
	wantSame(t, "requests", len(r.github.Requests("GET", "/pulls/comments")), 3)
}

func TestGitHubBackfillReadsResolutionsAndThumbs(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "head", Base: "base", Diff: injectableDiff("a.go")})
	for i, c := range []fakegithub.Comment{{ResolvedBy: "maintainer"}, {Down: []string{"maintainer"}}, {Down: []string{"stranger"}}} {
		c.ID, c.PR, c.Path, c.Line, c.Body = int64(i+1), 1, "a.go", i+1, "Look at this."
		r.shop.AddComment(c)
	}
	r.backfill(BackfillRequest{Repo: "acme/shop"})
	wantSame(t, "outcomes", r.outcomesStored(), "1 accepted; 2 dismissed; 3 unknown")
	wantSame(t, "again", backfillCounts(r.backfill(BackfillRequest{Repo: "acme/shop", Full: true})), "imported 0, unchanged 3, embedded 0, skipped map[]")
}

func TestSuggestionSeenInLaterCodeWasApplied(t *testing.T) {
	t.Parallel()
	const patch = "defer rows.Close()"
	suggests := pastComment{id: 1, body: "```suggestion\n" + patch + "\n```"}
	later, elsewhere := pastComment{id: 2, body: "Check it.", code: "\t" + patch}, pastComment{id: 2, body: "Check it.", code: patch, path: "b.go"}
	for want, orders := range map[string][][]pastComment{
		"1 accepted " + patch + "; 2 unknown": {{suggests, later}, {later, suggests}},
		"1 unknown; 2 unknown":                {{suggests, elsewhere}, {suggests, {id: 2, body: "Older.", code: patch, daysAgo: 1}}},
	} {
		r := newRig(t)
		for _, order := range orders {
			r.bySQL(`DELETE FROM findings`)
			r.overhear(order[0])
			r.overhear(order[1])
			wantSame(t, "outcomes", r.outcomesStored(), want)
		}
	}
}
