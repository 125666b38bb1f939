package review

import (
	"io"
	"slices"
	"strings"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/sarif"
)

// Order is a request as it waits in the database.
type Order struct {
	Files      []diff.File      `json:"files,omitempty"` // none for a pull request
	Guidelines []prompt.Excerpt `json:"guidelines,omitempty"`
	Linted     bool             `json:"linted,omitempty"`
	// Linters names the tools that ran, whether or not they found anything.
	Linters  []string      `json:"linters,omitempty"`
	Lint     []LintFinding `json:"lint,omitempty"`
	Remember bool          `json:"remember,omitempty"`
	// Incremental leaves out what the pull request's last review has read.
	Incremental bool `json:"incremental,omitempty"`
}

// LintFinding is a linter's finding that has yet to be placed.
type LintFinding struct {
	finding.Finding
	Linter string `json:"linter,omitempty"`
}

// ReadLint takes a linter's findings from its SARIF log.
func (o *Order) ReadLint(r io.Reader) error {
	results, tools, err := sarif.Read(r)
	o.Linted, o.Linters = true, tools
	for _, result := range results {
		if !result.Suppressed {
			o.Lint = append(o.Lint, LintFinding{Linter: result.Tool, Finding: finding.Finding{
				File: result.Path, Line: result.Line, EndLine: result.EndLine,
				Severity: result.Severity, Category: finding.Category(result.Rule), Title: lintTitle(result),
				Rationale: result.Message, QuotedCode: result.Snippet, SuggestedPatch: result.Fix,
			}})
		}
	}
	return err
}

// ReadDiff takes the change from a diff. Call it after ReadLint: the content of a
// never-send file is dropped, and so not stored, unless a linter points into it.
func (o *Order) ReadDiff(r io.Reader, privacy config.Privacy) (err error) {
	o.Files, err = diff.Parse(r)
	for i, file := range o.Files {
		if Withheld(privacy, file) && !slices.ContainsFunc(o.Lint, func(f LintFinding) bool { return pathsAgree(f.File, file.Path) }) {
			o.Files[i].Hunks = nil
		}
	}
	return err
}

// Withheld reports whether a file must not reach a provider. That includes a file
// renamed from a never-send name, whose diff shows the old content.
func Withheld(privacy config.Privacy, file diff.File) bool {
	return privacy.Withholds(file.Path) || file.OldPath != "" && privacy.Withholds(file.OldPath)
}

func lintTitle(result sarif.Result) scrub.Text {
	return scrub.Clean(strings.Trim(result.Tool+": "+result.Rule, ": "))
}
