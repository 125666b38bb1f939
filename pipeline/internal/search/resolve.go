package search

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/symbols"
)

// How sure it is that a reference means a definition. Names are resolved when
// asked, not when indexed, so that a change to one file never rewrites another's rows.
const (
	// Extracted: the syntax, or there being no other definition, settles it.
	Extracted = "extracted"
	// Inferred: it is the nearest of several definitions.
	Inferred = "inferred"
	// Ambiguous: only the name agrees.
	Ambiguous = "ambiguous"
)

// resolve narrows the definitions of a mention's name to those that it may mean.
func resolve(index *codeindex.Reader, m mention, defined []definition) (meant []definition, confidence string) {
	if len(defined) == 0 {
		return nil, Extracted
	}
	family := symbols.Family(symbols.Language(m.path))
	pathOf := func(d definition) string { return index.Files[d.file].Path }
	narrow := func(keep func(definition) bool) bool {
		kept := slices.DeleteFunc(slices.Clone(meant), func(d definition) bool { return !keep(d) })
		if len(kept) > 0 {
			meant = kept
		}
		return len(kept) > 0
	}
	sameFolder := func(d definition) bool { return folderOf(pathOf(d)) == folderOf(m.path) }
	sameOwner := func(d definition) bool {
		return d.Owner != "" && (d.Owner == m.within.Owner || d.Owner == m.within.Qualified())
	}

	meant = defined
	if !narrow(func(d definition) bool { return symbols.Family(symbols.Language(pathOf(d))) == family }) {
		return nil, Ambiguous
	}
	settled := false
	switch {
	case m.Qualifier == "" && family == "go":
		if settled = narrow(func(d definition) bool { return d.Owner == "" && sameFolder(d) }); !settled {
			return nil, Ambiguous
		}
	case m.Qualifier == "":
		settled = narrow(sameOwner) || narrow(func(d definition) bool { return d.file == m.file && d.Kind != symbols.Method })
		narrow(func(d definition) bool { return d.Kind != symbols.Method && d.Kind != symbols.Field })
	case isSelf(m.Qualifier):
		settled = narrow(sameOwner)
	default:
		settled = narrow(func(d definition) bool { return qualifies(m.Qualifier, pathOf(d), d) })
		if !settled && !narrow(func(d definition) bool { return d.Owner != "" }) && family == "go" && !narrow(func(d definition) bool { return isModuleRoot(pathOf(d)) }) {
			// The function of another package, such as errors.New.
			return nil, Ambiguous
		}
	}
	if len(meant) == 1 && (settled || len(defined) == 1) {
		return meant, Extracted
	}
	_ = narrow(func(d definition) bool { return d.file == m.file }) || narrow(sameFolder)
	// Overloads and a declaration with its body are one thing.
	if !slices.ContainsFunc(meant, func(d definition) bool {
		return d.Owner != meant[0].Owner || folderOf(pathOf(d)) != folderOf(pathOf(meant[0]))
	}) {
		if settled {
			return meant, Extracted
		}
		return meant, Inferred
	}
	return meant, Ambiguous
}

func isSelf(qualifier string) bool {
	return slices.Contains([]string{"self", "this", "Self", "cls", "static"}, qualifier)
}

// qualifies allows for a value that is named after its type, as in client.Do.
func qualifies(qualifier, filePath string, d definition) bool {
	if d.Owner == "" && strings.HasSuffix(filePath, ".go") {
		return qualifier == path.Base(path.Dir(filePath))
	}
	return slices.ContainsFunc(codeindex.Scopes(filePath, d.Definition), func(scope string) bool {
		return strings.EqualFold(scope, strings.ReplaceAll(qualifier, "_", "")) || scope == qualifier
	})
}

// isModuleRoot reports whether a Go file's folder may not be what importers call it.
func isModuleRoot(filePath string) bool {
	folder := path.Base(path.Dir(filePath))
	return folder == "." || strings.ContainsAny(folder, "-.") || strings.TrimRight(folder, "0123456789") == "v"
}

// resolved is a mention and the one definition that it means.
type resolved struct {
	mention
	target definition
}

// resolveAll finds what each mention means, and drops those that nothing settles.
func resolveAll(ctx context.Context, index *codeindex.Reader, mentions []mention) (found []resolved, err error) {
	// Past this many definitions, a name is settled too seldom to be worth reading them.
	const maxRivals = 30
	var terms []codeindex.Term
	for _, m := range mentions {
		terms = appendNew(terms, codeindex.NameTerm(m.Name))
	}
	if err := index.LoadPostings(ctx, terms); err != nil {
		return nil, err
	}
	terms = slices.DeleteFunc(terms, func(term codeindex.Term) bool { return len(index.Postings(term)) > maxRivals })
	lists, err := loadDefinitions(ctx, index, terms, maxRivals)
	if err != nil {
		return nil, err
	}
	for _, m := range mentions {
		i := slices.Index(terms, codeindex.NameTerm(m.Name))
		if i < 0 {
			continue
		}
		defined := slices.DeleteFunc(slices.Clone(lists[i]), func(d definition) bool { return d.Name != m.Name })
		meant, confidence := resolve(index, m, defined)
		if len(meant) == 0 || confidence == Ambiguous {
			continue
		}
		// The longest is the body rather than its declaration.
		target := slices.MaxFunc(meant, func(a, b definition) int { return cmp.Compare(a.EndLine-a.Line, b.EndLine-b.Line) })
		if m.confidence = confidence; !slices.ContainsFunc(found, func(r resolved) bool { return r.target.site == target.site }) {
			found = append(found, resolved{m, target})
		}
	}
	return found, nil
}
