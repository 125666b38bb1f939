// Package faketeam makes up the threads of a team whose points are plain, and
// stands in for a model that distils them.
//
// Each thread and each reply holds a mark: a word that nothing else has. So a
// test can tell whose words were sent, or have outlived a purge.
package faketeam

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Repo is where the team works.
const Repo = "acme/shop"

// Point is a call that the team objects to, and the one that it asks for.
type Point struct {
	Wrong, Right string
	// Extension is that of its files, and line is a statement of their language around a call.
	Extension, line string
}

// The points.
var (
	C          = Point{"memcmp", "timingsafe_equal", ".c", "    int differs = %s(%s, expected, 32);"}
	Python     = Point{"localtime", "shop_clock", ".py", "    started = %s(%s)"}
	TypeScript = Point{"parseFloat", "readMoney", ".ts", "  const amount = %s(%s.value);"}
	Go         = Point{"weakRandom", "secureToken", ".go", "\tcode := %s(%s)"}
	Ruby       = Point{"load_rows", "stream_batches", ".rb", "    countries = %s(%s)"}

	Points = []Point{C, Python, TypeScript, Go, Ruby}
)

// Flawed returns a line that makes the mistake.
func (p Point) Flawed(argument string) string { return fmt.Sprintf(p.line, p.Wrong, argument) }

// Fixed returns the same line, put right.
func (p Point) Fixed(argument string) string { return fmt.Sprintf(p.line, p.Right, argument) }

// Thread is a line of a history file.
type Thread struct {
	Repo       string    `json:"repo"`
	ID         string    `json:"id"`
	PR         int       `json:"pr"`
	File       string    `json:"file"`
	Code       string    `json:"quoted_code"`
	Context    string    `json:"context,omitempty"`
	Comment    string    `json:"rationale"`
	Suggestion string    `json:"suggested_patch,omitempty"`
	Author     string    `json:"author"`
	URL        string    `json:"url"`
	CreatedAt  time.Time `json:"created_at"`
	Replies    []Reply   `json:"replies"`
}

// Reply is an answer in a Thread.
type Reply struct {
	ID     string `json:"id"`
	Author string `json:"author"`
	Body   string `json:"body"`
}

// Mark is the mark of the thread with that id.
func Mark(id int) string { return fmt.Sprintf("mark%04d", id) }

// ReplyMark is the mark of its reply.
func ReplyMark(id int) string { return fmt.Sprintf("echo%04d", id) }

var mark = regexp.MustCompile(`(mark|echo)\d{4}`)

// Marks returns those in a text, each once.
func Marks(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(mark.FindAllString(text, -1))))
}

var yesterday = time.Now().AddDate(0, 0, -1).UTC().Truncate(time.Second)

// Threads returns n threads, with ids that count up from first, in which the
// point was made and accepted. Each has its own pull request, file and people.
func (p Point) Threads(first, n int) (threads []Thread) {
	wordings := []string{
		"Use `%[1]s` instead of `%[2]s` for %[3]s.",
		"Please use `%[1]s` rather than `%[2]s` for %[3]s.",
		"We should use `%[1]s` instead of `%[2]s` for %[3]s.",
	}
	for id := first; id < first+n; id++ {
		name := strconv.Itoa(id)
		threads = append(threads, Thread{
			Repo: Repo, ID: name, PR: 1000 + id, File: "src/part" + name + p.Extension, CreatedAt: yesterday,
			Code: p.Flawed(Mark(id)), Suggestion: p.Fixed(Mark(id)),
			Comment: fmt.Sprintf(wordings[id%len(wordings)], p.Right, p.Wrong, Mark(id)),
			Author:  "reviewer" + name, URL: fmt.Sprintf("https://github.example/%s/pull/%d#discussion_r%d", Repo, 1000+id, id),
			Replies: []Reply{{ID: "reply" + name, Author: "author" + name, Body: "Done. " + ReplyMark(id)}},
		})
	}
	return threads
}

// File returns the threads as a history file.
func File(threads ...[]Thread) string {
	var file strings.Builder
	for _, thread := range slices.Concat(threads...) {
		line, _ := json.Marshal(thread) // It holds nothing that could fail.
		file.WriteString(string(line) + "\n")
	}
	return file.String()
}
