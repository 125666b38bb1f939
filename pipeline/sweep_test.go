package pipeline

import (
	"net/http"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
)

// requestSweep makes a sweep due, and enqueues it.
func (r hookRig) requestSweep() {
	r.t.Helper()
	_, err := r.store.Pool().Exec(r.t.Context(), `DELETE FROM schedules`)
	check(r.t, err)
	check(r.t, r.p.RequestDueSweeps(r.t.Context()))
}

func (r hookRig) sweep() {
	r.t.Helper()
	r.requestSweep()
	r.drain()
}

func (r hookRig) purge(req PurgeRequest) {
	r.t.Helper()
	req.Repo = "acme/shop"
	_, err := r.p.RequestPurge(r.t.Context(), req)
	check(r.t, err)
	r.drain()
}

func TestEachAllowedRepoIsSweptOncePerPeriod(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	for _, name := range []string{"acme/lib-tax", "other/repo"} {
		_, err := r.store.EnsureRepo(t.Context(), name)
		check(t, err)
	}
	queued := func() int { return r.count(`SELECT count(*) FROM test_jobs`) }
	check(t, r.restarted().p.RequestDueSweeps(t.Context()))
	check(t, r.restarted(func(cfg *config.Config) {
		cfg.GitHub.Repos, cfg.GitHub.SweepEvery.Duration = []string{"*/*"}, 0
	}).p.RequestDueSweeps(t.Context()))
	wantSame(t, "sweeps with no allow-list, or switched off", queued(), 0)

	for range 3 {
		check(t, r.p.RequestDueSweeps(t.Context()))
	}
	wantSame(t, "sweeps", queued(), 2)
}

func TestASweepReviewsTheHeadsThatWereMissed(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.setPull(fakegithub.Pull{Number: 2, Draft: true})
	r.setPull(fakegithub.Pull{Number: 3, Closed: true})
	r.setPull(fakegithub.Pull{Number: 4, UpdatedAt: time.Now().Add(-firstSweepLookBack - time.Hour)})
	r.setPull(fakegithub.Pull{Number: 5})
	r.deliver(r.shop.PullEvent("opened", 5))
	r.sweep()
	r.sweep()
	wantSame(t, "reviews, and those posted on the missed one", [2]int{r.reviews(), len(r.shop.Reviews(1))}, [2]int{2, 1})

	r.setPull(fakegithub.Pull{Number: 1, Head: "b"})
	r.setPull(fakegithub.Pull{Number: 2})
	r.sweep()
	wantSame(t, "reviews after a push, and a draft made ready", r.reviews(), 4)
}

func TestASweepLearnsWhatWasMissedAndNoOldHistory(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	lastYear := time.Now().AddDate(-1, 0, 0)
	r.comment(fakegithub.Comment{Body: "Old.", CreatedAt: lastYear})
	r.comment(fakegithub.Comment{Body: "Old, but edited today.", CreatedAt: lastYear, UpdatedAt: time.Now()})
	known := r.comment(fakegithub.Comment{Body: "Old and known.", CreatedAt: lastYear})
	r.deliver(r.shop.CommentEvent("created", known))
	for range 110 { // more than a page
		r.comment(fakegithub.Comment{Author: "stranger", Body: "Spam."})
	}
	missed := r.comment(fakegithub.Comment{Body: "Missed."})
	reply := r.comment(fakegithub.Comment{InReplyTo: missed.ID, Author: "author", Association: "MEMBER", Body: "Done."})
	r.sweep()
	wantSame(t, "memory", r.memory(), "Old and known. unknown, Missed. accepted / Done.")

	r.shop.DeleteComment(reply.ID)
	r.shop.EditComment(known.ID, func(c *fakegithub.Comment) { c.Body, c.ResolvedBy = "Known and edited.", "maintainer" })
	r.shop.EditComment(missed.ID, func(c *fakegithub.Comment) { c.Down = []string{"maintainer"} })
	r.sweep()
	wantSame(t, "resolved", r.count(`SELECT count(*) FROM occurrences WHERE resolved AND rationale = 'Known and edited.'`), 1)
	r.shop.DeleteComment(known.ID)
	r.sweep()
	wantSame(t, "memory", r.memory(), "Missed. dismissed")
}

func TestASweepForgetsNothingThatCameFromElsewhere(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	c := r.comment(fakegithub.Comment{Body: "From another forge."})
	r.deliver(r.shop.CommentEvent("created", c))
	r.shop.DeleteComment(c.ID)
	_, err := r.store.Pool().Exec(t.Context(), `UPDATE occurrences SET url = 'https://forge.example/' || source_id`)
	check(t, err)
	r.sweep()
	wantSame(t, "memory", r.memory(), "From another forge. unknown")
}

func TestASweepThatFailsStillReviewsAndLosesNoTime(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.comment(fakegithub.Comment{Body: "Yesterday.", CreatedAt: time.Now().AddDate(0, 0, -1)})
	r.github.Fail(fakegithub.Fault{Path: "/pulls/comments", Status: http.StatusServiceUnavailable})
	r.requestSweep()
	_, err := r.step(StageSweep)
	wantCode(t, err, fault.ForgeUnavailable)
	wantSame(t, "reviews", r.reviews(), 1)
	r.sweep()
	wantSame(t, "memory", r.memory(), "Yesterday. unknown")
}

func TestNothingPurgedComesBack(t *testing.T) {
	t.Parallel()
	for name, purge := range map[string]PurgeRequest{
		"repo":   {},
		"author": {Author: "Maintainer"},
		"age":    {OlderThan: time.Nanosecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, earlier := newHookRig(t), time.Now().Add(-time.Minute)
			opened, c := r.shop.PullEvent("opened", 1), r.comment(fakegithub.Comment{Body: "Purged.", CreatedAt: earlier})
			r.deliver(opened, r.shop.CommentEvent("created", c))
			r.accept(r.shop.CommentEvent("created", r.comment(fakegithub.Comment{Body: "In flight.", CreatedAt: earlier})))
			inFlight, _ := r.nextJob()

			r.purge(purge)
			if name != "age" {
				wantSame(t, "waiting deliveries", r.count(`SELECT count(*) FROM deliveries WHERE event IS NOT NULL`), 0)
			}
			if err := r.runJob(inFlight); !fault.Is(err, fault.Purged) {
				check(t, err)
			}
			later := time.Now().Add(time.Minute)
			edited := r.shop.EditComment(c.ID, func(c *fakegithub.Comment) { c.Body, c.UpdatedAt = "Purged, then edited.", later })
			r.deliver(opened, r.shop.CommentEvent("edited", edited))
			r.comment(fakegithub.Comment{Author: "author", Association: "MEMBER", Body: "Later.", CreatedAt: later})
			r.sweep()
			wantSame(t, "memory", r.memory(), "Later. unknown")
			wantSame(t, "reviews", r.reviews(), 0)
		})
	}
}

func TestASweepAfterAPurgeStartsFromThen(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.review(ReviewRequest{PR: 1, Post: true})
	r.purge(PurgeRequest{})
	r.sweep()
	wantSame(t, "reviews and findings", r.reviews()+r.count(`SELECT count(*) FROM findings`), 0)

	r.setPull(fakegithub.Pull{Number: 1, Head: "b", UpdatedAt: time.Now().Add(time.Minute)})
	r.sweep()
	wantSame(t, "reviews after a push", r.reviews(), 1)
}
