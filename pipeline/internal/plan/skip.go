// Package plan decides what of a diff goes to the model, and in which calls.
package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"precedent/pipeline/internal/diff"
)

var (
	lockFiles = []string{
		"Cargo.lock", "Gemfile.lock", "Pipfile.lock", "bun.lock", "composer.lock", "flake.lock", "go.sum",
		"package-lock.json", "pixi.lock", "pnpm-lock.yaml", "poetry.lock", "uv.lock", "yarn.lock",
	}
	minified = []string{".min.js", ".min.css", ".js.map", ".css.map"}
)

// NotInDiff is the reason for a file that is worth a review, and cannot have one.
const NotInDiff = "the diff names it but lacks its content: use diff -ruN, or resolve the conflict"

// Skip says why a file is not worth a model's time, or "" if it is. It goes by
// name and never by a "generated" comment, which any author could add.
func Skip(file diff.File) string {
	switch {
	case file.Binary:
		return "binary file"
	case file.Deleted:
		return "deleted"
	case file.Missing:
		return cmp.Or(SkipByName(file.Path), NotInDiff)
	case len(file.Hunks) == 0 && file.OldPath != "":
		return "moved or copied from " + file.OldPath + " with no change"
	case len(file.Hunks) == 0:
		return "no lines changed"
	}
	return SkipByName(file.Path)
}

// SkipByName is Skip for a file of which only the name is known.
func SkipByName(name string) string {
	switch base := path.Base(name); {
	case slices.Contains(lockFiles, base):
		return "lock file"
	case slices.ContainsFunc(minified, func(suffix string) bool { return strings.HasSuffix(base, suffix) }):
		return "minified file"
	}
	return ""
}

// outputLines is how much of a notebook cell's output a model is shown.
const outputLines = 12

// WithoutOutputs cuts short what a notebook's cells printed: tables and plots
// can take thousands of lines, and nobody wrote them.
func WithoutOutputs(file diff.File) diff.File {
	if path.Ext(file.Path) != ".ipynb" {
		return file
	}
	var hunks []diff.Hunk
	for _, hunk := range file.Hunks {
		deeper, shown := "", 0 // the indentation of what is inside "outputs", while there
		hunks = append(hunks, hunk.Only(func(line diff.Line) bool {
			text := line.Text.String()
			if deeper != "" && strings.HasPrefix(text, deeper) {
				shown++
				return shown <= outputLines
			}
			deeper, shown = "", 0
			if indent, opens := strings.CutSuffix(text, `"outputs": [`); opens && strings.TrimSpace(indent) == "" {
				deeper = indent + " "
			}
			return true
		})...)
	}
	file.Hunks = hunks
	return file
}
