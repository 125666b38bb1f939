package pipeline

import (
	"net/http"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/store"
)

// flagInjections has the model report the injectable lines in each of the files that it is shown.
func (r *reviewRig) flagInjections(paths ...string) {
	r.ai.Respond = func(request fakeopenai.Request) fakeopenai.Answer {
		var findings []fakeopenai.Finding
		for _, path := range paths {
			if strings.Contains(request.Said("user"), "File: "+path) {
				findings = append(findings, injection(path))
			}
		}
		return fakeopenai.Review("Adds lookups.", findings...)
	}
}

func TestASecondReviewPostsNothingHoweverItIsWorded(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	reworded, requoted := injection("store.go"), injection("store.go")
	reworded.Title, reworded.Rationale = "Unescaped input", "Use a placeholder."
	requoted.QuotedCode, _, _ = strings.Cut(injectable, "\n")
	r.ai.Script(fakeopenai.Review("", injection("store.go")), fakeopenai.Review("", reworded), fakeopenai.Review("", requoted))
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: injectableDiff("store.go")})

	for _, posted := range []int{1, 0, 0} {
		review := r.review(ReviewRequest{PR: 1, Post: true})
		wantSame(t, "posted and open", [2]int{review.Stats.Posted, len(review.Findings)}, [2]int{posted, 1})
		wantSame(t, "precedents from the pull request itself", len(review.Precedents), 0)
	}
	wantSame(t, "comments, reviews and calls", [3]int{len(r.shop.Comments(1)), len(r.shop.Reviews(1)), len(r.prompts())}, [3]int{1, 1, 3})
	wantSame(t, "occurrences", r.count(`SELECT count(*) FROM occurrences`), 1)
	r.summary()
}

func TestEveryJobMayRunTwice(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("store.go")
	r.push("a", injectableDiff("store.go"))
	for job, ok := r.nextJob(); ok; job, ok = r.nextJob() {
		check(t, r.runJob(job))
		check(t, r.runJob(job))
	}
	wantSame(t, "calls, comments and vectors",
		[3]int{len(r.prompts()), len(r.shop.Comments(1)), r.count(`SELECT count(*) FROM finding_embeddings`)}, [3]int{1, 1, 1})
}

func TestAPostThatDiesHalfWayIsFinishedOnce(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("store.go")
	r.push("a", injectableDiff("store.go"))
	r.github.Fail(fakegithub.Fault{Method: http.MethodPost, Path: "/issues/1/comments", Status: http.StatusBadGateway})
	_, err := r.step(StageReview)
	check(t, err)
	job, err := r.step(StagePost)
	wantCode(t, err, fault.ForgeUnavailable)

	check(t, r.runJob(job))
	comments := r.shop.Comments(1)
	wantSame(t, "comments", len(comments), 1)
	wantSame(t, "occurrences under the comment's id", r.count(`SELECT count(*) FROM occurrences WHERE source_id::bigint = $1`, comments[0].ID), 1)
	r.summary()
}

func TestPostingNeverWaitsForTheEmbedder(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, func(cfg *config.Config) { cfg.Embedding.Provider = "openai" })
	r.flagInjections("store.go")
	down := true
	r.ai.Intercept = func(request fakeopenai.Request) *fakeopenai.Fault {
		if down && request.Path == fakeopenai.Embeddings {
			return fakeopenai.Error(http.StatusServiceUnavailable, "", "busy")
		}
		return nil
	}
	r.push("a", injectableDiff("store.go"))
	for _, stage := range []Stage{StageReview, StagePost} {
		_, err := r.step(stage)
		check(t, err)
	}
	review := r.read(1)
	wantSame(t, "status and write", string(review.Status)+" "+review.Stats.SemanticWrite, "done queued")
	wantSame(t, "comments", len(r.shop.Comments(1)), 1)

	job, err := r.step(StageEmbedWrite)
	check(t, r.p.EmbedWriteFailed(t.Context(), job.ref, fault.From(err), false))
	wantSame(t, "write", r.read(1).Stats.SemanticWrite, "error")
	down = false
	check(t, r.runJob(job))
	wantSame(t, "write", r.read(1).Stats.SemanticWrite, "upserted=1")

	down = true
	review = r.reviewDiff(injectableDiff("store.go"))
	wantSame(t, "status and recall", string(review.Status)+" "+review.Stats.SemanticRecall, "done error")
}

func TestAfterAPushOnlyWhatChangedIsSentAndFixesAreShown(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("kept.go", "mended.go")
	kept := newFileDiff("kept.go", injectable)
	r.push("a", kept+newFileDiff("mended.go", fillerLines("early", 20), injectable))
	r.settle()
	r.ai.Respond = nil
	mended := kept + newFileDiff("mended.go", fillerLines("early", 20), "\trows, err := s.byEmail.QueryContext(ctx, email)")
	r.push("b", mended)
	r.settle()

	if second := r.prompts()[1]; !strings.Contains(second, "byEmail") || strings.Contains(second, "early0") || strings.Contains(second, "kept.go") {
		t.Errorf("the second prompt:\n%s", second)
	}
	review := r.read(2)
	if len(review.Findings) != 1 || review.Findings[0].File != "kept.go" || len(review.Fixed) != 1 || review.Fixed[0].File != "mended.go" {
		t.Errorf("open: %v\nfixed: %v", review.Findings, review.Fixed)
	}
	if summary := r.summary(); !strings.Contains(summary, "Fixed") {
		t.Errorf("the summary:\n%s", summary)
	}

	r.push("rebased", mended)
	r.settle()
	wantSame(t, "calls after a force-push that changes nothing", len(r.prompts()), 2)
	wantSame(t, "fixed", len(r.read(3).Fixed), 1)
}

func TestAPushDuringAReviewIsFollowedEvenWithoutItsWebhook(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("a.go", "b.go")
	r.push("a", injectableDiff("a.go"))
	_, err := r.step(StageReview)
	check(t, err)
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "b", Diff: injectableDiff("b.go")})
	r.settle()

	reviews, comments := r.shop.Reviews(1), r.shop.Comments(1)
	if len(reviews) != 1 || reviews[0].Commit != "b" || len(comments) != 1 || comments[0].Path != "b.go" {
		t.Errorf("reviews %v, comments %v", reviews, comments)
	}
}

func TestTheLastHeadOfABAIsPostedOnce(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("a.go", "b.go")
	r.push("a", injectableDiff("a.go"))
	_, err := r.step(StageReview)
	check(t, err)
	r.push("b", injectableDiff("b.go"))
	r.push("a", injectableDiff("a.go"))
	r.settle()

	reviews := r.shop.Reviews(1)
	if len(reviews) != 1 || reviews[0].Commit != "a" || len(r.prompts()) != 1 {
		t.Errorf("reviews %v after %d calls", reviews, len(r.prompts()))
	}
	wantSame(t, "unfinished reviews", r.count(`SELECT count(*) FROM reviews WHERE status <> 'done'`), 0)
}

func TestReviewsOfAPullRequestGoInOrderAndAnOvertakenOneStaysSilent(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("a.go", "b.go")
	r.push("a", injectableDiff("a.go"))
	_, err := r.step(StageReview)
	check(t, err)
	firstPost, _ := r.nextJob()
	r.push("b", injectableDiff("a.go")+injectableDiff("b.go"))
	second, err := r.step(StageReview)
	wantCode(t, err, fault.LeaseHeld)

	check(t, r.p.PostFailed(t.Context(), firstPost.ref, fault.New(fault.ForgeUnavailable, "down"), false))
	check(t, r.runJob(second))
	r.settle()
	summary := r.summary()
	check(t, r.runJob(firstPost))
	wantSame(t, "comments", len(r.shop.Comments(1)), 2)
	wantSame(t, "summary", r.summary(), summary)
	wantSame(t, "occurrences", r.count(`SELECT count(*) FROM occurrences`), 2)
}

func TestAFailedReviewStillPostsWhatItFoundAndSaysSo(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, smallPrompts)
	r.ai.Script(fakeopenai.Review("", injection("a.go")), fakeopenai.Answer{Refusal: "No."})
	r.push("a", newFileDiff("a.go", injectable, fillerLines("first", 70))+newFileDiff("b.go", fillerLines("second", 70)))
	r.settle()

	review := r.read(1)
	wantSame(t, "status", review.Status, store.Failed)
	wantSame(t, "comments", len(r.shop.Comments(1)), 1)
	if summary := r.summary(); !strings.Contains(summary, "failed") || !strings.Contains(summary, "b.go") {
		t.Errorf("the summary:\n%s", summary)
	}
}

func TestAProvidersReasonIsKeptAndNotPosted(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, smallPrompts)
	r.ai.Script(fakeopenai.Review("", injection("a.go")))
	r.ai.Fail(fakeopenai.Fault{}, *fakeopenai.Error(402, "", "Account zebra has no credit."))
	r.push("a", newFileDiff("a.go", injectable, fillerLines("first", 70))+newFileDiff("b.go", fillerLines("second", 70)))
	r.settle()
	kept, posted := r.read(1).Error.Message, r.summary()
	if !strings.Contains(kept, "zebra") || !strings.Contains(posted, "out of credit") || strings.Contains(posted, "zebra") {
		t.Errorf("kept %q, and posted:\n%s", kept, posted)
	}
}

func TestAFindingDismissedOnThePullRequestIsNotPostedAgain(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("store.go")
	r.push("a", injectableDiff("store.go"))
	r.settle()
	_, err := r.store.Pool().Exec(t.Context(), `UPDATE occurrences SET outcome = 'dismissed'`)
	check(t, err)
	r.shop.DeleteComment(r.shop.Comments(1)[0].ID)

	r.review(ReviewRequest{PR: 1, Post: true})
	wantSame(t, "comments", len(r.shop.Comments(1)), 0)
	wantSame(t, "dismissals", r.count(`SELECT count(*) FROM occurrences WHERE outcome = 'dismissed'`), 1)
}

func TestAPullRequestIsLeftAloneWithoutPost(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t)
	r.flagInjections("store.go")
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Title: "Find refunds", Diff: injectableDiff("store.go")})
	review := r.review(ReviewRequest{PR: 1, Remember: true})
	wantSame(t, "write", review.Stats.SemanticWrite, "upserted=1")
	wantSame(t, "the title is in the prompt", strings.Contains(r.prompts()[0], "Find refunds"), true)
	wantSame(t, "comments", len(r.shop.Comments(1))+len(r.shop.IssueComments(1)), 0)
}
