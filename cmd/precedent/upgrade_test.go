package main

import (
	"os"
	"strings"
	"testing"

	"precedent/internal/testkit/pgtest"
)

// The dump is what the first release stored: history, a review and a code
// index, with jobs still waiting. It is never made again. If this fails, a
// migration is missing.
func TestTheFirstReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	dump, err := os.ReadFile("testdata/promised/first-release.sql")
	check(t, err)
	pgtest.Exec(t, h.dsn, string(dump))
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
		"backfill completed, embed_write completed, index completed, post completed, purge completed, review completed; "+
			"done 1, done 1, done 1; 0 without a vector")

	history := h.ok("export", "--repo", "acme/shop")
	holds(history, "formatted into SQL", "Keep amounts as int64 cents", "We round once, at the end")
	if strings.Contains(history, "security-owner") {
		t.Error("the waiting purge of an author did not take their comment")
	}
	holds(h.ok("symbol", "--repo", "acme/shop", "Discount"), "discount.go")
}
