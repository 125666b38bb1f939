package prompt

import (
	"crypto/sha256"
	"encoding/hex"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
)

// Fence puts body between tags whose suffix occurs nowhere in it, so that it
// cannot end its own part. The suffix comes from the body, which keeps a
// prompt the same from run to run.
func Fence(tag, body scrub.Text) scrub.Text {
	for sum := sha256.Sum256([]byte(body.String())); ; sum = sha256.Sum256(sum[:]) {
		if suffix := hex.EncodeToString(sum[:3]); !strings.Contains(body.String(), suffix) {
			return scrub.Sprintf("<%[1]s-%[2]s>\n%[3]s\n</%[1]s-%[2]s>", tag, suffix, body)
		}
	}
}

// name keeps a path or a link on its one line.
func name(s string) scrub.Text {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		s = strconv.Quote(s)
	}
	return scrub.Clean(s)
}

func tokens(t scrub.Text) int { return lexical.Tokens(t.String()) }

// shorten returns as much of text as fits the budget, marked if it was cut.
func shorten(text scrub.Text, budget int) scrub.Text {
	if tokens(text) <= budget {
		return text
	}
	const mark = " […]"
	cut := func(n int) scrub.Text { return scrub.Sprintf("%s"+mark, text.Truncate(n)) }
	fits := sort.Search(text.Len(), func(n int) bool { return tokens(cut(n)) > budget }) - 1
	if fits <= 0 {
		return scrub.Text{}
	}
	return cut(fits)
}
