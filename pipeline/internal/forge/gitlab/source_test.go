package gitlab

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegitlab"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

// diff gives each file of a merge request in a few words, by path.
func (r *rig) diff(pr int) (map[string]string, []forge.Omitted) {
	r.t.Helper()
	raw, omitted, err := r.client.Diff(r.t.Context(), shop, forge.PullRequest{Number: pr})
	forgetest.Check(r.t, err)
	files, err := diff.Parse(bytes.NewReader(raw))
	forgetest.Check(r.t, err)
	gists := map[string]string{}
	for _, f := range files {
		words := []string{f.OldPath}
		for word, holds := range map[string]bool{"deleted": f.Deleted, "binary": f.Binary, "missing": f.Missing} {
			if holds {
				words = append(words, word)
			}
		}
		for _, hunk := range f.Hunks {
			for _, line := range hunk.Lines {
				words = append(words, strings.TrimSpace(string(line.Op))+line.Text.String())
			}
		}
		gists[f.Path] = strings.TrimSpace(strings.Join(words, " "))
	}
	return gists, omitted
}

func TestADiffIsTheSameWhetherGitLabCollapsesItOrNot(t *testing.T) {
	t.Parallel()
	const odd = "a b/\"é\"\\ b/c\t.go"
	for _, arrange := range []func(*fakegitlab.Server){
		nil,
		func(s *fakegitlab.Server) { s.CollapseAbove = 2 },
		func(s *fakegitlab.Server) { s.CollapseAbove, s.Old = 0, true },
	} {
		r := newRig(t, arrange)
		r.Commit(fakegitlab.Files{odd: "a\nb\n", "from.go": "c\n", "same.go": "d\n", "gone.go": "e\n", "logo.png": "\x00a", "end.txt": "f"})
		pr, _ := r.open(fakegitlab.Pull{
			Files:   fakegitlab.Files{odd: "a\n++ b\n", "to.go": "C\n", "moved.go": "d\n", "new.go": "g\n", "empty": "", "logo.png": "\x00b", "end.txt": "f\n"},
			Renames: map[string]string{"to.go": "from.go", "moved.go": "same.go"},
		})
		files, omitted := r.diff(pr)
		wantEqual(t, omitted, nil)
		wantEqual(t, files, map[string]string{
			odd: "a -b +++ b", "to.go": "from.go -c +C", "moved.go": "same.go", "gone.go": "deleted -e",
			"new.go": "+g", "empty": "", "logo.png": "binary", "end.txt": "-f +f",
		})
	}
}

func TestEveryFileThatADiffLacksIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *fakegitlab.Server) { s.CollapseAbove, s.MaxFiles = 0, maxRebuilt+1 })
	r.Commit(nil)
	changed := fakegitlab.Files{"big": strings.Repeat("x", maxFileBytes+1)}
	for i := range maxRebuilt + 5 {
		changed[fmt.Sprintf("f%03d", i)] = "x\n"
	}
	pr, _ := r.open(fakegitlab.Pull{Files: changed})
	files, omitted := r.diff(pr)
	wantEqual(t, len(files), maxRebuilt-1)
	wantEqual(t, omitted, []forge.Omitted{
		{Path: "big", Reason: "GitLab sends no diff for it, and it is too large to compare here"},
		{Path: "f299", Reason: "GitLab collapsed its diff, and only 300 such files are read whole"},
		{Path: "(more files)", Reason: "GitLab lists only the first 301 files", Unlisted: 1},
	})
	wantEqual(t, unlisted(pull{Changes: "9"}, 7), []forge.Omitted{{Path: "(2 more)", Reason: "GitLab lists only the first 7 files", Unlisted: 2}})
}

func TestADiffThatIsNotReadyOrMovesIsTriedAgain(t *testing.T) {
	t.Parallel()
	var (
		r    *rig
		once sync.Once
	)
	r = newRig(t, func(s *fakegitlab.Server) {
		s.Before = func(req *http.Request) int {
			if strings.HasSuffix(req.URL.Path, "/diffs") {
				once.Do(func() { r.Push(1, fakegitlab.Files{"cart.go": "b\n"}) })
			}
			return 0
		}
	})
	pr, _ := r.open(fakegitlab.Pull{Unprepared: true})
	_, err := r.client.PullRequest(t.Context(), shop, pr)
	forgetest.WantFault(t, err, fault.ForgeUnavailable, true)
	for range 2 {
		_, _, err = r.client.Diff(t.Context(), shop, forge.PullRequest{Number: pr})
		forgetest.WantFault(t, err, fault.ForgeUnavailable, true)
		r.Push(pr, fakegitlab.Files{"cart.go": "a\n"})
	}
	files, _ := r.diff(pr)
	wantEqual(t, files, map[string]string{"cart.go": "-old() -older() +a"})
}

func TestADiffIsEmptyOnlyIfGitLabSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	unchanged, _ := r.open(fakegitlab.Pull{Files: forgetest.Cart.Before})
	files, _ := r.diff(unchanged)
	wantEqual(t, files, nil)

	unstored, _ := r.open(fakegitlab.Pull{Unprepared: true})
	r.SetState(unstored, "closed")
	_, _, err := r.client.Diff(t.Context(), shop, forge.PullRequest{Number: unstored})
	forgetest.WantFault(t, err, fault.ForgeNotFound, false)
}

func TestTheTreeIsListedIfTheArchiveMayLackFiles(t *testing.T) {
	t.Parallel()
	r, files, want := newRig(t, nil), fakegitlab.Files{"logo.png": "\x00", "empty": ""}, map[string]int64{"logo.png": 0, "empty": 0, ".gitattributes": 0}
	for i := range pageSize {
		files[fmt.Sprint("test/", i)], want[fmt.Sprint("test/", i)] = "x", 0
	}
	_, err := r.client.Tree(t.Context(), shop, r.Commit(files))
	forgetest.Check(t, err)
	wantEqual(t, len(r.Requests("", "/tree")), 0)

	files[".gitattributes"] = "test/1 export-ignore\n"
	sha := r.Commit(files)
	tree, err := r.client.Tree(t.Context(), shop, sha)
	forgetest.Check(t, err)
	wantEqual(t, tree, want)
	some, err := r.client.Files(t.Context(), shop, sha, []string{"test/1", "logo.png", "empty", "none"})
	forgetest.Check(t, err)
	if len(some) != 3 || string(some["test/1"]) != "x" || some["logo.png"] != nil || some["empty"] == nil {
		t.Errorf("got %q", some)
	}
}

func TestWithoutATokenAPublicMergeRequestCanBeReviewed(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	number, _ := r.open(fakegitlab.Pull{})
	r.site.Credential = ""
	r.restart()
	_, err := r.client.PullRequest(t.Context(), shop, number)
	forgetest.Check(t, err)
	files, _ := r.diff(number)
	wantEqual(t, len(files), 1)
	_, err = r.client.PullComments(t.Context(), shop, number)
	forgetest.WantFault(t, err, fault.ForgeAuth, false)
	forgetest.WantText(t, fault.From(err).Hint, "GITLAB_TOKEN")

	r.site.Credential = "glcbt-of-a-job"
	_, err = New(r.site)
	forgetest.WantFault(t, err, fault.ForgeAuth, false)
}

func TestAMergeRequestOfABotIsKnownAsOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.MakeBot("renovate")
	for login, want := range map[string]bool{"renovate": true, "project_9_bot_ab12": true, "project_manager": false} {
		number, _ := r.open(fakegitlab.Pull{Author: login})
		pr, err := r.client.PullRequest(t.Context(), shop, number)
		forgetest.Check(t, err)
		wantEqual(t, pr.Bot, want)
	}
}
