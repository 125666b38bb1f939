package pipeline

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/pgtest"
)

// waysIn are the three ways in which a comment on GitHub reaches memory.
var waysIn = map[string]func(hookRig){
	"backfill": func(r hookRig) { r.backfill(BackfillRequest{Repo: "acme/shop"}) },
	"sweep":    hookRig.sweep,
	"webhook": func(r hookRig) {
		for _, c := range r.shop.Comments(1) {
			r.deliver(r.shop.CommentEvent("created", c))
		}
	},
}

func TestStaffWhoLookLikeStrangersAreLearnedFrom(t *testing.T) {
	t.Parallel()
	for private, want := range map[bool]string{false: "Staff. accepted / Done.", true: "Staff. accepted, Guest. unknown / Done."} {
		for way, learn := range waysIn {
			r := newHookRig(t)
			r.shop.Private = private
			r.shop.SetRole("staff", "write")
			r.shop.Conceal("staff")
			root := r.comment(fakegithub.Comment{Author: "staff", Body: "Staff."})
			r.comment(fakegithub.Comment{Author: "staff", InReplyTo: root.ID, Body: "Done."})
			r.comment(fakegithub.Comment{Author: "guest", Body: "Guest."})
			r.comment(fakegithub.Comment{Author: "linter[bot]", Body: "Bot."})
			learn(r)
			wantSame(t, fmt.Sprintf("private %t, by %s", private, way), r.memory(), want)
		}
	}
}

func TestWhatTheFirstReleaseSkippedIsReadAgain(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.shop.Private = true
	r.comment(fakegithub.Comment{Author: "staff", Body: "Skipped.", CreatedAt: time.Now().AddDate(-1, 0, 0)})
	repo, err := r.store.EnsureRepo(t.Context(), "acme/shop")
	check(t, err)
	released := sha256.Sum256(fmt.Appendf(nil, "history-1 false %q", r.cfg.Privacy.Patterns()))
	r.bySQL(`INSERT INTO import_marks (repo_id, since, settings) VALUES ($1, now(), $2)`, repo.ID, fmt.Sprintf("%x", released))
	r.backfill(BackfillRequest{Repo: "acme/shop"})
	wantSame(t, "memory", r.memory(), "Skipped. unknown")
}

func TestACommentWithoutItsHunkGetsItsCodeFromTheFile(t *testing.T) {
	t.Parallel()
	for way, learn := range waysIn {
		r := newHookRig(t)
		secret := "ghp_" + (rand.Text() + rand.Text())[:36]
		r.shop.SetCommit("then", map[string]string{"store.go": "login(\"" + secret + "\")\r\nflagged()\r\nbelow()\r\n", ".env": "A=1\n"})
		r.shop.SetCommit("now", map[string]string{"store.go": "rewritten()\nagain()\n"})
		r.comment(fakegithub.Comment{Body: "Kept.", Commit: "then", NoHunk: true})
		r.comment(fakegithub.Comment{Body: "On the old side.", Commit: "then", NoHunk: true, Side: "LEFT"})
		r.comment(fakegithub.Comment{Body: "On a commit that is gone.", Commit: "gone", NoHunk: true})
		r.shop.AddComment(fakegithub.Comment{PR: 1, Path: ".env", Line: 1, Body: "Withheld.", Commit: "then", NoHunk: true})
		learn(r)
		wantSame(t, "by "+way, pgtest.Value[string](t, r.store.Pool(), `
			SELECT string_agg(rationale || ' ' || quoted_code, ', ') FROM occurrences JOIN findings f ON f.id = finding_id WHERE NOT own`),
			"Kept. login(\"[REDACTED]\")\nflagged()")
		wantSame(t, "reads of the never-send file", len(r.github.Requests("GET", "/.env")), 0)
	}
}

// commentOnPulls gives each of that many closed pull requests one resolved thread.
func (r hookRig) commentOnPulls(n int) {
	for pr := 101; pr <= 100+n; pr++ {
		r.shop.SetPull(fakegithub.Pull{Number: pr, Closed: true})
		r.shop.AddComment(fakegithub.Comment{
			PR: pr, Path: "cart.go", Line: 1, Body: "Check it.", ResolvedBy: "maintainer", DiffHunk: fmt.Sprintf("@@ -0,0 +1 @@\n+price(%d)", pr),
		})
	}
}

func TestABackfillEmbedsBeforeItWaitsAndLeavesRoomForAReview(t *testing.T) {
	t.Parallel()
	for resource, want := range map[string]int{fakegithub.REST: 200, fakegithub.GraphQL: 520} {
		r := newHookRig(t)
		r.github.Quota, r.github.Login = 1000, "github-actions[bot]"
		r.github.SetSpent(resource, 799)
		r.commentOnPulls(520)
		r.startBackfill(BackfillRequest{Repo: "acme/shop"})
		job, err := r.step(StageBackfill)
		wantCode(t, err, fault.ForgeRateLimited)
		wantSame(t, "vectors when "+resource+" runs low", r.count(`SELECT count(*) FROM finding_embeddings`), want)
		wantSame(t, "posted", r.review(ReviewRequest{PR: 1, Post: true}).Stats.Posted, 1)

		r.github.SetSpent(resource, 0)
		check(t, r.restarted(r.wire).runJob(job))
		wantSame(t, "resolved", r.count(`SELECT count(*) FROM occurrences WHERE resolved`), 520)
		if resource == fakegithub.GraphQL {
			wantSame(t, "points for the last 500", r.github.Spent(resource), 150)
		}
	}
}

func TestABackfillCountsThePullRequestsThatItCouldNotRead(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.commentOnPulls(3)
	r.comment(fakegithub.Comment{Body: "Heavy.", ResolvedBy: "maintainer", Heavy: true})
	got := r.backfill(BackfillRequest{Repo: "acme/shop"})
	wantSame(t, "unread and resolved", [2]int{got.UnreadPulls, r.count(`SELECT count(*) FROM occurrences WHERE resolved`)}, [2]int{1, 3})
}

func TestAQuietSweepCostsLittleOfTheRateLimit(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.commentOnPulls(maxRevisited)
	r.sweep()
	r.sweep()
	r.github.SetSpent(fakegithub.REST, 0)
	r.github.SetSpent(fakegithub.GraphQL, 0)
	r.sweep()
	wantSame(t, "requests and points", [2]int{r.github.Spent(fakegithub.REST), r.github.Spent(fakegithub.GraphQL)}, [2]int{3, 15})
}

func TestASweepFindsDeletionsWithoutGraphQL(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.github.Fail(fakegithub.Fault{Path: "/graphql", Status: http.StatusNotFound, Times: fakegithub.Always})
	r.comment(fakegithub.Comment{Body: "Kept."})
	gone := r.comment(fakegithub.Comment{Body: "Gone."})
	r.sweep()
	r.shop.DeleteComment(gone.ID)
	r.sweep()
	wantSame(t, "memory", r.memory(), "Kept. unknown")
}

func TestARetargetedPullRequestIsReviewedAgain(t *testing.T) {
	t.Parallel()
	for way, notice := range map[string]func(hookRig){
		"webhook": func(r hookRig) { r.deliver(r.shop.RetargetEvent(1, "main")) },
		"sweep":   hookRig.sweep,
	} {
		r := newHookRig(t)
		r.deliver(r.shop.PullEvent("opened", 1))
		r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", BaseRef: "release", Diff: newFileDiff("extra.go", "package extra")})
		notice(r)
		r.sweep()
		wantSame(t, "reviews and calls by "+way, [2]int{r.reviews(), len(r.prompts())}, [2]int{2, 2})
		if !strings.Contains(r.prompts()[1], "package extra") || strings.Contains(r.summary(), "1 open finding") {
			t.Errorf("by %s, the summary:\n%s", way, r.summary())
		}
	}
}
