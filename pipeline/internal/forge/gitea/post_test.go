package gitea

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/giteatest"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

// rig is a client on a real Gitea, with a pull request that makes the change forgetest.Cart.
type rig struct {
	*forge.Client
	gitea      *giteatest.Repo
	repo, head string
	pr         int
}

func newRig(t *testing.T) *rig {
	r := &rig{gitea: giteatest.Start(t).NewRepo(t)}
	r.repo, r.Client = "work/"+r.gitea.Path, forge.NewClient(connect(t, siteAt(r.gitea.URL, r.gitea.Token)), 0)
	r.gitea.Commit(t, forgetest.Cart.Before)
	r.pr, r.head = r.gitea.Open(t, "Add up the cart", "", forgetest.Cart.After)
	return r
}

// behind puts a handler before Gitea, which passes on the requests that it does not answer.
func (r *rig) behind(t *testing.T, answers func(http.ResponseWriter, *http.Request) bool) {
	target, err := url.Parse(r.gitea.URL)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	r.Adapter = connect(t, siteAt(serve(t, func(w http.ResponseWriter, req *http.Request) {
		if !answers(w, req) {
			proxy.ServeHTTP(w, req)
		}
	}), r.gitea.Token))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (r *rig) publish(t *testing.T, inline ...forge.Inline) forge.Published {
	t.Helper()
	published, err := r.Publish(t.Context(), r.repo, forge.Publication{PR: r.pr, HeadSHA: r.head, Inline: inline, Summary: forge.Summary{ModelRan: true}})
	check(t, err)
	return published
}

func (r *rig) wantInline(t *testing.T, want int) {
	t.Helper()
	if got := r.gitea.Inline(t, r.pr); len(got) != want {
		t.Fatalf("got %d inline comments, want %d: %+v", len(got), want, got)
	}
}

func onLine(line int, body string) giteatest.Comment {
	return giteatest.Comment{Path: "cart.go", Line: line, Body: body}
}

func marked(f forge.Inline) giteatest.Comment {
	return onLine(f.Line, "<!-- precedent:finding:"+f.Fingerprint+" -->\nHalf done.")
}

func TestAPersonsDraftsAreNeitherPublishedNorLost(t *testing.T) {
	t.Parallel()
	r, first := newRig(t), forgetest.InlineAt(1, finding.High)
	thread := r.publish(t, first).Comments[first.Fingerprint].ID
	draft := r.gitea.Draft(t, giteatest.Bot, r.pr, onLine(5, "Not sure about this yet."))

	r.publish(t, first, forgetest.InlineAt(2, finding.High))
	forgetest.WantText(t, r.gitea.Conversation(t, r.pr)[0].Body, "Reason for line 2.")
	forgetest.WantFault(t, r.PostReply(t.Context(), r.repo, r.pr, thread, "Because."), fault.ForgeRejected, true)
	r.wantInline(t, 1)
	if reviews := r.gitea.Reviews(t, r.pr); len(reviews) != 2 || reviews[0] != draft.Review && reviews[1] != draft.Review {
		t.Errorf("the pending review has changed: %+v", reviews)
	}
	if listed, err := r.PullComments(t.Context(), r.repo, r.pr); len(listed) != 1 {
		t.Errorf("a draft is in the history: %+v (%v)", listed, err)
	}
}

func TestWhatACutOffWriteLeftPendingIsPostedOnce(t *testing.T) {
	t.Parallel()
	r, a, b := newRig(t), forgetest.InlineAt(1, finding.High), forgetest.InlineAt(2, finding.High)
	r.gitea.Draft(t, giteatest.Bot, r.pr, marked(a))
	r.gitea.Draft(t, giteatest.Bot, r.pr, marked(forgetest.InlineAt(9, finding.Low)))
	thread := r.publish(t, a, b).Comments[a.Fingerprint].ID
	r.wantInline(t, 2)

	const answer = "<!-- precedent:answer:77 -->\nBecause."
	r.gitea.Draft(t, giteatest.Bot, r.pr, onLine(1, answer))
	check(t, r.PostReply(t.Context(), r.repo, r.pr, thread, answer))
	r.wantInline(t, 3)
}

func TestOthersPendingReviewsHideNoCommentOfOurs(t *testing.T) {
	t.Parallel()
	r, f := newRig(t), forgetest.InlineAt(1, finding.High)
	// These fill the first page of reviews, which then reaches us empty.
	for _, login := range [giteatest.PageSize]string{giteatest.Maintainer, giteatest.Reader, giteatest.Stranger} {
		r.gitea.Draft(t, login, r.pr, onLine(5, "Hm."))
	}
	r.publish(t, f)
	r.publish(t, f)
	r.wantInline(t, 1)
}

func TestAPlaceThatGiteaWouldMisreadIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	post := func(change func(*forge.Inline)) error {
		f := forgetest.InlineAt(3, finding.Low)
		change(&f)
		return r.PostInline(t.Context(), r.repo, r.pr, forge.Review{HeadSHA: r.head, Drafts: []forge.Draft{{Inline: f, Body: "Why?"}}})
	}
	for name, change := range map[string]func(*forge.Inline){
		"another file":    func(f *forge.Inline) { f.File = "tax.go" },
		"no line":         func(f *forge.Inline) { f.Line, f.EndLine = 0, 0 },
		"past the end":    func(f *forge.Inline) { f.EndLine = 201 },
		"not an old line": func(f *forge.Inline) { f.Removed = true },
	} {
		if err := post(change); !errors.Is(err, forge.ErrBadAnchor) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	r.gitea.Push(t, r.pr, forgetest.Files{"cart.go": "package cart\n" + forgetest.Cart.After["cart.go"]})
	if err := post(func(*forge.Inline) {}); !errors.Is(err, forge.ErrNoInline) {
		t.Errorf("after a push: got %v", err)
	}
	r.wantInline(t, 0)
}

func TestEveryCharacterIsStoredAsItWasSent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for shift := range 24 { // the escapes of the three characters are that long
		body := strings.Repeat("x", shift) + strings.Repeat("é語😀", 500)
		if written, err := r.PostSummary(t.Context(), r.repo, r.pr, "", body); written.Body != body {
			t.Fatalf("shifted by %d: %d characters are spoilt (%v)", shift, strings.Count(written.Body, "\ufffd"), err)
		}
	}
}

func TestAServerWithARouteForRepliesGetsNoReview(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	thread := idText(r.gitea.Review(t, giteatest.Maintainer, r.pr, onLine(1, "Why?"))[0].ID)
	for _, status := range []int{http.StatusCreated, http.StatusBadGateway} {
		bodies := make(chan string, 9)
		r.behind(t, func(w http.ResponseWriter, req *http.Request) bool {
			if req.Method != http.MethodPost || !strings.HasSuffix(req.URL.Path, "/comments/"+thread+"/replies") {
				return false
			}
			var sent struct{ Body string }
			_ = json.NewDecoder(req.Body).Decode(&sent) // an empty body fails the test
			bodies <- sent.Body
			w.WriteHeader(status)
			_, _ = w.Write([]byte("{}"))
			return true
		})
		if err := r.PostReply(t.Context(), r.repo, r.pr, thread, "Because."); (err == nil) != (status == http.StatusCreated) || len(bodies) != 1 || <-bodies != "Because." {
			t.Errorf("after a %d: got %v", status, err)
		}
	}
	r.wantInline(t, 1)
}
