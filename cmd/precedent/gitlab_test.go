package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakegitlab"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
)

const nestedProject = "work/acme/retail/shop"

// twoForges is a home with a GitLab under a sub-path, and a GitHub beside it.
type twoForges struct {
	*home
	ai                         *fakeopenai.Server
	shop                       *fakegitlab.Project
	github                     *fakegithub.Server
	config, gitlabURL, hookKey string
}

func newTwoForges(t *testing.T) *twoForges {
	ai, model := reviewModel(t)
	gitlab, github := fakegitlab.New(rand.Text()), fakegithub.New()
	gitlab.Prefix, github.RequireToken = "/gitlab", rand.Text()
	without := func(token string, next http.Handler) string {
		return listenOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(fmt.Sprint(r.URL, r.Header), token) {
				t.Errorf("%s was sent the other forge's token", r.URL.Path)
			}
			next.ServeHTTP(w, r)
		}))
	}
	f := &twoForges{ai: ai, shop: gitlab.Project("Acme/retail/shop"), github: github, hookKey: rand.Text()}
	f.gitlabURL = without(github.RequireToken, gitlab) + gitlab.Prefix
	f.config = localMemory + model + fmt.Sprintf(`
[github]
api_url = %q
write_interval = "0s"

[[forge]]
name = "work"
kind = "gitlab"
url = %q
token_env = "GITLAB_TOKEN"
webhook_secret_env = "GITLAB_HOOK"
repos = ["acme/**"]
commit_status = true
write_interval = "0s"
`, without(gitlab.Token, github), f.gitlabURL)
	f.home = newHome(t, f.config+`sweep_every = "0s"`)
	f.env = append(f.env, "GITHUB_TOKEN="+github.RequireToken, "GITLAB_TOKEN="+gitlab.Token, "GITLAB_HOOK="+f.hookKey)
	return f
}

// withLeak is a head in which lines 4 to 7 of a new file are leakyCall.
func withLeak(path string) fakegitlab.Files {
	return fakegitlab.Files{"main.go": "package shop\n", path: "package shop\n\nfunc charge() {\n" + leakyCall + "\n}\n"}
}

func (f *twoForges) lastPrompt() string {
	calls := f.ai.Requests(fakeopenai.Chat)
	return calls[len(calls)-1].Said("user")
}

func TestANestedProjectOnGitLabIsServedBesideGitHub(t *testing.T) {
	t.Parallel()
	f := newTwoForges(t)
	shop, pool := f.shop, f.pool()
	shop.Commit(fakegitlab.Files{"main.go": "package shop\n"})

	// A backfill remembers the code of a thread whose lines are long gone.
	old, _ := shop.Open(fakegitlab.Pull{Files: withLeak("old.go")})
	raised := shop.Add(old, fakegitlab.Note{Path: "old.go", StartLine: 4, Line: 7, Body: "Close the body when the status is wrong.\n/merge"})
	shop.Push(old, fakegitlab.Files{"main.go": "package shop\n", "old.go": "package shop\n"})
	shop.Advance(time.Minute)
	shop.Resolve(old, raised, fakegitlab.Maintainer)
	shop.SetState(old, "merged")
	f.ok("backfill", "--repo", nestedProject)

	// A review by address, with no server, as in CI.
	first, _ := shop.Open(fakegitlab.Pull{Files: withLeak("gateway.go")})
	f.ai.Script(fakeopenai.Review("Charges a card.\n/approve", leakFinding("gateway.go")))
	review := data[pipeline.Review](f.home, "review", "--pr", fmt.Sprintf("%s/Acme/retail/shop/-/merge_requests/%d", f.gitlabURL, first), "--post")
	if len(review.Precedents) != 1 || review.Precedents[0].Outcome != finding.Accepted || review.Precedents[0].QuotedCode.String() != leakyCall {
		t.Fatalf("precedents: %+v", review.Precedents)
	}
	posted := shop.Notes(first)
	if len(posted) != 2 || posted[0].Position.NewLine != 7 || posted[0].Position.Range.Start.NewLine != 4 {
		t.Fatalf("posted: %+v", posted)
	}
	wantWords(t, posted[0].Body, "```suggestion:-3+0\n\tresp, err := g.doChecked")
	wantWords(t, posted[1].Body, fmt.Sprintf("/gitlab/Acme/retail/shop/-/merge_requests/%d#note_%d)", old, raised))

	// The repo of a like name on GitHub shares nothing with it.
	f.github.Repo("acme/shop").SetPull(fakegithub.Pull{Number: 1, Head: "a", Diff: leakyDiff("gateway.go")})
	f.ai.Script(fakeopenai.Review("Charges a card.", leakFinding("gateway.go")))
	if other := data[pipeline.Review](f.home, "review", "--pr", "acme/shop#1", "--post"); len(other.Precedents) > 0 || len(f.github.Repo("acme/shop").Comments(1)) != 1 {
		t.Errorf("on GitHub: %+v", other)
	}

	s := f.serve()
	send := func(d fakegitlab.Delivery, key string) int {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/webhooks/work", strings.NewReader(string(d.Body)))
		check(t, err)
		req.Header = d.Header(key)
		return s.do(req).status
	}
	happens := func(d fakegitlab.Delivery) {
		t.Helper()
		if forged, genuine := send(d, "wrong"), send(d, f.hookKey); forged != http.StatusUnauthorized || genuine != http.StatusAccepted {
			t.Fatalf("got %d and %d for %s", forged, genuine, d.Body)
		}
		s.settle()
	}

	// After a push the model reads only what changed, and the summary is edited.
	pushed := withLeak("gateway.go")
	pushed["tax.go"] = "const taxRate = 0.19\n"
	head := shop.Push(first, pushed)
	f.ai.Script(fakeopenai.Review("Adds tax."))
	happens(shop.PullEvent("update", first))
	if prompt := f.lastPrompt(); !strings.Contains(prompt, "taxRate") || strings.Contains(prompt, "+"+leakyCall[:20]) || len(shop.Notes(first)) != 2 {
		t.Errorf("after a push, with %d notes:\n%s", len(shop.Notes(first)), prompt)
	}
	wantWords(t, shop.Notes(first)[1].Body, head[:7], "1 open finding")
	if pipelines := shop.Pipelines(); pipelines[len(pipelines)-1].SHA != head || pipelines[len(pipelines)-1].Statuses["precedent"].State != "failed" {
		t.Errorf("statuses: %+v", pipelines)
	}

	// A reply is learned, and a later merge request is told of it. A command is answered in its thread.
	const reason = "our transport closes the body of every failed response"
	happens(shop.NoteEvent(first, shop.Add(first, fakegitlab.Note{ReplyTo: posted[0].ID, Body: "Not a problem: " + reason + "."})))
	second, _ := shop.Open(fakegitlab.Pull{Files: withLeak("refunds.go")})
	happens(shop.PullEvent("open", second))
	wantWords(t, f.lastPrompt(), "dismissed", reason)
	happens(shop.NoteEvent(first, shop.Add(first, fakegitlab.Note{ReplyTo: posted[0].ID, Body: "/precedent remember Amounts are whole cents."})))
	answer := shop.Notes(first)[len(shop.Notes(first))-1]
	if answer.Author != fakegitlab.Login || answer.Discussion != posted[0].Discussion || !strings.Contains(answer.Body, "whole cents") {
		t.Errorf("the answer: %+v", answer)
	}

	// The index has what the archive leaves out, and follows the default branch.
	files := fakegitlab.Files{".gitattributes": "kept.go export-ignore\n", "kept.go": "package shop\n\nfunc Kept() {}\n"}
	shop.Commit(files)
	f.ok("index", "--from-forge", "--repo", nestedProject)
	files["later.go"] = "package shop\n\nfunc Later() { Kept() }\n"
	shop.Commit(files)
	happens(shop.PushEvent())
	wantWords(t, f.ok("symbol", "Kept", "--repo", nestedProject), "kept.go:3", "1 caller")

	// A sweep makes up for deliveries that never came.
	missed, _ := shop.Open(fakegitlab.Pull{Files: withLeak("missed.go")})
	unheard := shop.Add(missed, fakegitlab.Note{Path: "missed.go", Line: 3, Body: "Give this function a context."})
	f.write("config.toml", f.config+`sweep_every = "1s"`)
	f.start("worker started", "worker")
	eventually(t, "the sweep", func() bool {
		return len(shop.Notes(missed)) > 1 && pgtest.Value[int](t, pool, `SELECT count(*) FROM occurrences WHERE source_id = $1`, fmt.Sprint(unheard)) == 1
	})
	if ran := shop.Ran(); len(ran) > 0 {
		t.Errorf("GitLab ran %q", ran)
	}
}
