package pipeline

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/store"
)

// reviewRig is a rig with a model and a forge that holds acme/shop.
type reviewRig struct {
	*rig
	ai     *fakeopenai.Server
	github *fakegithub.Server
	shop   *fakegithub.Repo
	wire   func(*config.Config)
}

func newReviewRig(t *testing.T, adjust ...func(*config.Config)) *reviewRig {
	t.Helper()
	r := &reviewRig{ai: &fakeopenai.Server{}, github: fakegithub.New()}
	r.shop = r.github.Repo("acme/shop")
	ai, github := httptest.NewServer(r.ai), httptest.NewServer(r.github)
	t.Cleanup(ai.Close)
	t.Cleanup(github.Close)
	r.wire = func(cfg *config.Config) {
		cfg.Review.Model, cfg.Review.BaseURL, cfg.Embedding.BaseURL, cfg.GitHub.APIURL = "reviewer", ai.URL+"/v1", ai.URL+"/v1", github.URL
	}
	r.rig = newRig(t, append([]func(*config.Config){r.wire}, adjust...)...)
	return r
}

// newFileDiff is the diff that adds a file with these lines.
func newFileDiff(path string, lines ...string) string {
	lines = strings.Split(strings.Join(lines, "\n"), "\n")
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%[2]d @@\n+%[3]s\n",
		path, len(lines), strings.Join(lines, "\n+"))
}

// fillerLines are n lines that have nothing wrong with them.
func fillerLines(name string, n int) string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("\t%s%d := measure(%d)", name, i, i)
	}
	return strings.Join(lines, "\n")
}

const injectable = "\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = '%s'\", email)\n\trows, err := s.db.QueryContext(ctx, query)"

func injectableDiff(path string) string {
	return newFileDiff(path, "func (s *Store) Find(ctx context.Context, email string) error {", injectable, "\treturn scan(rows, err)", "}")
}

func injection(path string) fakeopenai.Finding {
	return fakeopenai.Finding{File: path, QuotedCode: injectable, Severity: "high", Category: "security",
		Title: "SQL injection", Rationale: "The address is formatted into SQL."}
}

func (r *reviewRig) request(req ReviewRequest) int64 {
	r.t.Helper()
	req.Repo = "acme/shop"
	id, err := r.p.RequestReview(r.t.Context(), req)
	check(r.t, err)
	return id
}

// settle runs jobs until none is left. A review's job that fails is not retried.
func (r *reviewRig) settle() {
	r.t.Helper()
	for job, ok := r.nextJob(); ok; job, ok = r.nextJob() {
		err := r.runJob(job)
		if err != nil && (job.stage == StageReview || job.stage == StagePost) {
			err = r.p.recordFailure(r.t.Context(), job.ref, job.stage, fault.From(err), true)
		}
		check(r.t, err)
	}
}

// step runs the next job, which must be of that stage.
func (r *reviewRig) step(stage Stage) (queuedJob, error) {
	r.t.Helper()
	job, _ := r.nextJob()
	if job.stage != stage {
		r.t.Fatalf("the next job is %q, want %s", job.stage, stage)
	}
	return job, r.runJob(job)
}

func (r *reviewRig) read(id int64) Review {
	r.t.Helper()
	review, err := r.p.ReviewByID(r.t.Context(), id)
	check(r.t, err)
	return review
}

func (r *reviewRig) review(req ReviewRequest) Review {
	r.t.Helper()
	id := r.request(req)
	r.settle()
	return r.read(id)
}

func (r *reviewRig) reviewDiff(diff string) Review {
	r.t.Helper()
	return r.review(ReviewRequest{Diff: strings.NewReader(diff)})
}

// push moves pull request 1 to a head, and queues its review as a webhook would.
func (r *reviewRig) push(head, diff string) {
	r.t.Helper()
	r.shop.SetPull(fakegithub.Pull{Number: 1, Head: head, Base: "base", Diff: diff})
	repo, err := r.store.EnsureRepo(r.t.Context(), "acme/shop")
	check(r.t, err)
	check(r.t, r.store.Write(r.t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error {
		return r.p.addPullReview(r.t.Context(), tx, 1, head, false)
	}))
}

// prompts returns the user turn of each call so far.
func (r *reviewRig) prompts() (said []string) {
	for _, request := range r.ai.Requests(fakeopenai.Chat) {
		said = append(said, request.Said("user"))
	}
	return said
}

// summary returns pull request 1's summary, of which there must be one.
func (r *reviewRig) summary() string {
	r.t.Helper()
	comments := r.shop.IssueComments(1)
	if len(comments) != 1 {
		r.t.Fatalf("%d summaries, want 1", len(comments))
	}
	return comments[0].Body
}

func fileStatuses(review Review) string {
	var all []string
	for _, f := range review.Files {
		all = append(all, f.Path+" "+string(f.Status))
	}
	return strings.Join(all, ", ")
}

func wantSame[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
