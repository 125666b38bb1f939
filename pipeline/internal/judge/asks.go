package judge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// Ask is a request, without the particulars of the code that it was made on.
// Two threads with the same Key ask for the same thing, in whatever words.
type Ask struct {
	// Key is a sentence that says it as a rule.
	Key      string
	Strength float64 // from 0 to 1
	// Wanted is a name that should be in the code, and Unwanted one that should not.
	Wanted, Unwanted string
	// Patterns are what such code commonly looks like. None holds until it is backtested.
	Patterns []string
	// Anywhere is set when the language of the file does not matter.
	Anywhere bool
	// Layout is set when it is about white space, and Naming when it is about names.
	Layout, Naming bool
	// Spacing is set when it is about the spaces between tokens, which says nothing of strings and comments.
	Spacing bool

	wording *phrase
}

// StatedIn reports whether a sentence puts the ask into words.
func (a Ask) StatedIn(sentence string) bool {
	if a.wording != nil {
		return a.wording.in(sift(strings.ToLower(sentence)))
	}
	name := cmp.Or(a.Wanted, a.Unwanted)
	return name != "" && slices.Contains(Tokens([]string{sentence}), name)
}

// Firm is the strength from which an ask is enough to make a comment a lesson.
const Firm = 0.75

// findAsks looks in three places: the names that the fix or the comment brings
// in or takes out, the concerns that reviewers everywhere have, and spacing.
func (r *Reading) findAsks() []Ask {
	asks := append(r.concernAsks(), r.spacingAsks()...)
	if !r.InProse {
		asks = append(asks, r.fixAsks()...)
		asks = append(asks, r.nameAsks()...)
	}
	asks = append(asks, r.dependencyAsks()...)
	slices.SortStableFunc(asks, func(a, b Ask) int { return cmp.Compare(b.Strength, a.Strength) })
	return asks
}

// vocabulary holds the names that belong to one passage: those that it has and does not call.
// It is asked about few names, so lists serve it better than sets.
type vocabulary struct {
	names []string
	calls []call
}

// call is a token before a parenthesis. It counts if the text has the two with no space between them.
type call struct{ name, text string }

func newVocabulary(t *store.Thread, r *Reading) vocabulary {
	v := vocabulary{names: make([]string, 0, 64)}
	read := func(text string, isPassage bool) {
		if !isPassage && !strings.Contains(text, "(") {
			return
		}
		previous := ""
		for token := range lexical.Scan(text[max(len(text)-maxCommentBytes, 0):]) {
			if token.Text == "(" {
				v.calls = append(v.calls, call{previous, text})
			}
			if isPassage && token.Kind == lexical.Name {
				v.names = append(v.names, token.Text)
			}
			previous = token.Text
		}
	}
	read(t.Context.String(), true)
	read(t.QuotedCode.String(), true)
	read(strings.Join(r.Fix, "\n"), false)
	read(r.Prose, false)
	return v
}

func (v vocabulary) holds(name string) bool {
	called := func(c call) bool { return c.name == name && strings.Contains(c.text, name+"(") }
	return slices.Contains(v.names, name) && name != strings.ToUpper(name) && !slices.ContainsFunc(v.calls, called)
}

// modifiers are the keywords and basic types that reviewers ask for by name.
var modifiers = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`any async auto await const constexpr defer explicit extern final finally goto inline
		instanceof internal let mut noexcept nullptr override private protected pub public readonly sealed size_t sizeof
		static typeof unknown unsafe var virtual void volatile assert isinstance Optional`) {
		set[word] = true
	}
	return set
})

func (v vocabulary) shared(name string) bool {
	if modifiers()[name] {
		return true
	}
	return len(name) > 2 && lexical.IsName(name) && lexical.Commonness(name) == lexical.Distinctive && !v.holds(name)
}

func (v vocabulary) filter(names []string) (kept []string) {
	for _, name := range names {
		if v.shared(name) && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func want(name string, replaces bool, strength float64) Ask {
	// "Check this too" and "check it instead" are different points.
	if replaces || modifiers()[name] {
		return Ask{Key: "Use `" + name + "` where it applies.", Wanted: name, Strength: strength}
	}
	return Ask{Key: "Add `" + name + "` where it is missing.", Wanted: name, Strength: strength}
}

func reject(name string, strength float64) Ask {
	return Ask{Key: "Leave out `" + name + "` where it is not needed.", Unwanted: name, Strength: strength}
}

// fixAsks reads a small fix. The first name that it brings in is the point, as
// any others are mostly that one's arguments.
func (r *Reading) fixAsks() []Ask {
	const mostNames = 3
	code := slices.DeleteFunc(slices.Clone(r.Fix), func(line string) bool { return lexical.IsComment(line) || strings.HasPrefix(line, "#!") })
	added := r.vocabulary.filter(without(Tokens(code), Tokens(r.Lines)))
	removed := r.vocabulary.filter(without(r.Removed, r.Added))
	// A comment that says much has told us its point. And any new statement brings keywords along.
	incidental := func(name string) bool {
		return (r.Words > openingWords || modifiers()[name] && len(r.Added) > 2*mostNames) && !strings.Contains(r.Prose, name)
	}
	switch {
	case len(added) > mostNames || len(removed) > mostNames:
	case len(added) > 0 && incidental(added[0]), len(added) == 0 && len(removed) > 0 && incidental(removed[0]):
	case len(added) > 0:
		ask := want(added[0], len(r.Removed) > 0, 0.9)
		if len(removed) > 0 {
			ask.Unwanted = removed[0]
		}
		return []Ask{ask}
	case len(removed) > 0:
		return []Ask{reject(removed[0], 0.8)}
	}
	return nil
}

// nameAsks reads the first names that a comment mentions. One that the flagged
// lines lack is wanted, and one that they have is objected to.
func (r *Reading) nameAsks() (asks []Ask) {
	const mostNames, terse = 3, 5
	names, present := r.vocabulary.filter(r.openingNames), Tokens(r.Lines)
	replaces := cues().instead.in(sift(r.opening))
	for i, name := range names[:min(len(names), mostNames)] {
		if single := strings.TrimSuffix(name, "s"); single == strings.ToUpper(single) {
			name = single // "Some ASSERTs" are each an ASSERT.
		}
		later := 0.1 * float64(i)
		switch has := slices.Contains(present, name); {
		case strings.Contains(r.opening, name+".") && fileName().MatchString(r.opening[strings.Index(r.opening, name+"."):]):
		case !has && !r.Against && (r.Words <= terse || r.callsFor(name)):
			asks = append(asks, want(name, replaces || r.relative(name) != "", 0.85-later))
			asks[len(asks)-1].Unwanted = r.relative(name)
		case has && r.Against:
			asks = append(asks, reject(name, 0.8-later))
		case has && r.said.Holds("missing"):
			asks = append(asks, want(name, false, 0.7-later))
		}
	}
	if r.Against {
		asks = append(asks, r.needlessCalls(present)...)
	}
	return asks
}

var fileName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+\.([a-z]{1,2}|tsx|cpp|json|toml|ya?ml|java)\b`) })

// callsFor reports whether a verb of asking comes shortly before the name. Any
// other mention is as likely to be an explanation.
func (r *Reading) callsFor(name string) bool {
	const reach = 3
	before := strings.Fields(strings.ToLower(r.opening[:max(strings.Index(r.opening, name), 0)]))
	return cues().callsFor.in(sift(strings.Join(before[max(len(before)-reach-1, 0):], " ")))
}

// relative returns a name of the flagged lines that the wanted one extends or
// shortens, as parse is to parseStrict.
func (r *Reading) relative(wanted string) string {
	for _, name := range r.vocabulary.filter(Tokens(r.Lines)) {
		if Related(name, wanted) {
			return name
		}
	}
	return ""
}

// Related reports whether one name is a part of the other.
func Related(a, b string) bool {
	const shortest = 4
	return min(len(a), len(b)) >= shortest && (strings.Contains(a, b) || strings.Contains(b, a))
}

// needlessCalls finds a call that the comment objects to by a word of its name,
// as "no need to flush" does to flushBuffer.
func (r *Reading) needlessCalls(present []string) (asks []Ask) {
	const shortest = 5
	for _, name := range r.vocabulary.filter(present) {
		words := lexical.Split(name)
		for i, word := range words {
			// The first words of a long name say where it belongs, and the last what it does.
			tail := len(words) <= 2 || len(strings.Join(words[i+1:], "")) < shortest
			root := strings.TrimSuffix(word, "e")
			verb := len(word) >= shortest && lexical.Commonness(word) == lexical.Distinctive && name != strings.ToUpper(name)
			if verb && tail && r.said.Holds(root) && !cues().against.in(sift(word)) && word != "check" && !slices.Contains(r.Named, name) && isCalled(name, r.Lines) {
				asks = append(asks, Ask{Key: "Leave out calls to " + word + " that are not needed.", Unwanted: name, Strength: 0.82})
			}
		}
	}
	return asks
}

func isCalled(name string, lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, name+"(") })
}

var wantsDependency = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?i)(^\\W*|(add|missing|need|needs|can you|should|be an?) \\W*)(include|import)( +[`<\"]|\\W*$)")
})

// dependencyAsks reads comments on imports, where the name at stake differs each time.
func (r *Reading) dependencyAsks() []Ask {
	imports := func(lines []string) int { return len(slices.DeleteFunc(slices.Clone(lines), notImport)) }
	switch before, after := imports(r.Lines), imports(r.Fix); {
	case r.Fixed && after < before, !r.Fixed && r.Against && lexical.IsImport(r.Lines[len(r.Lines)-1]):
		return []Ask{{Key: "Remove imports that the file does not need.", Strength: 0.95}}
	case r.Fixed && after > before && len(r.Fix)-len(r.Lines) == after-before,
		!r.Against && r.said.Holds("include", "import") && wantsDependency().MatchString(r.opening):
		return []Ask{{Key: "Import directly what the file uses.", Strength: 0.95}}
	}
	return nil
}

func notImport(line string) bool { return !lexical.IsImport(line) }
