package recall

import (
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"precedent/pipeline/internal/lexical"
)

// class sorts tokens by what a match on them is worth.
type class uint8

const (
	punct class = iota
	keyword
	number
	everyday    // a name that most code has
	distinctive // any other name
)

type token struct {
	text  string
	hash  uint64
	shape uint64 // as hash, but the same for any two names, and for any two numbers
	line  int32
	class class
	// imported marks a line that only names a dependency.
	imported bool
}

func (t token) isName() bool { return t.class >= everyday }

// maxLineLen bounds what is read of a line. Past it, code is minified or data.
const maxLineLen = 1000

// tokenize reads lines of code, and leaves out licence notices.
func tokenize(lines []string) []token {
	// Only reading tells how many there are, and a wrong guess costs more than a copy.
	buffer := tokenBuffers.Get().(*[]token)
	defer tokenBuffers.Put(buffer)
	*buffer = appendTokens((*buffer)[:0], lines)
	defer clear(*buffer)
	return slices.Clone(*buffer)
}

var tokenBuffers = sync.Pool{New: func() any { return new([]token) }}

func appendTokens(tokens []token, lines []string) []token {
	notice := licenceLines(lines)
	for i, line := range lines {
		if notice != nil && notice[i] {
			continue
		}
		imported := lexical.IsImport(line)
		for t := range lexical.Scan(line[:min(len(line), maxLineLen)]) {
			hash := xxhash.Sum64String(t.Text)
			shape, class := hash, classOf(t, hash, imported)
			if class >= number {
				shape = uint64(min(class, everyday))
			}
			tokens = append(tokens, token{text: t.Text, hash: hash, shape: shape, line: int32(i), class: class, imported: imported})
		}
	}
	return tokens
}

func classOf(t lexical.Token, hash uint64, imported bool) class {
	switch t.Kind {
	case lexical.Punct:
		return punct
	case lexical.Number:
		return number
	}
	class := nameOf(t.Text, hash).class
	if class == distinctive && imported && isStockModule(t.Text) {
		return everyday
	}
	return class
}

func classOfName(text string) class {
	switch commonness := lexical.Commonness(text); {
	case commonness == lexical.Keyword:
		return keyword
	case commonness == lexical.Everyday, strings.TrimLeft(text, "_") == "":
		return everyday
	}
	return distinctive
}

// passage is the code of a finding, read for matching.
type passage struct {
	// tokens are the lines that lead up to the quoted code, then the quoted code.
	tokens []token
	quoted int // where the quoted code starts
	// rest is context that does not lead up to the quoted code.
	rest []token
}

func (p passage) quote() []token { return p.tokens[p.quoted:] }

// The end of a passage is what a comment points at, so the start is cut.
const (
	maxQuoteLines = 60
	maxLeadLines  = 20
)

func readPassage(quote, context string) passage {
	quote = strings.TrimRight(quote, " \t\r\n")
	lead, rest := "", context
	if at := strings.LastIndex(context, strings.TrimSpace(quote)); at >= 0 {
		lead, rest = context[:max(strings.LastIndexByte(context[:at], '\n'), 0)], context[at+len(strings.TrimSpace(quote)):]
	}
	leadLines := lastLines(lead, maxLeadLines)
	p := passage{tokens: tokenize(append(leadLines, lastLines(quote, maxQuoteLines)...))}
	for p.quoted < len(p.tokens) && int(p.tokens[p.quoted].line) < len(leadLines) {
		p.quoted++
	}
	if rest != "" {
		p.rest = tokenize(lastLines(rest, maxLeadLines))
	}
	return p
}

func lastLines(text string, n int) []string {
	lines := strings.Split(text, "\n")
	return lines[max(len(lines)-n, 0):]
}

func last[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }
