// Package threadsearch finds the review threads that have some words, and shows where they have them.
package threadsearch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"precedent/internal/anycase"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

const (
	maxQueryBytes = 1000
	// gap is what may stand between the words of a phrase: white space, or Markdown's marks.
	gap = "[\\s`*_-]+"
)

// The syntax of a query. Every pattern that is built from it must mean the same to Go and to Postgres.
var syntax = sync.OnceValue(func() (s struct{ token, login, pull, place, name *regexp.Regexp }) {
	s.token = regexp.MustCompile(`["“]([^"“”]*)["”]|\S+`)
	s.login = regexp.MustCompile(`^@[\pL\pN][\pL\pN_.-]*$`)
	s.pull = regexp.MustCompile(`^[#!]([1-9]\d{0,8})$`)
	s.place = regexp.MustCompile(`^(?:\./)?(.*?[^\d:].*?)(?::|#L)([1-9]\d{0,8})(?:-L?(\d{1,9})|:\d+)?$`)
	s.name = regexp.MustCompile(`^[\pL\pN]+(?:[_-][\pL\pN]+)*$`)
	return s
})

// parse reads a query. A blank one has no terms.
func parse(query string) (terms []store.Term, err error) {
	if len(query) > maxQueryBytes {
		return nil, fault.New(fault.InputTooLarge, "the search is longer than %d bytes", maxQueryBytes).WithHint("keep the few words that matter")
	}
	var words []string
	for _, token := range syntax().token.FindAllStringSubmatch(scrub.Valid(query), -1) {
		if quoted := strings.Fields(token[1]); len(quoted) > 0 {
			terms = append(terms, phrase(quoted))
		} else {
			words = append(words, bare(token[0]))
		}
	}
	telling := len(terms) > 0 || slices.ContainsFunc(words, func(word string) bool { return !isSmall(word) })
	for _, word := range words {
		if telling && isSmall(word) {
			continue
		}
		if term := termOf(word); !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	// A shell takes the quotes off a phrase, so threads that have the words side by side come first.
	if len(words) > 1 {
		together := phrase(words)
		together.Optional = true
		terms = append(terms, together)
	}
	return terms, nil
}

// bare takes a sentence's punctuation and a call's empty brackets off a word.
func bare(word string) string {
	trimmed := strings.TrimSuffix(strings.TrimLeft(strings.TrimRight(word, "`\"'”,.:;?!"), "`\"'“"), "()")
	if !strings.ContainsFunc(trimmed, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return word
	}
	return trimmed
}

// isSmall reports whether a word only holds a question together. A thread need not have it.
func isSmall(word string) bool {
	const small = " a about an are at be did do does how i in is it of on our the to was we were what when where who why "
	return strings.Contains(small, " "+strings.ToLower(word)+" ")
}

func termOf(word string) store.Term {
	s := syntax()
	term := store.Term{Needle: anycase.Needle(word), Whole: whole(anycase.Pattern(word), word), Within: anycase.Pattern(word)}
	if place := s.place.FindStringSubmatch(word); place != nil {
		term.Line, _ = strconv.Atoi(place[2])    // nine digits fit
		term.EndLine, _ = strconv.Atoi(place[3]) // it may be missing
		term.EndLine, term.Needle, term.Within = max(term.Line, term.EndLine), anycase.Needle(place[1]), term.Whole
		return term
	}
	switch parts := lexical.Split(word); {
	case s.login.MatchString(word):
		term.Whole = "(" + anycase.Pattern(word) + ")(?:$|[^a-z0-9_-])"
		term.Login, term.Within = true, term.Whole
	case s.pull.MatchString(word):
		term.PR, _ = strconv.Atoi(word[1:])
		term.Within = term.Whole
	case !s.name.MatchString(word):
	case len(parts) > 1:
		// maxRetries, MAX_RETRIES and "max retries" are one.
		term.Needle, term.Within = anycase.Needle(parts...), joined(parts, `[\s_-]?`)
		term.Whole = whole(term.Within, word)
	case len(parts) == 1 && len(term.Needle) == len(word):
		forms := inflections(parts[0])
		term.Needle, term.Whole = sharedStart(forms), whole(joined(forms, "|"), word)
	}
	return term
}

func phrase(words []string) store.Term {
	pattern := whole(joined(words, gap), strings.Join(words, " "))
	return store.Term{Needle: anycase.Needle(words...), Whole: pattern, Within: pattern}
}

// inflections lists the English forms of a word in lower case, itself among them. Some are no words, which does no harm.
func inflections(word string) []string {
	forms, stem := []string{word}, codeindex.Stem(word)
	endings := []string{"", "e", "y", "s", "es", "ies", "ed", "ied", "ing"}
	for _, had := range endings {
		base, ok := strings.CutSuffix(word, had)
		if !ok || len(base) < 2 {
			continue
		}
		// A last letter may double before an ending, as in "skipped".
		for _, base := range []string{base, base + base[len(base)-1:], base[:len(base)-1]} {
			for _, ending := range endings {
				if form := base + ending; codeindex.Stem(form) == stem && !slices.Contains(forms, form) {
					forms = append(forms, form)
				}
			}
		}
	}
	return forms
}

func sharedStart(words []string) string {
	start := words[0]
	for _, word := range words {
		for !strings.HasPrefix(word, start) {
			start = start[:len(start)-1]
		}
	}
	return start
}

func joined(words []string, between string) string {
	patterns := make([]string, len(words))
	for i, word := range words {
		patterns[i] = anycase.Pattern(word)
	}
	return strings.Join(patterns, between)
}

// whole keeps a pattern for the text from matching inside a longer word or number. Its one group is the match itself.
func whole(pattern, text string) string {
	edge := func(anchor string, char byte) string {
		switch {
		case 'a' <= char|0x20 && char|0x20 <= 'z':
			return "(?:" + anchor + "|[^a-z])"
		case '0' <= char && char <= '9':
			return "(?:" + anchor + "|[^0-9])"
		}
		return ""
	}
	return edge("^", text[0]) + "(" + pattern + ")" + edge("$", text[len(text)-1])
}
