package forgetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

func filesAndRefs(t *testing.T, server Server) {
	r, ctx := connect(t, server), t.Context()
	_, err := r.Resolve(ctx, r.repo, "")
	WantFault(t, err, fault.ForgeNotFound, false)
	const odd = "docs/ré sumé?#%20.md"
	files := Files{odd: "old", "cart.go": "package cart\n"}
	first, second := server.Commit(t, files), server.Commit(t, Files{odd: "new"})
	for ref, want := range map[string]string{"": second, "main": second, first: first} {
		if sha, err := r.Resolve(ctx, r.repo, ref); sha != want {
			t.Errorf("ref %q is at %q (%v), want %s", ref, sha, err, want)
		}
	}
	_, err = r.Resolve(ctx, r.repo, "no/such-branch")
	WantFault(t, err, fault.ForgeNotFound, false)
	for path, want := range map[string]string{odd: "old", "docs": "", "missing": "", "../../pulls/7": "", "../branches": ""} {
		if got, ok, err := r.File(ctx, r.repo, first, path); err != nil || string(got) != want || ok != (want != "") {
			t.Errorf("%s: got %q, %t, %v; want %q", path, got, ok, err, want)
		}
	}

	archive, err := r.Archive(ctx, r.repo, first)
	Check(t, err)
	wantEqual(t, "the archive", unpack(t, archive), files)
	_, err = r.Archive(ctx, r.repo, strings.Repeat("c", 40))
	WantFault(t, err, fault.ForgeNotFound, false)

	// These two may leave files out, but what they give must be right.
	sizes, err := r.Tree(ctx, r.repo, first)
	Check(t, err)
	for path, size := range sizes {
		if content, ok := files[path]; !ok || size != int64(len(content)) {
			t.Errorf("the tree has %s with %d bytes", path, size)
		}
	}
	some, err := r.Files(ctx, r.repo, first, []string{odd, "missing", "docs", "cart.go"})
	Check(t, err)
	for path, got := range some {
		if content, ok := files[path]; !ok || string(got) != content {
			t.Errorf("Files has %s as %q", path, got)
		}
	}
}

// unpack returns an archive's files, by their paths below its top folder.
func unpack(t *testing.T, archive io.ReadCloser) Files {
	defer func() { Check(t, archive.Close()) }()
	unzipped, err := gzip.NewReader(archive)
	Check(t, err)
	files := Files{}
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if err == io.EOF {
			return files
		}
		Check(t, err)
		if _, path, _ := strings.Cut(entry.Name, "/"); entry.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(entries)
			Check(t, err)
			files[path] = string(content)
		}
	}
}

func pullRequestsAndTheirDiffs(t *testing.T, server Server) {
	r, ctx := connect(t, server), t.Context()
	change := Change{
		Before: Files{"cart.go": totals(20), "gone.go": "package gone\n"},
		After:  Files{"cart.go": strings.Replace(totals(20), total(10), "total = 0", 1), "tax/tax.go": "const rate = 20\n"},
	}
	base := server.Commit(t, change.Before)
	number, head := server.Open(t, Pull{Title: "Add tax", Body: "As agreed.", Change: change})
	pr, err := r.PullRequest(ctx, r.repo, number)
	Check(t, err)
	if pr.Title.String() != "Add tax" || pr.Body.String() != "As agreed." || pr.URL == "" || pr.UpdatedAt.IsZero() || pr.ChangedFiles != 0 && pr.ChangedFiles != 3 {
		t.Errorf("got %+v", pr)
	}
	wantEqual(t, "the pull request", pr, forge.PullRequest{
		Number: number, Author: Maintainer, HeadSHA: head, BaseSHA: base, BaseRef: "main", Open: true,
		Title: pr.Title, Body: pr.Body, URL: pr.URL, UpdatedAt: pr.UpdatedAt, ChangedFiles: pr.ChangedFiles,
	})
	r.wantDiff(t, pr, change)

	change.After = Files{"cart.go": totals(22), "gone.go": "package gone\n"}
	head = server.Push(t, number, change)
	pr, err = r.PullRequest(ctx, r.repo, number)
	Check(t, err)
	wantEqual(t, "the head after a push", pr.HeadSHA, head)
	r.wantDiff(t, pr, change)
	r.wantDiff(t, forge.PullRequest{Number: number}, change) // as the publisher asks

	draft, _ := server.Open(t, Pull{Title: "Not yet", Draft: true, Change: change})
	closed, _ := server.Open(t, Pull{Title: "Never", Change: change})
	server.Close(t, closed, false)
	server.Close(t, number, true)
	pr, err = r.PullRequest(ctx, r.repo, number)
	if Check(t, err); pr.Open || !pr.Merged || pr.MergedAt.IsZero() || pr.HeadSHA != head {
		t.Errorf("after the merge, got %+v", pr)
	}
	r.wantDiff(t, pr, change) // history is judged by the final diffs

	type state struct{ Open, Merged, Draft bool }
	states := map[int]state{}
	recent, err := r.RecentPullRequests(ctx, r.repo, time.Time{})
	Check(t, err)
	for i, pr := range recent {
		states[pr.Number] = state{pr.Open, pr.Merged, pr.Draft}
		if pr.HeadSHA == "" || i > 0 && pr.UpdatedAt.After(recent[i-1].UpdatedAt) {
			t.Errorf("out of order or with no head: %+v", pr)
		}
	}
	wantEqual(t, "the recent pull requests", states, map[int]state{number: {Merged: true}, draft: {Open: true, Draft: true}, closed: {}})
	for since, some := range map[time.Time]bool{recent[0].UpdatedAt: true, time.Now().Add(time.Hour): false} {
		if got, err := r.RecentPullRequests(ctx, r.repo, since); err != nil || len(got) > 0 != some {
			t.Errorf("since %s: got %d, %v", since, len(got), err)
		}
	}
	_, err = r.PullRequest(ctx, r.repo, 9999)
	WantFault(t, err, fault.ForgeNotFound, false)
}

func (r *rig) wantDiff(t *testing.T, pr forge.PullRequest, change Change) {
	t.Helper()
	lines := func(raw []byte) map[string][]diff.Line {
		files, err := diff.Parse(bytes.NewReader(raw))
		Check(t, err)
		byPath := map[string][]diff.Line{}
		for _, file := range files {
			for _, hunk := range file.Hunks {
				byPath[file.Path] = append(byPath[file.Path], hunk.Lines...)
			}
		}
		return byPath
	}
	raw, omitted, err := r.Diff(t.Context(), r.repo, pr)
	Check(t, err)
	wantEqual(t, "the files left out", omitted, nil)
	wantEqual(t, "the diff", lines(raw), lines([]byte(change.Diff())))
}

func peopleAreToldApart(t *testing.T, server Server) {
	r, ctx := connect(t, server), t.Context()
	if login, err := r.Probe(ctx); login != Us {
		t.Errorf("the token stands for %q (%v)", login, err)
	}
	if found, err := r.Adapter.Repository(ctx, r.repo); found.ID == "" || found.Name != server.Info().Path || found.Private {
		t.Errorf("got %+v, %v", found, err)
	}
	_, err := r.Repository(ctx, r.repo+"-hidden")
	WantFault(t, err, fault.ForgeNotFound, false)
	for login, want := range map[string]bool{Maintainer: true, Reader: false, Stranger: false, "nobody-at-all": false} {
		if may, err := r.CanWrite(ctx, r.repo, forge.Author{Login: login}); err != nil || may != want {
			t.Errorf("%s may write: got %t, %v", login, may, err)
		}
	}
}

func theTokenFollowsNoRedirectElsewhere(t *testing.T, server Server) {
	info, ctx := server.Info(), t.Context()
	elsewhere := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(fmt.Sprint(req.URL, req.Header), info.Token) {
			t.Errorf("the token was sent on with %s %s", req.Method, req.URL.Path)
		}
		http.NotFound(w, req)
	}))
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		adapter := server.Connect(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if !strings.Contains(fmt.Sprint(req.Header), info.Token) {
				t.Errorf("%s %s has no token to lose", req.Method, req.URL.Path)
			}
			http.Redirect(w, req, elsewhere+req.RequestURI, status)
		})))
		sha := strings.Repeat("a", 40)
		_, read := adapter.PullRequest(ctx, info.Repo, 1)
		_, _, diffed := adapter.Diff(ctx, info.Repo, forge.PullRequest{Number: 1})
		_, archived := adapter.Archive(ctx, info.Repo, sha)
		_, summarised := adapter.PostSummary(ctx, info.Repo, 1, "", "Fine.")
		posted := adapter.PostInline(ctx, info.Repo, 1, forge.Review{HeadSHA: sha, Body: "One.", Drafts: []forge.Draft{{Inline: InlineAt(1, finding.Low), Body: "Why?"}}})
		for i, err := range []error{read, diffed, archived, summarised, posted} {
			if err == nil {
				t.Errorf("request %d passed for done after a %d", i, status)
			}
		}
	}
}
