package gitlab

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegitlab"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Server { return newStage(t, nil) })
}

const (
	shopPath = "acme/retail/shop.web"
	shop     = "work/" + shopPath
	token    = "test-token"
)

// stage is the fake as a forgetest.Server.
type stage struct {
	project *fakegitlab.Project
	url     string
}

func newStage(t *testing.T, arrange func(*fakegitlab.Server)) *stage {
	fake := fakegitlab.New(token)
	fake.Prefix = "/git/lab"
	if arrange != nil {
		arrange(fake)
	}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	s := &stage{project: fake.Project(shopPath), url: server.URL}
	s.project.SetRole(forgetest.Reader, fakegitlab.Reporter)
	s.project.SetRole(forgetest.Stranger, 0)
	return s
}

func (s *stage) site(url string) forge.Site {
	return forge.Site{Credential: token, Forge: config.Forge{
		Name: "work", Kind: config.KindGitLab, URL: url + s.project.Prefix, TokenEnv: "GITLAB_TOKEN", WebhookSecretEnv: "GITLAB_SECRET",
	}}
}

func newClient(t *testing.T, site forge.Site) *Client {
	c, err := New(site)
	forgetest.Check(t, err)
	return c
}

func noteID(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}

func (s *stage) Info() forgetest.Info {
	return forgetest.Info{URL: s.url, Repo: shop, Path: shopPath, Token: token, PageSize: pageSize, Ranges: true}
}

func (s *stage) Connect(t *testing.T, url string) forge.Adapter { return newClient(t, s.site(url)) }

func (s *stage) Kind(req *http.Request) forgetest.Request {
	switch path, reads := req.URL.Path, req.Method == http.MethodGet; {
	case strings.HasSuffix(path, "/user"):
		return forgetest.ReadAccount
	case strings.Contains(path, "/discussions") && reads:
		return forgetest.ReadInline
	case strings.Contains(path, "/discussions"):
		return forgetest.WriteInline
	case strings.HasSuffix(path, "/notes") && reads:
		return forgetest.ReadConversation
	case strings.Contains(path, "/notes") && !reads:
		return forgetest.WriteSummary
	}
	return ""
}

func (s *stage) Commit(_ *testing.T, files forgetest.Files) string { return s.project.Commit(files) }

func (s *stage) Open(_ *testing.T, pull forgetest.Pull) (int, string) {
	return s.project.Open(fakegitlab.Pull{Title: pull.Title, Body: pull.Body, Draft: pull.Draft, Files: pull.After})
}

func (s *stage) Push(_ *testing.T, pr int, change forgetest.Change) string {
	return s.project.Push(pr, change.After)
}

func (s *stage) Close(_ *testing.T, pr int, merge bool) {
	s.project.SetState(pr, map[bool]string{true: "merged", false: "closed"}[merge])
}

func (s *stage) Comment(_ *testing.T, pr int, r forgetest.Remark) string {
	return id(s.project.Add(pr, fakegitlab.Note{Author: r.Author, Body: r.Body, Path: r.Path, Line: r.Line, Removed: r.Removed, ReplyTo: noteID(r.ReplyTo)}))
}

func (s *stage) Say(_ *testing.T, pr int, author, body string) {
	s.project.Add(pr, fakegitlab.Note{Author: author, Body: body})
}

func (s *stage) Delete(_ *testing.T, pr int, id string) { s.project.Delete(pr, noteID(id)) }

func (s *stage) Resolve(_ *testing.T, pr int, id string) {
	s.project.Resolve(pr, noteID(id), forgetest.Maintainer)
}

func (s *stage) React(_ *testing.T, pr int, id, author string, up bool) {
	s.project.Award(pr, noteID(id), author, map[bool]string{true: "thumbsup", false: "thumbsdown"}[up])
}

func (s *stage) Posted(_ *testing.T, pr int) (p forgetest.Posted) {
	threads := map[string]string{}
	for _, n := range s.project.Notes(pr) {
		at := n.Position
		if at == nil {
			p.Conversation = append(p.Conversation, n.Body)
			continue
		}
		if threads[n.Discussion] == "" {
			threads[n.Discussion] = id(n.ID)
		}
		placed := forgetest.Placed{ID: id(n.ID), ThreadID: threads[n.Discussion], Commit: at.Head, Body: n.Body, Line: at.NewLine}
		if at.NewLine == 0 {
			placed.Line, placed.Removed = at.OldLine, true
		}
		if at.Range != nil && at.Range.Start != at.Range.End {
			placed.StartLine = map[bool]int{true: at.Range.Start.OldLine, false: at.Range.Start.NewLine}[placed.Removed]
		}
		p.Inline = append(p.Inline, placed)
	}
	return p
}

func (s *stage) Status(_ *testing.T, sha string) (last forge.Status) {
	for _, pipeline := range s.project.Pipelines() {
		if job, ok := pipeline.Statuses[forge.StatusName]; ok && pipeline.SHA == sha {
			last = forge.Status{State: forge.State(strings.Replace(job.State, "failed", "failure", 1)), Description: job.Description, URL: job.URL}
		}
	}
	return last
}
