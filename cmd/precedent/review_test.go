package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/golden"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
)

const leakyCall = "\tresp, err := g.client.Do(req)\n\tif err != nil || resp.StatusCode != http.StatusOK {\n\t\treturn nil, ErrGateway\n\t}"

func leakyDiff(path string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -8,1 +8,5 @@\n func charge() {\n+%[2]s\n",
		path, strings.ReplaceAll(leakyCall, "\n", "\n+"))
}

func leakFinding(path string) fakeopenai.Finding {
	return fakeopenai.Finding{
		File: path, QuotedCode: leakyCall, Severity: "high", Category: "bug", Title: "Leaked connection",
		Rationale:      "A status other than 200 leaves the body open.",
		SuggestedPatch: "\tresp, err := g.doChecked(req)\n\tif err != nil {\n\t\treturn nil, ErrGateway\n\t}",
	}
}

// reviewModel starts a model, and returns it with the config that names it.
func reviewModel(t *testing.T) (*fakeopenai.Server, string) {
	ai := &fakeopenai.Server{}
	server := httptest.NewServer(ai)
	t.Cleanup(server.Close)
	return ai, fmt.Sprintf("[review]\nmodel = \"reviewer\"\nbase_url = %q\n", server.URL+"/v1")
}

func TestAWorkerTakesAPullRequestThroughAndTheNextOneRecallsIt(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	github := fakegithub.New()
	server := httptest.NewServer(github)
	t.Cleanup(server.Close)
	h := newHome(t, localMemory+model+fmt.Sprintf("[github]\napi_url = %q\nwrite_interval = \"0s\"\n", server.URL))
	h.env = append(h.env, "GITHUB_TOKEN=token-of-the-test")
	shop := github.Repo("acme/shop")
	shop.SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("gateway.go")})
	shop.SetPull(fakegithub.Pull{Number: 2, Head: "b", Diff: leakyDiff("refunds.go")})
	ai.Script(fakeopenai.Review("Charges a card.", leakFinding("gateway.go")))

	h.ok("review", "--pr", "acme/shop#1", "--post", "--detach")
	worker := h.start("worker started", "worker")
	pool := h.pool()
	eventually(t, "the vector", func() bool { return pgtest.Value[int](t, pool, `SELECT count(*) FROM finding_embeddings`) == 1 })
	comments := shop.Comments(1)
	if len(comments) != 1 || !strings.Contains(comments[0].Body, "```suggestion\n\tresp, err := g.doChecked") {
		t.Fatalf("comments: %+v", comments)
	}

	h.fails(exitUsage, fault.Usage, "review", "--pr", "https://git.corp.example/acme/shop/pull/2", "--post")
	next := data[pipeline.Review](h, "review", "--pr", "Acme/Shop#2", "--post")
	if len(next.Precedents) != 1 || next.Precedents[0].SourceID != fmt.Sprint(comments[0].ID) {
		t.Fatalf("precedents: %+v", next.Precedents)
	}
	if prompt := ai.Requests(fakeopenai.Chat)[1].Said("user"); !strings.Contains(prompt, "leaves the body open") {
		t.Errorf("the prompt lacks the precedent:\n%s", prompt)
	}
	if summary := shop.IssueComments(2)[0].Body; !strings.Contains(summary, next.Precedents[0].URL) {
		t.Errorf("the summary does not link the precedent:\n%s", summary)
	}
	others := pgtest.Value[int](t, pool, `SELECT count(*) FROM river_job WHERE attempted_by[1] NOT LIKE '%:' || $1 || ':%'`, fmt.Sprint(worker.Process.Pid))
	if others != 0 {
		t.Errorf("%d jobs were not the worker's", others)
	}
}

func TestReviewOutputAndGate(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	ai.Respond = func(fakeopenai.Request) fakeopenai.Answer {
		return fakeopenai.Review("Charges a card.\x1b[2J", leakFinding("café.go"))
	}
	// Memory is on and the database unreachable: a review with no repo needs neither.
	h := newHomeWithoutDatabase(t, localMemory+model)
	h.write("change.diff", leakyDiff("café.go"))

	golden.Equal(t, "review.txt", h.ok("review", "--diff", "change.diff", "--gate", "critical"))
	sarif := h.ok("review", "--diff", "change.diff", "-o", "sarif")
	golden.Equal(t, "review.sarif", strings.ReplaceAll(sarif, `"`+version()+`"`, `"VERSION"`))

	gated := h.pipe(leakyDiff("café.go"), "review", "--diff", "-", "--gate", "high", "-o", "json")
	var reply struct{ Data pipeline.Review }
	check(t, json.Unmarshal([]byte(gated.stdout), &reply))
	if gated.status != exitGate || len(reply.Data.Findings) != 1 || reply.Data.Findings[0].Line != 9 {
		t.Errorf("exit status %d with %s", gated.status, gated.stdout)
	}

	h.write("config.toml", "")
	if again := data[pipeline.Review](h, "review", "--diff", "change.diff", "--findings", h.write("own.sarif", sarif)); len(again.Findings) != 1 ||
		again.Findings[0].Fingerprint != reply.Data.Findings[0].Fingerprint {
		t.Errorf("read back from its own SARIF: %+v", again.Findings)
	}
	if out := h.ok("review", "--diff", "change.diff"); !strings.Contains(out, "No model ran") {
		t.Errorf("with no model:\n%s", out)
	}
}

func TestAWrongBaseURLFailsInEveryFormat(t *testing.T) {
	t.Parallel()
	_, model := reviewModel(t)
	h := newHome(t, strings.Replace(model, "/v1", "", 1))
	h.write("change.diff", leakyDiff("gateway.go"))
	for _, args := range [][]string{{"review", "--diff", "change.diff"}, {"review", "--diff", "change.diff", "--repo", "acme/shop"}} {
		if err := h.fails(exitFailed, fault.ProviderRejected, args...); !strings.Contains(err.Message+err.Hint, "/v1") {
			t.Errorf("the cause is not named: %+v", err)
		}
		for format, want := range map[string]string{"text": "The review failed", "sarif": `"executionSuccessful": false`} {
			if r := h.run(append(args, "-o", format)...); r.status != exitFailed || !strings.Contains(r.stdout, want) {
				t.Errorf("%s: exit status %d with\n%s", format, r.status, r.stdout)
			}
		}
	}
}

// git runs git in the home.
func (h *home) git(args ...string) {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), "git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@shop.example"}, args...)...)
	cmd.Dir, cmd.Env = h.dir, h.env
	if out, err := cmd.CombinedOutput(); err != nil {
		h.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func TestReviewReadsACheckout(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	h.git("init")
	for _, name := range []string{"one.go", "two.go", "three.go", "staged.go"} {
		h.git("add", h.write(name, "package shop // "+name+"\n"))
		if name != "staged.go" {
			h.git("commit", "-m", name)
		}
	}
	for args, want := range map[string]string{
		"--staged": "staged.go", "--commit HEAD~1": "two.go", "--from HEAD~2": "three.go two.go", "--from HEAD~2 --to HEAD~1": "two.go",
	} {
		var paths []string
		for _, f := range data[pipeline.Review](h, append([]string{"review"}, strings.Fields(args)...)...).Files {
			paths = append(paths, f.Path)
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestAGateAndSARIFPassOnlyWhatWasReviewed(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	h := newHomeWithoutDatabase(t, model)
	h.write("partial.diff", "Only in new: fresh.py\n"+leakyDiff("a.go"))
	h.ok("review", "--diff", "partial.diff")
	h.fails(exitFailed, fault.ReviewIncomplete, "review", "--diff", "partial.diff", "--gate", "high")
	if r := h.run("review", "--diff", "partial.diff", "-o", "sarif"); r.status != exitFailed || !strings.Contains(r.stdout, `"results": null`) {
		t.Errorf("exit status %d with\n%s", r.status, r.stdout)
	}

	vague, removed := leakFinding("a.go"), leakFinding("a.go")
	vague.QuotedCode, removed.QuotedCode, removed.Severity = "the request", "lock()", "low"
	ai.Respond = func(fakeopenai.Request) fakeopenai.Answer { return fakeopenai.Review("", vague, removed) }
	h.write("change.diff", "--- a/a.go\n+++ b/a.go\n@@ -200,3 +10,2 @@\n open()\n-lock()\n pay()\n")
	for format, wants := range map[string][]string{
		"text": {"a.go (unplaced) high", "a.go:201 (removed)", "2 findings"}, "json": {`"removed_at":11`}, "sarif": {"Unplaced", `"startLine": 11`},
	} {
		r := h.run("review", "--diff", "change.diff", "--gate", "high", "-o", format)
		for _, want := range wants {
			if r.status != exitGate || !strings.Contains(r.stdout, want) {
				t.Errorf("exit status %d, and want %s in\n%s", r.status, want, r.stdout)
			}
		}
	}

	h.write("config.toml", "")
	h.fails(exitFailed, fault.ReviewIncomplete, "review", "--diff", "change.diff", "--gate", "high")
}

func TestADismissedFindingDoesNotFailTheGate(t *testing.T) {
	t.Parallel()
	ai, model := reviewModel(t)
	ai.Respond = func(fakeopenai.Request) fakeopenai.Answer { return fakeopenai.Review("", leakFinding("gateway.go")) }
	github := fakegithub.New()
	server := httptest.NewServer(github)
	t.Cleanup(server.Close)
	h := newHome(t, model+fmt.Sprintf("[github]\napi_url = %q\nwrite_interval = \"0s\"\n", server.URL))
	h.env = append(h.env, "GITHUB_TOKEN=token-of-the-test")
	github.Repo("acme/shop").SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("gateway.go")})
	if r := h.run("review", "--pr", "acme/shop#1", "--post", "--gate", "high"); r.status != exitGate {
		t.Fatalf("exit status %d with\n%s", r.status, r.stdout)
	}
	_, err := h.pool().Exec(t.Context(), `UPDATE occurrences SET outcome = 'dismissed'`)
	check(t, err)
	if out := h.ok("review", "--pr", "acme/shop#1", "--gate", "high"); !strings.Contains(out, "gateway.go:9 (dismissed)") {
		t.Errorf("the finding is not shown as dismissed:\n%s", out)
	}
}
