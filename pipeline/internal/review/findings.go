package review

import (
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/anchor"
	"precedent/pipeline/internal/diff"
)

// Finding is a finding with its place in the diff.
type Finding struct {
	finding.Finding
	// Removed says that the lines are numbered as in the old file.
	Removed bool `json:"removed,omitempty"`
	// Adrift says that the file's diff could not be had, so the lines may be stale.
	Adrift bool `json:"adrift,omitempty"`
	// Linter names the tool that raised it, if it was not the model.
	Linter string `json:"linter,omitempty"`
}

func (f *Finding) moveTo(place anchor.Placement) {
	f.File, f.Line, f.EndLine, f.Removed, f.Adrift = place.File, place.Line, place.EndLine, place.Removed, false
}

// collector gathers a review's findings: placed in the diff, each once.
type collector struct {
	files  []diff.File
	result *Result
	// carried is how many of the findings come from before this pass.
	carried int
}

// carry keeps the earlier findings whose code is still in the change, and marks
// the rest as fixed. If a linter has run again, its old findings count as fixed
// unless it reports them again: an unused import is mended by a change elsewhere.
func (c *collector) carry(earlier Result, ch Change) {
	c.result.Fixed = slices.Clone(earlier.Fixed)
	for _, f := range earlier.Findings {
		place, ok := anchor.Place(c.files, f.File, f.QuotedCode)
		relinted := f.Linter != "" && slices.Contains(ch.Linters, f.Linter)
		switch {
		// Flagged code that is now being deleted is fixed, though the diff still shows it.
		case ok && !relinted && place.Removed == f.Removed && sameCode(place.Code, f.QuotedCode):
			f.moveTo(place)
		case ch.lacksDiff(f.File):
			f.Adrift = true
		default:
			c.result.Fixed = append(c.result.Fixed, f.Finding)
			continue
		}
		c.result.Findings = append(c.result.Findings, f)
	}
}

func sameCode(a, b scrub.Text) bool { return finding.Bare(a) == finding.Bare(b) }

// addQuoted places a model's finding by its quoted code.
func (c *collector) addQuoted(f finding.Finding) {
	place, ok := anchor.Place(c.files, f.File, f.QuotedCode)
	c.add(Finding{Finding: f}, place, ok)
}

// addLinted places a linter's finding by its lines, unless its snippet shows
// that they are those of another version of the file.
func (c *collector) addLinted(f LintFinding) {
	// Of two files that both end the linter's path, the longer name is the one meant.
	path := ""
	for _, file := range c.files {
		if pathsAgree(f.File, file.Path) && len(file.Path) > len(path) {
			path = file.Path
		}
	}
	place, ok := anchor.Lines(c.files, path, f.Line, f.EndLine)
	switch {
	case path == "":
		ok = false
	case f.QuotedCode.IsZero():
		f.QuotedCode = place.Code
	case ok && !snippetAgrees(place, f.QuotedCode), f.Line == 0:
		place, ok = anchor.Place(c.files, path, f.QuotedCode)
	}
	c.add(Finding{Finding: f.Finding, Linter: f.Linter}, place, ok && !place.Removed)
}

// snippetAgrees allows for a range that the hunk cuts short, and for lines that
// have lost a credential which the snippet may still show in part.
func snippetAgrees(place anchor.Placement, snippet scrub.Text) bool {
	lines, flagged := finding.Bare(place.Code), finding.Bare(snippet)
	return strings.Contains(lines, flagged) || !place.Whole && strings.Contains(flagged, lines) || strings.Contains(lines, scrub.Placeholder)
}

// pathsAgree reports whether a linter's path, which may be absolute, names a file of the diff.
func pathsAgree(linted, changed string) bool {
	absolute := strings.HasPrefix(linted, "/") || strings.Index(linted, ":/") == 1
	return linted == changed || absolute && strings.HasSuffix(linted, "/"+changed)
}

func (c *collector) add(raw Finding, place anchor.Placement, placed bool) {
	if !placed {
		c.result.Stats.Dropped++
		return
	}
	f := raw
	f.moveTo(place)
	f.QuotedCode, f.Context, f.SuggestedPatch = place.Code, place.Context, scrub.Text{}
	if patch, ok := anchor.Suggestion(place, raw.QuotedCode, raw.SuggestedPatch); ok {
		f.SuggestedPatch = patch
	}
	f.Category = finding.Category(f.Category)
	f.Fingerprint = finding.Fingerprint(f.File, f.Category, f.QuotedCode)

	for i, known := range c.result.Findings {
		// Asked twice, a model may quote a line more or less of the same code.
		requoted := i < c.carried && known.File == f.File && known.Category == f.Category &&
			known.Removed == f.Removed && known.Line <= f.EndLine && f.Line <= known.EndLine
		if known.Fingerprint != f.Fingerprint && !requoted {
			continue
		}
		c.result.Stats.Duplicates++
		if f.Severity.Rank() > known.Severity.Rank() {
			// Take the more severe wording, but keep the fingerprint, which may already be posted.
			kept := &c.result.Findings[i]
			kept.Severity, kept.Title, kept.Rationale = f.Severity, f.Title, f.Rationale
		}
		return
	}
	c.result.Findings = append(c.result.Findings, f)
	c.result.Fixed = slices.DeleteFunc(c.result.Fixed, func(fixed finding.Finding) bool { return fixed.Fingerprint == f.Fingerprint })
}

func (c *collector) sort() {
	slices.SortStableFunc(c.result.Findings, func(a, b Finding) int { return finding.Compare(a.Finding, b.Finding) })
}
