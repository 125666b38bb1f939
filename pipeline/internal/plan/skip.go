// Package plan decides what of a diff goes to the model, and in which calls.
package plan

import (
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

// Skip says why a file is not worth a model's time, or "" if it is. It goes by
// name and never by a "generated" comment, which any author could add.
func Skip(file diff.File) string {
	switch {
	case file.Binary:
		return "binary file"
	case file.Deleted:
		return "deleted"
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
