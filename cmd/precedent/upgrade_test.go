package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
)

func (h *home) restore(name string) {
	h.t.Helper()
	dump, err := os.ReadFile("testdata/promised/" + name)
	check(h.t, err)
	pgtest.Exec(h.t, h.dsn, string(dump))
}

// The dump is what the first release stored: history, a review and a code
// index, with jobs still waiting. It is never made again. If this fails, a
// migration is missing.
func TestTheFirstReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	h.restore("first-release.sql")
	holds := func(out string, wants ...string) {
		t.Helper()
		for _, want := range wants {
			if !strings.Contains(out, want) {
				t.Errorf("%q is missing from:\n%s", want, out)
			}
		}
	}
	h.write("change.diff", leakyDiff("refunds.go"))
	holds(h.ok("recall", "--repo", "acme/shop", "--diff", "change.diff"), "each declined card leaks a connection", "accepted")
	holds(h.ok("refs", "--repo", "acme/shop", "Total"), "checkout.go")

	h.env = append(h.env, "PRECEDENT_API_TOKEN=token-of-the-upgrade-test")
	h.start("listening", "serve", "--addr", "127.0.0.1:0")
	pool := h.pool()
	eventually(t, "the waiting jobs", func() bool {
		return pgtest.Value[bool](t, pool, `SELECT NOT EXISTS (SELECT FROM river_job WHERE finalized_at IS NULL)`)
	})
	const outcome = `
		SELECT concat_ws('; ',
			(SELECT string_agg(DISTINCT kind || ' ' || state, ', ') FROM river_job),
			(SELECT string_agg(status || ' ' || jsonb_array_length(result->'findings'), ', ' ORDER BY id) FROM reviews),
			(SELECT count(*) || ' without a vector' FROM findings WHERE id NOT IN (SELECT finding_id FROM finding_embeddings)))`
	holds(pgtest.Value[string](t, pool, outcome),
		"backfill completed, embed_write completed, index completed, learn completed, post completed, purge completed, review completed; "+
			"done 1, done 1, done 1; 0 without a vector")

	history := h.ok("export", "--repo", "acme/shop")
	holds(history, "formatted into SQL", "Keep amounts as int64 cents", "We round once, at the end")
	if strings.Contains(history, "security-owner") {
		t.Error("the waiting purge of an author did not take their comment")
	}
	holds(h.ok("symbol", "--repo", "acme/shop", "Discount"), "discount.go")
}

// With the second dump, the first release has left a job of every kind waiting.
func TestTheFirstReleasesDeliveriesAreFinished(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	ai.Script(fakeopenai.Review("Nothing to add."), fakeopenai.Review("Nothing to add."), fakeopenai.Review("Nothing to add."))
	shop, github := followedRepo(t)
	shop.SetCommit(strings.Repeat("c", 40), map[string]string{"vouchers.go": "package shop\n\nfunc Redeem() {}\n"})
	// These are too old for the sweep, so only the deliveries can bring them in.
	longAgo := time.Now().AddDate(-1, 0, 0)
	shop.SetPull(fakegithub.Pull{Number: 80, Closed: true, UpdatedAt: longAgo})
	shop.SetPull(fakegithub.Pull{Number: 90, Head: "a", Diff: leakyDiff("vouchers.go"), UpdatedAt: longAgo})
	shop.SetPull(fakegithub.Pull{Number: 91, Head: "b", Diff: leakyDiff("coupons.go"), UpdatedAt: longAgo})
	shop.SetRole("maintainer", "write")
	shop.AddComment(fakegithub.Comment{ID: 9001, PR: 80, Path: "vouchers.go", DiffHunk: "@@", CreatedAt: longAgo})

	h := newHome(t, localMemory+"dim = 256\n"+model+github)
	h.env = append(h.env, "GITHUB_TOKEN=token-of-the-upgrade-test")
	h.restore("first-release.sql")
	h.restore("first-release-deliveries.sql")
	pgtest.Exec(t, h.dsn, `UPDATE deliveries SET received_at = now()`) // old ones expire
	h.serve().settle()

	const outcome = `
		SELECT concat_ws('; ',
			(SELECT count(DISTINCT kind) || ' kinds ' || string_agg(DISTINCT state::text, ', ') FROM river_job),
			(SELECT 'tasks ' || string_agg(DISTINCT status, ', ') FROM tasks),
			(SELECT count(*) || ' deliveries waiting' FROM deliveries WHERE event IS NOT NULL),
			(SELECT count(*) || ' swept' FROM sweeps WHERE swept_to > watched_from),
			(SELECT 'vectors in ' || string_agg(DISTINCT model, ', ') FROM finding_embeddings))`
	const want = "10 kinds completed; tasks done; 0 deliveries waiting; 1 swept; vectors in local/v1/256"
	if got := pgtest.Value[string](t, h.pool(), outcome); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	history := h.ok("export", "--repo", "acme/shop")
	wantWords(t, history, "This expiry is fixed when", `"suggested_patch":"func expiry()`, "Good catch, fixed.")
	if strings.Contains(history, "Posted on the wrong line") {
		t.Error("a deleted comment is remembered")
	}
	for _, pr := range []int{90, 91} {
		if summaries := shop.IssueComments(pr); len(summaries) != 1 {
			t.Errorf("pull request %d has the summaries %+v, want one", pr, summaries)
		}
	}
	wantWords(t, h.ok("symbol", "--repo", "acme/shop", "Redeem"), "vouchers.go")
}
