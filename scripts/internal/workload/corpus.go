// Package workload holds what the benchmarks of recall share: a made-up history,
// changes to recall on, a stand-in for a hosted embedder, and the exact baseline.
package workload

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"precedent/scripts/internal/gocode"
)

// Repo is the repo of every finding.
const Repo = "bench/go"

const contextLines = 15

// Corpus makes up comments and diffs on real code.
type Corpus struct{ *gocode.Corpus }

// Row is a line of a history file.
type Row struct {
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

// Finding makes the nth finding. When the places run out they are used again,
// as in a fork with half of its names changed.
func (c Corpus) Finding(n int) Row {
	random := rand.New(rand.NewPCG(2, uint64(n)))
	p, fork := c.History[n%len(c.History)], n/len(c.History)
	file, context := p.Path, p.Text(contextLines)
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
	return Row{
		Repo: Repo, ID: strconv.Itoa(n), PR: 1 + n/8, File: file, Context: context,
		QuotedCode: strings.Join(lines[contextLines-2-random.IntN(4):], "\n"),
		// A category of its own keeps a repeated line from merging with its twin.
		Category: "point-" + strconv.Itoa(n), Rationale: strings.Join(words, " "),
		CreatedAt: time.Date(2020, 1, 1, 0, n, 0, 0, time.UTC),
	}
}

var remarks = strings.Fields(`Allocate Avoid Bound Buffer Cache Caller Cancel Check Clear Close Comment Copy Deadline
	Document Empty Escape Extract Flag Guard Handle Helper Inline Leak Limit Lock Log Loop Move Name Nested Order Overflow
	Panic Pointer Race Rename Retry Reuse Safe Scope Shadow Simplify Slice Stale State Timeout Unused Validate Wrap Zero`)

// The size of Change.
const (
	Hunks   = 20
	Repeats = 5 // of the hunks, those that repeat a finding's code
)

// Change returns a diff of 20 hunks that add 6 to 20 lines each, the added text
// of each, and the code of the findings that it repeats.
func (c Corpus) Change() (diff string, added, repeated []string) {
	next := 0
	for i, p := range c.HeldOut[:Hunks] {
		lines := strings.Split(p.Text(3+6+i*14/(Hunks-1)+3), "\n")
		text := strings.Join(lines[3:len(lines)-3], "\n")
		for i < Repeats && len(repeated) == i {
			if quote := c.Finding(next).QuotedCode; len(longName.FindAllString(quote, -1)) >= 6 {
				text, repeated = text+"\n"+quote, append(repeated, quote)
			}
			next++
		}
		diff, added = diff+gocode.FileDiff(p.Path, lines[:3], text, lines[len(lines)-3:]), append(added, text)
	}
	return diff, added, repeated
}

// Probes returns n places with four lines of code, which recall embeds as one window.
func (c Corpus) Probes(n int) []gocode.Place {
	var probes []gocode.Place
	for _, p := range c.HeldOut[Hunks:] {
		text := p.Text(4)
		if len(probes) < n && !strings.Contains("\n"+text+"\n", "\n\n") && len(longName.FindAllString(text, -1)) >= 2 {
			probes = append(probes, p)
		}
	}
	return probes
}

// LargeChange returns a diff that adds whole files, which have so many lines in all.
func (c Corpus) LargeChange(lines int) (string, error) {
	var diff strings.Builder
	taken := map[string]bool{}
	for _, p := range c.HeldOut {
		if lines == 0 {
			return diff.String(), nil
		}
		if taken[p.Path] {
			continue
		}
		taken[p.Path] = true
		code, err := os.ReadFile(filepath.Join(c.Dir, p.Path))
		if err != nil {
			return "", err
		}
		// One long table must not make up most of the change.
		const mostOfFile = 1000
		added := strings.Split(strings.TrimSuffix(string(code), "\n"), "\n")
		added = added[:min(len(added), mostOfFile, lines)]
		diff.WriteString(gocode.FileDiff(p.Path, nil, strings.Join(added, "\n"), nil))
		lines -= len(added)
	}
	return "", fmt.Errorf("the held-out files are %d lines short", lines)
}
