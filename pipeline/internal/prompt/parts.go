package prompt

import (
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/excerpt"
	"precedent/pipeline/internal/team"
)

// item is one entry of a part.
type item struct {
	header, body scrub.Text
	// fit returns as much of the body as a budget allows. If it is nil, the end is cut off.
	fit func(budget int) scrub.Text
}

// gapTokens is what the line breaks around an item cost.
const gapTokens = 2

// items words a list within a budget. None is cut if all fit.
func items(list []item, budget, least int) scrub.Text {
	sizes := make([]int, len(list))
	for i, it := range list {
		sizes[i] = tokens(it.header) + tokens(it.body) + gapTokens
	}
	var parts []scrub.Text
	for i, share := range shares(sizes, budget, least) {
		it, room := list[i], share-tokens(list[i].header)-gapTokens
		if it.fit == nil {
			it.body = shorten(it.body, room)
		} else {
			it.body = it.fit(room)
		}
		if !it.body.IsZero() {
			parts = append(parts, scrub.Sprintf("%s\n%s", it.header, it.body))
		}
	}
	return scrub.Join(parts, "\n\n")
}

func (e Excerpt) header() scrub.Text {
	header := name(e.Path)
	if e.Line > 0 {
		header = scrub.Sprintf("%s:%d", header, e.Line)
	}
	if e.Why != "" {
		header = scrub.Sprintf("%s (%s)", header, name(e.Why))
	}
	return header
}

// Tokens is what an excerpt takes of a prompt.
func (e Excerpt) Tokens() int { return tokens(e.header()) + tokens(e.Code) + gapTokens }

func excerpts(list []Excerpt, budget int) scrub.Text {
	var all []item
	for _, e := range list {
		all = append(all, item{header: e.header(), body: e.Code})
	}
	return items(all, budget, minShare)
}

// Enclosing is a definition that the change edits.
type Enclosing struct {
	Path string
	excerpt.Definition
	Edits []excerpt.Span
}

func enclosing(list []Enclosing, budget int) scrub.Text {
	var all []item
	for _, e := range list {
		all = append(all, item{
			header: Excerpt{Path: e.Path, Line: e.Line, Why: e.Name}.header(), body: e.Code,
			fit: func(room int) scrub.Text { return e.Fit(e.Edits, room) },
		})
	}
	return items(all, budget, minShare)
}

func instructions(list []team.Instruction, budget int) scrub.Text {
	var all []item
	for _, in := range list {
		var globs []scrub.Text
		for _, glob := range in.Paths {
			globs = append(globs, name(glob))
		}
		if globs == nil {
			globs = append(globs, scrub.Const("all files"))
		}
		all = append(all, item{header: scrub.Sprintf("For %s:", scrub.Join(globs, ", ")), body: in.Text})
	}
	return items(all, budget, minShare/4)
}

func commits(messages []scrub.Text, budget int) scrub.Text {
	const subjectTokens = 24
	var all []item
	for i, message := range messages {
		all = append(all, item{header: scrub.Sprintf("Commit %d of %d:", i+1, len(messages)), body: message})
	}
	return items(all, budget, subjectTokens)
}

// changedFiles lists as many files as fit, and counts the rest.
func changedFiles(in Input, budget int) scrub.Text {
	if len(in.Changed) == 0 {
		return scrub.Text{}
	}
	const lastLineTokens = 10
	budget -= lastLineTokens
	var lines []scrub.Text
	for _, file := range in.Changed {
		line := scrub.Sprintf("%s (%s)", name(file.Path), extentOf(file))
		if budget -= tokens(line) + 1; budget < 0 {
			break
		}
		lines = append(lines, line)
	}
	if more := len(in.Changed) - len(lines) + in.Unnamed; more > 0 && len(lines) > 0 {
		lines = append(lines, scrub.Sprintf("and %d more", more))
	}
	return scrub.Join(lines, "\n")
}

func extentOf(file diff.File) scrub.Text {
	counts := map[diff.Op]int{}
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			counts[line.Op]++
		}
	}
	switch {
	case file.Deleted:
		return scrub.Const("deleted")
	case file.Binary:
		return scrub.Const("binary")
	case file.OldPath != "":
		return scrub.Sprintf("+%d -%d, was %s", counts[diff.Added], counts[diff.Removed], name(file.OldPath))
	}
	return scrub.Sprintf("+%d -%d", counts[diff.Added], counts[diff.Removed])
}
