package gitea

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/giteatest"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

const maintainer = giteatest.Maintainer

func (r *rig) say(t *testing.T, login string, c giteatest.Comment) giteatest.Comment {
	return r.gitea.Review(t, login, r.pr, c)[0]
}

func (r *rig) comments(t *testing.T) map[string]forge.Comment {
	all, err := r.PullComments(t.Context(), r.repo, r.pr)
	check(t, err)
	byID := map[string]forge.Comment{}
	for _, c := range all {
		byID[c.ID] = c
	}
	return byID
}

func (r *rig) rewrite(t *testing.T, from, to string) {
	r.head = r.gitea.Push(t, r.pr, forgetest.Files{"cart.go": strings.Replace(forgetest.Cart.After["cart.go"], from, to, 1)})
}

func TestThreadsAreWorkedOutAndStayAsTheyWere(t *testing.T) {
	t.Parallel()
	r, want := newRig(t), map[string]string{}
	in := func(thread, c giteatest.Comment) giteatest.Comment {
		t.Helper()
		want[idText(c.ID)] = idText(thread.ID)
		got := map[string]string{}
		for id, listed := range r.comments(t) {
			got[id] = listed.ThreadID
		}
		if d := cmp.Diff(want, got); d != "" {
			t.Fatalf("after %q (-want +got):\n%s", c.Body, d)
		}
		return c
	}
	begins := func(c giteatest.Comment) giteatest.Comment { t.Helper(); return in(c, c) }

	draft := r.gitea.Draft(t, giteatest.Reader, r.pr, onLine(5, "Drafted first, and submitted later."))
	first := begins(r.say(t, maintainer, onLine(5, "Use cents.")))
	r.gitea.Do(t, giteatest.Reader, r.gitea.Route("POST", "/pulls/%d/reviews/%d", r.pr, draft.Review.ID), giteatest.Object{"event": "COMMENT", "body": "Done."}, nil)
	in(first, draft)

	ours := begins(r.say(t, giteatest.Bot, marked(forgetest.InlineAt(5, finding.High))))
	in(first, r.gitea.Reply(t, maintainer, r.pr, first, "Still under my own comment."))
	question := in(ours, r.gitea.Reply(t, maintainer, r.pr, ours, "Why?"))

	r.rewrite(t, "total += price // 5\n", "cents += price\n")
	begins(r.say(t, maintainer, onLine(5, "Other code, on the same line.")))
	answer := in(ours, r.say(t, giteatest.Bot, onLine(5, "<!-- precedent:answer:"+idText(question.ID)+" -->\nBecause.")))
	in(ours, r.gitea.Reply(t, maintainer, r.pr, answer, "Thanks."))

	// The page has a button under the answer too.
	r.gitea.Resolve(t, maintainer, answer.ID)
	r.gitea.Do(t, giteatest.Stranger, r.gitea.Route("POST", "/issues/comments/%d/reactions", first.ID), giteatest.Object{"content": "-1"}, nil)
	threads, err := r.Threads(t.Context(), r.repo, r.pr, 9999)
	check(t, err)
	if !threads.States[idText(ours.ID)].Resolved || !cmp.Equal(threads.States[idText(first.ID)], forge.ThreadState{}) || !slices.Equal(threads.Unread, []int{9999}) {
		t.Errorf("got %+v", threads)
	}
}

func TestACommentHasTheCodeOfItsOwnTime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	changed, moved := r.say(t, maintainer, onLine(30, "Use cents.")), r.say(t, maintainer, onLine(40, "Name it."))
	// This review will name the next head, where line 50 is other code.
	late := r.gitea.Draft(t, maintainer, r.pr, onLine(50, "Drafted before the push."))
	r.rewrite(t, "total += price // 30\n", "cents += price\ncents++\n")
	r.say(t, maintainer, onLine(1, "Submits the draft too."))

	got := r.comments(t)
	for _, want := range []struct {
		giteatest.Comment
		lines    int
		outdated bool
	}{{changed, 30, true}, {moved, 40, false}, {late, 4, false}} {
		c := got[idText(want.ID)]
		if len(c.Code) != want.lines || c.Code[want.lines-1].String() != fmt.Sprint("total += price // ", want.Line) || c.Outdated != want.outdated || !c.LeadAdded {
			t.Errorf("%s: got %+v", want.Body, c)
		}
	}

	site := siteAt(r.gitea.URL, "") // and with no token, everyone is a stranger
	site.Privacy.NeverSend = []string{"cart.go"}
	r.Adapter = connect(t, site)
	if c := r.comments(t)[idText(changed.ID)]; c.ID == "" || c.Code != nil || c.Author.Trust != forge.Stranger {
		t.Errorf("got %+v", c)
	}
}

func TestASecretThatBeginsAboveTheHunkIsScrubbed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const part = "MIIEowIBAAKCAQEAx4fm7dngEmOULNmAs1IGZ9Apfzh"
	r.gitea.Push(t, r.pr, forgetest.Files{"cart.go": "-----BEGIN RSA " + "PRIVATE KEY-----\n" + strings.Repeat(part+"\n", 20) + "-----END RSA " + "PRIVATE KEY-----\n"})
	id := idText(r.say(t, maintainer, onLine(12, "No keys here.")).ID)
	if c := r.comments(t)[id]; c.Line != 12 || strings.Contains(scrub.Join(c.Code, "\n").String(), part) {
		t.Errorf("got %+v", c)
	}
}

func TestAWalkSkipsNothingWhenPullRequestsAreDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.say(t, maintainer, onLine(1, "Use cents."))
	for range giteatest.PageSize + 1 {
		r.pr, _ = r.gitea.Open(t, "Again", "", forgetest.Cart.After)
		r.say(t, maintainer, onLine(1, "Use cents."))
	}
	seen := map[int]int{}
	for cursor, page := "", 0; page == 0 || cursor != ""; page++ {
		comments, next, err := r.Comments(t.Context(), r.repo, time.Time{}, cursor)
		check(t, err)
		for _, c := range comments {
			seen[c.PR]++
			r.gitea.Do(t, maintainer, r.gitea.Route("DELETE", "/issues/%d", c.PR), nil, nil)
		}
		cursor = next
	}
	if want := map[int]int{1: 1, 2: 1, 3: 1, 4: 1, 5: 1}; !maps.Equal(seen, want) {
		t.Errorf("read the pull requests this often: %v", seen)
	}
}

func TestOnlyThoseWhoMayPushCanWrite(t *testing.T) {
	t.Parallel()
	gitea := giteatest.Start(t).NewRepo(t)
	adapter := connect(t, siteAt(gitea.URL, gitea.Token))
	team := func(name, code, member string) (id int64) {
		var made struct{ ID int64 }
		units := giteatest.Object{"repo.code": code, "repo.pulls": "write"}
		gitea.Do(t, maintainer, "POST /orgs/acme/teams", giteatest.Object{"name": name + strings.TrimPrefix(gitea.Path, "acme/"), "permission": "read", "units_map": units}, &made)
		gitea.Do(t, maintainer, fmt.Sprintf("PUT /teams/%d/members/%s", made.ID, member), nil, nil)
		gitea.Do(t, maintainer, fmt.Sprintf("PUT /teams/%d/repos/%s", made.ID, gitea.Path), nil, nil)
		return made.ID
	}
	want := func(repo string, mays map[string]bool) {
		t.Helper()
		for login, want := range mays {
			if may, err := adapter.CanWrite(t.Context(), "work/"+repo, forge.Author{Login: login, Trust: forge.Owner}); may != want || err != nil {
				t.Errorf("%s: got %t, %v", login, may, err)
			}
		}
	}
	const developer, triager = giteatest.Stranger, giteatest.Reader
	developers := team("developers-", "write", developer)
	want(gitea.Path, map[string]bool{maintainer: true, developer: true, triager: false})
	// Both teams are now among the assignees, and we can see into neither.
	team("triagers-", "read", triager)
	want(gitea.Path, map[string]bool{maintainer: true, developer: false, triager: false})
	gitea.Do(t, maintainer, fmt.Sprintf("PUT /teams/%d/members/%s", developers, giteatest.Bot), nil, nil)
	want(gitea.Path, map[string]bool{maintainer: true, developer: true, triager: false})

	var own struct {
		Path string `json:"full_name"`
	}
	gitea.Do(t, maintainer, "POST /user/repos", giteatest.Object{"name": strings.TrimPrefix(gitea.Path, "acme/")}, &own)
	want(own.Path, map[string]bool{maintainer: true, developer: false})
}

func TestADiffThatIsNotWholeNeverPassesForIt(t *testing.T) {
	t.Parallel()
	read := func(body string) ([]forge.Omitted, error) {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		_, omitted, err := connect(t, siteAt(url, "token")).Diff(t.Context(), "work/acme/shop", forge.PullRequest{Number: 1, ChangedFiles: 3})
		return omitted, err
	}
	for _, body := range []string{"", "<html>Sign in</html>"} {
		_, err := read(body)
		forgetest.WantFault(t, err, fault.ForgeUnavailable, true)
	}
	if omitted, err := read(forgetest.Cart.Diff()); len(omitted) != 1 || omitted[0].Unlisted != 2 {
		t.Errorf("got %+v, %v", omitted, err)
	}
}

func TestTheHeadIsTheOneThatTheDiffIsOf(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.gitea.Do(t, maintainer, r.gitea.Route("PATCH", "/pulls/%d", r.pr), giteatest.Object{"state": "closed"}, nil)
	r.gitea.Do(t, maintainer, r.gitea.Route("POST", "/contents/later.go"), giteatest.Object{"branch": "topic-1", "content": []byte("package later\n")}, nil)
	if pr, err := r.PullRequest(t.Context(), r.repo, r.pr); pr.HeadSHA != r.head {
		t.Errorf("got %+v, %v; want the head %s", pr, err, r.head)
	}

	r.gitea.Do(t, maintainer, r.gitea.Route("PATCH", ""), giteatest.Object{"name": strings.TrimPrefix(r.gitea.Path, "acme/") + "-moved"}, nil)
	if found, err := r.Repository(t.Context(), r.repo); found.Name != r.repo+"-moved" {
		t.Errorf("after a rename, got %+v, %v", found, err)
	}
}
