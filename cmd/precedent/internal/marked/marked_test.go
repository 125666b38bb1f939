package marked

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/fault"
)

// In these, < and > stand for the markers.
var markers = strings.NewReplacer("<", begin, ">", end)

var spliced = map[string]string{
	"a\r<\rold\r>\rb":              "a\r<\r\rnew\r\r>\rb",
	"":                             "<\n\nnew\n\n>\n",
	"own":                          "own\n\n<\n\nnew\n\n>\n",
	"caf\xe9\r\n":                  "caf\xe9\r\n\r\n<\r\n\r\nnew\r\n\r\n>\r\n",
	"a \n\n\n<  \nold\n>\nb\r\nc":  "a \n\n\n<  \n\nnew\n\n>\nb\r\nc",
	"\ufeff<\r\n>":                 "\ufeff<\r\n\r\nnew\r\n\r\n>",
	"`<`\n    <\n```\n<\n>\n```\n": "`<`\n    <\n```\n<\n>\n```\n\n<\n\nnew\n\n>\n",
	"<\n- `>` and >\n>\nown\n":     "<\n\nnew\n\n>\nown\n",
	"```\n```\n<\n>\n":             "```\n```\n<\n\nnew\n\n>\n",
}

func TestOnlyTheBlockChanges(t *testing.T) {
	t.Parallel()
	for file, want := range spliced {
		if got, err := splice(markers.Replace(file), "new\n"); err != nil || got != markers.Replace(want) {
			t.Errorf("%q: got %q and %v, want %q", file, got, err, want)
		}
	}
}

func TestAFileInDoubtIsLeftAlone(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "AGENTS.md")
	for file, want := range map[string]string{
		"<\nown\n": "not one pair", "own\n>\n": "not one pair", ">\nown\n<\n": "not one pair", "<\n>\nown\n<\n>\n": "not one pair",
		"```\nown\n": "never closed", "\xff\xfea\x00": "UTF-16",
	} {
		file = markers.Replace(file)
		check(t, os.WriteFile(path, []byte(file), 0o600))
		_, err := Write(path, "new\n")
		if kept, _ := os.ReadFile(path); !fault.Is(err, fault.InputInvalid) || !strings.Contains(err.Error(), want) || string(kept) != file {
			t.Errorf("%q: got %v, and the file is %q", file, err, kept)
		}
	}
}

func TestALinkAndAModeAreKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, link := filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, "CLAUDE.md")
	check(t, os.WriteFile(file, []byte("own\n"), 0o600))
	check(t, os.Chmod(file, 0o640))
	check(t, os.Symlink("AGENTS.md", link))
	for _, want := range []bool{true, false} {
		if changed, err := Write(link, "new\n"); err != nil || changed != want {
			t.Errorf("got %t and %v, want %t", changed, err, want)
		}
	}
	info, err := os.Stat(file)
	check(t, err)
	text, _ := os.ReadFile(file)
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || info.Mode() != 0o640 || !strings.Contains(string(text), "new") {
		t.Errorf("%v, with the mode %v and the text %q", entries, info.Mode(), text)
	}
}

func FuzzASecondExportReplacesTheFirst(f *testing.F) {
	for file := range spliced {
		f.Add(markers.Replace(file))
	}
	f.Fuzz(func(t *testing.T, file string) {
		first, err := splice(file, "first\n")
		if err != nil {
			return
		}
		from, to, _ := find(file)
		if to == 0 {
			from, to = len(file), len(file)
		}
		if !strings.HasPrefix(first, file[:from]) || !strings.HasSuffix(first, file[to:]) {
			t.Errorf("%q became %q", file, first)
		}
		if second, err := splice(first, "second\n"); err != nil || strings.Count(second, begin) != strings.Count(first, begin) {
			t.Errorf("%q became %q, with %v", first, second, err)
		}
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
