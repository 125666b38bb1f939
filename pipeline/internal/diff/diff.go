// Package diff reads unified diffs into scrubbed, numbered lines.
package diff

import "precedent/internal/scrub"

// File is the change to one file. A queued review stores it as JSON.
//
// A path appears more than once when the diff holds several commits, or when
// a file became a link. A change of name or mode alone has no hunks.
type File struct {
	// Path is the new name, or the old one of a deleted file.
	Path string `json:"path"`
	// OldPath is set for a rename or a copy.
	OldPath string `json:"old_path,omitempty"`
	// Aliases are the other names under which the diff shows this file's content,
	// such as the old side of a plain diff. Never-send rules go by those too.
	Aliases []string `json:"aliases,omitempty"`
	Deleted bool     `json:"deleted,omitempty"`
	Binary  bool     `json:"binary,omitempty"`
	// Missing says that the diff tells of a change, and does not hold it.
	Missing bool `json:"missing,omitempty"`
	// Recoded says that the diff was not UTF-8, so text beyond ASCII may be misread.
	Recoded bool   `json:"recoded,omitempty"`
	Hunks   []Hunk `json:"hunks,omitempty"`
}

// Hunk is one run of changed lines with its context.
type Hunk struct {
	// Section is what follows the second "@@": usually the enclosing function.
	Section scrub.Text `json:"section,omitzero"`
	// OldStart and NewStart are the header's numbers. They alone place a side
	// that has no lines.
	OldStart int    `json:"old_start,omitempty"`
	NewStart int    `json:"new_start,omitempty"`
	Lines    []Line `json:"lines"`
}

// Text writes h as a diff does, with its header and markers and no final newline.
func (h Hunk) Text() scrub.Text {
	oldStart, oldCount := h.extent(h.OldStart, func(l Line) int { return l.Old })
	newStart, newCount := h.extent(h.NewStart, func(l Line) int { return l.New })
	parts := make([]scrub.Text, 0, 2*len(h.Lines)+3)
	parts = append(parts, scrub.Sprintf("@@ -%d,%d +%d,%d @@", oldStart, oldCount, newStart, newCount))
	if !h.Section.IsZero() {
		parts = append(parts, scrub.Const(" "), h.Section)
	}
	for _, line := range h.Lines {
		marker := scrub.Const("\n ")
		switch line.Op {
		case Added:
			marker = scrub.Const("\n+")
		case Removed:
			marker = scrub.Const("\n-")
		}
		parts = append(parts, marker, line.Text)
	}
	return scrub.Join(parts, "")
}

// Only returns the runs of h's lines that keep accepts, each as a hunk.
func (h Hunk) Only(keep func(Line) bool) (parts []Hunk) {
	open := false
	for _, line := range h.Lines {
		kept := keep(line)
		if kept && !open {
			parts = append(parts, Hunk{})
		}
		if open = kept; kept {
			parts[len(parts)-1].Lines = append(parts[len(parts)-1].Lines, line)
		}
	}
	return parts
}

// extent measures one side from its lines, so that a part of a hunk gets a true header.
func (h Hunk) extent(fallback int, number func(Line) int) (start, count int) {
	start = fallback
	for _, line := range h.Lines {
		if n := number(line); n > 0 {
			if count == 0 {
				start = n
			}
			count++
		}
	}
	return start, count
}

// Op is what a diff does to a line.
type Op string

// The operations, as a diff writes them.
const (
	Context Op = " "
	Added   Op = "+"
	Removed Op = "-"
)

// Line is one line of a hunk, without its marker or line ending.
type Line struct {
	Op   Op         `json:"op"`
	Old  int        `json:"old,omitempty"` // 0 for an added line
	New  int        `json:"new,omitempty"` // 0 for a removed line
	Text scrub.Text `json:"text"`
}
