// Package diff reads unified diffs into scrubbed, numbered lines.
package diff

import "precedent/internal/scrub"

// File is the change to one file. A queued review stores it as JSON.
type File struct {
	// Path is the new name, or the old one of a deleted file.
	Path string `json:"path"`
	// OldPath is set for a rename or a copy.
	OldPath string `json:"old_path,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	Hunks   []Hunk `json:"hunks,omitempty"`
}

// Hunk is one run of changed lines with its context.
type Hunk struct {
	// Section is what follows the second "@@": usually the enclosing function.
	Section scrub.Text `json:"section,omitzero"`
	Lines   []Line     `json:"lines"`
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
