package plan

import (
	"slices"

	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
)

// Batch is the part of a diff that one call reviews.
type Batch []diff.File

// headerTokens covers a file's or a hunk's heading, besides its own words.
const headerTokens = 16

// Split packs files, in order, into batches of at most budget tokens. A file
// is divided only if it does not fit a batch of its own, and likewise a hunk.
// A line too long for any batch is continued on the next.
func Split(files []diff.File, budget int) []Batch {
	var batches []Batch
	room := 0
	for _, file := range files {
		heading := headerTokens + lexical.Tokens(file.Path) + lexical.Tokens(file.OldPath)
		var hunks []diff.Hunk
		for _, hunk := range file.Hunks {
			hunks = append(hunks, divide(hunk, budget-heading)...)
		}
		for _, group := range pack(hunks, budget-heading, hunkTokens) {
			cost := heading + sum(group, hunkTokens)
			if cost > room {
				batches, room = append(batches, nil), budget
			}
			file.Hunks = group
			batches[len(batches)-1] = append(batches[len(batches)-1], file)
			room -= cost
		}
	}
	return batches
}

// Halve splits a batch that was too much for the model. It returns nil when
// the batch is too small for that to help.
func Halve(batch Batch) []Batch {
	const smallest = 400
	size := sum(batch, func(f diff.File) int { return headerTokens + sum(f.Hunks, hunkTokens) })
	if size < smallest {
		return nil
	}
	if halves := Split(batch, size*6/10); len(halves) > 1 {
		return halves
	}
	return nil
}

func divide(hunk diff.Hunk, budget int) []diff.Hunk {
	if hunkTokens(hunk) <= budget {
		return []diff.Hunk{hunk}
	}
	// No byte costs more than a token, so pieces of this size always fit.
	const maxSection, minRoom = 80, 64
	hunk.Section = hunk.Section.Truncate(maxSection)
	room := max(budget-headerTokens-lexical.Tokens(hunk.Section.String()), minRoom)
	var lines []diff.Line
	for _, line := range hunk.Lines {
		for rest := line.Text; ; {
			line.Text = rest
			if rest.Len() > maxBytesPerToken*room || lineTokens(line) > room {
				line.Text = rest.Truncate(room - lineOverhead)
			}
			lines = append(lines, line)
			if rest = rest.Slice(line.Text.Len(), rest.Len()); rest.IsZero() {
				break
			}
		}
	}
	var hunks []diff.Hunk
	for _, group := range pack(lines, room, lineTokens) {
		hunks = append(hunks, diff.Hunk{Section: hunk.Section, Lines: group})
	}
	return hunks
}

// maxBytesPerToken spares counting the whole of a huge line again for each piece.
const maxBytesPerToken = 16

// pack groups items in order, each group within budget or of a single item.
func pack[T any](items []T, budget int, cost func(T) int) [][]T {
	var groups [][]T
	start, used := 0, 0
	for i, item := range items {
		c := cost(item)
		if i > start && used+c > budget {
			groups, start, used = append(groups, slices.Clip(items[start:i])), i, 0
		}
		used += c
	}
	if start < len(items) {
		groups = append(groups, items[start:])
	}
	return groups
}

func sum[T any](items []T, cost func(T) int) (total int) {
	for _, item := range items {
		total += cost(item)
	}
	return total
}

func hunkTokens(h diff.Hunk) int {
	return headerTokens + lexical.Tokens(h.Section.String()) + sum(h.Lines, lineTokens)
}

// lineOverhead is a line's marker and its ending.
const lineOverhead = 2

func lineTokens(l diff.Line) int { return lineOverhead + lexical.Tokens(l.Text.String()) }
