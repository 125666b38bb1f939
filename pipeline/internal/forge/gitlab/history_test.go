package gitlab

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakegitlab"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func linesOf(words string) string { return strings.ReplaceAll(words, " ", "\n") + "\n" }

func TestACommentHasTheLinesThatItWasAbout(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.Commit(fakegitlab.Files{"old.go": linesOf("a b c d e")})
	pr, _ := r.open(fakegitlab.Pull{Files: fakegitlab.Files{"new.go": linesOf("a writtenInThisChange X Y d e")}, Renames: map[string]string{"new.go": "old.go"}})
	type gist struct {
		Line, EndLine       int
		About               string
		LeadAdded, Outdated bool
	}
	var want []gist
	for _, c := range []struct {
		note fakegitlab.Note
		want gist
	}{
		{fakegitlab.Note{Line: 3}, gist{3, 3, "X", true, false}},
		{fakegitlab.Note{Line: 4}, gist{4, 4, "Y", true, true}},
		{fakegitlab.Note{StartLine: 1, Line: 3}, gist{1, 3, "a writtenInThisChange X", false, false}},
		{fakegitlab.Note{StartLine: 2, Line: 3, Removed: true}, gist{2, 3, "b c", false, false}},
		{fakegitlab.Note{Line: 3, Body: "```suggestion:-1+1\nz\n```"}, gist{2, 4, "writtenInThisChange X Z", false, false}},
		{fakegitlab.Note{Line: 6, Body: "```suggestion:-0+50\r\nz\r\n```"}, gist{6, 6, "e", false, false}},
		{fakegitlab.Note{StartLine: 1, Line: 2, Body: "```suggestion\nz\n```"}, gist{2, 2, "writtenInThisChange", false, false}},
		{fakegitlab.Note{Line: 3, Body: "```suggestion:-0+1\nX\nZ\n```", Applied: "X\nY\n"}, gist{3, 4, "X Y", true, true}},
		{fakegitlab.Note{Body: "About the whole file."}, gist{}},
	} {
		c.note.Path, want = "new.go", append(want, c.want)
		r.Add(pr, c.note)
	}
	r.Push(pr, fakegitlab.Files{"new.go": linesOf("top a writtenInThisChange X Z d e")})
	var got []gist
	for _, c := range r.comments(pr) {
		about := scrub.Join(c.Code[max(len(c.Code)-(c.EndLine-c.Line+1), 0):], " ").String()
		got = append(got, gist{c.Line, c.EndLine, about, c.LeadAdded, c.Outdated})
		wantEqual(t, c.Path, "new.go")
	}
	wantEqual(t, got, want)
}

func TestWhatMustNotBeRememberedIsNotRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.Commit(fakegitlab.Files{"secrets.env": "a\n"})
	pr, _ := r.open(fakegitlab.Pull{Files: fakegitlab.Files{"plain.txt": "b\n", "cart.go": "c\n"}, Renames: map[string]string{"plain.txt": "secrets.env"}})
	r.site.Privacy.NeverSend = []string{"secrets.env"}
	r.restart()
	r.Add(pr, fakegitlab.Note{Path: "plain.txt", Line: 1, Body: "Renamed."})
	first := r.remark(pr, forgetest.Stranger, 1)
	r.Add(pr, fakegitlab.Note{ReplyTo: first, Internal: true, Body: "Between us."})
	internal := r.Add(pr, fakegitlab.Note{Path: "cart.go", Line: 1, Internal: true, Body: "An exploit."})
	r.Add(pr, fakegitlab.Note{ReplyTo: internal, Body: "Of that kind."})
	r.Add(pr, fakegitlab.Note{ReplyTo: r.Add(pr, fakegitlab.Note{Body: "Not on the diff."}), Body: "Nor this."})

	var paths []string
	for _, c := range r.comments(pr) {
		paths = append(paths, c.Path)
	}
	wantEqual(t, paths, []string{"secrets.env", "cart.go"})
	wantEqual(t, len(r.Requests("", "/files/")), 0)
}

func TestAnOddNoteSpoilsOnlyItself(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	pr, _ := r.open(fakegitlab.Pull{})
	r.Add(pr, fakegitlab.Note{Path: "cart.go", Line: 1, Odd: map[string]any{"position": map[string]any{"new_line": "1"}}})
	r.Add(pr, fakegitlab.Note{Path: "cart.go", Line: 1, Body: strings.Repeat("x", maxCommentBytes+1)})
	r.remark(pr, "", 2)
	got := r.comments(pr)
	if len(got) != 3 || !fault.Is(got[0].Unreadable, fault.InputInvalid) || !fault.Is(got[1].Unreadable, fault.InputTooLarge) || len(got[2].Code) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestPeopleAreTrustedByWhatIsKnownOfThem(t *testing.T) {
	t.Parallel()
	for visibility, unknown := range map[string]forge.Trust{"public": forge.Stranger, "internal": forge.Stranger, "private": forge.Contributor} {
		r := newRig(t, nil)
		r.SetVisibility(visibility)
		merged, _ := r.open(fakegitlab.Pull{Author: "helper"})
		r.SetState(merged, "merged")
		pr, _ := r.open(fakegitlab.Pull{Author: "newcomer"})
		r.MakeBot("renovate")
		want := []forge.Author{
			{Login: "owner", Trust: forge.Owner}, {Login: "guest", Trust: forge.Member}, {Login: "helper", Trust: forge.Contributor},
			{Login: "newcomer", Trust: unknown}, {Login: "project_1_bot_4ffca233", Bot: true}, {Login: "group_7_bot_aa", Bot: true}, {Login: "renovate", Bot: true},
		}
		for login, role := range map[string]int{"owner": fakegitlab.Owner, "guest": fakegitlab.Guest, "renovate": fakegitlab.Developer} {
			r.SetRole(login, role)
		}
		for _, author := range want {
			r.remark(pr, author.Login, 1)
		}
		for i, c := range r.comments(pr) {
			wantEqual(t, c.Author, want[i])
		}
		// A webhook gives only the login.
		r.restart()
		for _, author := range append(want, forge.Author{Login: "nobody"}) {
			c, err := r.client.Complete(t.Context(), shop, forge.Comment{Author: forge.Author{Login: author.Login}})
			forgetest.Check(t, err)
			wantEqual(t, c.Author, author)
		}
	}
}

func TestAFailureMakesNobodyAStrangerAndLosesNoCode(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"/members/", "/users/", "/files/"} {
		for status, code := range map[int]fault.Code{401: fault.ForgeAuth, 429: fault.ForgeRateLimited, 502: fault.ForgeUnavailable} {
			var mended atomic.Bool
			r := newRig(t, func(s *fakegitlab.Server) {
				s.Before = func(req *http.Request) int {
					if strings.Contains(req.URL.Path, route) && !mended.Load() {
						return status
					}
					return 0
				}
			})
			pr, _ := r.open(fakegitlab.Pull{})
			r.remark(pr, "", 1)
			_, _, err := r.client.Comments(t.Context(), shop, time.Time{}, "")
			forgetest.WantFault(t, err, code, status != 401)
			mended.Store(true)
			if c := r.comments(pr)[0]; c.Author.Trust != forge.Member || len(c.Code) != 1 {
				t.Errorf("after a %d at %s: %+v", status, route, c)
			}
		}
	}
}

func TestARoleThatIsTakenAwayEndsCommandsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	for _, role := range []int{fakegitlab.Developer, fakegitlab.Reporter} {
		r.SetRole("dana", role)
		may, err := r.client.CanWrite(t.Context(), shop, forge.Author{Login: "dana", Trust: forge.Member})
		forgetest.Check(t, err)
		wantEqual(t, may, role == fakegitlab.Developer)
	}
}

func TestOnlyWhatPeopleDidIsAThreadsState(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.ResolveOutdated()
	pr, _ := r.open(fakegitlab.Pull{})
	byPush, beforePush, afterPush, byStranger := r.remark(pr, "", 1), r.remark(pr, "", 2), r.remark(pr, "", 3), r.remark(pr, "", 50)
	applied := r.remark(pr, "", 60)
	r.Add(pr, fakegitlab.Note{ReplyTo: applied, Body: "```suggestion\nx\n```", Applied: "y\n"})
	r.Resolve(pr, beforePush, forgetest.Maintainer)
	r.Resolve(pr, byStranger, forgetest.Stranger)
	r.Advance(time.Minute)
	r.Push(pr, fakegitlab.Files{"cart.go": strings.SplitAfterN(forgetest.Cart.After["cart.go"], "\n", 4)[3]})
	r.Advance(time.Minute)
	r.Resolve(pr, afterPush, forgetest.Maintainer)
	want := map[string]forge.ThreadState{
		id(byPush): {}, id(beforePush): {Resolved: true}, id(afterPush): {Resolved: true}, id(byStranger): {}, id(applied): {Resolved: true},
	}
	wantEqual(t, r.states(pr), want)

	// Only the note with news is asked about again.
	for _, name := range []string{"thumbsup", "thumbsup_tone3", "tada"} {
		r.Award(pr, byPush, forgetest.Maintainer, name)
	}
	want[id(byPush)] = forge.ThreadState{Up: []string{forgetest.Maintainer}}
	wantEqual(t, r.states(pr), want)
	wantEqual(t, len(r.Requests("", "award_emoji")), len(want)+1)

	r.site.TrustStrangers, want[id(byStranger)] = true, forge.ThreadState{Resolved: true}
	r.restart()
	wantEqual(t, r.states(pr), want)

	r.Remove(pr)
	threads, err := r.client.Threads(t.Context(), shop, pr)
	forgetest.Check(t, err)
	wantEqual(t, threads.Unread, []int{pr})
	r.Hide()
	_, err = r.client.Threads(t.Context(), shop, pr)
	forgetest.WantFault(t, err, fault.ForgeNotFound, false)
}

// walk counts how often each comment is given.
func (r *rig) walk(since time.Time, betweenPages func(page int)) map[string]int {
	seen := map[string]int{}
	for cursor, page := "", 0; page == 0 || cursor != ""; page++ {
		comments, next, err := r.client.Comments(r.t.Context(), shop, since, cursor)
		forgetest.Check(r.t, err)
		if len(comments) > threadsPerPage || page > 100 {
			r.t.Fatalf("page %d has %d comments", page, len(comments))
		}
		for _, c := range comments {
			seen[c.ID]++
		}
		betweenPages(page)
		cursor = next
	}
	return seen
}

func TestAWalkGivesEachCommentOnceThoughTheListMoves(t *testing.T) {
	t.Parallel()
	r, want := newRig(t, nil), map[string]int{}
	long, _ := r.open(fakegitlab.Pull{CreatedAt: time.Unix(1e9, 0)})
	for line := range 2*threadsPerPage + 1 {
		want[id(r.remark(long, "", line+1))] = 1
	}
	// An import gives many merge requests one time of creation. Most have no comment.
	for i := range 3 * pullsPerPage {
		if pr, _ := r.open(fakegitlab.Pull{CreatedAt: time.Unix(2e9, 5e8)}); i%4 == 0 {
			want[id(r.remark(pr, "", 1))] = 1
		}
	}
	wantEqual(t, r.walk(time.Time{}, func(page int) {
		if page == 2 {
			r.Remove(long)
		}
	}), want)
	wantEqual(t, len(r.Requests("", "/discussions")), 3+15)
}

func TestANoteIsFoundThoughItDidNotMoveItsMergeRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	pr, _ := r.open(fakegitlab.Pull{})
	first := r.remark(pr, "", 1)
	r.Advance(50 * time.Second)
	reply := r.Add(pr, fakegitlab.Note{ReplyTo: first, Body: "Done."})
	wantEqual(t, r.walk(r.comments(pr)[1].UpdatedAt, func(int) {}), map[string]int{id(reply): 1})
}

func TestWorkThatCanWaitLeavesSomeOfTheRateLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *fakegitlab.Server) { s.Quota = 10 })
	for _, c := range []struct {
		share   float64
		allowed int
	}{{forge.ForImports, 6}, {forge.ForReviews, 9}, {0, 11}} {
		var err error
		for err == nil {
			_, err = r.client.Resolve(forge.Leaving(t.Context(), c.share), shop, "")
		}
		forgetest.WantFault(t, err, fault.ForgeRateLimited, true)
		if wait := time.Until(fault.From(err).ResumeAt); wait <= 0 || wait > 62*time.Second {
			t.Errorf("the wait is %s", wait)
		}
		wantEqual(t, len(r.Requests("", "")), c.allowed)
	}
}
