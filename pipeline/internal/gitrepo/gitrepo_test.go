package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/gittest"
)

func open(t *testing.T, dir string) *Repo {
	t.Helper()
	repo, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

// expect returns a check that a change has this base and touches these files.
func expect(t *testing.T, base string, paths ...string) func(Change, error) {
	return func(change Change, err error) {
		t.Helper()
		var got []string
		for line := range strings.Lines(string(change.Diff)) {
			if path, ok := strings.CutPrefix(line, "+++ b/"); ok {
				got = append(got, strings.TrimSpace(path))
			}
		}
		if err != nil || change.Base != base || !slices.Equal(got, paths) {
			t.Errorf("got %q on %q, %v; want %q on %q", got, change.Base, err, paths, base)
		}
	}
}

func TestChanges(t *testing.T) {
	t.Parallel()
	for _, hash := range []string{"sha1", "sha256"} {
		ctx, git := t.Context(), gittest.New(t, "--object-format="+hash)
		repo := open(t, git.Dir)
		git.Write("main", "a file named as the branch\n")
		git.Git("add", ".")
		expect(t, "", "main")(repo.Staged(ctx))
		root := git.Commit("Start")
		expect(t, "", "main")(repo.Commit(ctx, "main"))
		expect(t, root)(repo.Staged(ctx))

		git.Git("switch", "--quiet", "--create", "topic")
		git.Write("dir/topic", "topic\n")
		git.Commit("Add a topic")
		git.Git("switch", "--quiet", "main")
		git.Write("later", "later\n")
		later := git.Commit("Move on")
		expect(t, root, "dir/topic")(repo.Range(ctx, "main", "topic"))
		expect(t, root, "later")(repo.Range(ctx, "topic", ""))
		git.Git("merge", "--quiet", "--no-edit", "topic")
		expect(t, later, "dir/topic")(repo.Commit(ctx, "HEAD"))
	}
}

func TestUsersSettingsChangeNothingAndRunNothing(t *testing.T) {
	t.Parallel()
	git := gittest.New(t)
	git.Write("top", "one\n\ntwo\n")
	git.Write("sub/inner", "one\n")
	git.Write(".gitattributes", "* diff=custom\n")
	git.Commit("Start")
	git.Write("top", "one\n\n2\n")
	git.Git("add", ".")
	want := git.Git("diff", "--cached")

	ran := filepath.Join(t.TempDir(), "ran")
	for _, key := range []string{"diff.external", "diff.custom.textconv", "diff.custom.command", "core.fsmonitor", "core.pager"} {
		git.Git("config", key, "touch '"+ran+"'; true")
	}
	for _, setting := range []string{"color.ui always", "diff.noprefix true", "diff.mnemonicPrefix true", "diff.relative true", "diff.context 0", "diff.suppressBlankEmpty true", "diff.orderFile missing"} {
		git.Git(append([]string{"config"}, strings.Fields(setting)...)...)
	}
	repo := open(t, filepath.Join(git.Dir, "sub"))
	if got, err := repo.Staged(t.Context()); err != nil || string(got.Diff) != want {
		t.Errorf("got %q, %v; want %q", got.Diff, err, want)
	}
	if _, err := repo.Files(t.Context()); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("a program from the settings was run")
	}
}

func TestBadRevisionsAndPlacesAreRefused(t *testing.T) {
	t.Parallel()
	ctx, git := t.Context(), gittest.New(t)
	git.Commit("Start")
	git.Commit("Second")
	repo := open(t, git.Dir)
	refused := func(what string, err error) {
		t.Helper()
		if !fault.Is(err, fault.GitFailed) || fault.From(err).Hint == "" {
			t.Errorf("%q: got %v, want %s with a hint", what, err, fault.GitFailed)
		}
	}
	for _, rev := range []string{"", "missing", "--output=written", "--all", "^HEAD", "HEAD~1..HEAD", "HEAD^{tree}"} {
		_, err := repo.Commit(ctx, rev)
		refused(rev, err)
		_, err = repo.Range(ctx, rev, "HEAD")
		refused(rev, err)
	}
	git.Git("clone", "--quiet", "--depth=1", "file://"+git.Dir, "shallow")
	_, err := open(t, filepath.Join(git.Dir, "shallow")).Commit(ctx, "HEAD")
	refused("the edge of a shallow clone", err)
	git.Git("switch", "--quiet", "--orphan", "apart")
	git.Git("commit", "--quiet", "--allow-empty", "--message=Apart")
	_, err = repo.Range(ctx, "main", "apart")
	refused("unrelated histories", err)
	_, err = Open(ctx, filepath.Join(t.TempDir(), "missing"))
	refused("no checkout", err)
}

func TestShowAndFiles(t *testing.T) {
	t.Parallel()
	git := gittest.New(t)
	git.Write("dir/café *.md", "committed")
	git.Write(".gitignore", "*.log\n")
	head := git.Commit("Start")
	for _, name := range []string{"dir/café *.md", "new", "build.log"} {
		git.Write(name, "changed")
	}
	repo := open(t, git.Dir)
	for path, want := range map[string]string{"dir/café *.md": "committed", "dir": "", "new": "", "../outside": ""} {
		if got, found, err := repo.Show(t.Context(), head, path); err != nil || string(got) != want || found != (want != "") {
			t.Errorf("Show(%q) = %q, %v, %v; want %q", path, got, found, err, want)
		}
	}
	if got, err := repo.Files(t.Context()); err != nil || !slices.Equal(got, []string{".gitignore", "dir/café *.md", "new"}) {
		t.Errorf("Files = %q, %v", got, err)
	}
}

func TestOrigin(t *testing.T) {
	t.Parallel()
	git := gittest.New(t)
	repo := open(t, git.Dir)
	for remote, want := range map[string]string{
		"https://git.example/acme/shop.git": "acme/shop", "git@git.example:acme/shop.git": "acme/shop",
		"ssh://git@git.example:22/acme/shop/": "acme/shop", "https://ci:a/b@git.example/shop": "", "/srv/git/shop": "", "file:///srv/shop": "",
	} {
		git.Git("config", "remote.origin.url", remote)
		if got := repo.Origin(t.Context()); got != want {
			t.Errorf("%s: got %q, want %q", remote, got, want)
		}
	}
}
