package review

import (
	"path"
	"slices"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/prompt"
)

// FileReader returns a file of one revision, and whether it exists.
type FileReader func(path string) ([]byte, bool, error)

const (
	// maxGuidelineLookups bounds the requests to the forge.
	maxGuidelineLookups = 16
	maxGuidelineBytes   = 32 << 10
)

// ReadGuidelines reads a repo's own rules from the revision before the
// change, so that a change cannot rewrite the rules that it is judged by.
func (o *Order) ReadGuidelines(base FileReader, privacy config.Privacy) error {
	privacy = o.Team.Narrow(privacy)
	files := slices.DeleteFunc(o.Team.Heeded(o.Files), func(file diff.File) bool { return Withheld(privacy, file) })
	if len(files) == 0 {
		return nil
	}
	var found []prompt.Excerpt
	for _, name := range guidelinePaths(files) {
		if privacy.Withholds(name) {
			continue
		}
		content, ok, err := base(name)
		if err != nil && !fault.Is(err, fault.InputTooLarge) {
			return err
		}
		// Scrubbed before it is cut, as half a credential is not recognised.
		text := scrub.Clean(string(content)).Truncate(maxGuidelineBytes).TrimSpace()
		if ok && !text.IsZero() && !slices.ContainsFunc(found, func(e prompt.Excerpt) bool { return e.Code == text }) {
			found = append(found, prompt.Excerpt{Path: name, Code: text})
		}
	}
	o.Guidelines = found
	return nil
}

// guidelinePaths lists the usual files at the root, then the AGENTS.md of each
// folder above a changed file.
func guidelinePaths(files []diff.File) []string {
	paths := []string{"AGENTS.md", "REVIEW.md", "CLAUDE.md", ".github/copilot-instructions.md", "CONTRIBUTING.md"}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "." && dir != "/" && len(paths) < maxGuidelineLookups; dir = path.Dir(dir) {
			if name := dir + "/AGENTS.md"; !slices.Contains(paths, name) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}
