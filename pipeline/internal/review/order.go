package review

import (
	"io"
	"path"
	"slices"

	"precedent/internal/config"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/excerpt"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/team"
)

// Order is a request as it waits in the database.
type Order struct {
	Files      []diff.File      `json:"files,omitempty"` // none for a pull request
	Guidelines []prompt.Excerpt `json:"guidelines,omitempty"`
	Team       team.Settings    `json:"team,omitzero"`
	// Commits holds the messages of the change's commits, oldest first.
	Commits []scrub.Text `json:"commits,omitempty"`
	// Enclosing holds, by path, the definitions around the edits, as the change leaves them.
	Enclosing map[string][]excerpt.Definition `json:"enclosing,omitempty"`
	Linted    bool                            `json:"linted,omitempty"`
	// Linters names the tools that ran, whether or not they found anything.
	Linters  []string      `json:"linters,omitempty"`
	Lint     []LintFinding `json:"lint,omitempty"`
	Remember bool          `json:"remember,omitempty"`
	// Incremental leaves out what the pull request's last review has read.
	Incremental bool `json:"incremental,omitempty"`
	// Notices say what went amiss, or was left out, while the change was read.
	Notices []scrub.Text `json:"notices,omitempty"`
}

// notice adds a line once.
func (o *Order) notice(line scrub.Text) {
	if !slices.Contains(o.Notices, line) {
		o.Notices = append(slices.Clip(o.Notices), line)
	}
}

// ReadDiff takes the change from a diff. Call it after ReadLint: of a never-send
// file it keeps only the lines that a linter points at, so nothing can read or store the rest.
func (o *Order) ReadDiff(r io.Reader, privacy config.Privacy) (err error) {
	privacy = o.Team.Narrow(privacy)
	o.Files, err = diff.Parse(r)
	for i, file := range o.Files {
		if !Withheld(privacy, file) {
			continue
		}
		lint := slices.DeleteFunc(slices.Clone(o.Lint), func(f LintFinding) bool { return path.Base(f.File) != path.Base(file.Path) })
		o.Files[i].Hunks = nil
		for _, hunk := range file.Hunks {
			o.Files[i].Hunks = append(o.Files[i].Hunks, hunk.Only(func(line diff.Line) bool {
				return slices.ContainsFunc(lint, func(f LintFinding) bool { return 0 < f.Line && f.Line <= line.New && line.New <= f.EndLine })
			})...)
		}
	}
	return err
}

// Withheld reports whether a file must not reach a provider. That includes a file
// that was compared with or renamed from a never-send one, whose content its diff shows.
func Withheld(privacy config.Privacy, file diff.File) bool {
	return privacy.Withholds(file.Path) || file.OldPath != "" && privacy.Withholds(file.OldPath) || slices.ContainsFunc(file.Aliases, privacy.Withholds)
}
