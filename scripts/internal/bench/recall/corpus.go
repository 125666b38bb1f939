package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The history is comments made up on real code: that of the Go toolchain, which
// whoever runs this has. Real code has the repeats and near misses that make a
// search hard. One file in twenty is held out, to give the diffs.

const (
	repo         = "bench/go"
	contextLines = 15
	stride       = 10 // lines between two comments in a file
)

type source struct {
	path  string
	lines []string
}

// A place is the last line of a comment or a hunk.
type place struct {
	file *source
	end  int
}

func (p place) text(lines int) string { return strings.Join(p.file.lines[p.end-lines:p.end], "\n") }

type corpus struct{ history, heldOut []place }

func loadCorpus() (*corpus, error) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	tree, c := os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src")), &corpus{}
	err = fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "testdata/") {
			return err
		}
		data, err := fs.ReadFile(tree, path)
		if err != nil || strings.Contains(string(data), "DO NOT EDIT") {
			return nil // generated, or a folder named like a file
		}
		file, places := &source{path, strings.Split(string(data), "\n")}, &c.history
		if crc32.ChecksumIEEE([]byte(path))%20 == 0 {
			places = &c.heldOut
		}
		for end := 3 * stride; end < len(file.lines); end += stride {
			if p := (place{file, end}); len(strings.Fields(p.text(2))) >= 4 && len(p.text(3*stride)) < 4000 {
				*places = append(*places, p)
			}
		}
		return nil
	})
	if err == nil && len(c.heldOut) < 1000 {
		err = errors.New("the Go toolchain's source is missing")
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, places := range [][]place{c.history, c.heldOut} {
		random.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	}
	return c, err
}

// row is a line of a history file.
type row struct {
	Repo       string    `json:"repo"`
	ID         string    `json:"id"`
	PR         int       `json:"pr"`
	File       string    `json:"file"`
	QuotedCode string    `json:"quoted_code"`
	Context    string    `json:"context"`
	Category   string    `json:"category"`
	Rationale  string    `json:"rationale"`
	CreatedAt  time.Time `json:"created_at,omitzero"`
}

var longName = regexp.MustCompile(`\b[A-Za-z]\w{5,}`)

// finding makes the nth finding. When the places run out they are used again,
// as in a fork with half of its names changed.
func (c *corpus) finding(n int) row {
	random := rand.New(rand.NewPCG(2, uint64(n)))
	p, fork := c.history[n%len(c.history)], n/len(c.history)
	file, context := p.file.path, p.text(contextLines)
	if fork > 0 {
		file = fmt.Sprintf("fork%d/%s", fork, file)
		context = longName.ReplaceAllStringFunc(context, func(name string) string {
			if sum := crc32.ChecksumIEEE([]byte(name + strconv.Itoa(fork))); sum%97 < 48 {
				return name + remarks[sum%uint32(len(remarks))]
			}
			return name
		})
	}
	lines, words := strings.Split(context, "\n"), longName.FindAllString(context, 2)
	for range 10 + random.IntN(30) {
		words = append(words, strings.ToLower(remarks[random.IntN(len(remarks))]))
	}
	return row{
		Repo: repo, ID: strconv.Itoa(n), PR: 1 + n/8, File: file, Context: context,
		QuotedCode: strings.Join(lines[contextLines-2-random.IntN(4):], "\n"),
		// A category of its own keeps a repeated line from merging with its twin.
		Category: "point-" + strconv.Itoa(n), Rationale: strings.Join(words, " "),
		CreatedAt: time.Date(2020, 1, 1, 0, n, 0, 0, time.UTC),
	}
}

var remarks = strings.Fields(`Allocate Avoid Bound Buffer Cache Caller Cancel Check Clear Close Comment Copy Deadline
	Document Empty Escape Extract Flag Guard Handle Helper Inline Leak Limit Lock Log Loop Move Name Nested Order Overflow
	Panic Pointer Race Rename Retry Reuse Safe Scope Shadow Simplify Slice Stale State Timeout Unused Validate Wrap Zero`)

func writeRows(path string, count int, nth func(int) any) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for n := 0; n < count && err == nil; n++ {
		err = json.NewEncoder(out).Encode(nth(n))
	}
	return errors.Join(err, out.Flush(), file.Close())
}

const (
	hunks   = 20
	repeats = 5 // of the hunks, those that repeat a finding's code
)

// change returns a diff of 20 hunks that add 6 to 20 lines each, the added text
// of each, and the code of the findings that it repeats.
func (c *corpus) change() (diff string, added, repeated []string) {
	next := 0
	for i, p := range c.heldOut[:hunks] {
		lines := strings.Split(p.text(3+6+i*14/(hunks-1)+3), "\n")
		text := strings.Join(lines[3:len(lines)-3], "\n")
		for i < repeats && len(repeated) == i {
			if quote := c.finding(next).QuotedCode; len(longName.FindAllString(quote, -1)) >= 6 {
				text, repeated = text+"\n"+quote, append(repeated, quote)
			}
			next++
		}
		diff, added = diff+fileDiff(p.file.path, lines[:3], text, lines[len(lines)-3:]), append(added, text)
	}
	return diff, added, repeated
}

func fileDiff(path string, before []string, added string, after []string) string {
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

// probes returns n places with four lines of code, which recall embeds as one window.
func (c *corpus) probes(n int) []place {
	var probes []place
	for _, p := range c.heldOut[hunks:] {
		text := p.text(4)
		if len(probes) < n && !strings.Contains("\n"+text+"\n", "\n\n") && len(longName.FindAllString(text, -1)) >= 2 {
			probes = append(probes, p)
		}
	}
	return probes
}
