package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"precedent/pipeline"
)

// Index adds what `index` did.
func Index(p *Page, r pipeline.IndexResult) {
	if !r.Published() {
		p.Line("%s: queued as task %d; `precedent status` shows its progress.", Bold.Of(r.Repo), r.TaskID)
		return
	}
	at := ""
	if r.Commit != "" {
		at = fmt.Sprintf(" at %.12s", r.Commit)
	}
	p.Line("%s: indexed %s%s: %d added, %d changed, %d removed.", Bold.Of(r.Repo), Count(r.Files, "file"), at, r.Added, r.Changed, r.Removed)
	var parsed, plain, lacking, skipped []string
	for _, l := range r.Languages {
		if l.Parsed > 0 {
			parsed = append(parsed, fmt.Sprintf("%s %d", l.Name, l.Parsed))
		}
		if l.Parsed < l.Files {
			plain = append(plain, fmt.Sprintf("%s %d", l.Name, l.Files-l.Parsed))
		}
		if l.NeedsCgo {
			lacking = append(lacking, l.Name)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(r.Skipped)) {
		skipped = append(skipped, fmt.Sprintf("%s %d", strings.ReplaceAll(reason, "_", "-"), r.Skipped[reason]))
	}
	list := func(label string, items []string) {
		if len(items) > 0 {
			p.Line("  %s %s", Dim.Of(label), strings.Join(items, ", "))
		}
	}
	list("with symbols:", parsed)
	list("as text only:", plain)
	if r.Tests+r.Generated > 0 {
		p.Line("  %s tests %d, generated %d", Dim.Of("ranked lower:"), r.Tests, r.Generated)
	}
	list("skipped:     ", skipped)
	if r.Commits > 0 {
		p.Line("  %s %s", Dim.Of("history:     "), Count(r.Commits, "commit message"))
	}
	if r.Embedded > 0 {
		p.Line("  %s %s", Dim.Of("embedded:    "), Count(r.Embedded, "chunk"))
	}
	if len(lacking) > 0 {
		p.Line("%s this build has no cgo, so it finds no symbols in %s. Build it with CGO_ENABLED=1 and a C compiler.",
			Yellow.Of("note:"), strings.Join(lacking, ", "))
	}
	if why := cmp.Or(r.VectorsError, r.Error); why != nil {
		p.Line("%s text and symbol search are ready, but vectors are missing.", Yellow.Of("note:"))
		p.cause(why)
	}
}

// Search adds a page of search results.
func Search(p *Page, a pipeline.SearchAnswer) {
	if !a.Index.Exists {
		return
	}
	for _, r := range a.Results {
		name := ""
		if r.Symbol != nil {
			name = "  " + r.Symbol.QualifiedName
		}
		p.Line("%s%s  %s", Cyan.Of(lineRange(r.Path, r.Line, r.EndLine)), Bold.Of(name), Dim.Of(r.Reason))
		p.snippet(r)
	}
	if len(a.Results) == 0 {
		p.Line("Nothing found.")
	}
	summary := fmt.Sprintf("%s, confidence %s", strings.ReplaceAll(a.Intent, "_", " "), a.Confidence)
	if a.Page != nil && a.Page.More {
		summary += fmt.Sprintf("; more with --offset %d", *a.Page.NextOffset)
	}
	p.Line("%s", Dim.Of(summary))
	for _, command := range a.Suggestions {
		p.Line("%s %s", Dim.Of("try:"), command)
	}
	for _, note := range a.Notes {
		p.Line("%s %s", Yellow.Of("note:"), note)
	}
	p.staleness(a.Index)
}

func (p *Page) snippet(r pipeline.SearchResult) {
	number, folds := r.Line, r.Folded
	for _, line := range r.Snippet.Lines() {
		switch {
		case r.Outline:
			p.Line("       %s", line)
		case len(folds) > 0 && folds[0].Line == number:
			p.Line("%s", Dim.Of("    ⋮  "+Count(folds[0].EndLine-number+1, "line")))
			number, folds = folds[0].EndLine+1, folds[1:]
		default:
			p.Line("%s  %s", Dim.Of(fmt.Sprintf("%5d", number)), line)
			number++
		}
	}
	if !r.Snippet.IsZero() {
		p.Line("")
	}
}

func lineRange(path string, line, endLine int) string {
	if endLine > line {
		return fmt.Sprintf("%s:%d-%d", path, line, endLine)
	}
	return fmt.Sprintf("%s:%d", path, line)
}

func (p *Page) staleness(state pipeline.IndexState) {
	if state.ChangedFiles > 0 {
		p.Line("%s %s changed since the index was built; run `precedent index`.", Yellow.Of("note:"), Count(state.ChangedFiles, "file"))
	}
}

// Symbols adds a list of definitions.
func Symbols(p *Page, a pipeline.SymbolAnswer) {
	if !a.Index.Exists {
		return
	}
	for _, d := range a.Symbols {
		facts := d.Kind
		if d.Callers > 0 {
			facts += ", " + Count(d.Callers, "caller")
		} else if d.References > 0 {
			facts += ", ~" + Count(d.References, "reference")
		}
		p.Line("%s  %s  %s", Cyan.Of(lineRange(d.Path, d.Line, d.EndLine)), Bold.Of(d.QualifiedName), Dim.Of(facts))
		p.Line("    %s", d.Signature)
	}
	p.listEnd(len(a.Symbols) == 0, "No definition of "+a.Name+".", a.More)
	p.staleness(a.Index)
}

// Refs adds a list of the places where a name is used.
func Refs(p *Page, a pipeline.RefsAnswer) {
	if !a.Index.Exists {
		return
	}
	for _, site := range a.Sites {
		facts := site.Kind
		if site.Within != "" {
			facts += " in " + site.Within
		}
		if site.Confidence != "extracted" {
			facts += ", " + site.Confidence
		}
		p.Line("%s  %s  %s", Cyan.Of(lineRange(site.Path, site.Line, 0)), site.Code, Dim.Of("("+facts+")"))
	}
	p.listEnd(len(a.Sites) == 0, "No reference to "+a.Name+".", a.More)
	if unparsed := a.Coverage.Unparsed; len(unparsed) > 0 {
		p.Line("%s the name also occurs in %s files, which are indexed as text only; `precedent search` finds those.",
			Yellow.Of("note:"), strings.Join(unparsed, ", "))
	}
	p.staleness(a.Index)
}

func (p *Page) listEnd(empty bool, nothing string, more bool) {
	if empty {
		p.Line("%s", nothing)
	}
	if more {
		p.Line("%s", Dim.Of("There are more; raise --limit, or qualify the name."))
	}
}
