package gitlab

import (
	"errors"
	"fmt"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakegitlab"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func TestACommentIsPlacedOnAnyLineOfTheDiff(t *testing.T) {
	t.Parallel()
	for _, collapseAbove := range []int{1000, 0} {
		r := newRig(t, func(s *fakegitlab.Server) { s.CollapseAbove = collapseAbove })
		r.Commit(fakegitlab.Files{"old.go": linesOf("a b c d e f g h i j"), "gone.go": linesOf("k l")})
		files := fakegitlab.Files{"new.go": linesOf("a X Y Z d e f g h i j"), "z.go": linesOf("m n")}
		for i := range diffsPerPage { // so that ours are on a later page
			files[fmt.Sprint("a", i)] = "x\n"
		}
		pr, head := r.open(fakegitlab.Pull{Files: files, Renames: map[string]string{"new.go": "old.go"}})
		post := func(file string, line, endLine int, removed bool, head string) error {
			f := forge.Inline{Finding: finding.Finding{File: file, Line: line, EndLine: endLine}, Removed: removed}
			return r.client.PostInline(t.Context(), shop, pr, forge.Review{HeadSHA: head, Drafts: []forge.Draft{{Inline: f, Body: "Why?"}}})
		}
		for _, c := range []struct {
			file          string
			line, endLine int
			removed       bool
			want          string
		}{
			{"new.go", 3, 3, false, "old.go 0 3"},
			{"new.go", 5, 0, false, "old.go 4 5"},
			{"new.go", 1, 4, false, "old.go 0 4 from _1_1"},
			{"new.go", 2, 6, false, "old.go 5 6 from _4_2"},
			{"new.go", 3, 4, true, "old.go 4 5 from _3_2"},
			{"gone.go", 1, 2, true, "gone.go 2 0 from _1_0"},
			{"z.go", 1, 2, false, "z.go 0 2 from _0_1"},
		} {
			forgetest.Check(t, post(c.file, c.line, c.endLine, c.removed, head))
			notes := r.Notes(pr)
			at := notes[len(notes)-1].Position
			got := fmt.Sprint(at.OldPath, " ", at.OldLine, at.NewLine)
			if at.Range != nil {
				got += " from " + at.Range.Start.Code[40:]
			}
			wantEqual(t, got, c.want)
		}
		sent := len(r.Requests("POST", ""))
		for i, err := range []error{post("new.go", 11, 11, false, head), post("new.go", 4, 9, false, head), post("old.go", 1, 1, false, head)} {
			if !errors.Is(err, forge.ErrBadAnchor) {
				t.Errorf("bad place %d: got %v", i, err)
			}
		}
		if err := post("new.go", 3, 3, false, "0123abc"); !errors.Is(err, forge.ErrNoInline) {
			t.Errorf("at another head: got %v", err)
		}
		wantEqual(t, len(r.Requests("POST", "")), sent)
	}
}

func TestASuggestionReachesOnlyAsFarAsGitLabAllows(t *testing.T) {
	t.Parallel()
	for lines, want := range map[int]string{1: "suggestion:-0+0", 101: "suggestion:-100+0", 102: ""} {
		wantEqual(t, new(Client).Dialect().Suggestion(lines), want)
	}
}

func TestARenamedProjectIsReadAndWrittenUnderItsOldName(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	pr, head := r.open(fakegitlab.Pull{})
	before, err := r.client.Repository(t.Context(), shop)
	forgetest.Check(t, err)
	r.Rename("acme/Store")
	after, err := r.client.Repository(t.Context(), shop)
	forgetest.Check(t, err)
	wantEqual(t, after, forge.Repository{ID: before.ID, Name: "work/acme/store"})

	for line := 1; line <= 2; line++ {
		published, err := r.client.Publish(t.Context(), shop, forge.Publication{PR: pr, HeadSHA: head, Inline: []forge.Inline{forgetest.InlineAt(line, finding.Low)}})
		forgetest.Check(t, err)
		forgetest.WantText(t, published.SummaryURL, "/acme/Store/-/merge_requests/1#note_")
	}
	forgetest.Check(t, r.client.PostReply(t.Context(), shop, pr, id(r.Notes(pr)[0].ID), "Because."))
	forgetest.Check(t, r.client.SetStatus(t.Context(), shop, forge.Status{PR: pr, SHA: head, State: forge.Success}))
	wantEqual(t, len(r.Notes(pr)), 4)

	// Another project takes the name.
	other := r.Server.Project(shopPath)
	other.Open(fakegitlab.Pull{})
	_, err = r.client.PostSummary(t.Context(), shop, pr, "", "Fine.")
	forgetest.Check(t, err)
	wantEqual(t, []int{len(r.Notes(pr)), len(other.Notes(pr))}, []int{4, 1})
}

func TestOurSummaryIsFoundBeyondAPageThatSeemsEmpty(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.SetRole(fakegitlab.Login, fakegitlab.Guest)
	pr, head := r.open(fakegitlab.Pull{})
	for range pageSize {
		r.Add(pr, fakegitlab.Note{Internal: true, Body: "Between us."})
	}
	for range 2 {
		_, err := r.client.Publish(t.Context(), shop, forge.Publication{PR: pr, HeadSHA: head})
		forgetest.Check(t, err)
	}
	wantEqual(t, len(r.Notes(pr)), pageSize+1)
}

func TestAStatusJoinsThePipelineThatDecidesTheMerge(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fork, runs, onMerge, pushed bool
		want                        []string
	}{
		"no pipeline":          {want: []string{"topic-1 failed"}},
		"a fork":               {fork: true, want: []string{"refs/merge-requests/1/head failed"}},
		"on the head":          {runs: true, want: []string{"refs/merge-requests/1/head failed"}},
		"on a trial merge":     {runs: true, onMerge: true, want: []string{"refs/merge-requests/1/merge failed"}},
		"of an earlier commit": {runs: true, onMerge: true, pushed: true, want: []string{"refs/merge-requests/1/merge ", "topic-1 failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil)
			pr, head := r.open(fakegitlab.Pull{Fork: c.fork})
			if c.runs {
				r.RunPipeline(pr, c.onMerge)
			}
			if c.pushed {
				head = r.Push(pr, nil)
			}
			for _, state := range []forge.State{forge.Pending, forge.Failure} {
				forgetest.Check(t, r.client.SetStatus(t.Context(), shop, forge.Status{PR: pr, SHA: head, State: state}))
			}
			var got []string
			for _, pipeline := range r.Pipelines() {
				got = append(got, pipeline.Ref+" "+pipeline.Statuses[forge.StatusName].State)
			}
			wantEqual(t, got, c.want)
			r.SetRole(fakegitlab.Login, fakegitlab.Reporter)
			forgetest.WantFault(t, r.client.SetStatus(t.Context(), shop, forge.Status{PR: pr, SHA: head, State: forge.Success}), fault.ForgeAuth, false)
		})
	}
}
