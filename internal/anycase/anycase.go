// Package anycase finds words, in any case, in text of which only the ASCII letters have been put
// in lower case. That is all that Postgres can do in every locale, and it is quick.
package anycase

import (
	"regexp"
	"strings"
	"unicode"
)

// foldsByHand reports whether a letter has a case that not every database's locale can fold.
func foldsByHand(r rune) bool {
	return r > unicode.MaxASCII && (unicode.SimpleFold(r) != r || unicode.ToLower(r) != r)
}

// Needle returns the longest part of the words that a text must have letter for letter.
func Needle(words ...string) (longest string) {
	for _, word := range words {
		for run := range strings.FieldsFuncSeq(word, foldsByHand) {
			if len(run) > len(longest) {
				longest = run
			}
		}
	}
	return strings.ToLower(longest)
}

// Pattern returns a regular expression for the text in any case.
func Pattern(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if !foldsByHand(r) {
			pattern.WriteString(regexp.QuoteMeta(strings.ToLower(string(r))))
			continue
		}
		pattern.WriteString("[" + string(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			pattern.WriteRune(other)
		}
		pattern.WriteString("]")
	}
	return pattern.String()
}
