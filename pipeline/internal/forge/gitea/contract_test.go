package gitea

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/giteatest"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Server { return newStage(t) })
}

var check = forgetest.Check

func siteAt(url, token string) forge.Site {
	return forge.Site{Forge: config.Forge{Name: "work", Kind: config.KindGitea, URL: url}, Credential: token}
}

func connect(t *testing.T, site forge.Site) forge.Adapter {
	adapter, err := New(site)
	check(t, err)
	return adapter
}

// stage is a repo on a real Gitea, as a forgetest.Server.
type stage struct {
	repo *giteatest.Repo
	// files holds the forgetest.Files at the head of each pull request, and under 0 of the default branch.
	files sync.Map
}

func newStage(t *testing.T) *stage { return &stage{repo: giteatest.Start(t).NewRepo(t)} }

func (s *stage) Info() forgetest.Info {
	return forgetest.Info{URL: s.repo.URL, Repo: "work/" + s.repo.Path, Path: s.repo.Path, Token: s.repo.Token, PageSize: giteatest.PageSize}
}

func (s *stage) Connect(t *testing.T, url string) forge.Adapter {
	return connect(t, siteAt(url, s.repo.Token))
}

func (s *stage) Kind(req *http.Request) forgetest.Request {
	switch path, reads := req.URL.Path, req.Method == http.MethodGet; {
	case path == "/api/v1/user":
		return forgetest.ReadAccount
	case strings.HasSuffix(path, "/reviews") && reads:
		return forgetest.ReadInline
	case strings.HasSuffix(path, "/reviews"):
		return forgetest.WriteInline
	case strings.Contains(path, "/issues/") && reads:
		return forgetest.ReadConversation
	case strings.Contains(path, "/issues/"):
		return forgetest.WriteSummary
	}
	return ""
}

// edits returns what to write in order to get from the files of one branch to these.
func (s *stage) edits(from int, files forgetest.Files) forgetest.Files {
	stored, _ := s.files.Load(from)
	before, _ := stored.(forgetest.Files)
	edits := forgetest.Files{}
	for _, side := range []forgetest.Files{before, files} {
		for path := range side {
			if files[path] != before[path] {
				edits[path] = files[path]
			}
		}
	}
	return edits
}

func (s *stage) Commit(t *testing.T, files forgetest.Files) string {
	defer s.files.Store(0, files)
	return s.repo.Commit(t, s.edits(0, files))
}

func (s *stage) Open(t *testing.T, pull forgetest.Pull) (int, string) {
	if pull.Draft {
		pull.Title = "WIP: " + pull.Title
	}
	pr, head := s.repo.Open(t, pull.Title, pull.Body, s.edits(0, pull.After))
	s.files.Store(pr, pull.After)
	return pr, head
}

func (s *stage) Push(t *testing.T, pr int, change forgetest.Change) string {
	defer s.files.Store(pr, change.After)
	return s.repo.Push(t, pr, s.edits(pr, change.After))
}

func (s *stage) Close(t *testing.T, pr int, merge bool) {
	if merge {
		s.repo.Merge(t, pr)
	} else {
		s.repo.Do(t, giteatest.Maintainer, s.repo.Route("PATCH", "/pulls/%d", pr), giteatest.Object{"state": "closed"}, nil)
	}
}

func (s *stage) Comment(t *testing.T, pr int, remark forgetest.Remark) string {
	if remark.ReplyTo != "" {
		all := s.repo.Inline(t, pr)
		to := all[slices.IndexFunc(all, func(c giteatest.Comment) bool { return idText(c.ID) == remark.ReplyTo })]
		return idText(s.repo.Reply(t, remark.Author, pr, to, remark.Body).ID)
	}
	c := giteatest.Comment{Path: remark.Path, Body: remark.Body, Line: remark.Line}
	if remark.Removed {
		c.Line, c.OldLine = 0, remark.Line
	}
	return idText(s.repo.Review(t, remark.Author, pr, c)[0].ID)
}

func (s *stage) Say(t *testing.T, pr int, author, body string) { s.repo.Say(t, author, pr, body) }

func (s *stage) Delete(t *testing.T, _ int, id string) {
	s.repo.Do(t, giteatest.Maintainer, s.repo.Route("DELETE", "/issues/comments/%s", id), nil, nil)
}

func (s *stage) Resolve(t *testing.T, _ int, id string) {
	number, err := strconv.ParseInt(id, 10, 64)
	check(t, err)
	s.repo.Resolve(t, giteatest.Maintainer, number)
}

func (s *stage) React(t *testing.T, _ int, id, author string, up bool) {
	thumb := map[bool]string{true: "+1", false: "-1"}[up]
	s.repo.Do(t, author, s.repo.Route("POST", "/issues/comments/%s/reactions", id), giteatest.Object{"content": thumb}, nil)
}

func (s *stage) Posted(t *testing.T, pr int) (p forgetest.Posted) {
	for _, review := range s.repo.Reviews(t, pr) {
		if review.User.Login == giteatest.Bot {
			p.Reviews++
		}
	}
	inline := s.repo.Inline(t, pr)
	var threads map[int64]int64
	// The page is slow to draw, and the suite looks only at where answers are.
	if slices.ContainsFunc(inline, func(c giteatest.Comment) bool { return forge.HasMarker(c.Body) && !forge.IsFinding(c.Body) }) {
		threads = s.repo.Threads(t, pr)
	}
	for _, c := range inline {
		p.Inline = append(p.Inline, forgetest.Placed{
			ID: idText(c.ID), ThreadID: idText(threads[c.ID]), Commit: c.Review.Commit, Body: c.Body, Line: c.Line + c.OldLine, Removed: c.OldLine > 0,
		})
	}
	for _, c := range s.repo.Conversation(t, pr) {
		p.Conversation = append(p.Conversation, c.Body)
	}
	return p
}

func (s *stage) Status(t *testing.T, sha string) forge.Status {
	status := s.repo.Status(t, sha, forge.StatusName)
	return forge.Status{State: forge.State(status.State), Description: status.Description, URL: status.URL}
}
