package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"precedent/scripts/internal/gocode"
)

// row is a line of a history file.
type row struct {
	Repo           string    `json:"repo"`
	ID             string    `json:"id"`
	PR             int       `json:"pr"`
	File           string    `json:"file"`
	QuotedCode     string    `json:"quoted_code"`
	Context        string    `json:"context"`
	Rationale      string    `json:"rationale"`
	SuggestedPatch string    `json:"suggested_patch,omitempty"`
	Author         string    `json:"author"`
	CreatedAt      time.Time `json:"created_at"`
	Replies        []reply   `json:"replies,omitempty"`
}

type reply struct {
	Author string `json:"author"`
	Body   string `json:"body"`
}

// history makes up review threads. Their code is the toolchain's, and whatever
// they say beside their point is taken from the comments in that code.
type history struct {
	*gocode.Corpus
	sentences []string
}

var (
	sentence = regexp.MustCompile(`\b[A-Z][a-z]* [^.]{30,160}\.`)
	call     = regexp.MustCompile(`\b[A-Za-z]\w{3,}\(`)
	name     = regexp.MustCompile(`\b[A-Za-z]\w{4,}`)
)

func newHistory(corpus *gocode.Corpus) *history {
	h, seen := &history{Corpus: corpus}, map[string]bool{}
	for _, p := range corpus.History {
		var words []string
		for line := range strings.Lines(p.Text(10)) {
			if comment, ok := strings.CutPrefix(strings.TrimSpace(line), "// "); ok {
				words = append(words, strings.Fields(comment)...)
			}
		}
		for _, s := range sentence.FindAllString(strings.Join(words, " "), -1) {
			if !seen[s] {
				seen[s], h.sentences = true, append(h.sentences, s)
			}
		}
	}
	return h
}

// points is how many of each kind the team has. A few come up all the time, and most seldom.
const points = 1500

func somePoint(random *rand.Rand) int { return int(math.Pow(points+1, random.Float64())) - 1 }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// helper names the call that a point objects to, and the one that it asks for.
func helper(point int) (unwanted, wanted string) {
	stem := verbs[point%len(verbs)] + nouns[point/len(verbs)%len(nouns)]
	return stem + "Direct", stem + "Guarded"
}

// thread makes the nth thread.
func (h *history) thread(n int) row {
	random := rand.New(rand.NewPCG(3, uint64(n)))
	p := h.History[n%len(h.History)]
	lines := strings.Split(strings.TrimRight(p.Text(15), " \t\n"), "\n")
	flagged := &lines[len(lines)-1]
	named := pick(random, append(name.FindAllString(p.Text(3), -1), "this"))
	r := row{
		Repo: repo, ID: strconv.Itoa(n), PR: 1 + n/8, File: p.Path,
		Author: "reviewer" + strconv.Itoa(random.IntN(40)), CreatedAt: time.Date(2015, 1, 1, 0, 40*n, 0, 0, time.UTC),
	}
	switch share := random.IntN(100); {
	case share < 20: // One of the team's helpers, asked for in words, by a suggestion, or both.
		unwanted, wanted := helper(somePoint(random))
		if found := call.FindString(*flagged); found != "" && !strings.Contains(*flagged, "//") {
			*flagged = strings.Replace(*flagged, found, unwanted+"(", 1)
		} else {
			*flagged = fmt.Sprintf("\t%s(%s)", unwanted, named)
		}
		r.Rationale = strings.NewReplacer("OLD", unwanted, "NEW", wanted).Replace(pick(random, helperWordings))
		if random.IntN(2) == 0 {
			r.SuggestedPatch = strings.Replace(*flagged, unwanted, wanted, 1)
		}
	case share < 30: // A point that only its words give away. Each time, a fifth of them are missing.
		r.Rationale = pick(random, openings)
		for word := range strings.FieldsSeq(h.sentences[somePoint(random)]) {
			if random.IntN(5) > 0 {
				r.Rationale += " " + word
			}
		}
	case share < 45:
		r.Rationale = strings.ReplaceAll(pick(random, concerns), "NAME", named)
	case share < 85: // A remark on this code alone.
		r.Rationale = pick(random, openings) + " `" + named + "`: " + pick(random, h.sentences)
		if random.IntN(4) == 0 {
			r.SuggestedPatch = strings.Replace(*flagged, named, named+pick(random, nouns), 1)
		}
	default:
		r.Rationale = strings.ReplaceAll(pick(random, chatter), "NAME", named)
	}
	for random.IntN(5) < 2 {
		r.Rationale += " " + pick(random, h.sentences)
	}
	r.Context, r.QuotedCode = strings.Join(lines, "\n"), strings.Join(lines[max(len(lines)-4, 0):], "\n")
	r.Replies = h.replies(random, r.Author)
	return r
}

func (h *history) replies(random *rand.Rand, reviewer string) (all []reply) {
	for random.IntN(4) == 0 {
		all = append(all, reply{"author", pick(random, h.sentences)}, reply{reviewer, pick(random, h.sentences)})
	}
	switch share := random.IntN(100); {
	case share < 45:
		all = append(all, reply{"author", pick(random, agreements)})
	case share < 57:
		all = append(all, reply{"author", pick(random, refusals) + " " + pick(random, h.sentences)})
	}
	return all
}

const hunks = 20

// brokenPoints are those that the change breaks: a common one, a middling one and a rare one.
var brokenPoints = []int{0, 10, 100}

// change returns a diff of 20 hunks that add 6 to 20 lines each.
func (h *history) change() (diff string) {
	for i, p := range h.HeldOut[:hunks] {
		lines := strings.Split(p.Text(3+6+i*14/(hunks-1)+3), "\n")
		added := strings.Join(lines[3:len(lines)-3], "\n")
		if i < len(brokenPoints) {
			unwanted, _ := helper(brokenPoints[i])
			added += "\n\t" + unwanted + "(pending)"
		}
		diff += gocode.FileDiff(p.Path, lines[:3], added, lines[len(lines)-3:])
	}
	return diff
}
