package giteatest

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"
)

// Repo is a public repo of the Org, whose default branch is "main". Any goroutine may call its methods.
type Repo struct {
	*Server
	// Path is "acme/NAME".
	Path string

	branches atomic.Int64
}

// NewRepo makes an empty repo, with a name that no other test has.
func (s *Server) NewRepo(t testing.TB) *Repo {
	t.Helper()
	name := fmt.Sprint("shop-", s.repos.Add(1))
	r := &Repo{Server: s, Path: Org + "/" + name}
	s.Do(t, Maintainer, "POST /orgs/"+Org+"/repos", Object{"name": name, "default_branch": "main"}, nil)
	s.Do(t, Maintainer, r.Route("PUT", "/collaborators/"+Bot), Object{"permission": "write"}, nil)
	s.Do(t, Maintainer, r.Route("PUT", "/collaborators/"+Reader), Object{"permission": "read"}, nil)
	return r
}

// Route returns the route, for Do, of a path below the repo's.
func (r *Repo) Route(method, path string, args ...any) string {
	return method + " /repos/" + r.Path + fmt.Sprintf(path, args...)
}

// Hook has Gitea send the events that the manual names to an address.
func (r *Repo) Hook(t testing.TB, url, secret, contentType string) {
	t.Helper()
	r.Do(t, Maintainer, r.Route("POST", "/hooks"), Object{
		"type": "gitea", "active": true, "config": Object{"url": url, "secret": secret, "content_type": contentType},
		"events": []string{"push", "pull_request_only", "pull_request_sync", "pull_request_comment", "pull_request_review"},
	}, nil)
}

// Commit writes the files on the default branch. An empty one is deleted.
func (r *Repo) Commit(t testing.TB, files map[string]string) (sha string) {
	t.Helper()
	return r.commit(t, Object{"branch": "main"}, files)
}

func (r *Repo) commit(t testing.TB, request Object, files map[string]string) (sha string) {
	t.Helper()
	var changes []Object
	for path, content := range files {
		change := Object{"operation": "upload", "path": path, "content": []byte(content)}
		if content == "" {
			change["operation"] = "delete"
		}
		changes = append(changes, change)
	}
	request["files"] = changes
	var made struct{ Commit struct{ SHA string } }
	r.Do(t, Maintainer, r.Route("POST", "/contents"), request, &made)
	return made.Commit.SHA
}

// Open has the Maintainer open a pull request that writes the files.
func (r *Repo) Open(t testing.TB, title, body string, files map[string]string) (pr int, head string) {
	t.Helper()
	branch := fmt.Sprint("topic-", r.branches.Add(1))
	head = r.commit(t, Object{"branch": "main", "new_branch": branch}, files)
	var made struct{ Number int }
	r.Do(t, Maintainer, r.Route("POST", "/pulls"), Object{"title": title, "body": body, "head": branch, "base": "main"}, &made)
	return made.Number, head
}

type pull struct {
	Head      struct{ Ref, SHA string }
	Mergeable bool
}

func (r *Repo) pull(t testing.TB, pr int) (p pull) {
	t.Helper()
	r.Do(t, Maintainer, r.Route("GET", "/pulls/%d", pr), nil, &p)
	return p
}

// Push writes the files on a pull request's branch, and waits until the pull request has them.
func (r *Repo) Push(t testing.TB, pr int, files map[string]string) (head string) {
	t.Helper()
	head = r.commit(t, Object{"branch": r.pull(t, pr).Head.Ref}, files)
	await(t, "the push", func() bool {
		var refs []struct{ Object struct{ SHA string } }
		r.Do(t, Maintainer, r.Route("GET", "/git/refs/pull/%d/head", pr), nil, &refs)
		return refs[0].Object.SHA == head
	})
	return head
}

// Merge merges a pull request, once Gitea has found that it can be.
func (r *Repo) Merge(t testing.TB, pr int) {
	t.Helper()
	await(t, "the check for conflicts", func() bool { return r.pull(t, pr).Mergeable })
	r.Do(t, Maintainer, r.Route("POST", "/pulls/%d/merge", pr), Object{"Do": "merge"}, nil)
}

// Status is a commit status.
type Status struct {
	Context, Description string
	State                string `json:"status"`
	URL                  string `json:"target_url"`
}

// Status returns the one that stands on a commit under a name, if any.
func (r *Repo) Status(t testing.TB, sha, name string) Status {
	t.Helper()
	var combined struct{ Statuses []Status }
	r.Do(t, Maintainer, r.Route("GET", "/commits/%s/status", sha), nil, &combined)
	for _, status := range combined.Statuses {
		if status.Context == name {
			return status
		}
	}
	return Status{}
}

// await waits for Gitea's background work. Its limit only ends a test that would hang.
func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(3 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
