package pipeline

import (
	"strings"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/pgtest"
)

// threadsByRepo lists each stored repo with how many people's threads it has.
func (r hookRig) threadsByRepo() string {
	r.t.Helper()
	return pgtest.Value[string](r.t, r.store.Pool(), `
		SELECT string_agg(name || ' ' || (SELECT count(*) FROM occurrences WHERE repo_id = r.id AND NOT own), ', ' ORDER BY name) FROM repos r`)
}

func TestMemoryFollowsARepoToItsNewName(t *testing.T) {
	t.Parallel()
	announced := func(r hookRig, renamed fakegithub.Delivery) { r.deliver(renamed) }
	missed := func(hookRig, fakegithub.Delivery) {}
	swept := func(r hookRig, _ fakegithub.Delivery) { r.sweep() }
	for name, test := range map[string]struct {
		allowed, to string
		idKnown     bool
		notice      func(hookRig, fakegithub.Delivery)
	}{
		"announced, under an exact name": {"acme/shop", "Acme/Store", false, announced},
		"missed, under a pattern":        {"acme/*", "acme/store", true, missed},
		"missed, under an exact name":    {"acme/shop", "acme/store", true, missed},
		"swept":                          {"acme/shop", "acme/store", false, swept},
		"the settings were first":        {"acme/store", "acme/store", true, swept},
		"transferred":                    {"*/shop", "parent/shop", false, announced},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHookRig(t)
			old := r.comment(fakegithub.Comment{Body: "Bind this parameter."})
			r.backfill(BackfillRequest{Repo: "acme/shop"})
			late := r.shop.PullEvent("opened", 1)
			if test.idKnown {
				r.deliver(r.shop.CommentEvent("created", old))
			}
			r.setPull(fakegithub.Pull{Number: 1, Closed: true})
			r.cfg.GitHub.Repos = []string{test.allowed}

			test.notice(r, r.shop.Rename(test.to))
			r.setPull(fakegithub.Pull{Number: 2})
			r.deliver(r.shop.PullEvent("opened", 2), late)
			wantSame(t, "repos", r.threadsByRepo(), strings.ToLower(test.to)+" 1")
			if prompts := r.prompts(); len(prompts) != 1 || !strings.Contains(prompts[0], "Bind this parameter.") {
				t.Errorf("prompts: %q", prompts)
			}
			wantSame(t, "under the old name", r.exported("acme/shop", "jsonl"), r.exported(test.to, "jsonl"))

			r.shop.DeleteComment(old.ID)
			r.sweep()
			wantSame(t, "after a deletion", r.threadsByRepo(), strings.ToLower(test.to)+" 0")
			wantSame(t, "reviews", r.reviews(), 1)
		})
	}
}

func TestARepoThatIsGivenAwayIsNoLongerActedOn(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.deliver(r.shop.CommentEvent("created", r.comment(fakegithub.Comment{Body: "Ours."})))
	r.deliver(r.shop.Rename("other/shop"), r.shop.PullEvent("opened", 1))
	r.sweep()
	wantSame(t, "accepted", r.accept(r.shop.PullEvent("opened", 1)), false)
	wantSame(t, "repos", r.threadsByRepo(), "other/shop 1")
	wantSame(t, "reviews", r.reviews(), 0)
}

func TestANewRepoUnderAFormerNameStartsEmpty(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.deliver(r.shop.CommentEvent("created", r.comment(fakegithub.Comment{Body: "Ours."})))
	renamed := r.shop.Rename("acme/old-shop")
	r.shop = r.github.Repo("acme/shop")
	r.setPull(fakegithub.Pull{Number: 1})
	r.deliver(renamed)
	r.deliver(r.shop.PullEvent("opened", 1))
	wantSame(t, "repos", r.threadsByRepo(), "acme/old-shop 1, acme/shop 0")
	wantSame(t, "posted", len(r.shop.Reviews(1)), 1)
}

func TestTwoNamesThatBothHoldMemoryStayApartAndGiveOneReview(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, func(cfg *config.Config) { cfg.GitHub.Repos = []string{"acme/*"} })
	r.deliver(r.shop.CommentEvent("created", r.comment(fakegithub.Comment{Body: "Ours."})))
	r.shop.Rename("acme/store")
	r.backfill(BackfillRequest{Repo: "acme/store"})
	r.deliver(r.shop.CommentEvent("created", r.comment(fakegithub.Comment{Body: "Later."})))
	wantSame(t, "repos", r.threadsByRepo(), "acme/shop 1, acme/store 2")
	r.sweep()
	wantSame(t, "reviews", r.reviews(), 1)
}

func TestARetentionRuleFollowsARenamedRepo(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, func(cfg *config.Config) {
		cfg.Retention = []config.Retention{{Repo: "acme/shop", OlderThan: config.Duration{Duration: time.Hour}}}
	})
	r.deliver(r.shop.CommentEvent("created", r.comment(fakegithub.Comment{Body: "Old.", CreatedAt: time.Now().AddDate(0, 0, -1)})))
	r.deliver(r.shop.Rename("acme/store"))
	check(t, r.p.RequestDuePurges(t.Context()))
	r.drain()
	wantSame(t, "repos", r.threadsByRepo(), "acme/store 0")
}
