package scrub

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// valueField opens the field that holds the value of a record, in YAML, JSON, HCL, XML or a call.
var valueField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:\w*value|default|content)["']?[ \t]*(?:=>|[:=])[ \t]*|<(?:value|string)>`)
})

// recordValue reads a name that heads a record or is one of its fields, with
// the secret in another field: key="Password" value="x", or a variable's default.
func (s *scan) recordValue(name span, g grade) int {
	after := skip(s.text, name.to, func(c byte) bool { return isName(c) || c == '.' })
	before := strings.TrimRight(s.lower[:skipBack(s.text, name.from, func(c byte) bool { return isName(c) || oneOf(c, "./") })], `"' `)
	before = strings.TrimRight(before, `"' :=>`)
	field := strings.HasSuffix(before, "name") || strings.HasSuffix(before, "key") || strings.HasSuffix(before, "id")
	opener := strings.TrimLeft(s.text[after:skip(s.text, after, func(c byte) bool { return oneOf(c, `"': ={`) })], `"' =`)
	heading := strings.Contains(opener, "{") || opener == ":" && oneOf(at(s.text, after+1), "\r\n")
	if !field && !heading {
		return 0
	}
	end := s.recordEnd(name.from, after, heading)
	if m := valueField().FindStringIndex(s.lower[after:end]); m != nil {
		return s.fieldValue(name, after+m[1], g)
	}
	if !field {
		return 0
	}
	if tag := skip(s.text, after, func(c byte) bool { return !oneOf(c, "<>\n") }); at(s.text, tag) == '>' && isQuote(at(s.text, after)) {
		if end := s.element(tag+1, g); end > 0 {
			return end
		}
	}
	// The value may come first, as nothing orders the fields.
	start := skipBack(s.text, name.from, func(c byte) bool { return !oneOf(c, "<{}(") })
	if item := strings.LastIndex(s.text[start:name.from], "- "); item >= 0 {
		start += item
	}
	if strings.Count(s.text[start:name.from], "\n") > 2 {
		return 0
	}
	if m := valueField().FindStringIndex(s.lower[start:name.from]); m != nil {
		s.fieldValue(name, start+m[1], g)
	}
	return 0
}

func (s *scan) fieldValue(name span, i int, g grade) int {
	if s.text[i-1] == '>' && s.text[i-2] != '=' {
		return s.element(i, g)
	}
	if end := s.quoted(name, i, g, entry); end >= 0 {
		return end
	}
	return s.bare(name, i, g, entry)
}

// recordEnd returns where the record ends whose name is at text[from:to]: at its
// closing bracket, at the next name, or where the indentation leaves it.
func (s *scan) recordEnd(from, to int, heading bool) int {
	inMargin := func(c byte) bool { return oneOf(c, " \t+>-") }
	line := skipBack(s.text, from, func(c byte) bool { return c != '\n' })
	depth := skip(s.text, line, inMargin) - line
	limit := min(to+2*maxScan, len(s.text))
	for i := to; i < limit; i++ {
		switch rest := s.lower[i:]; {
		case oneOf(rest[0], "});"), strings.HasPrefix(rest, "/>"), strings.HasPrefix(rest, "<key"), strings.HasPrefix(rest, "<name"),
			strings.HasPrefix(rest, "</") && i > to, strings.HasPrefix(rest, " name="), strings.HasPrefix(rest, "\nname:"):
			return i
		case rest[0] == '"' && isBlank(s.text[i-1]): // a description may hold any of those
			if value, ok := s.literal(i); ok {
				i = value.to
			}
		case rest[0] == '\n':
			margin := rest[1:skip(rest, 1, inMargin)]
			if len(margin) < depth || heading && len(margin) == depth || strings.HasSuffix(margin, "- ") {
				return i
			}
		}
	}
	return limit
}

// column reads a name in the header of a table: CSV, TSV, Markdown, or the
// columns of an INSERT. It returns how far it has read, or 0.
func (s *scan) column(name span, g grade) (end int) {
	start := skipBack(s.text, name.from, func(c byte) bool { return c != '\n' && c != '(' })
	header := s.text[start:skip(s.text, name.to, func(c byte) bool { return c != '\n' && c != ')' })]
	end = start + len(header)
	if !all(header, func(c byte) bool { return isName(c) || oneOf(c, " \t\r\"'`,;|+>[]") }) {
		return 0
	}
	if strings.Contains(s.lower[max(start-maxScan, 0):start], "insert ") {
		return s.insertedRows(name, g)
	}
	i := strings.IndexAny(strings.TrimLeft(header, "\t"), ",;|\t")
	if i < 0 || at(s.text, start-1) == '(' {
		return 0
	}
	separator := strings.TrimLeft(header, "\t")[i : i+1]
	index, width := strings.Count(s.text[start:name.from], separator), strings.Count(header, separator)+1
	// Code lists names too, but with a space after each comma, or one at the end of the line.
	code := strings.Contains(header, separator+" ") || strings.HasSuffix(strings.TrimSpace(header), separator) || header[0] == '\t'
	if separator == "|" {
		code = strings.Contains(header, "|'") || strings.Contains(header, `|"`)
	}
	if code || gradeOf(strings.Split(header, separator)[index]) < issued {
		return 0
	}
	for at(s.text, end) == '\n' {
		cells := s.cells(end+1, separator[0])
		if len(cells) != width {
			break
		}
		cell := s.text[cells[index].from:cells[index].to]
		value := strings.Trim(cell, " \r\"'`+>")
		if chosen(value) && !stands(value) && !isExpression(value) || separator == "," && all(value, isAlnum) && secretLiteral(value, "", g, entry) {
			from := cells[index].from + strings.Index(cell, value)
			s.remove(from, from+len(value))
		}
		end = cells[width-1].to
	}
	return end
}

// cells splits the line that starts at i, where the separator is outside quotes.
func (s *scan) cells(i int, separator byte) (cells []span) {
	from, quoted := i, false
	for ; i < len(s.text) && s.text[i] != '\n'; i++ {
		if quoted = quoted != (s.text[i] == '"'); !quoted && s.text[i] == separator {
			cells, from = append(cells, span{from, i}), i+1
		}
	}
	return append(cells, span{from, i})
}

// insertedRows removes the name's column from the rows of an INSERT.
func (s *scan) insertedRows(name span, g grade) int {
	open := skipBack(s.text, name.from, func(c byte) bool { return c != '(' })
	index := strings.Count(s.text[open:name.from], ",")
	i := skip(s.text, skip(s.text, name.to, func(c byte) bool { return c != ')' })+1, isMargin)
	if i > len(s.text) || !strings.HasPrefix(s.lower[i:], "values") {
		return 0
	}
	for i += len("values"); ; {
		if i = skip(s.text, i, func(c byte) bool { return isMargin(c) || c == ',' }); at(s.text, i) != '(' {
			return i
		}
		starts, end := s.arguments(i)
		if index < len(starts) {
			s.quoted(name, starts[index], g, entry)
		}
		i = end
	}
}

// nearby removes what can only be a credential from around a name that speaks
// of one: on its line, and on the next two. It is the net under the other rules,
// for the ways of tying a value to a name that they do not know.
func (s *scan) nearby(name span) {
	notNewline := func(c byte) bool { return c != '\n' }
	from, to := max(skipBack(s.text, name.from, notNewline), s.searched), name.to
	nextLine := func() { to = min(skip(s.text, to, notNewline)+1, len(s.text)) }
	for range 3 {
		nextLine()
	}
	inValue := func(c byte) bool { return isName(c) || oneOf(c, "!@#$%^&*+/.") }
	for from = skipBack(s.text, from, inValue); from < to; from++ {
		end := skipAll(s.text, from, inValue)
		value := strings.TrimLeft(s.text[from:end], "+-")
		named := oneOf(at(s.text, end), "({:") || strings.HasPrefix(s.text[end:], " =")
		if drawn(value) && !named && at(s.text, from-1) != '\\' && !s.labelledHarmless(from) {
			s.remove(end-len(value), skip(s.text, end, func(c byte) bool { return c == '=' }))
			nextLine() // a list of them goes on
		}
		from = end
	}
	s.searched = min(from, len(s.text))
}

// labelledHarmless reports a value at i that has a name of its own, such as client_id.
func (s *scan) labelledHarmless(i int) bool {
	end := skipBack(s.text, i, func(c byte) bool { return isBlank(c) || isQuote(c) || oneOf(c, `:=>\`) })
	start := skipBack(s.text, end, isName)
	return !strings.Contains(s.lower[start:end], "sess") && slices.ContainsFunc(words(s.text[start:end]), func(word string) bool {
		return listed(word, aboutValue) || listed(word, publicKeys) || listed(word, " h integrity nonce etag state user username ")
	})
}
