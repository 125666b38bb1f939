package gitrepo

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/testkit/gittest"
)

func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestWorkingTakesAllThatIsUncommittedAndWritesNothing(t *testing.T) {
	t.Parallel()
	ctx, git := t.Context(), gittest.New(t)
	git.Write(".gitignore", "*.log\n")
	for _, name := range []string{"same", "staged", "sub/unstaged"} {
		git.Write(name, "one\n")
	}
	repo := open(t, filepath.Join(git.Dir, "sub"))
	expect(t, "", ".gitignore", "same", "staged", "sub/unstaged")(repo.Working(ctx))
	head := git.Commit("Start")
	expect(t, head)(repo.Working(ctx))
	if dirty, err := repo.Dirty(ctx); dirty || err != nil {
		t.Errorf("Dirty = %v, %v on a clean checkout", dirty, err)
	}

	git.Git("config", "core.splitIndex", "true")
	git.Write("staged", "two\n")
	git.Git("add", "staged")
	for name, content := range map[string]string{"same": "one\n", "sub/unstaged": "two\n", "new/*": "new\n", "build.log": "noise\n"} {
		git.Write(name, content)
	}
	git.Git("init", "--quiet", "nested")
	git.Write("nested/file", "another repository's\n")
	git.Write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ran\n")
	if err := os.Chmod(filepath.Join(git.Dir, ".git/hooks/post-index-change"), 0o700); err != nil {
		t.Fatal(err)
	}
	before := snapshot(t, git.Dir)
	expect(t, head, "new/*", "staged", "sub/unstaged")(repo.Working(ctx))
	if dirty, err := repo.Dirty(ctx); !dirty || err != nil {
		t.Errorf("Dirty = %v, %v beside edits", dirty, err)
	}
	if !maps.Equal(before, snapshot(t, git.Dir)) {
		t.Error("a file of the checkout or of its repository was written")
	}
}

func TestWorkingFollowsNoLink(t *testing.T) {
	t.Parallel()
	git, outside := gittest.New(t), t.TempDir()
	git.Write("dir/file", "inside\n")
	git.Commit("Start")
	for _, err := range []error{
		os.WriteFile(filepath.Join(outside, "file"), []byte("not for review\n"), 0o600),
		os.RemoveAll(filepath.Join(git.Dir, "dir")),
		os.Symlink(outside, filepath.Join(git.Dir, "dir")),
		os.Symlink(filepath.Join(outside, "file"), filepath.Join(git.Dir, "link")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	change, err := open(t, git.Dir).Working(t.Context())
	if got := string(change.Diff); err != nil || strings.Contains(got, "not for review") || !strings.Contains(got, "+++ b/link") {
		t.Errorf("got %s, %v", got, err)
	}
}
