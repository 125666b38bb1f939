package codeindex

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/kljensen/snowball/english"

	"precedent/pipeline/internal/lexical"
)

// Term is the hash of something that the index can look up. Nothing in a query
// is ever syntax: it can only be hashed.
type Term int64

func term(class byte, text string) Term {
	return Term(lexical.Mix(uint64(class), xxhash.Sum64String(text)))
}

// WordTerm lists the chunks that hold a word with this stem.
func WordTerm(stem string) Term { return term('w', stem) }

// PairTerm lists the chunks in which a quoted string has one word straight after the other.
func PairTerm(first, second string) Term { return term('q', first+" "+second) }

// PathTerm lists the files whose path holds a word with this stem.
func PathTerm(stem string) Term { return term('p', stem) }

// NameTerm lists the definitions of a name, however it is cased or joined.
func NameTerm(name string) Term { return term('d', Join(name)) }

// MemberTerm lists the definitions whose owner, package or module, followed by
// their name, spells this.
func MemberTerm(name string) Term { return term('m', Join(name)) }

// PartTerm lists the definitions whose name holds a word with this stem.
func PartTerm(stem string) Term { return term('n', stem) }

// MentionTerm lists the files that refer to exactly this name.
func MentionTerm(name string) Term { return term('r', name) }

// Join returns a name's words with nothing between them, so that maxRetries,
// MAX_RETRIES and "max retries" are one.
func Join(name string) string { return strings.Join(lexical.Split(name), "") }

// Stem reduces a word in lower case to what its inflections share.
func Stem(word string) string {
	if len(word) <= 3 || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	return english.Stem(word, true)
}

// maxWord keeps encoded data out of the index.
const maxWord = 80

// Variants returns the stems by which an identifier is found: those of its
// parts and, if it has several, that of the whole. One letter finds nothing.
func Variants(identifier string) (parts []string, whole string) {
	if len(identifier) > maxWord {
		return nil, ""
	}
	words := lexical.Split(identifier)
	for _, word := range words {
		// One ideograph is a word, and is several bytes.
		if _, size := utf8.DecodeRuneInString(word); size < len(word) || size > 2 {
			parts = append(parts, Stem(word))
		}
	}
	if len(words) > 1 {
		whole = strings.Join(words, "")
	}
	return parts, whole
}

// Literals yields the contents of the quoted strings in code. It knows no
// language: a string is what lies between like quotes on one line.
func Literals(code string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(code); i++ {
			quote := code[i]
			if quote != '"' && quote != '\'' && quote != '`' || quote == '\'' && isApostrophe(code[:i]) {
				continue
			}
			end := i + 1
			for ; end < len(code) && code[end] != quote && code[end] != '\n'; end++ {
				if code[end] == '\\' {
					end++
				}
			}
			if end >= len(code) || code[end] != quote {
				continue
			}
			if !yield(code[i+1 : end]) {
				return
			}
			i = end
		}
	}
}

// isApostrophe tells the quote in "don't" from the one in f'…', by what precedes it.
func isApostrophe(before string) bool {
	before = before[max(0, len(before)-3):]
	word := before[len(strings.TrimRightFunc(before, unicode.IsLower)):]
	return strings.Trim(word, "fbru") != ""
}

// Pieces cuts a message at the places where a program fills in a value, such as
// %s, {name} and ${name}, and at its escapes.
func Pieces(message string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for message != "" {
			at, length := placeholder(message)
			if !yield(message[:at]) {
				return
			}
			message = message[at+length:]
		}
	}
}

// Phrases returns the words of each of a message's pieces that has any.
func Phrases(message string) (phrases [][]string) {
	for piece := range Pieces(message) {
		if words := PlainWords(piece); len(words) > 0 {
			phrases = append(phrases, words)
		}
	}
	return phrases
}

// placeholder finds the first place for a value, or else the end of the message.
func placeholder(message string) (at, length int) {
	at = strings.IndexAny(message, `%{$\`)
	if at < 0 {
		return len(message), 0
	}
	rest := message[at+1:]
	switch message[at] {
	case '{':
		start := len(strings.TrimSuffix(message[:at], "#"))
		return start, at - start + strings.IndexByte(rest, '}') + 2
	case '$':
		return at, 1 + len(rest) - len(strings.TrimLeftFunc(rest, isWordRune))
	case '%':
		if name, _, ok := strings.Cut(rest, ")"); ok && strings.HasPrefix(rest, "(") {
			rest = rest[len(name)+1:]
		}
		rest = strings.TrimLeft(rest, "+-#.*[]$0123456789lzh")
	}
	_, verb := utf8.DecodeRuneInString(rest)
	return at, len(message) - at - len(rest) + verb
}

func isWordRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

// PlainWords returns the words of text in lower case, neither split nor stemmed.
func PlainWords(text string) (words []string) {
	for token := range lexical.Scan(text) {
		if token.Kind != lexical.Punct {
			words = append(words, strings.ToLower(token.Text))
		}
	}
	return words
}
