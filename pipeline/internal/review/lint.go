package review

import (
	"cmp"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/anchor"
	"precedent/pipeline/internal/sarif"
)

// LintFinding is a linter's finding that has yet to be placed.
type LintFinding struct {
	finding.Finding
	Linter string `json:"linter,omitempty"`
	// Paths are the files that File may mean, once that has been worked out.
	Paths []string `json:"paths,omitempty"`
	// Guessed says that Paths rests on little more than a file's last name.
	Guessed bool `json:"guessed,omitempty"`
	// Failure says that this is no finding: the linter could not check the file.
	// One that names no file is about those in its message or, if Fatal, about all.
	Failure bool `json:"failure,omitempty"`
	Fatal   bool `json:"fatal,omitempty"`
}

// ReadLint takes a linter's findings from its SARIF log.
func (o *Order) ReadLint(r io.Reader) error {
	log, err := sarif.Read(r)
	// A finding with no Linter is the model's.
	named := func(tool string) string { return cmp.Or(tool, "the linter") }
	o.Linted = true
	for _, tool := range log.Tools {
		o.Linters = append(o.Linters, named(tool))
	}
	for _, result := range log.Results {
		if !result.Suppressed {
			o.Lint = append(o.Lint, LintFinding{Linter: named(result.Tool), Finding: finding.Finding{
				File: result.Path, Line: result.Line, EndLine: result.EndLine,
				Severity: result.Severity, Category: finding.Category(result.Rule),
				Title:     scrub.Clean(strings.Trim(result.Tool+": "+result.Rule, ": ")),
				Rationale: result.Message, QuotedCode: result.Snippet, SuggestedPatch: result.Fix,
			}})
		}
	}
	for _, failure := range log.Failures {
		o.Lint = append(o.Lint, LintFinding{
			Linter: named(failure.Tool), Failure: true, Fatal: failure.Fatal,
			Finding: finding.Finding{File: failure.Path, Rationale: failure.Message},
		})
	}
	return err
}

// readLint notes the files that the linters could not check, and returns their findings with their Paths.
func (c *collector) readLint(lint []LintFinding) (findings []LintFinding) {
	changed := make([]string, len(c.files))
	for i, file := range c.files {
		changed[i] = file.Path
	}
	lint = slices.Clone(lint)
	c.result.Stats.LinterWarning = ""
	if lost := locate(lint, changed, nil); len(lost) > 0 && len(changed) > 0 {
		c.result.Stats.LinterWarning = scrub.Sprintf("no path that %s gave, such as %s, is in the change; if that is a surprise, run the review in the folder where the linter ran",
			lost[0].Linter, lost[0].File).String()
	}
	for _, f := range lint {
		if !f.Failure {
			findings = append(findings, f)
			continue
		}
		files := f.Paths
		if f.File == "" {
			if files = mentioned(f.Rationale.String(), changed); files == nil && f.Fatal {
				files = changed
			}
		}
		c.unchecked(f, files)
	}
	return findings
}

func (c *collector) unchecked(f LintFinding, files []string) {
	why := scrub.Sprintf("%s could not check it: %s", f.Linter, scrub.Shorten(f.Rationale, 200))
	for _, file := range files {
		c.unlinted[file] = strings.Join(strings.Fields(why.String()), " ")
	}
}

// mentioned returns the files that a message names.
func mentioned(message string, files []string) (named []string) {
	for word := range strings.FieldsFuncSeq(message, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`:,()", r) }) {
		for _, file := range files {
			if strings.HasSuffix("/"+strings.TrimSuffix(word, "."), "/"+file) {
				named = append(named, file)
			}
		}
	}
	return named
}

// syntaxRule matches the rules under which linters report a file that they could not parse.
var syntaxRule = regexp.MustCompile(`^(e999|typecheck|invalid-syntax|(.*-)?(syntax|parse|parsing)-?error|lint-syntax)$`)

// addLinted places a linter's finding by its lines. If it is about a changed
// file and its lines cannot be trusted, it is kept without a place.
func (c *collector) addLinted(f LintFinding) {
	var doubted string
	for _, file := range f.Paths {
		if !c.changes(file) {
			continue
		}
		place, inDiff := anchor.Lines(c.files, file, f.Line, f.EndLine)
		// Linters count the lines of a notebook's code, and a diff those of its JSON.
		numbered := f.Line > 0 && path.Ext(file) != ".ipynb"
		if !place.Whole {
			f.SuggestedPatch = scrub.Text{} // it replaces lines that the diff does not show
		}
		switch {
		case numbered && !inDiff:
			if syntaxRule.MatchString(f.Category) {
				c.unchecked(f, []string{file})
			}
			continue
		case f.QuotedCode.IsZero() && numbered && !f.Guessed && len(f.Paths) == 1,
			!f.QuotedCode.IsZero() && inDiff && snippetAgrees(place, f.QuotedCode):
			f.QuotedCode = cmp.Or(f.QuotedCode, place.Code)
			c.add(Finding{Finding: f.Finding, Linter: f.Linter}, place)
			return
		}
		// The lines are those of another version of the file, or there are none.
		f.SuggestedPatch = scrub.Text{}
		if place, ok := anchor.Place(c.files, file, f.QuotedCode, f.Line); ok && !place.Removed {
			c.add(Finding{Finding: f.Finding, Linter: f.Linter}, place)
			return
		}
		doubted = file
	}
	if doubted == "" {
		c.result.Stats.Dropped++
		return
	}
	if !f.Guessed && len(f.Paths) == 1 {
		f.File = doubted
	}
	c.addUnplaced(Finding{Finding: f.Finding, Linter: f.Linter})
}

// snippetAgrees allows for a snippet that is a part of the lines or takes in their neighbours,
// and for lines that have lost a credential which the snippet may still show in part.
func snippetAgrees(place anchor.Placement, snippet scrub.Text) bool {
	lines, flagged := finding.Bare(place.Code), finding.Bare(snippet)
	return strings.Contains(lines, flagged) || strings.Contains(lines, scrub.Placeholder) ||
		strings.Contains(flagged, lines) && (!place.Whole || len(lines) > len("});"))
}
