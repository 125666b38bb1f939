package pipeline

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegithub"
)

const (
	leadUp     = "func total(cart *Cart, customer *Customer) int {"
	flawedLine = "\tsum := cart.Price(customer.Region) * cart.Count"
	fixedLine  = "\tsum := cart.Price(customer.Region) * cart.Count()"
	settled    = " accepted sum := cart.Price(customer.Region) * cart.Count()"
)

// silentThread opens a pull request whose flawed line gets a comment, with the
// same number, that nobody answers. The line is then mended, and the pull request left as given.
func (r hookRig) silentThread(pull fakegithub.Pull) fakegithub.Comment {
	r.shop.SetPull(fakegithub.Pull{Number: pull.Number, Head: "first", Diff: newFileDiff("cart.go", leadUp, flawedLine, "}")})
	c := r.shop.AddComment(fakegithub.Comment{ID: int64(pull.Number), PR: pull.Number, Path: "cart.go", Line: 2, Body: "Count is a method."})
	r.mend(pull)
	return c
}

func (r hookRig) mend(pull fakegithub.Pull) {
	pull.Head, pull.Draft, pull.Diff = "last", true, newFileDiff("cart.go", leadUp, fixedLine, "}")
	r.shop.SetPull(pull)
}

func (r hookRig) asksAbout(numbers ...int) (asks []int) {
	for _, number := range numbers {
		asks = append(asks, len(r.github.Requests("GET", fmt.Sprint("/pulls/", number))))
	}
	return asks
}

func TestOnlyAMergedPullRequestsFinalDiffSettlesItsThreads(t *testing.T) {
	t.Parallel()
	for way, notice := range map[string]func(hookRig){
		"backfill": waysIn["backfill"],
		"sweep":    hookRig.sweep,
		"webhook": func(r hookRig) {
			r.deliver(r.shop.PullEvent("closed", 2), r.shop.PullEvent("closed", 3), r.shop.PullEvent("closed", 4), r.shop.PullEvent("closed", 5))
		},
	} {
		r := newHookRig(t)
		r.setPull(fakegithub.Pull{Number: 1, Closed: true})
		for _, pull := range []fakegithub.Pull{{Number: 2, Merged: true}, {Number: 3, Closed: true}, {Number: 4}, {Number: 5, Merged: true}} {
			r.deliver(r.shop.CommentEvent("created", r.silentThread(pull)))
		}
		// A second thread makes the pull request with the correction worth reading.
		second := fakegithub.Comment{ID: 6, PR: 5, Commit: "first", Path: "cart.go", Line: 2, Body: "Call it.", CreatedAt: historyEnds}
		r.deliver(r.shop.CommentEvent("created", r.shop.AddComment(second)))
		r.bySQL(`UPDATE occurrences SET outcome = 'dismissed', outcome_source = 'corrected' WHERE source_id = '5'`)
		notice(r)
		wantSame(t, "outcomes by "+way, r.outcomesStored(), "2"+settled+"; 3 unknown; 4 unknown; 5 dismissed; 6"+settled)

		r.mend(fakegithub.Pull{Number: 4, Merged: true})
		notice(r)
		wantSame(t, "after another merge, by "+way, r.outcomesStored(), "2"+settled+"; 3 unknown; 4"+settled+"; 5 dismissed; 6"+settled)
		wantSame(t, "requests about a merged one", fmt.Sprint(r.asksAbout(2, 5)), "[2 2]")
	}
}

func TestABackfillNeverAsksTwiceAboutAPullRequestThatIsDoneWith(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	for _, pull := range []fakegithub.Pull{{Number: 2, Closed: true}, {Number: 3, Merged: true}, {Number: 4, Merged: true}, {Number: 5}} {
		r.silentThread(pull)
	}
	r.github.Fail(fakegithub.Fault{Path: "/pulls/3", Status: http.StatusNotFound})
	r.github.Fail(fakegithub.Fault{Path: "/pulls/4", Skip: 1, Status: http.StatusUnprocessableEntity})
	for range 2 {
		r.startBackfill(BackfillRequest{Repo: "acme/shop"})
		job, _ := r.nextJob()
		for done := false; !done; {
			var err error
			done, err = r.runSlice(job, 0)
			check(t, err)
		}
		r.drain()
	}
	wantSame(t, "requests", fmt.Sprint(r.asksAbout(2, 3, 4, 5)), "[1 1 2 2]")
	r.backfill(BackfillRequest{Repo: "acme/shop", Full: true})
	wantSame(t, "after --full", r.outcomesStored(), "2 unknown; 3"+settled+"; 4 unknown; 5 unknown")
}

func TestNoTroubleWithFinalDiffsFailsAnImport(t *testing.T) {
	t.Parallel()
	refuse := func(status int, numbers ...int) func(hookRig) {
		return func(r hookRig) {
			for _, number := range numbers {
				r.github.Fail(fakegithub.Fault{Path: fmt.Sprint("/pulls/", number), Status: status})
			}
		}
	}
	for name, test := range map[string]struct {
		trouble func(hookRig)
		left    int
	}{
		"one fails": {refuse(http.StatusInternalServerError, 5), 1},
		"an outage": {refuse(http.StatusServiceUnavailable, 5, 4, 3), 4},
		"the repo is lost": {func(r hookRig) {
			refuse(http.StatusNotFound, 6, 5, 4)(r)
			r.github.Fail(fakegithub.Fault{Path: "/acme/shop", Status: http.StatusNotFound, Times: 3})
		}, 5},
		"no permission":        {refuse(http.StatusForbidden, 6), 5},
		"half the limit spent": {func(r hookRig) { r.github.Quota = 8 }, 3},
	} {
		r := newHookRig(t)
		for number := 2; number <= 6; number++ {
			r.silentThread(fakegithub.Pull{Number: number, Merged: true})
		}
		test.trouble(r)
		unknown := func() int { return r.count(`SELECT count(*) FROM occurrences WHERE outcome = 'unknown'`) }
		got := r.backfill(BackfillRequest{Repo: "acme/shop"})
		wantSame(t, name+": imported, left and unknown", [3]int{got.Imported, got.UnsettledPulls, unknown()}, [3]int{5, test.left, test.left})

		r.github.Quota = 0
		got = r.restarted(r.wire).backfill(BackfillRequest{Repo: "acme/shop"})
		wantSame(t, name+": left and unknown after the next", got.UnsettledPulls+unknown(), 0)
	}
}

func TestANeverSendFileSettlesNothing(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	r.deliver(r.shop.CommentEvent("created", r.silentThread(fakegithub.Pull{Number: 2, Merged: true})))
	r.restarted(r.wire, func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"cart.go"} }).backfill(BackfillRequest{Repo: "acme/shop"})
	wantSame(t, "outcomes and requests", fmt.Sprint(r.outcomesStored(), r.asksAbout(2)), "2 unknown[2]")
	wantSame(t, "tables with the new line", r.tablesHolding("cart.Count()"), "")
}

func TestACommentAfterTheMergeIsNotDismissedByIt(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	merge := time.Now().Add(-time.Hour).Truncate(time.Second)
	r.shop.SetPull(fakegithub.Pull{Number: 2, Merged: true, UpdatedAt: merge, Diff: newFileDiff("cart.go", leadUp, flawedLine, "}")})
	for id, at := range map[int64]time.Time{1: merge.Add(-time.Minute), 2: merge.Add(time.Minute)} {
		r.shop.AddComment(fakegithub.Comment{ID: id, PR: 2, Path: "cart.go", Line: 2, CreatedAt: at, Body: "```suggestion\n" + fixedLine + "\n```"})
	}
	for range 2 {
		r.backfill(BackfillRequest{Repo: "acme/shop"})
	}
	wantSame(t, "outcomes and requests", fmt.Sprint(r.outcomesStored(), r.asksAbout(2)),
		"1 dismissed Nobody replied, and the lines were merged unchanged.; 2 unknown[2]")
}

func TestAMergeShowsTheFixOfAnAnsweredThread(t *testing.T) {
	t.Parallel()
	r := newHookRig(t)
	root := r.silentThread(fakegithub.Pull{Number: 2, Merged: true})
	reply := r.shop.AddComment(fakegithub.Comment{InReplyTo: root.ID, Author: "author", Association: "MEMBER", Body: "Done."})
	r.deliver(r.shop.CommentEvent("created", root), r.shop.CommentEvent("created", reply), r.shop.PullEvent("closed", 2))
	wantSame(t, "accepted with the fix", r.count(`SELECT count(*) FROM occurrences WHERE outcome = 'accepted' AND fix = $1`, fixedLine), 1)
}

func TestASweepSettlesPastAPullRequestThatFails(t *testing.T) {
	t.Parallel()
	for _, failing := range []int{2, 3} {
		r := newHookRig(t)
		r.setPull(fakegithub.Pull{Number: 1, Closed: true})
		r.silentThread(fakegithub.Pull{Number: 2, Merged: true})
		r.silentThread(fakegithub.Pull{Number: 3, Merged: true})
		r.github.Fail(fakegithub.Fault{Path: fmt.Sprint("/pulls/", failing), Status: http.StatusInternalServerError})
		for _, unknown := range []int{1, 0} {
			r.sweep()
			wantSame(t, "unknown outcomes", r.count(`SELECT count(*) FROM occurrences WHERE outcome = 'unknown'`), unknown)
		}
	}
}
