package pipeline

import (
	"net/http"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
)

func withStatus(cfg *config.Config) { cfg.GitHub.CommitStatus = true }

func (r hookRig) statuses(sha string) string {
	var states []string
	for _, status := range r.shop.Statuses(sha) {
		states = append(states, status.State)
	}
	return strings.Join(states, " ")
}

func TestTheCommitStatusIsGreenOnlyForAWholeReviewWithNothingBlocking(t *testing.T) {
	t.Parallel()
	lenient := func(cfg *config.Config) { cfg.GitHub.StatusGate = "none" }
	for name, test := range map[string]struct {
		adjust  func(*config.Config)
		arrange func(hookRig)
		want    string
	}{
		"off":                {adjust: func(cfg *config.Config) { cfg.GitHub.CommitStatus = false }},
		"a high finding":     {adjust: withStatus, want: "pending failure"},
		"under the gate":     {adjust: func(cfg *config.Config) { cfg.GitHub.StatusGate = "critical" }, want: "pending success"},
		"with no gate":       {adjust: lenient, want: "pending success"},
		"with no model":      {adjust: func(cfg *config.Config) { cfg.Review.Model = "" }, want: "pending failure"},
		"the model fails":    {lenient, func(r hookRig) { r.ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", "")) }, "pending failure"},
		"the diff is denied": {lenient, func(r hookRig) { r.github.Fail(fakegithub.Fault{Path: "/pulls/1", Skip: 1, Status: 403}) }, "pending failure"},
		"the post fails":     {lenient, func(r hookRig) { r.github.Fail(fakegithub.Fault{Method: "POST", Path: "/reviews", Status: 403}) }, "pending failure"},
		"a file has no diff": {lenient, func(r hookRig) {
			r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: injectableDiff("store.go") + newFileDiff("big.go", fillerLines("n", 21_000))})
		}, "pending failure"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newHookRig(t, withStatus, test.adjust)
			if test.arrange != nil {
				test.arrange(r)
			}
			r.accept(r.shop.PullEvent("opened", 1))
			r.settle()
			wantSame(t, "statuses", r.statuses("a"), test.want)
		})
	}
}

func TestDismissingTheLastBlockingFindingTurnsTheStatusGreen(t *testing.T) {
	t.Parallel()
	r := newTalkRig(t, withStatus)
	r.say("maintainer", "/precedent dismiss It is a constant.")
	wantSame(t, "statuses", r.statuses("a"), "pending failure pending success")
	wantSame(t, "its link", r.shop.Statuses("a")[3].URL, r.read(1).URL)
}

func TestAStatusThatIsRefusedLosesNoFinding(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, withStatus)
	r.github.Fail(fakegithub.Fault{Path: "/statuses/a", Times: fakegithub.Always, Status: 403})
	r.deliver(r.shop.PullEvent("opened", 1))
	wantSame(t, "remembered findings", r.count(`SELECT count(*) FROM occurrences WHERE own`), 1)
	wantParts(t, r.read(1).Notices[0].String(), "The commit status was not set", "write commit statuses")
}

func TestAnOvertakenReviewLeavesTheStatusAlone(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, withStatus, func(cfg *config.Config) { cfg.GitHub.StatusGate = "none" })
	r.accept(r.shop.PullEvent("opened", 1))
	_, err := r.step(StageDelivery)
	check(t, err)
	r.ai.Fail(*fakeopenai.Error(http.StatusUnauthorized, "invalid_api_key", ""))
	first, err := r.step(StageReview)
	check(t, r.p.ReviewFailed(t.Context(), first.ref, fault.From(err), false))
	r.deliver(r.command("maintainer"))
	check(t, r.runJob(first))
	r.drain()
	wantSame(t, "statuses", r.statuses("a"), "pending pending success")
}
