package diff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"precedent/internal/testkit/gittest"
)

var (
	awkwardNames = []string{
		"plain.go", "a/b/nested.go", "b/in b.go", "with space.txt", "x b/y", "café.go", "tab\there", `quo"te`, `back\slash`,
		"new\nline", "trailing ", "-dash", "日本 語.md",
	}
	awkwardLines = []string{
		"", " ", "x", "y := 1", "\tindented", "-- a/file", "++ b/file", "@@ -1 +1 @@", "diff --git a/x b/x", `\ No newline`, "- ", "crlf\r", "é",
	}
)

func randomText(r *rand.Rand, from []string) []string {
	lines := slices.Clone(from)
	for range 1 + r.IntN(12) {
		i := r.IntN(len(lines) + 1)
		if i < len(lines) && r.IntN(3) == 0 {
			lines = slices.Delete(lines, i, i+1)
		} else {
			lines = slices.Insert(lines, i, awkwardLines[r.IntN(len(awkwardLines))])
		}
	}
	return lines
}

// patched applies a file's hunks to old, checking every number on the way.
func patched(t *testing.T, old []string, file File) []string {
	t.Helper()
	var out []string
	taken := 0
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if line.Op == Context && line.Old <= taken && old[line.Old-1] == line.Text.String() {
				continue // with -W, git can repeat context in the next hunk
			}
			for line.Old > taken+1 || line.New > len(out)+1 {
				out, taken = append(out, old[taken]), taken+1
			}
			if line.Op != Added {
				if taken++; line.Old != taken || line.Text.String() != old[taken-1] {
					t.Fatalf("%q: %+v is not old line %d", file.Path, line, taken)
				}
			}
			if line.Op != Removed {
				if out = append(out, line.Text.String()); line.New != len(out) {
					t.Fatalf("%q: %+v is not new line %d", file.Path, line, len(out))
				}
			}
		}
	}
	return append(out, old[taken:]...)
}

func linesOf(content string) (lines []string) {
	for line := range strings.Lines(content) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// formats are the ways to ask git for the last commit.
var formats = []string{
	"diff HEAD^ HEAD", "diff -U0 HEAD^ HEAD", "diff -W HEAD^ HEAD", "diff --no-prefix HEAD^ HEAD", "diff --binary --full-index HEAD^ HEAD",
	"diff --src-prefix=old/ --dst-prefix=new/tree/ HEAD^ HEAD", "-c diff.mnemonicPrefix=true diff HEAD^", "-c core.quotePath=false show",
	"-c diff.suppressBlankEmpty=true show", "show --color=always --color-moved --ws-error-highlight=all", "show --stat --summary --raw -p",
	"format-patch -1 --stdout", "format-patch -1 --stdout --attach", "log -1 -p --graph", "log -1 -p --oneline",
}

func throughWindows(t *testing.T, text string) string {
	t.Helper()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	return wide
}

func TestHunksFromGitRebuildTheNewFiles(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	r := rand.New(rand.NewPCG(1, 2))
	before := map[string]string{}
	repo.Commit("Start")
	var trying string
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(trying)
		}
	})
	for round := range 4 {
		after, want := map[string]string{}, map[string][]string{}
		for _, name := range awkwardNames {
			after[name] = strings.Join(randomText(r, linesOf(before[name])), "\n") + strings.Repeat("\n", r.IntN(2))
			if repo.Write(name, after[name]); round == 0 || after[name] != before[name] {
				want[name] = linesOf(after[name])
			}
		}
		repo.Commit("Change\n\n--- not a file\n+++ at all\n@@ -1 +1 @@")
		for _, format := range formats {
			text := repo.Git(append(strings.Fields(format), "--no-renames")...)
			trying = fmt.Sprintf("round %d: git %s", round, format)
			for _, input := range []string{text, throughWindows(t, text)} {
				got := map[string][]string{}
				for _, file := range mustParse(t, input) {
					got[file.Path] = patched(t, linesOf(before[file.Path]), file)
				}
				if d := cmp.Diff(want, got); d != "" {
					t.Fatalf("(-want +got):\n%s", d)
				}
			}
		}
		agreeWithGitdiff(t, repo.Git("diff", "HEAD^", "HEAD"))
		before = after
	}
}

// agreeWithGitdiff checks Hunk.Text against another reader, on the default format.
func agreeWithGitdiff(t *testing.T, text string) {
	t.Helper()
	theirs, _, err := gitdiff.Parse(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for i, file := range mustParse(t, text) {
		for j, hunk := range file.Hunks {
			f := theirs[i].TextFragments[j]
			want := fmt.Sprintf("@@ -%d,%d +%d,%d @@", f.OldPosition, f.OldLines, f.NewPosition, f.NewLines)
			if got := hunk.Text().String(); !strings.HasPrefix(got, want) || strings.Count(got, "\n") != len(f.Lines) {
				t.Errorf("%q: got %q, want %q and %d lines", file.Path, got, want, len(f.Lines))
			}
		}
	}
}

func TestChangesThatAreNotToLines(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	for _, name := range []string{"old name", "source", "run me.sh", "gone", "link"} {
		repo.Write(name, strings.Repeat(name+"\n", 5))
	}
	repo.Write("emptied", "")
	first := repo.Commit("Start")
	repo.Git("mv", "old name", "nouveau é")
	repo.Git("rm", "--quiet", "gone", "link", "emptied")
	repo.Write("copy", strings.Repeat("source\n", 5))
	repo.Write("an image.png", "\x00\x01")
	if err := os.Symlink("source", filepath.Join(repo.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	repo.Git("add", "--all")
	repo.Git("update-index", "--chmod=+x", "run me.sh")
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+first+",sub")
	want := "an image.png binary; copy from source; emptied deleted; gone deleted -5; link deleted -5; link +1; nouveau é from old name; run me.sh; sub"
	for flag, tail := range map[string]string{"--patch": " +1", "--binary": " +1", "--no-prefix": " +1", "--submodule=log": ""} {
		if got := outline(mustParse(t, repo.Git("diff", "--cached", "--find-copies-harder", flag))); got != want+tail {
			t.Errorf("%s:\n got %s\nwant %s", flag, got, want+tail)
		}
	}
}

func TestSeveralCommitsAndAMerge(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Write("f", "top\nbase\nend\n")
	repo.Write("z", "")
	repo.Commit("Start")
	repo.Git("switch", "--quiet", "--create", "side")
	repo.Write("f", "top\ntheirs\nend\n")
	repo.Commit("Theirs")
	repo.Git("switch", "--quiet", "main")
	repo.Write("f", "top\nours\nend\n")
	repo.Commit("Ours")
	for _, command := range []string{"log -p --reverse", "format-patch --root --stdout HEAD"} {
		if got := outline(mustParse(t, repo.Git(strings.Fields(command)...))); got != "f +3; z; f -1 +1" {
			t.Errorf("%s: %s", command, got)
		}
	}
	repo.Git("merge", "--quiet", "--no-commit", "--strategy=ours", "side")
	repo.Write("f", "top\nboth\nend\n")
	repo.Commit("Merge")
	for _, command := range []string{"show --cc", "show -c", "show -c --combined-all-paths", "show --cc --color=always"} {
		files := mustParse(t, repo.Git(strings.Fields(command)...))
		if got, want := files[0].Hunks[0].Text().String(), "@@ -1,3 +1,3 @@\n top\n-ours\n+both\n end"; got != want || outline(files) != "f -1 +1" {
			t.Errorf("%s: %s: got %q, want %q", command, outline(files), got, want)
		}
	}
	for _, command := range []string{"log -p --cc --graph", "log -p --cc --graph --oneline --color=always"} {
		if got := outline(mustParse(t, repo.Git(strings.Fields(command)...))); got != "f -1 +1; f -1 +1; f -1 +1; f +3; z" {
			t.Errorf("%s: %s", command, got)
		}
	}
}

func TestGitOutputThatIsNoLineDiffIsRefused(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Write("f", "  one two\n  three\n")
	repo.Commit("Start")
	repo.Write("f", "  one 2\n  three\n")
	for _, flags := range []string{"--word-diff", "--word-diff=porcelain", "--word-diff=porcelain -U0", "--color-words", "--stat", "--raw", "--name-only"} {
		mustRefuse(t, repo.Git(append([]string{"diff"}, strings.Fields(flags)...)...), "input.invalid")
	}
	whole := repo.Git("diff")
	for end := 1; end <= strings.LastIndex(whole, "   three"); end++ {
		mustRefuse(t, whole[:end], "input.invalid")
	}
}
