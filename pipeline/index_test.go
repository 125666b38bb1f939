package pipeline

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/search"
	"precedent/store"
)

func TestIndexIsIncremental(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(cfg *config.Config) { cfg.Embedding.Enabled = false })
	dir := r.writeTree(t.TempDir(), shopCode)
	// Large enough that a small update does not take its segment in.
	r.writeTree(dir, map[string]string{"web/big.go": "package web\n\nfunc big() {\n" + fillerLines("total", 2000) + "\n}\n", "logo.png": "\x00", ".env": "A=1"})
	first := r.indexFolder(dir)
	wantSame(t, "first", indexCounts(first), "10 files: +10 ~0 -0")
	wantSame(t, "marks", fmt.Sprint(first.Tests, first.Generated, first.Skipped, first.Languages), "1 1 map[binary:1 never_send:1] [{go 8 8 false} {swift 1 0 false}]")
	wantSame(t, "again", indexCounts(r.indexFolder(dir)), "10 files: +0 ~0 -0")
	wantSame(t, "segments", r.count(`SELECT count(*) FROM code_segments`), 1)

	r.writeTree(dir, map[string]string{"billing/money.go": "package billing\n\nfunc floorPennies() {}\n", "web/tax.go": "package web\n"})
	check(t, os.Remove(filepath.Join(dir, "billing/ledger.go")))
	state := r.searchCode("refund").Index
	wantSame(t, "before the update", fmt.Sprintf("%s %d %v", state.Staleness, state.ChangedFiles, state.BuiltAt != nil), "stale 3 true")
	wantSame(t, "update", indexCounts(r.indexFolder(dir)), "10 files: +1 ~1 -1")
	wantSame(t, "files indexed by it", r.count(`SELECT cardinality(file_ids) FROM code_segments ORDER BY id DESC LIMIT 1`), 2)
	wantSame(t, "new code", placesOf(r.searchCode("floor pennies"), 9), "billing/money.go:3")
	wantSame(t, "old code", placesOf(r.searchCode("balances entries"), 9), "")
	wantSame(t, "tables with the old code", r.tablesHolding("func roundCents"), "")
	wantSame(t, "after the update", r.searchCode("refund").Index.Staleness, "fresh")

	wantSame(t, "an empty tree", indexCounts(r.indexFolder(t.TempDir())), "0 files: +0 ~0 -10")
	wantSame(t, "its results", placesOf(r.searchCode("refund"), 9), "")
}

func TestASearchNeverSeesHalfAnUpdate(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	version := func(word string) map[string]string {
		files := map[string]string{}
		for i := range 12 {
			files[fmt.Sprintf("f%02d.go", i)] = fmt.Sprintf("package f\n\nvar v%d = %q\n", i, word)
		}
		return files
	}
	found := func() string {
		return fmt.Sprint(len(r.searchWith(SearchRequest{Query: "winter", Limit: 50}).Results), len(r.searchWith(SearchRequest{Query: "summer", Limit: 50}).Results))
	}
	dir := r.indexCode(version("winter"))
	job := r.startIndex(r.writeTree(dir, version("summer")))
	// The worker needs no checkout.
	check(t, os.RemoveAll(dir))

	_, err := r.p.index.Read(t.Context(), r.indexedRepo(), false, func(snapshot *codeindex.Reader) error {
		slices := 0
		for done := false; !done; slices++ {
			wantSame(t, "between slices", found(), "12 0")
			if slices > 12 {
				t.Fatal("the slices gain no ground")
			}
			var err error
			done, err = r.restarted().runSlice(job, 0)
			check(t, err)
		}
		wantSame(t, "it took several slices", slices > 2, true)
		wantSame(t, "afterwards", found(), "0 12")
		answer, err := search.Run(t.Context(), snapshot, search.Request{Query: "winter", Mode: search.Hybrid, Limit: 50})
		wantSame(t, "a search that began before", len(answer.Results) == 12 && strings.Contains(answer.Results[0].Snippet.String(), "winter"), true)
		return err
	})
	check(t, err)
}

func TestOverlappingUpdates(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tree := func(word string) string {
		return r.writeTree(t.TempDir(), map[string]string{"a.go": "package a // " + word})
	}
	holds := func(word string) bool { return len(r.searchCode(word).Results) == 1 }
	r.indexFolder(tree("apples"))

	// The second counts on a stored file that the first is about to replace.
	first, second := r.startIndex(tree("pears")), r.startIndex(tree("apples"))
	r.finishIndex(first)
	wantSame(t, "the first is served", holds("pears"), true)
	r.finishIndex(second)
	wantSame(t, "then the second", holds("apples") && !holds("pears"), true)

	late, prompt := r.startIndex(tree("plums")), r.startIndex(tree("figs"))
	r.finishIndex(prompt)
	r.finishIndex(late)
	wantSame(t, "an older request that ends later changes nothing", holds("figs") && !holds("plums"), true)
	wantSame(t, "files that are stored after it", r.count(`SELECT count(*) FROM code_files`), 1)

	// A command killed while it staged, and a task that failed, hold nothing for long.
	r.startIndex(tree("limes"))
	r.bySQL(`UPDATE tasks SET status = 'failed' WHERE status = 'queued'`)
	r.bySQL(`INSERT INTO code_builds (repo_id, touched_at) SELECT id, now() - interval '1 hour' FROM repos`)
	r.indexFolder(tree("dates"))
	wantSame(t, "rows left", r.count(`SELECT (SELECT count(*) FROM code_files) + (SELECT count(*) FROM code_segments) + (SELECT count(*) FROM code_builds)`), 2)
}

func TestIndexFromGitHub(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	first, second := strings.Repeat("a", 40), strings.Repeat("b", 40)
	r.shop.SetCommit(first, shopCode)
	r.github.Fail(fakegithub.Fault{Path: "/tarball/" + first, Status: 502})
	job := r.startIndex("")
	if err := r.runJob(job); err == nil || !fault.From(err).Retryable {
		t.Fatalf("a 502 gave %v", err)
	}
	wantSame(t, "the default branch", indexCounts(r.finishIndex(job)), "9 files: +9 ~0 -0")
	state := r.searchCode("refund").Index
	wantSame(t, "state", state.Commit+" "+state.Staleness, first+" unknown")

	changed := maps.Clone(shopCode)
	changed["README.md"] = "# Gift cards"
	r.shop.SetCommit(second, changed)
	check(t, r.store.Write(t.Context(), store.Fence{Repo: r.indexedRepo()}, func(tx *store.Tx) error { return r.p.refreshIndex(t.Context(), tx) }))
	job, _ = r.nextJob()
	wantSame(t, "a push", indexCounts(r.finishIndex(job)), "9 files: +0 ~1 -0")
}

func TestFilesThatTheArchiveLeavesOutAreFetchedOrCounted(t *testing.T) {
	t.Parallel()
	for refusal, want := range map[int]string{
		0:   "152 files, map[binary:1 never_send:1], tests/cart149.php:1",
		404: "2 files, map[never_send:1 not_in_archive:151], ",
		502: "2 files, map[never_send:1 not_in_archive:151], ",
	} {
		r := newReviewRig(t)
		files := map[string]string{".gitattributes": "/tests export-ignore\n", "cart.php": "<?php", "tests/.env": "A=1", "tests/logo.png": "\x00"}
		for i := range 150 {
			files[fmt.Sprintf("tests/cart%d.php", i)] = fmt.Sprintf("<?php // total%d", i)
		}
		files["tests/cart149.php"] = "<?php // discount"
		r.shop.SetCommit(strings.Repeat("a", 40), files)
		r.github.Fail(fakegithub.Fault{Path: "/graphql", Status: refusal, Times: fakegithub.Always})
		got := r.finishIndex(r.startIndex(""))
		wantSame(t, "the index", fmt.Sprintf("%d files, %v, %s", got.Files, got.Skipped, placesOf(r.searchCode("discount"), 1)), want)
		if asked := r.github.Requests("POST", "/graphql"); len(asked) != 2 || strings.Contains(asked[0].Body, ".env") {
			t.Errorf("asked %d times, or for a never-send file", len(asked))
		}
	}
}

func TestSecretsNeverReachTheIndex(t *testing.T) {
	t.Parallel()
	paid := newPaidModel(t, "embedder", 64)
	r := newRig(t, paid.configured)
	password, withheld := "k9"+strings.ToLower(rand.Text()), "plan"+strings.ToLower(rand.Text())
	r.indexCode(map[string]string{
		"db.go":       fmt.Sprintf("package db\n\nconst dsn = \"postgres://app:%s@db.internal/shop\"\n\nfunc connect() {}\n", password),
		"deploy/.env": withheld,
	})
	wantSame(t, "lines keep their numbers", placesOf(r.searchCode("connect"), 1), "db.go:5")
	for _, secret := range []string{password, withheld} {
		wantSame(t, "results", placesOf(r.searchWith(SearchRequest{Query: secret, Mode: "text"}), 9), "")
		wantSame(t, "tables", r.tablesHolding(secret), "")
	}
	answer := r.searchCode("postgres://app:" + password + "@db.internal/shop")
	if sent := fmt.Sprint(answer.Query, paid.embedded()); strings.Contains(sent, password) || strings.Contains(sent, withheld) || len(paid.embedded()) < 2 {
		t.Errorf("echoed and sent: %s", sent)
	}
}

func TestATeamsNeverSendFilesAreNotIndexed(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	files := map[string]string{"cart.go": "package cart", "pricing/margin.go": "package pricing // markup"}
	dir := r.indexCode(files)
	files[".precedent.toml"] = `never_send = ["pricing/**"]`
	r.shop.SetCommit(strings.Repeat("a", 40), files)
	for _, from := range []string{r.writeTree(dir, files), ""} {
		got := r.finishIndex(r.startIndex(from))
		wantSame(t, "the index", fmt.Sprint(got.Files, got.Skipped, len(r.searchCode("markup").Results)), "2 map[never_send:1] 0")
		wantSame(t, "stored copies", r.count(`SELECT count(*) FROM code_files WHERE path LIKE 'pricing/%'`), 0)
		if from != "" {
			r.writeTree(dir, map[string]string{"pricing/new.go": "package pricing"})
			wantSame(t, "after a new never-send file", r.searchCode("cart").Index.Staleness, "fresh")
		}
	}

	r.writeTree(dir, map[string]string{".precedent.toml": "never_send = ["})
	_, err := r.p.RequestIndex(t.Context(), IndexRequest{Repo: "acme/shop", Dir: dir})
	wantCode(t, err, fault.InputInvalid)
	wantSame(t, "the earlier index", placesOf(r.searchCode("cart"), 1), "cart.go:1")
}

func TestPurgeRemovesTheIndex(t *testing.T) {
	t.Parallel()
	r := newRig(t, withCodeVectors)
	dir := r.indexCode(shopCode)
	_, err := r.p.RequestIndex(t.Context(), IndexRequest{Repo: "acme/other", Dir: r.writeTree(t.TempDir(), map[string]string{"a.go": "package other"})})
	check(t, err)
	r.drain()
	underWay := r.startIndex(r.writeTree(dir, map[string]string{"new.go": "package refund"}))
	r.startPurge(PurgeRequest{Repo: "acme/shop"})
	r.drain()
	wantCode(t, r.runJob(underWay), fault.Purged)
	wantSame(t, "exists", r.searchCode("refund").Index.Exists, false)
	wantSame(t, "tables", r.tablesHolding("refund"), "")
	for _, table := range []string{"code_indexes", "code_files", "code_segments", "code_outlines", "code_vectors", "code_embedded"} {
		wantSame(t, "the other repo's rows in "+table, r.count(`SELECT count(*) FROM `+table), 1)
	}
}

func TestCodeVectorsArePaidForOnce(t *testing.T) {
	t.Parallel()
	paid := newPaidModel(t, "embedder", 64)
	r := newRig(t, paid.configured)
	function := func(name string) string { return "func " + name + "() {\n" + fillerLines(name, 10) + "\n}\n" }
	dir := r.writeTree(t.TempDir(), map[string]string{
		"a.go": "package a\n" + function("alpha") + function("beta"), "b.go": "package a\n" + function("alpha"), "c.pb.go": "package generated",
	})
	wantSame(t, "embedded", r.indexFolder(dir).Embedded, 3)

	r.writeTree(dir, map[string]string{"a.go": "package a\n" + function("alpha") + function("gamma")})
	check(t, os.Rename(filepath.Join(dir, "b.go"), filepath.Join(dir, "renamed.go")))
	r.indexFolder(dir)
	wantSame(t, "sent since", strings.Join(paid.embedded()[3:], "|"), function("gamma"))
	wantSame(t, "vectors", r.count(`SELECT count(*) FROM code_vectors`), 5)

	// A vector that arrives for a file that has gone is not stored.
	check(t, r.store.Write(t.Context(), store.Fence{Repo: r.indexedRepo()}, func(tx *store.Tx) error {
		return tx.PutCodeVectors(t.Context(), "late", []store.CodeChunk{{FileID: 1, Hash: 7}}, map[int64][]float32{7: {1, 0}}, []int64{1})
	}))
	wantSame(t, "late vectors", r.count(`SELECT count(*) FROM code_vectors WHERE space = 'late'`), 0)

	// Another model's query is not compared with them, nor even sent, until the code is embedded again.
	next := newPaidModel(t, "successor", 64)
	r = r.restarted(next.configured)
	answer := r.searchWith(SearchRequest{Query: "gamma", Mode: "vector"})
	wantSame(t, "results, notes and calls", fmt.Sprint(len(answer.Results), len(answer.Notes), len(next.embedded())), "0 1 0")
	check(t, r.store.Write(t.Context(), store.Fence{Repo: r.indexedRepo()}, func(tx *store.Tx) error {
		_, err := r.p.addCodeVectors(t.Context(), tx)
		return err
	}))
	r.drain()
	wantSame(t, "in the new space", placesOf(r.searchWith(SearchRequest{Query: function("gamma"), Mode: "vector"}), 1), "a.go:14")
	wantSame(t, "spaces", r.count(`SELECT count(DISTINCT space) FROM code_vectors`), 1)
}

func TestVectorsNeverHoldBackSearch(t *testing.T) {
	t.Parallel()
	t.Run("unadmitted", func(t *testing.T) {
		t.Parallel()
		paid := newPaidModel(t, "embedder", 64)
		r := newRig(t, paid.configured, func(cfg *config.Config) { cfg.Indexing.Enabled = false })
		result := r.indexFolder(r.writeTree(t.TempDir(), shopCode))
		wantCode(t, result.VectorsError, fault.IndexingOff)
		wantSame(t, "search", placesOf(r.searchCode("IssueRefund"), 1), "billing/refund.go:12")
		wantSame(t, "calls", len(paid.Requests("")), 0)
	})
	t.Run("at a ceiling", func(t *testing.T) {
		t.Parallel()
		paid := newPaidModel(t, "embedder", 64)
		paid.ceilings = "max_usd_per_day: 0.01"
		r := newRig(t, paid.configured)
		dir := r.writeTree(t.TempDir(), shopCode)
		paused := r.startIndex(dir)
		wantCode(t, r.runJob(paused), fault.CeilingReached)
		wantSame(t, "search", placesOf(r.searchCode("IssueRefund"), 1), "billing/refund.go:12")
		r.startIndex(dir)
		wantSame(t, "it gives way to a later update", r.finishIndex(paused).Phase, IndexComplete)
	})
	t.Run("provider down", func(t *testing.T) {
		t.Parallel()
		paid := newPaidModel(t, "embedder", 64)
		r := newRig(t, paid.configured)
		job := r.startIndex(r.writeTree(t.TempDir(), shopCode))
		paid.Fail(fakeopenai.Fault{}, *fakeopenai.Error(503, "", ""))
		wantCode(t, r.runJob(job), fault.ProviderUnavailable)
		wantSame(t, "every chunk is embedded once", r.finishIndex(job).Embedded, len(paid.embedded()))
		wantSame(t, "vectors", r.count(`SELECT count(*) FROM code_vectors`), len(paid.embedded()))

		paid.Fail(*fakeopenai.Error(503, "", ""))
		answer := r.searchCode("IssueRefund")
		wantSame(t, "search", placesOf(answer, 1), "billing/refund.go:12")
		wantSame(t, "notes", len(answer.Notes), 1)
	})
}
