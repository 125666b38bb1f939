// Package gocode gives the benchmarks real code to make up comments on: that of
// the Go toolchain, which whoever runs them has. Real code has the repeats and
// near misses that make a search hard.
package gocode

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// stride is the number of lines between two places in a file.
const stride = 10

// A Place is the last line of a comment or a hunk.
type Place struct {
	Path  string
	lines []string
	end   int
}

// Text returns so many lines, up to 30, that end at the place.
func (p Place) Text(lines int) string { return strings.Join(p.lines[p.end-lines:p.end], "\n") }

// Corpus is places in a fixed, shuffled order. One file in twenty is held out, to give the diffs.
type Corpus struct {
	Dir              string
	History, HeldOut []Place
}

// Load reads the toolchain's source.
func Load() (*Corpus, error) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	c := &Corpus{Dir: filepath.Join(strings.TrimSpace(string(goroot)), "src")}
	tree := os.DirFS(c.Dir)
	err = fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "testdata/") {
			return err
		}
		data, err := fs.ReadFile(tree, path)
		if err != nil || strings.Contains(string(data), "DO NOT EDIT") {
			return nil // generated, or a folder named like a file
		}
		lines, places := strings.Split(string(data), "\n"), &c.History
		if crc32.ChecksumIEEE([]byte(path))%20 == 0 {
			places = &c.HeldOut
		}
		for end := 3 * stride; end < len(lines); end += stride {
			if p := (Place{path, lines, end}); len(strings.Fields(p.Text(2))) >= 4 && len(p.Text(3*stride)) < 4000 {
				*places = append(*places, p)
			}
		}
		return nil
	})
	if err == nil && len(c.HeldOut) < 1000 {
		err = errors.New("the Go toolchain's source is missing")
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, places := range [][]Place{c.History, c.HeldOut} {
		random.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	}
	return c, err
}

// FileDiff returns a diff of one hunk, which adds text between some lines.
func FileDiff(path string, before []string, added string, after []string) string {
	var body strings.Builder
	new := strings.Split(added, "\n")
	for i, lines := range [][]string{before, new, after} {
		for _, line := range lines {
			body.WriteString(" + "[i:i+1] + line + "\n")
		}
	}
	kept := len(before) + len(after)
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -%d,%d +1,%d @@\n%s",
		path, min(kept, 1), kept, kept+len(new), &body)
}
