package main

import (
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/pipeline"
)

func TestIndexAndSearchACheckout(t *testing.T) {
	t.Parallel()
	h := newHome(t, "")
	h.git("init")
	h.git("remote", "add", "origin", "https://github.example/Acme/Shop.git")
	h.write(".gitignore", "config.toml")
	h.write(".env", "MODE=live")
	h.write("pay/charge.go", "package pay\n\nfunc Charge(card string) error {\n\treturn fmt.Errorf(\"card %s was declined twice\", card) // \x1b[2J\n}\n")
	h.write("main.go", "package main\n\nfunc main() { pay.Charge(card) }\n")
	h.fails(1, fault.NotFound, "search", "charge")

	for _, tc := range []struct{ args, want string }{
		{"index", "acme/shop: indexed 3 files: 3 added, 0 changed, 0 removed.\n  with symbols: go 2\n  skipped:      never-send 1\n"},
		{"search who calls Charge --limit 1", "main.go:3  main  text+graph; calls Charge\n    3  func main() { pay.Charge(card) }\n\n" +
			"find references, confidence high; more with --offset 1\n"},
		{"search teleport", "Nothing found.\nkeyword, confidence low\ntry: rg -n -i -e 'teleport'\n"},
		{"symbol charge", "pay/charge.go:3-5  Charge  function, 1 caller\n    func Charge(card string) error\n"},
		{"refs pay.Charge", "main.go:3  func main() { pay.Charge(card) }  (call in main)\n"},
	} {
		if got := h.ok(strings.Fields(tc.args)...); got != tc.want {
			t.Errorf("%s:\n%s\nwant:\n%s", tc.args, got, tc.want)
		}
	}

	h.write("new.go", "package main\n")
	got := h.pipe("card 4242 was declined twice\r\n", "search", "-").stdout
	if !strings.HasPrefix(got, "pay/charge.go:4  Charge") || !strings.Contains(got, "1 file changed since") || strings.Contains(got, "\x1b") {
		t.Errorf("a pasted error:\n%s", got)
	}

	batch := h.pipe("{\"id\": 1, \"query\": \"Charge\"}\n\nnot JSON\n{\"id\": \"c\", \"query\": \"teleport\"}\n", "search", "--batch", "-")
	lines := strings.Split(batch.stdout, "\n")
	if batch.status != 1 || len(lines) != 4 || !strings.HasPrefix(lines[0], `{"id":1,"results":[{"path":"pay/charge.go","line":3,`) ||
		!strings.Contains(lines[1], "input.invalid") || lines[2] != `{"id":"c","results":[],"confidence":"low"}` {
		t.Errorf("a batch: exit status %d\n%s", batch.status, batch.stdout)
	}

	if queued := data[pipeline.IndexResult](h, "index", "--detach"); queued.Published() || queued.TaskID == 0 {
		t.Errorf("--detach: %+v", queued)
	}
}

func TestCodeCommandsRefuseBadUsage(t *testing.T) {
	t.Parallel()
	h := newHome(t, "")
	for _, args := range [][]string{
		{"index"}, {"index", h.dir}, {"index", "", "--repo", "a/b"}, {"index", h.dir, "--github", "--repo", "a/b"},
		{"index", h.dir, "--ref", "main", "--repo", "a/b"}, {"index", filepath.Join(h.dir, "missing"), "--repo", "a/b"},
		{"search", "--repo", "a/b"}, {"search", "words"}, {"symbol", "--repo", "a/b"}, {"refs", "a", "b", "--repo", "a/b"},
	} {
		h.fails(2, fault.Usage, args...)
	}
}
