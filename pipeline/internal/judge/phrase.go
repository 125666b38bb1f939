package judge

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"precedent/internal/sieve"
)

// A phrase is a regular expression for words. Package regexp would try it at
// every byte of a comment. A phrase is tried only where one of its openings stands.
type phrase struct {
	// openings are strings with one of which each match begins, or nil if there is no telling.
	openings func() []string
	// anywhere is the expression. here takes the byte before a place too, so that \b can see it.
	anywhere, here func() *regexp.Regexp
}

func newPhrase(expression string) *phrase {
	compile := func(text string) func() *regexp.Regexp {
		return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
	}
	return &phrase{
		anywhere: compile(expression), here: compile(`\A(?s:.)(?:` + expression + `)`),
		openings: sync.OnceValue(func() (texts []string) {
			parsed, err := syntax.Parse(expression, syntax.Perl)
			if err != nil {
				panic(err)
			}
			for _, o := range extend([]opening{{}}, parsed) {
				if o.text == "" {
					return nil
				}
				texts = append(texts, o.text)
			}
			return texts
		}),
	}
}

// sift prepares a text for many phrases and clues.
func sift(text string) *sieve.Sieve { return sieve.New(text, 3) }

// in reports whether the phrase is in the text.
func (p *phrase) in(said *sieve.Sieve) bool { return p.index(said) >= 0 }

// index returns where the first match starts, or -1.
func (p *phrase) index(said *sieve.Sieve) int {
	text, openings := said.Text(), p.openings()
	if openings == nil {
		if at := p.anywhere().FindStringIndex(text); at != nil {
			return at[0]
		}
		return -1
	}
	first := -1
	for _, start := range openings {
		if !said.MayHold(start) {
			continue
		}
		for at := 0; ; at++ {
			n := strings.Index(text[at:], start)
			if at += n; n < 0 || first >= 0 && at >= first {
				break
			}
			if at == 0 && p.here().MatchString(" "+text) || at > 0 && p.here().MatchString(text[at-1:]) {
				first = at
			}
		}
	}
	return first
}

// An opening is the start of a match. It is closed once what follows it is not known.
type opening struct {
	text   string
	closed bool
}

// extend adds to each opening what re must begin with.
func extend(openings []opening, re *syntax.Regexp) (longer []opening) {
	// So much of a word is rare enough, and more would only multiply the openings.
	const enough = 6
	for _, o := range openings {
		switch self := []opening{o}; {
		case o.closed || len(o.text) >= enough, re.Op == syntax.OpWordBoundary, re.Op == syntax.OpEmptyMatch:
			longer = append(longer, o)
		case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
			longer = append(longer, opening{text: o.text + string(re.Rune)})
		case re.Op == syntax.OpCapture, re.Op == syntax.OpConcat:
			for _, sub := range re.Sub {
				self = extend(self, sub)
			}
			longer = append(longer, self...)
		case re.Op == syntax.OpAlternate:
			for _, sub := range re.Sub {
				longer = append(longer, extend(self, sub)...)
			}
		case re.Op == syntax.OpQuest:
			longer = append(append(longer, o), extend(self, re.Sub[0])...)
		default:
			longer = append(longer, opening{text: o.text, closed: true})
		}
	}
	return longer
}
