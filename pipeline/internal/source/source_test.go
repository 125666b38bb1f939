package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/codeindex"
	"precedent/store"
)

var testRules = Rules{Privacy: config.Privacy{NeverSend: []string{"private/"}}, MaxFileBytes: 1024}

// shelf stands in for the table of files.
type shelf struct {
	ids     map[store.CodeDigest]int64
	content map[string]string
	puts    []string
}

func newShelf() *shelf {
	return &shelf{ids: map[store.CodeDigest]int64{}, content: map[string]string{}}
}

func (s *shelf) stager() *Stager {
	s.puts = nil
	return &Stager{Rules: testRules, Stored: maps.Clone(s.ids), Skipped: map[string]int{},
		Put: func(files []store.CodeFile) (map[store.CodeDigest]int64, error) {
			for _, file := range files {
				s.ids[file.Digest], s.content[file.Path], s.puts = int64(len(s.ids)+1), file.Content.String(), append(s.puts, file.Path)
			}
			return s.ids, nil
		}}
}

func (s *shelf) folder(t *testing.T, dir string, previous *codeindex.Catalog) (*codeindex.Catalog, map[string]int) {
	t.Helper()
	stager := s.stager()
	catalog, err := stager.Folder(t.Context(), dir, previous)
	check(t, err)
	return catalog, stager.Skipped
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=maintainer", "-c", "user.email=maintainer@shop.example"}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_GLOBAL=/dev/null", "PATH=" + os.Getenv("PATH")}
	out, err := cmd.Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}

func paths(c *codeindex.Catalog) string {
	var names []string
	for _, file := range c.Files {
		names = append(names, file.Path)
	}
	return strings.Join(names, " ")
}

func TestPlainFolder(t *testing.T) {
	t.Parallel()
	outside := write(t, t.TempDir(), map[string]string{"other.go": "package other", ".gitignore": "*"})
	dir := write(t, t.TempDir(), map[string]string{
		".gitignore": "# built\r\n*.log\r\n!keep.log\r\n/out/\r\n", "a.log": "", "keep.log": "", "out/a.go": "", "src/out/b.go": "",
		"src/.ignore": "draft.*", "src/draft.go": "", "draft.go": "", "node_modules/x/i.js": "",
		"logo.png": "\x89PNG\x00\x01", "noise.go": "\x00\x01\x02\x03\x00\x00\x05\x00\x00", "big.txt": strings.Repeat("x", 1025),
		".env": "", "private/plan.go": "",
	})
	check(t, os.Symlink(outside, filepath.Join(dir, "linked")))
	check(t, os.Symlink(filepath.Join(outside, "other.go"), filepath.Join(dir, "linked.go")))
	check(t, os.Symlink(filepath.Join(outside, ".gitignore"), filepath.Join(dir, "src/.gitignore")))
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe.go"), 0o644))

	catalog, skipped := newShelf().folder(t, dir, nil)
	want(t, "files", paths(catalog), ".gitignore draft.go keep.log src/.ignore src/out/b.go")
	want(t, "skipped", skipped, map[string]int{Binary: 2, Oversized: 1, NeverSend: 2, Link: 3})

	for _, name := range []string{"missing", "keep.log"} {
		if err := CheckFolder(filepath.Join(dir, name)); !fault.Is(err, fault.Usage) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestGitCheckout(t *testing.T) {
	t.Parallel()
	dir := write(t, t.TempDir(), map[string]string{
		".gitignore": "*.gen\n/cache/", ".ignore": "old/", "forced.gen": "", "loose.gen": "", "old/a.go": "", "src/a.go": "", "gone.go": "",
		"moved/a.go": "", "cache/module/m.go": "",
	})
	git(t, dir, "init")
	git(t, dir, "add", ".")
	git(t, dir, "add", "-f", "forced.gen")
	git(t, dir, "commit", "-m", "first")
	write(t, dir, map[string]string{"src/new.go": "", "mine.txt": "", ".git/info/exclude": "mine.txt"})
	check(t, os.Remove(filepath.Join(dir, "gone.go")))
	// git still lists moved/a.go, which now leads out of the tree.
	check(t, os.RemoveAll(filepath.Join(dir, "moved")))
	check(t, os.Symlink(write(t, t.TempDir(), map[string]string{"a.go": "outside"}), filepath.Join(dir, "moved")))

	catalog, _ := newShelf().folder(t, dir, nil)
	want(t, "files", paths(catalog), ".gitignore .ignore forced.gen src/a.go src/new.go")
	want(t, "commit", catalog.Commit, git(t, dir, "rev-parse", "HEAD"))
	catalog, _ = newShelf().folder(t, filepath.Join(dir, "src"), nil)
	want(t, "a folder of the checkout", paths(catalog), "a.go new.go")
	catalog, _ = newShelf().folder(t, filepath.Join(dir, "cache/module"), nil)
	want(t, "a folder that git ignores", paths(catalog)+catalog.Commit, "m.go")
}

func TestSourceAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	const clean = "// café\nint main() {}\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	bare, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(crlf)
	ansi, _ := charmap.Windows1252.NewEncoder().String(crlf)
	for _, saved := range []string{clean, crlf, "\ufeff" + crlf, wide, bare, ansi, strings.ReplaceAll(clean, "\n", "\r")} {
		if text, ok := decode("main.c", []byte(saved)); !ok || text != clean {
			t.Errorf("%q: got %q, %v", saved, text, ok)
		}
	}
	if _, ok := decode("main.c", packed(t, map[string]string{"a": clean})); ok {
		t.Error("packed data passed for source")
	}
}

func TestOnlyChangedContentIsStored(t *testing.T) {
	t.Parallel()
	secret := func() string { return fmt.Sprintf("dsn = \"postgres://app:%s@db/shop\"\n", rand.Text()) }
	files := map[string]string{"a.go": "one", "b.go": "two", "db.py": secret()}
	dir, s := write(t, t.TempDir(), files), newShelf()
	first, _ := s.folder(t, dir, nil)
	if !strings.Contains(s.content["db.py"], "[REDACTED]") {
		t.Errorf("stored %q", s.content["db.py"])
	}

	// Another password gives the same digest, so a digest cannot test a guess.
	files["db.py"] = secret()
	s.folder(t, write(t, t.TempDir(), files), first)
	want(t, "from a fresh copy", s.puts, nil)

	before, err := os.Stat(filepath.Join(dir, "a.go"))
	check(t, err)
	write(t, dir, map[string]string{"a.go": "uno"})
	check(t, os.Chtimes(filepath.Join(dir, "a.go"), before.ModTime(), before.ModTime()))
	s.folder(t, dir, first)
	want(t, "with size and time kept", s.puts, []string{"a.go"})
}

func TestChanges(t *testing.T) {
	t.Parallel()
	dir := write(t, t.TempDir(), map[string]string{".gitignore": "*.log", "a.go": "one", "src/b.go": "two", "src/c.go": "three", "blob": "\x00"})
	catalog, _ := newShelf().folder(t, dir, nil)
	for _, step := range []struct {
		what    string
		files   map[string]string
		changed int
	}{
		{"nothing", nil, 0},
		{"the same content again", map[string]string{"a.go": "one"}, 0},
		{"files that are never indexed", map[string]string{"run.log": "", "src/x.png": "\x00", ".env": ""}, 0},
		{"an edit", map[string]string{"a.go": "uno"}, 1},
		{"a new file in a new folder", map[string]string{"src/deep/d.go": ""}, 2},
		{"a binary file that is now text", map[string]string{"blob": "text"}, 3},
	} {
		write(t, dir, step.files)
		changed, known := Changes(t.Context(), catalog, testRules)
		want(t, step.what, fmt.Sprint(changed, known), fmt.Sprint(step.changed, true))
	}
	check(t, os.Remove(filepath.Join(dir, "src/c.go")))
	changed, _ := Changes(t.Context(), catalog, testRules)
	want(t, "a removal", changed, 4)

	for _, origin := range []codeindex.Origin{{}, {Host: "elsewhere", Root: dir}, {Host: catalog.Host, Root: dir + "/missing"}} {
		catalog.Origin = origin
		if _, known := Changes(t.Context(), catalog, testRules); known {
			t.Errorf("%+v was checked", origin)
		}
	}
}

// packed makes an archive as GitHub does. Content that starts with "->" is a link.
func packed(t testing.TB, files map[string]string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		if target, ok := strings.CutPrefix(files[name], "->"); ok {
			check(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "top/" + name, Linkname: target}))
			continue
		}
		check(t, archive.WriteHeader(&tar.Header{Name: "top/" + name, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		check(t, err)
	}
	check(t, archive.Close())
	check(t, zipped.Close())
	return out.Bytes()
}

var archived = map[string]string{
	".ignore": "old/", "old/a.go": "", "src/a.go": "package a", "../up.go": "", "link.go": "->../../x",
	".env": "", "big.txt": strings.Repeat("x", 1025), "logo.png": "\x00",
}

func TestArchive(t *testing.T) {
	t.Parallel()
	data, stager := packed(t, archived), newShelf().stager()
	catalog, err := stager.Archive(bytes.NewReader(data), "c0ffee")
	check(t, err)
	want(t, "files", paths(catalog)+" at "+catalog.Commit, ".ignore src/a.go at c0ffee")
	want(t, "skipped", stager.Skipped, map[string]int{Binary: 1, Oversized: 1, NeverSend: 1, Link: 1, Unreadable: 1})
	for end := range data {
		if _, err := newShelf().stager().Archive(bytes.NewReader(data[:end]), ""); err == nil || !fault.From(err).Retryable {
			t.Fatalf("the first %d of %d bytes gave %v", end, len(data), err)
		}
	}
}

func TestATreeHasALimit(t *testing.T) {
	t.Parallel()
	stager := newShelf().stager()
	check(t, stager.list(codeindex.File{Size: maxBytes}))
	if err := stager.list(codeindex.File{Size: 1}); !fault.Is(err, fault.InputTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add("src/a.go", "package a\r\n", "*.go")
	f.Add("../a", "\xff\xfea\x00", "[")
	f.Add("a//b", "\x1f\x8b", "!\\")
	f.Fuzz(func(t *testing.T, name, content, ignore string) {
		if strings.ContainsRune(name, 0) || name == "" || strings.HasSuffix(name, "/") || strings.HasPrefix(content, "->") || strings.HasPrefix(ignore, "->") {
			t.Skip("no tar holds this")
		}
		catalog, err := newShelf().stager().Archive(bytes.NewReader(packed(t, map[string]string{name: content, ".ignore": ignore})), "")
		check(t, err)
		for _, file := range catalog.Files {
			if !filepath.IsLocal(file.Path) || file.ID == 0 {
				t.Fatalf("%+v", file)
			}
		}
	})
}
