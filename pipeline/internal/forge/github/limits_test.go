package github

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/forge"
)

func TestAListThatTimesOutIsReadInSmallerPages(t *testing.T) {
	t.Parallel()
	const total = 1130
	for _, most := range []int{99, 30, 5} {
		r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.SlowAbove = most })
		var want, paged, whole []string
		for range total {
			want = append(want, strconv.FormatInt(r.repo.AddComment(fakegithub.Comment{PR: 7}).ID, 10))
		}
		// The first release's cursor for the second page, which names no size.
		for cursor := "2 0123456789abcdef"; cursor != ""; {
			comments, next, err := r.Comments(t.Context(), shop, time.Time{}, cursor)
			check(t, err)
			for _, c := range comments {
				paged = append(paged, c.ID)
			}
			cursor = next
		}
		comments, err := r.pullComments(t.Context(), shop, 7)
		check(t, err)
		for _, c := range comments {
			whole = append(whole, strconv.FormatInt(c.GetID(), 10))
		}
		if !cmp.Equal(paged, want[100:]) || !cmp.Equal(whole, want) {
			t.Errorf("at most %d a page: got %d and %d comments, or out of order", most, len(paged), len(whole))
		}
	}
}

func TestThreadsSurviveAQueryThatAsksTooMuch(t *testing.T) {
	t.Parallel()
	timeouts := func(n int) fakegithub.Fault { return fakegithub.Fault{Path: "/graphql", Status: 502, Times: n} }
	for name, test := range map[string]struct {
		heavyAbove int
		heavyOne   bool
		fault      fakegithub.Fault
		want       string
	}{
		"no trouble":                   {want: "55 states, unread []"},
		"partial data":                 {heavyAbove: 3, want: "55 states, unread []"},
		"one thread always fails":      {heavyOne: true, want: "54 states, unread [2]"},
		"a timeout":                    {fault: timeouts(2), want: "55 states, unread []"},
		"one pull request is too slow": {fault: timeouts(4), want: "52 states, unread [1]"},
	} {
		r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.HeavyAbove = test.heavyAbove })
		r.github.Fail(test.fault)
		for pr, threads := range []int{3, 50, 2} {
			for i := range threads {
				r.repo.AddComment(fakegithub.Comment{PR: pr + 1, ResolvedBy: "maintainer", Down: []string{"maintainer"}, Heavy: test.heavyOne && i == 20})
			}
		}
		threads, err := r.Threads(t.Context(), shop, 1, 2, 3)
		check(t, err)
		if got := fmt.Sprintf("%d states, unread %v", len(threads.States), threads.Unread); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
		for id, state := range threads.States {
			if !state.Resolved || len(state.Down) != 1 {
				t.Errorf("%s: thread %s is %+v", name, id, state)
			}
		}
	}
}

func TestASecondaryLimitWithStatus200IsWaitedOut(t *testing.T) {
	t.Parallel()
	for retryAfter, want := range map[string]time.Duration{"300": 5 * time.Minute, "": time.Minute} {
		c := newClient(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.Header().Set("X-RateLimit-Remaining", "4000")
			w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))
			_, _ = fmt.Fprint(w, `{"errors":[{"message":"You have exceeded a secondary rate limit."}]}`)
		})), ""))
		before := time.Now()
		_, err := c.Threads(t.Context(), shop, 7)
		wantFault(t, err, fault.ForgeRateLimited, true)
		if resume := fault.From(err).ResumeAt; resume.Before(before.Add(want)) || resume.After(time.Now().Add(want)) {
			t.Errorf("resumes at %v, want after %v", resume, want)
		}
	}
}

func TestSparingWorkLeavesAFifthOfEachLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.Quota = 50 })
	sparing := forge.Leaving(t.Context(), forge.ForReviews)
	var rest, graphQL error
	for range 50 {
		_, rest = r.PullRequest(sparing, shop, 7)
	}
	for range 50 {
		_, graphQL = r.Threads(sparing, shop, 7)
	}
	wantFault(t, rest, fault.ForgeRateLimited, true)
	wantFault(t, graphQL, fault.ForgeRateLimited, true)
	if a, b := r.github.Spent(fakegithub.REST), r.github.Spent(fakegithub.GraphQL); a != 41 || b != 41 {
		t.Errorf("spent %d requests and %d points, want 41 of each", a, b)
	}
	_, err := r.PullRequest(t.Context(), shop, 7)
	check(t, err)
}

func TestRolesAreNotAskedForOnceTheyAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.github.Fail(fakegithub.Fault{Path: "/permission", Status: http.StatusForbidden, Times: fakegithub.Always})
	for i := range 5 {
		r.repo.AddComment(fakegithub.Comment{PR: 7, Author: fmt.Sprint("stranger", i)})
	}
	comments, _, err := r.Comments(t.Context(), shop, time.Time{}, "")
	if asked := len(r.github.Requests("GET", "/permission")); err != nil || asked != 1 || comments[4].Author.Trust != forge.Stranger {
		t.Errorf("asked %d times, and got %+v, %v", asked, comments, err)
	}
}
