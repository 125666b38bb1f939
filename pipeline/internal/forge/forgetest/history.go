package forgetest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

func commentsComeWithTheirCodeAndThreads(t *testing.T, server Server) {
	r := newRig(t, server)
	first := r.comment(t, Maintainer, 12, "Use cents.\r\nNot floats.")
	removed := server.Comment(t, r.pr, Remark{Author: Maintainer, Path: "cart.go", Line: 2, Removed: true, Body: "This is still needed."})
	added := r.comment(t, Maintainer, 2, "And this?")
	aside := r.reply(t, Stranger, 12, first, "Floats are fine.")
	// Each comment keeps the code that it was about, though its line now holds other code.
	server.Push(t, r.pr, Change{Before: Cart.Before, After: Files{"cart.go": "package cart\n\n" + totals(11) + "cents += price\n"}})
	done := r.reply(t, Maintainer, 12, first, "Done.")

	type gist struct {
		ID, ThreadID, Login, Body, LastLine string
		Trusted                             bool
		EndLine                             int
	}
	var got []gist
	comments, err := r.PullComments(t.Context(), r.repo, r.pr)
	Check(t, err)
	for _, c := range comments {
		if c.PR != r.pr || c.Path != "cart.go" || c.URL == "" || c.CreatedAt.IsZero() || c.UpdatedAt.Before(c.CreatedAt) || c.Marked || c.Author.Bot {
			t.Errorf("got %+v", c)
		}
		g := gist{ID: c.ID, ThreadID: c.ThreadID, Login: c.Author.Login, Body: c.Body.String(), Trusted: c.Author.Trust > forge.Stranger, EndLine: c.EndLine}
		if len(c.Code) > 0 {
			g.LastLine = c.Code[len(c.Code)-1].String()
		}
		got = append(got, g)
	}
	wantEqual(t, "the comments", got, []gist{
		{first, first, Maintainer, "Use cents.\nNot floats.", total(12), true, 12},
		{removed, removed, Maintainer, "This is still needed.", "older()", true, 2},
		{added, added, Maintainer, "And this?", total(2), true, 2},
		{aside, first, Stranger, "Floats are fine.", "", false, 0},
		{done, first, Maintainer, "Done.", "", true, 0},
	})
	for _, c := range comments {
		again, err := r.Complete(t.Context(), r.repo, c)
		Check(t, err)
		wantEqual(t, "a comment completed twice", again, c)
	}
}

func aWalkOfHistoryMissesNothing(t *testing.T, server Server) {
	r := connect(t, server)
	server.Commit(t, Cart.Before)
	var prs []int
	want := map[string]int{}
	for range server.Info().PageSize + 2 {
		r.pr, _ = server.Open(t, Pull{Title: "Add up the cart", Change: Cart})
		prs, want[r.comment(t, Maintainer, 5, "Use cents.")] = append(prs, r.pr), r.pr
	}
	var latest forge.Comment
	walk := func(since time.Time, afterFirstPage func()) map[string]int {
		seen := map[string]int{}
		for cursor, page := "", 0; page == 0 || cursor != ""; page++ {
			r.restart(t) // another process may go on from a stored cursor
			comments, next, err := r.Comments(t.Context(), r.repo, since, cursor)
			Check(t, err)
			for _, c := range comments {
				if seen[c.ID] = c.PR; len(c.Code) == 0 {
					t.Errorf("no code: %+v", c)
				}
				if c.UpdatedAt.After(latest.UpdatedAt) {
					latest = c
				}
			}
			if page > 2*len(prs) {
				t.Fatal("the walk does not end")
			}
			if cursor = next; page == 0 {
				afterFirstPage()
			}
		}
		return seen
	}
	// Work goes on during a walk, and moves pull requests in a list that is ordered by their last change.
	var late []string
	seen := walk(time.Time{}, func() {
		for _, r.pr = range []int{prs[0], prs[len(prs)-1]} {
			late = append(late, r.comment(t, Maintainer, 9, "And here."))
		}
	})
	maps.DeleteFunc(seen, func(id string, _ int) bool { return slices.Contains(late, id) })
	wantEqual(t, "the pull requests of the comments", seen, want)

	if last := latest; walk(last.UpdatedAt, func() {})[last.ID] == 0 {
		t.Error("a comment from the very time of since is missing")
	}
	wantEqual(t, "the comments of the future", walk(time.Now().Add(time.Hour), func() {}), nil)
	if recent, err := r.RecentPullRequests(t.Context(), r.repo, time.Time{}); len(recent) != len(prs) {
		t.Errorf("got %d of %d pull requests (%v)", len(recent), len(prs), err)
	}
}

func threadsHaveTheirStates(t *testing.T, server Server) {
	r, other := newRig(t, server), newRig(t, server)
	resolved, liked := r.comment(t, Maintainer, 1, "Use cents."), r.comment(t, Maintainer, 2, "Name it.")
	reply, disliked := r.reply(t, Maintainer, 1, resolved, "Done."), other.comment(t, Maintainer, 1, "Use floats.")
	server.Resolve(t, r.pr, resolved)
	server.React(t, r.pr, liked, Maintainer, true)
	server.React(t, r.pr, liked, Stranger, false)
	server.React(t, r.pr, reply, Maintainer, true)
	server.React(t, other.pr, disliked, Maintainer, false)

	got, err := r.Threads(t.Context(), r.repo, r.pr, other.pr)
	Check(t, err)
	wantEqual(t, "the threads", got, forge.Threads{
		States: map[string]forge.ThreadState{resolved: {Resolved: true}, liked: {Up: []string{Maintainer}}, disliked: {Down: []string{Maintainer}}},
		Listed: map[string]bool{resolved: true, liked: true, reply: true, disliked: true},
	})
}

func aCommentIsDeletedOnlyIfTheForgeSaysSo(t *testing.T, server Server) {
	r := newRig(t, server)
	kept, gone := r.comment(t, Maintainer, 1, "Use cents."), r.comment(t, Maintainer, 2, "Never mind.")
	server.Delete(t, r.pr, gone)
	got, err := r.Deleted(t.Context(), r.repo, r.pr, []string{kept, gone})
	Check(t, err)
	wantEqual(t, "the deleted comments", got, []string{gone})
	// Losing access to a repo looks like the deletion of everything in it.
	_, err = r.Deleted(t.Context(), r.repo+"-hidden", r.pr, []string{kept})
	WantFault(t, err, fault.ForgeNotFound, false)
}
