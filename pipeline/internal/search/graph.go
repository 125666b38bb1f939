package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/symbols"
)

// degree is how connected a definition is.
type degree struct {
	// callers counts the calls that can only mean it, and mentions every reference by its name.
	callers, mentions int
}

func degreeLookups(name string) []codeindex.Term {
	return []codeindex.Term{codeindex.NameTerm(name), codeindex.MentionTerm(name)}
}

// degreeOf works from postings alone. A call counts where no other definition
// of the name is as near to it.
func degreeOf(index *codeindex.Reader, d definition) (g degree) {
	folder := folderOf(index.Files[d.file].Path)
	var rivals, inFolder, inFile int
	for _, p := range index.Postings(codeindex.NameTerm(d.Name)) {
		if i, kind, _ := p.Name(); (site{p.File(), i}) == d.site || kind.Callable() != d.Kind.Callable() {
			continue
		}
		if rivals++; p.File() == d.file {
			inFile++
		}
		if folderOf(index.Files[p.File()].Path) == folder {
			inFolder++
		}
	}
	for _, p := range index.Postings(codeindex.MentionTerm(d.Name)) {
		calls, all := p.Mention()
		g.mentions += all
		if rivals == 0 || inFile == 0 && p.File() == d.file || inFolder == 0 && folderOf(index.Files[p.File()].Path) == folder {
			g.callers += calls
		}
	}
	return g
}

func folderOf(name string) string { return name[:strings.LastIndexByte(name, '/')+1] }

// maxDefinitions bounds the outlines read for one name, such as String.
const maxDefinitions = 2000

// loadDefinitions returns the definitions that the terms list, at most limit for each.
func loadDefinitions(ctx context.Context, index *codeindex.Reader, terms []codeindex.Term, limit int) ([][]definition, error) {
	if err := index.LoadPostings(ctx, terms); err != nil {
		return nil, err
	}
	var files []int
	found := make([][]definition, len(terms))
	for i, term := range terms {
		for _, p := range index.Postings(term) {
			n, _, _ := p.Name()
			found[i] = append(found[i], definition{site: site{p.File(), n}})
		}
		slices.SortFunc(found[i], func(a, b definition) int {
			return cmp.Or(compareFiles(index, a.file, b.file), cmp.Compare(a.index, b.index))
		})
		found[i] = found[i][:min(limit, len(found[i]))]
		for _, d := range found[i] {
			files = append(files, d.file)
		}
	}
	if err := index.LoadOutlines(ctx, files, false); err != nil {
		return nil, err
	}
	for _, list := range found {
		for i, d := range list {
			list[i].Definition = index.Outline(d.file).Definitions[d.index]
		}
	}
	return found, nil
}

// compareFiles puts the team's own code before its tests and what it generates.
func compareFiles(index *codeindex.Reader, a, b int) int {
	const lesser = codeindex.Test | codeindex.Generated
	return cmp.Or(cmp.Compare(index.Files[a].Traits&lesser, index.Files[b].Traits&lesser), cmp.Compare(a, b))
}

// mention is a reference, with what holds it.
type mention struct {
	// file is -1 for one that a change adds.
	file int
	path string
	symbols.Reference
	// within is the enclosing definition; its Name is "" at the top of a file.
	within     definition
	confidence string
}

func mentionAt(index *codeindex.Reader, file int, r symbols.Reference) mention {
	m, outline := mention{file: file, path: index.Files[file].Path, Reference: r}, index.Outline(file)
	if i := outline.Enclosing(r.Line); i >= 0 {
		m.within = definition{site{file, i}, outline.Definitions[i]}
	}
	return m
}

// findMentions returns the references to a name in at most maxFiles files, and
// whether those were all. If only is not nil, it keeps the references that may
// mean a definition for which only is true.
func findMentions(ctx context.Context, index *codeindex.Reader, name string, only func(definition) bool, maxFiles int) (found []mention, whole bool, err error) {
	if err := index.LoadPostings(ctx, degreeLookups(name)); err != nil {
		return nil, false, err
	}
	lists, err := loadDefinitions(ctx, index, []codeindex.Term{codeindex.NameTerm(name)}, min(maxDefinitions, 2*maxFiles))
	if err != nil {
		return nil, false, err
	}
	defined := slices.DeleteFunc(lists[0], func(d definition) bool { return d.Name != name })
	files := mentioningFiles(index, name, slices.DeleteFunc(slices.Clone(defined), func(d definition) bool { return only == nil || !only(d) }))
	whole, files = len(files) <= maxFiles, files[:min(len(files), maxFiles)]
	if err := index.LoadOutlines(ctx, files, true); err != nil {
		return nil, false, err
	}
	for _, file := range files {
		for _, r := range index.Outline(file).References {
			if r.Name != name {
				continue
			}
			m := mentionAt(index, file, r)
			meant, confidence := resolve(index, m, defined)
			if m.confidence = confidence; only == nil || slices.ContainsFunc(meant, only) {
				found = append(found, m)
			}
		}
	}
	return found, whole, nil
}

// mentioningFiles puts first the files in the same folder as one of the definitions.
func mentioningFiles(index *codeindex.Reader, name string, near []definition) (files []int) {
	folders := map[string]bool{}
	for _, d := range near {
		folders[folderOf(index.Files[d.file].Path)] = true
	}
	for _, p := range index.Postings(codeindex.MentionTerm(name)) {
		files = append(files, p.File())
	}
	slices.SortFunc(files, func(a, b int) int {
		return cmp.Or(compareBools(folders[folderOf(index.Files[b].Path)], folders[folderOf(index.Files[a].Path)]), compareFiles(index, a, b))
	})
	return files
}

// callsIn returns the first call of each name in a definition, whose file's references must be loaded.
func callsIn(index *codeindex.Reader, d definition) (calls []mention) {
	seen := map[name]bool{}
	for _, r := range index.Outline(d.file).References {
		if key := (name{r.Qualifier, r.Name}); r.Call && d.Line <= r.Line && r.Line <= d.EndLine && !seen[key] {
			seen[key], calls = true, append(calls, mentionAt(index, d.file, r))
		}
	}
	return calls
}
