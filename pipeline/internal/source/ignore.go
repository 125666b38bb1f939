package source

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// ignoreFile is read as .gitignore is, as ripgrep reads it, and also covers
// files that git tracks.
const ignoreFile = ".ignore"

// ignores are the patterns in force in a folder, its parents' first.
type ignores []gitignore.Pattern

// with adds the patterns of an ignore file in folder, which is "." at the top.
func (ig ignores) with(folder, text string) ignores {
	var domain []string
	if folder != "." {
		domain = strings.Split(folder, "/")
	}
	ig = slices.Clip(ig)
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			ig = append(ig, gitignore.ParsePattern(line, domain))
		}
	}
	return ig
}

func (ig ignores) cover(name string, isFolder bool) bool {
	return len(ig) > 0 && gitignore.NewMatcher(ig).Match(strings.Split(name, "/"), isFolder)
}

// isToolFolder names what a plain folder holds for its tools, and nobody searches.
func isToolFolder(name string) bool {
	switch path.Base(name) {
	case ".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".venv", ".tox", ".mypy_cache", ".gradle":
		return true
	}
	return false
}
