// Package lexical reads code as text, with no knowledge of any one language:
// its tokens, the words inside its identifiers, and its cost in a prompt.
package lexical

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split returns the words of an identifier in lower case. Words end at
// anything but a letter or a digit, and at a change of case. An acronym stays
// whole and digits stay with the word before them: "parseHTTPServer2_ids"
// gives parse, http, server2, ids.
func Split(identifier string) []string { return AppendSplit(nil, identifier) }

// AppendSplit appends Split(identifier) to words.
func AppendSplit(words []string, identifier string) []string {
	start, prev := -1, rune(0)
	flush := func(end int) {
		if start >= 0 {
			words = append(words, strings.ToLower(identifier[start:end]))
		}
		start = -1
	}
	for i, r := range identifier {
		if !isAlphanumeric(r) {
			flush(i)
			continue
		}
		if start >= 0 && unicode.IsUpper(r) && (!unicode.IsUpper(prev) || opensWord(identifier[i+utf8.RuneLen(r):])) {
			flush(i)
		}
		if start < 0 {
			start = i
		}
		prev = r
	}
	flush(len(identifier))
	return words
}

// opensWord reports whether a capital that follows another, and comes before
// rest, starts a word. A lone "s" after it is the acronym's plural, as in "IDs".
func opensWord(rest string) bool {
	next, size := utf8.DecodeRuneInString(rest)
	after, _ := utf8.DecodeRuneInString(rest[size:])
	return unicode.IsLower(next) && (next != 's' || unicode.IsLower(after))
}

func isAlphanumeric(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
