package scrub

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/sieve"
)

// Placeholder stands where a credential was.
const Placeholder = "[REDACTED]"

// Revision changes whenever the rules do, so that the code index is scrubbed again.
const Revision = "scrub-2"

// Generation is what an admission holds. It changes only if the scrubber lets
// through something that it used to remove: hiding more needs no new evidence.
const Generation = "scrub-1"

const (
	// maxPasses bounds how often one removal may uncover another.
	maxPasses = 4
	// maxEscapes is how many layers of string escaping are seen through.
	maxEscapes = 3
	// maxEchoes bounds the secrets that are also sought where nothing names them.
	maxEchoes = 32
)

// Clean replaces every credential in s, and keeps each line where it was.
// Nothing in s can switch it off, and cleaning its result changes nothing.
func Clean(s string) Text {
	s = Valid(s)
	for range maxPasses {
		spans := find(s, maxEscapes)
		if len(spans) == 0 {
			break
		}
		s = redact(s, append(spans, echoes(s, spans)...))
	}
	return Text{s}
}

// span is a range of bytes to remove.
type span struct{ from, to int }

// scan is one search of one text.
type scan struct {
	text  string
	lower string // text with ASCII in lower case, so that offsets agree
	sieve *sieve.Sieve
	spans []span
	// searched is how far nearby has looked for the current clue.
	searched int
}

func find(text string, escapes int) []span {
	lower := []byte(text)
	for i, c := range lower {
		if isUpper(c) {
			lower[i] = c | 0x20
		}
	}
	s := scan{text: text, lower: string(lower), sieve: sieve.New(text, 3)}
	s.concealed()
	s.keyBlocks(s.tokens())
	s.namedValues()
	s.addresses()
	s.authorization()
	s.cookies()
	s.calls()
	s.commands()
	s.manifests()
	if escapes > 0 {
		s.escaped(escapes - 1)
	}
	return s.spans
}

func (s *scan) remove(from, to int) {
	if from < to && s.text[from:to] != Placeholder {
		s.spans = append(s.spans, span{from, to})
	}
}

// each calls visit with the bounds of every occurrence of clue in text.
func each(text, clue string, visit func(from, to int)) {
	for i := 0; ; {
		n := strings.Index(text[i:], clue)
		if n < 0 {
			return
		}
		i += n + len(clue)
		visit(i-len(clue), i)
	}
}

// each is for the scan's text or its lower case. Most texts hold few of the clues.
func (s *scan) each(text, clue string, visit func(from, to int)) {
	if s.sieve.MayHold(clue) {
		each(text, clue, visit)
	}
}

// escaped searches each line that has string escapes as what it spells, since
// code arrives inside JSON and inside other code's strings.
func (s *scan) escaped(escapes int) {
	done := 0
	each(s.text, `\`, func(i, _ int) {
		if i < done || !oneOf(at(s.text, i+1), `nrt"'/u`) {
			return
		}
		start := done + strings.LastIndexByte(s.text[done:i], '\n') + 1
		done = skipAll(s.text, i, func(c byte) bool { return c != '\n' })
		line := s.text[start:done]
		spans := find(unescape(line, nil), escapes)
		if len(spans) == 0 {
			return
		}
		var origin []int
		unescape(line, &origin)
		for _, found := range spans {
			s.remove(start+origin[found.from], start+origin[found.to])
		}
	})
}

// unescape undoes the escapes of ASCII. If origin is given, it receives the
// offset in line of each byte of the result, and of its end.
func unescape(line string, origin *[]int) string {
	plain := make([]byte, 0, len(line))
	for i := 0; i < len(line); {
		c, width := line[i], 1
		if k := strings.IndexByte(`nrt"'/\`, at(line, i+1)); c == '\\' && k >= 0 {
			c, width = "\n\r\t\"'/\\"[k], 2
		} else if strings.HasPrefix(line[i:], `\u00`) && i+6 <= len(line) {
			if code, err := strconv.ParseUint(line[i+4:i+6], 16, 7); err == nil {
				c, width = byte(code), 6
			}
		}
		if plain = append(plain, c); origin != nil {
			*origin = append(*origin, i)
		}
		i += width
	}
	if origin != nil {
		*origin = append(*origin, len(line))
	}
	return string(plain)
}

// echoes finds the other places where text repeats a secret, as a comment
// does that quotes a line and then talks about its value.
func echoes(text string, spans []span) (found []span) {
	var seen []string
	for _, known := range spans {
		secret := text[known.from:known.to]
		if len(seen) == maxEchoes || !chosen(secret) || slices.Contains(seen, secret) {
			continue
		}
		seen = append(seen, secret)
		each(text, secret, func(from, to int) {
			if !isWord(at(text, to)) {
				found = append(found, span{from, to})
			}
		})
	}
	return found
}

// redact puts one placeholder on each line of each span.
func redact(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for i := 0; i < len(spans); {
		from, to := spans[i].from, spans[i].to
		for i++; i < len(spans) && spans[i].from <= to; i++ {
			to = max(to, spans[i].to)
		}
		out.WriteString(text[done:from])
		for line := range strings.Lines(text[from:to]) {
			content := strings.TrimRight(line, "\r\n")
			if content != "" {
				out.WriteString(Placeholder)
			}
			out.WriteString(line[len(content):])
		}
		done = to
	}
	out.WriteString(text[done:])
	return Valid(out.String()) // a concealed value need not end between characters
}
