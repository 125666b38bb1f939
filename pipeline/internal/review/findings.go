package review

import (
	"slices"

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
	// Unverified says that the finding was to be verified, and was not.
	Unverified bool `json:"unverified,omitempty"`
	// After is set if the same code stands more than once. It holds the line
	// before this one, by which a later push tells the finding from its twin.
	After *scrub.Text `json:"after,omitempty"`
}

func (f *Finding) moveTo(place anchor.Placement) {
	f.File, f.Line, f.EndLine, f.Removed, f.Adrift = place.File, place.Line, place.EndLine, place.Removed, false
	f.RemovedAt = place.RemovedAt
}

// collector gathers a review's findings: placed in the diff, each once.
type collector struct {
	files []diff.File
	// sendable are the files on which a model's finding may land.
	sendable []diff.File
	// unlinted says why a linter could not check a file.
	unlinted map[string]string
	result   *Result
	// carried is how many of the findings come from before this pass.
	carried int
	// twinned holds the fingerprints that were raised on the same code in two places, and are now one finding.
	twinned []string
}

func (c *collector) changes(path string) bool { return holds(c.files, path) }

func holds(files []diff.File, path string) bool {
	return slices.ContainsFunc(files, func(file diff.File) bool { return file.Path == path })
}

// carry keeps the earlier findings whose code is still in the change, and marks
// the rest as fixed. If a linter has run again, its old findings count as fixed
// unless it reports them again: an unused import is mended by a change elsewhere.
func (c *collector) carry(earlier Result, ch Change) {
	c.result.Fixed = slices.Clone(earlier.Fixed)
	for _, f := range earlier.Findings {
		place, ok := c.findAgain(f)
		relinted := f.Linter != "" && slices.Contains(ch.Linters, f.Linter) && c.unlinted[f.File] == ""
		withheld := c.changes(f.File) && !holds(c.sendable, f.File)
		switch {
		case withheld && f.Linter == "":
			continue // from before the file was never-send
		case ok && !relinted:
			if f.moveTo(place); place.Repeated && f.After == nil {
				f.SuggestedPatch = scrub.Text{}
			}
		case ok && f.Linter == byRules && place.Code == f.QuotedCode:
			continue // Nothing was fixed. Its rule makes it again, unless that has been retired or edited.
		case ch.lacksDiff(f.File), withheld && !relinted:
			f.Adrift = true
		default:
			c.result.Fixed = append(c.result.Fixed, f.Finding)
			continue
		}
		c.result.Findings = append(c.result.Findings, f)
	}
}

// findAgain returns where the code of an earlier finding stands now.
func (c *collector) findAgain(f Finding) (anchor.Placement, bool) {
	places := slices.DeleteFunc(anchor.Places(c.files, f.File, f.QuotedCode), func(p anchor.Placement) bool {
		// Flagged code that is now being deleted is fixed, though the diff still shows it.
		return p.Removed != f.Removed || !sameCode(p.Code, f.QuotedCode) || f.After != nil && p.Previous() != *f.After
	})
	if len(places) == 0 {
		return anchor.Placement{}, false
	}
	distance := func(p anchor.Placement) int {
		if p.Context == f.Context {
			return -1
		}
		return max(p.Line-f.Line, f.Line-p.Line)
	}
	return slices.MinFunc(places, func(a, b anchor.Placement) int { return distance(a) - distance(b) }), true
}

func sameCode(a, b scrub.Text) bool { return finding.Bare(a) == finding.Bare(b) }

// addUnplaced keeps a finding that no line could be found for.
func (c *collector) addUnplaced(f Finding) {
	if f.Linter != "" {
		if f.Line > 0 {
			f.Rationale = scrub.Sprintf("%s (at the linter's line %d)", f.Rationale, f.Line)
		}
		if !holds(c.sendable, f.File) {
			f.QuotedCode = scrub.Text{}
		}
	}
	f.Line, f.EndLine, f.SuggestedPatch, f.Category = 0, 0, scrub.Text{}, finding.Category(f.Category)
	f.Fingerprint = finding.Fingerprint(f.File, f.Category, f.Rationale)
	if at := slices.IndexFunc(c.result.Unplaced, func(known Finding) bool { return known.Fingerprint == f.Fingerprint }); at >= 0 {
		// Of two, the more severe stays, or a gate could pass.
		if f.Severity.Rank() > c.result.Unplaced[at].Severity.Rank() {
			c.result.Unplaced[at] = f
		}
		c.result.Stats.Duplicates++
		return
	}
	c.result.Unplaced = append(c.result.Unplaced, f)
}

func (c *collector) add(raw Finding, place anchor.Placement) {
	f := raw
	f.moveTo(place)
	f.QuotedCode, f.Context, f.SuggestedPatch = place.Code, place.Context, scrub.Text{}
	if patch, ok := anchor.Suggestion(place, raw.QuotedCode, raw.SuggestedPatch); ok {
		f.SuggestedPatch = patch
	}
	if place.Repeated {
		f.After = new(place.Previous())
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
		if !requoted && known.Line != f.Line {
			c.twinned = append(c.twinned, f.Fingerprint)
		}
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
	for _, list := range [][]Finding{c.result.Findings, c.result.Unplaced} {
		slices.SortStableFunc(list, func(a, b Finding) int { return finding.Compare(a.Finding, b.Finding) })
	}
}
