// Package team reads .precedent.toml, in which a repo's team sets up its own reviews.
//
// The file can only narrow what the operator allows. A mistake in it costs the
// setting that it is in, and no other.
package team

import (
	"slices"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// File is where the settings stand, from the top of a repo.
const File = ".precedent.toml"

// Settings is what the file says. A queued review stores it as JSON.
type Settings struct {
	Ignore    []string `json:"ignore,omitempty"`
	NeverSend []string `json:"never_send,omitempty"`
	// SendNothing is set if never_send could not be made out. It may have meant any file.
	SendNothing bool             `json:"send_nothing,omitempty"`
	MinSeverity finding.Severity `json:"min_severity,omitempty"`
	// MaxComments is nil unless the team has lowered the limit.
	MaxComments  *int          `json:"max_comments,omitempty"`
	Language     scrub.Text    `json:"language,omitzero"`
	Instructions []Instruction `json:"instructions,omitempty"`
}

// Instruction is what the team asks of the review of some files. With no Paths it is for all.
type Instruction struct {
	Paths []string   `json:"paths,omitempty"`
	Text  scrub.Text `json:"text"`
}

// Narrow adds the team's never-send files to the operator's.
func (s Settings) Narrow(privacy config.Privacy) config.Privacy {
	privacy.NeverSend = slices.Concat(privacy.NeverSend, s.NeverSend)
	if s.SendNothing {
		privacy.NeverSend = append(privacy.NeverSend, "**")
	}
	return privacy
}

// Ignores reports whether the team wants no review of a file.
func (s Settings) Ignores(path string) bool { return config.Covers(s.Ignore, path) }

// Heeded leaves out the files that the team ignores.
func (s Settings) Heeded(files []diff.File) []diff.File {
	return slices.DeleteFunc(slices.Clone(files), func(file diff.File) bool { return s.Ignores(file.Path) })
}

// BelowFloor reports whether a finding is too slight for the team.
func (s Settings) BelowFloor(f finding.Finding) bool { return f.Severity.Rank() < s.MinSeverity.Rank() }

// InstructionsFor returns the instructions for some files, each with only the globs that match one.
func (s Settings) InstructionsFor(files []diff.File) (kept []Instruction) {
	for _, in := range s.Instructions {
		matching := slices.DeleteFunc(slices.Clone(in.Paths), func(glob string) bool {
			return !slices.ContainsFunc(files, func(file diff.File) bool { return config.Covers([]string{glob}, file.Path) })
		})
		if len(matching) > 0 || len(in.Paths) == 0 {
			kept = append(kept, Instruction{Paths: matching, Text: in.Text})
		}
	}
	return kept
}
