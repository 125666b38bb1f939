package threadsearch

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/store"
)

const (
	maxExcerpts  = 3
	excerptBytes = 260
	// leadBytes is how much of an excerpt may come before its first match.
	leadBytes = 90
)

// Excerpt is a passage of a thread, on one line.
type Excerpt struct {
	// In is comment, reply, note, code or suggestion.
	In string `json:"in"`
	// Author is set for a comment or a reply.
	Author string `json:"author"`
	Text   string `json:"text"`
	// Words are the parts of Text that match.
	Words []string `json:"words"`
	// Runs is Text again, cut where its look changes.
	Runs []Run `json:"-"`
}

// Run is a stretch of an excerpt.
type Run struct {
	Text        string
	Match, Code bool
}

// Bare is the text without the backticks around code, for where its look tells that it is code.
func (r Run) Bare() string {
	if r.Code {
		return strings.Trim(r.Text, "`")
	}
	return r.Text
}

// marker finds a query's terms in text, by the patterns that found the thread.
type marker []struct{ whole, within *regexp.Regexp }

func newMarker(terms []store.Term) (m marker) {
	for _, t := range terms {
		if !t.Optional {
			m = append(m, struct{ whole, within *regexp.Regexp }{regexp.MustCompile("(?i)" + t.Whole), regexp.MustCompile("(?i)" + t.Within)})
		}
	}
	return m
}

// places returns where the nth term is in text: as a word or, failing that, inside one.
func (m marker) places(n int, text string) (found [][]int) {
	if found = m[n].whole.FindAllStringSubmatchIndex(text, -1); found == nil {
		found = m[n].within.FindAllStringSubmatchIndex(text, -1)
	}
	for i, groups := range found {
		found[i] = groups[len(groups)-2:]
	}
	return found
}

// termsIn returns the numbers of the terms that text has.
func (m marker) termsIn(text string) (terms []int) {
	for n := range m {
		if m[n].whole.MatchString(text) || m[n].within.MatchString(text) {
			terms = append(terms, n)
		}
	}
	return terms
}

// passage is a part of a thread, with the terms that it or its author has.
type passage struct {
	in, author, line string
	terms            []int
}

func (m marker) passage(in, author string, text scrub.Text) passage {
	line := strings.Join(strings.Fields(text.String()), " ")
	if in != "code" && in != "suggestion" {
		// What it quotes of others is left out, unless the match is there.
		if gist := strings.Join(strings.Fields(markdown.Gist(text).String()), " "); slices.Equal(m.termsIn(gist), m.termsIn(line)) {
			line = gist
		}
	}
	return passage{in, author, line, m.termsIn(line + "\n@" + author)}
}

// excerpts begins with the opening comment, as that says what a thread is about.
// It adds the passages with the most terms, while they have one that is not yet shown.
func (m marker) excerpts(t store.Thread) []Excerpt {
	said := t.Rationale
	if !t.Title.IsZero() && !strings.HasPrefix(said.String(), t.Title.String()) {
		said = scrub.Sprintf("%s:\n\n%s", t.Title.Truncate(len(strings.TrimRight(t.Title.String(), ".:"))), said)
	}
	opening := m.passage("comment", t.Author, said)
	var others []passage
	for _, reply := range t.Replies {
		others = append(others, m.passage("reply", reply.Author, reply.Body))
	}
	others = append(others, m.passage("note", "", t.OutcomeNote), m.passage("code", "", t.QuotedCode), m.passage("suggestion", "", t.SuggestedPatch))
	slices.SortStableFunc(others, func(a, b passage) int { return len(b.terms) - len(a.terms) })

	excerpts, shown := []Excerpt{m.excerpt(opening)}, opening.terms
	for _, p := range others {
		if len(excerpts) < maxExcerpts && slices.ContainsFunc(p.terms, func(n int) bool { return !slices.Contains(shown, n) }) {
			excerpts, shown = append(excerpts, m.excerpt(p)), append(shown, p.terms...)
		}
	}
	return excerpts
}

var codeSpan = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`[^`]+`") })

func (m marker) excerpt(p passage) Excerpt {
	matched, code := make([]bool, len(p.line)), make([]bool, len(p.line))
	mark := func(flags []bool, places [][]int) {
		for _, place := range places {
			for i := place[0]; i < place[1]; i++ {
				flags[i] = true
			}
		}
	}
	if p.in == "code" || p.in == "suggestion" {
		mark(code, [][]int{{0, len(p.line)}})
	} else {
		mark(code, codeSpan().FindAllStringIndex(p.line, -1))
	}
	var firsts []int
	for n := range m {
		if places := m.places(n, p.line); places != nil {
			mark(matched, places)
			firsts = append(firsts, places[0][0])
		}
	}

	from, to := window(p.line, firsts)
	e := Excerpt{In: p.in, Author: p.author, Words: []string{}}
	if from > 0 {
		e.Runs = append(e.Runs, Run{Text: "…"})
	}
	for start, i := from, from+1; i <= to; i++ {
		if i == to || matched[i] != matched[start] || code[i] != code[start] {
			e.Runs, start = append(e.Runs, Run{p.line[start:i], matched[start], code[start]}), i
		}
	}
	if to < len(p.line) {
		e.Runs = append(e.Runs, Run{Text: "…"})
	}
	for _, run := range e.Runs {
		if e.Text += run.Text; run.Match && !slices.Contains(e.Words, run.Text) {
			e.Words = append(e.Words, run.Text)
		}
	}
	return e
}

// window chooses the part of a line that has the most of the places. It cuts at a space if one is near.
func window(line string, places []int) (from, to int) {
	const longestWord = 30
	covered := func(from int) (n int) {
		for _, at := range places {
			if from <= at && at < from+excerptBytes-2*longestWord {
				n++
			}
		}
		return n
	}
	for _, at := range places {
		if start := max(at-leadBytes, 0); len(line) > excerptBytes && covered(start) > covered(from) {
			from = start
		}
	}
	cutBefore := func(at int) int {
		if at == 0 || at >= len(line) {
			return min(at, len(line))
		}
		if space := strings.LastIndexByte(line[:at], ' '); space >= 0 && at-space < longestWord {
			return space
		}
		for !utf8.RuneStart(line[at]) {
			at--
		}
		return at
	}
	from = cutBefore(from)
	return from, cutBefore(from + excerptBytes)
}
