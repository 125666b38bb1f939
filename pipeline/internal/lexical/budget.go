package lexical

import "unicode/utf8"

// Tokens estimates how many tokens a model makes of s, with no vocabulary to
// load. It leans high on code and prose, but it is no bound: only len(s) is.
func Tokens(s string) int {
	// Counted in twelfths of a token.
	const (
		whole  = 12
		letter = 2 // a word costs a whole token, and more as it grows past the common ones
		digit  = 4
		punct  = 7 // neighbours often merge
		indent = 1
	)
	total, run := 0, 0
	var prev byte
	for i := range len(s) {
		c := s[i]
		switch {
		case c >= utf8.RuneSelf:
			total += whole / 2
		case isLetter(c):
			if run++; !isLetter(prev) || c < 'a' && prev >= 'a' {
				total, run = total+whole, 1
			} else if run > 5 {
				total += letter
			}
		case isDigit(c) && isDigit(prev):
			total += digit
		case isDigit(c) && prev == ' ': // unlike a word, a number does not take in its space
			total += 2 * whole
		case isDigit(c), c == '\n':
			total += whole
		case c != ' ' && c != '\t':
			total += punct
		case prev == ' ' || prev == '\t' || prev == '\n':
			total += indent
		}
		prev = c
	}
	return (total + whole - 1) / whole
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Budget is a number of tokens left to spend.
type Budget int

// Take spends the tokens of s and reports true, or spends nothing if s does not fit.
func (b *Budget) Take(s string) bool {
	cost := Budget(Tokens(s))
	if cost > *b {
		return false
	}
	*b -= cost
	return true
}
