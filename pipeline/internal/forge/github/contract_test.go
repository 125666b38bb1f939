package github

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Server { return newStage(t) })
}

// The suite and the publisher must also fit a forge that has neither batches nor suggestions.
func TestContractInThePlainestDialect(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Server { return plainStage{newStage(t)} })
}

type plainStage struct{ *stage }

func (p plainStage) Connect(t *testing.T, url string) forge.Adapter {
	return plain{p.stage.Connect(t, url)}
}

type plain struct{ forge.Adapter }

func (plain) Dialect() forge.Dialect { return forge.Dialect{} }

func TestACommentThatAListSkippedIsNotDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	unlisted := id(r.repo.AddComment(fakegithub.Comment{PR: 9}).ID)
	if got, err := r.Deleted(t.Context(), shop, 7, []string{unlisted, "1"}); err != nil || !slices.Equal(got, []string{"1"}) {
		t.Errorf("got %v, %v; want only comment 1", got, err)
	}
}

// stage is the fake as a forgetest.Server.
type stage struct {
	repo *fakegithub.Repo
	info forgetest.Info

	mu      sync.Mutex
	commits int
	pulls   map[int]fakegithub.Pull
}

func newStage(t *testing.T) *stage {
	fake := fakegithub.New()
	fake.RequireToken = "test-token"
	s := &stage{repo: fake.Repo(shop), pulls: map[int]fakegithub.Pull{}}
	s.info = forgetest.Info{URL: serve(t, fake), Repo: shop, Path: shop, Token: fake.RequireToken, PageSize: pageSize, Ranges: true}
	s.repo.SetRole(forgetest.Reader, "read")
	return s
}

func id(n int64) string { return strconv.FormatInt(n, 10) }

func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}

func (s *stage) Info() forgetest.Info { return s.info }

func (s *stage) Connect(t *testing.T, url string) forge.Adapter {
	return newClient(t, at(url, s.info.Token))
}

func (s *stage) Kind(req *http.Request) forgetest.Request {
	switch path, reads := req.URL.Path, req.Method == http.MethodGet; {
	case path == "/user":
		return forgetest.ReadAccount
	case strings.Contains(path, "/issues/") && reads:
		return forgetest.ReadConversation
	case strings.Contains(path, "/issues/"):
		return forgetest.WriteSummary
	case strings.HasSuffix(path, "/comments") && reads:
		return forgetest.ReadInline
	case strings.Contains(path, "/pulls/") && !reads:
		return forgetest.WriteInline
	}
	return ""
}

func (s *stage) newSHA() string {
	s.commits++
	return fmt.Sprintf("%040x", s.commits)
}

func (s *stage) Commit(_ *testing.T, files forgetest.Files) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	sha := s.newSHA()
	s.repo.SetCommit(sha, files)
	return sha
}

// edit changes a pull request, or opens one if pr is 0.
func (s *stage) edit(pr int, change func(*fakegithub.Pull)) fakegithub.Pull {
	s.mu.Lock()
	defer s.mu.Unlock()
	pull := s.pulls[pr]
	pull.Number = cmp.Or(pr, len(s.pulls)+1)
	change(&pull)
	s.pulls[pull.Number] = pull
	s.repo.SetPull(pull)
	return pull
}

func (s *stage) Open(t *testing.T, pull forgetest.Pull) (int, string) {
	pr := s.edit(0, func(p *fakegithub.Pull) { p.Title, p.Body, p.Draft = pull.Title, pull.Body, pull.Draft }).Number
	return pr, s.Push(t, pr, pull.Change)
}

func (s *stage) Push(_ *testing.T, pr int, change forgetest.Change) string {
	return s.edit(pr, func(p *fakegithub.Pull) { p.Head, p.Diff = s.newSHA(), change.Diff() }).Head
}

func (s *stage) Close(_ *testing.T, pr int, merge bool) {
	s.edit(pr, func(p *fakegithub.Pull) { p.Closed, p.Merged = true, merge })
}

func (s *stage) Comment(_ *testing.T, pr int, remark forgetest.Remark) string {
	c := fakegithub.Comment{PR: pr, Author: remark.Author, Body: remark.Body, Path: remark.Path, Line: remark.Line, InReplyTo: number(remark.ReplyTo)}
	if remark.Removed {
		c.Side = "LEFT"
	}
	return id(s.repo.AddComment(c).ID)
}

func (s *stage) Say(_ *testing.T, pr int, author, body string) {
	s.repo.AddIssueComment(pr, author, body)
}

func (s *stage) Delete(_ *testing.T, _ int, id string) { s.repo.DeleteComment(number(id)) }

func (s *stage) Resolve(_ *testing.T, _ int, id string) {
	s.repo.EditComment(number(id), func(c *fakegithub.Comment) { c.ResolvedBy = forgetest.Maintainer })
}

func (s *stage) React(_ *testing.T, _ int, id, author string, up bool) {
	s.repo.EditComment(number(id), func(c *fakegithub.Comment) {
		if up {
			c.Up = append(c.Up, author)
		} else {
			c.Down = append(c.Down, author)
		}
	})
}

func (s *stage) Posted(_ *testing.T, pr int) forgetest.Posted {
	p := forgetest.Posted{Reviews: len(s.repo.Reviews(pr))}
	for _, c := range s.repo.Comments(pr) {
		p.Inline = append(p.Inline, forgetest.Placed{
			ID: id(c.ID), ThreadID: id(cmp.Or(c.InReplyTo, c.ID)), Commit: c.Commit, Body: c.Body,
			StartLine: c.StartLine, Line: c.Line, Removed: c.Side == "LEFT",
		})
	}
	for _, c := range s.repo.IssueComments(pr) {
		p.Conversation = append(p.Conversation, c.Body)
	}
	return p
}

func (s *stage) Status(_ *testing.T, sha string) (last forge.Status) {
	for _, status := range s.repo.Statuses(sha) {
		if status.Context == forge.StatusName {
			last = forge.Status{State: forge.State(status.State), Description: status.Description, URL: status.URL}
		}
	}
	return last
}
