package lexical

import (
	"iter"
	"unicode"
	"unicode/utf8"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	Name   Kind = iota // an identifier or a keyword, or a word of a comment or a string
	Number             // starts with a digit, as in 42, 0xFF and 10ms
	Punct              // any other single character
)

// Token is a piece of the scanned text.
type Token struct {
	Kind Kind
	Text string
	Line int // from 0
}

// Scan yields the tokens of code and drops white space. An operator comes one
// character at a time, so that no reformatting changes the sequence. Comments
// and strings are read like the rest: a fragment may begin inside either.
//
// Chinese and Japanese are written without spaces, so each such character is a Name.
func Scan(code string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		line := 0
		for i := 0; i < len(code); {
			if code[i] == ' ' || code[i] == '\t' {
				i++
				continue
			}
			r, size := utf8.DecodeRuneInString(code[i:])
			token, end := Token{Kind: Punct, Line: line}, i+size
			switch {
			case unicode.IsSpace(r):
				if r == '\n' {
					line++
				}
				i = end
				continue
			case isIdeograph(r):
				token.Kind = Name
			case asciiInName[code[i]], r >= utf8.RuneSelf && inName(r):
				token.Kind, end = Name, nameEnd(code, end)
				if '0' <= r && r <= '9' {
					token.Kind = Number
				}
			}
			token.Text, i = code[i:end], end
			if !yield(token) {
				return
			}
		}
	}
}

// IsName reports whether the text of a token is a Name.
func IsName(token string) bool {
	r, _ := utf8.DecodeRuneInString(token)
	return token != "" && inName(r) && !unicode.IsDigit(r)
}

func nameEnd(code string, i int) int {
	for i < len(code) && asciiInName[code[i]] {
		i++
	}
	for i < len(code) && (code[i] >= utf8.RuneSelf || asciiInName[code[i]]) {
		r, size := utf8.DecodeRuneInString(code[i:])
		if !inName(r) || isIdeograph(r) {
			break
		}
		i += size
	}
	return i
}

// asciiInName answers inName for a byte that is a whole character, as nearly all of code is.
var asciiInName = func() (table [256]bool) {
	for r := range rune(utf8.RuneSelf) {
		table[r] = inName(r)
	}
	return table
}()

func inName(r rune) bool { return r == '_' || isAlphanumeric(r) }

func isIdeograph(r rune) bool {
	const firstCJK = 0x2E80
	return r >= firstCJK && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}
