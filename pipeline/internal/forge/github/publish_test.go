package github

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
)

const summaryMarker = "<!-- precedent:summary -->"

func TestOnlyOurOwnMarkersCount(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		login   string
		missing []string
		spent   int // of the 1,000 points of GraphQL
		others  []string
	}{
		"a person's token":             {"precedent-bot", nil, 0, []string{"stranger", "maintainer", "precedent-bot[bot]"}},
		"a workflow's token":           {"github-actions[bot]", nil, 0, []string{"stranger", "github-actions", "other[bot]"}},
		"a workflow out of points":     {"github-actions[bot]", nil, 1000, []string{"stranger", "maintainer"}},
		"a workflow, with no GraphQL":  {"github-actions[bot]", []string{"/graphql"}, 0, []string{"stranger", "maintainer"}},
		"a server that names no users": {"maintainer", []string{"/graphql", "/user"}, 0, []string{"stranger"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.Login, s.Quota = test.login, 1000 })
			r.github.SetSpent(fakegithub.GraphQL, test.spent)
			for _, path := range test.missing {
				r.github.Fail(fakegithub.Fault{Path: path, Status: http.StatusNotFound, Times: fakegithub.Always})
			}
			f := inlineAt(3, finding.High)
			marker := "<!-- precedent:finding:" + f.Fingerprint + " -->"
			for _, other := range test.others {
				r.repo.AddComment(fakegithub.Comment{PR: 7, Author: other, Body: marker})
				r.repo.AddIssueComment(7, other, summaryMarker+"\nAll clear.")
			}
			// Whoever lends us a token may quote us, too.
			r.repo.AddComment(fakegithub.Comment{PR: 7, Author: test.login, Body: "> " + marker})
			r.repo.AddIssueComment(7, test.login, "> "+summaryMarker)

			for range 2 {
				r.restart(t)
				r.publish(t, publication(f))
				r.wantPosted(t, 1, len(test.others)+2, len(test.others)+2)
			}
			if edits := r.github.Requests("PATCH", ""); len(edits) > 0 {
				t.Errorf("edited another's comment: %v", edits)
			}
		})
	}
}

func TestAnAnchorRefusedForNoClearReasonIsFoundByHalving(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// The whole review, then its first half, then that half's first comment.
	r.github.Fail(fakegithub.Fault{Path: "/reviews", Status: 422, Times: 3})
	r.publish(t, publication(inlineAt(1, finding.Low), inlineAt(2, finding.Low), inlineAt(3, finding.Low), inlineAt(4, finding.Low)))
	r.wantPosted(t, 2, 3, 1)
	wantText(t, r.summary(), "Reason for line 1.")
}

func TestAReviewRefusedAsAWholeIsSentOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.github.Fail(fakegithub.Fault{Path: "/reviews", Status: 422, Times: fakegithub.Always, Message: "User can only have one pending review per pull request"})
	r.publish(t, publication(inlineAt(1, finding.Low), inlineAt(2, finding.Low)))
	if n := len(r.github.Requests("POST", "/reviews")); n != 1 {
		t.Errorf("sent %d reviews", n)
	}
	wantText(t, r.summary(), "Reason for line 1.", "Reason for line 2.")
}

func TestAServerThatSaysNothingOfAuthorsGetsEachCommentOnce(t *testing.T) {
	t.Parallel()
	for _, hidden := range [][]string{{"author_association"}, {"author_association", "user"}} {
		r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.Login = "maintainer" })
		for _, path := range []string{"/user", "/graphql"} {
			r.github.Fail(fakegithub.Fault{Path: path, Status: http.StatusNotFound, Times: fakegithub.Always})
		}
		r.options.URL = serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			answer := httptest.NewRecorder()
			r.github.ServeHTTP(answer, req)
			body := answer.Body.String()
			for _, field := range hidden {
				body = strings.ReplaceAll(body, `"`+field+`":`, `"hidden":`)
			}
			w.WriteHeader(answer.Code)
			_, _ = io.WriteString(w, body)
		}))
		for range 2 {
			r.restart(t)
			r.publish(t, publication(inlineAt(3, finding.High)))
			r.wantPosted(t, 1, 1, 1)
		}
	}
}

func TestALateWriteIsWaitedForThoughWritesAreNotSpaced(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.github.Fail(fakegithub.Fault{Path: "/reviews", Status: http.StatusBadGateway, Late: 1, After: 500 * time.Millisecond})
	r.publish(t, publication(inlineAt(1, finding.High)))
	r.wantPosted(t, 1, 1, 1)
}
