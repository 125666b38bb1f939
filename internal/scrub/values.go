package scrub

import "strings"

// link is how a value is tied to its name, which says how far to trust the tie.
type link int

const (
	// mention is prose, or a list: the password `x`; "password", "x".
	mention link = iota
	// assignment is code, where a bare word is a variable: password = x.
	assignment
	// entry is YAML, a header or a field of a struct: password: x.
	entry
	// setting is an environment, a DSN or a query, where all is literal: PASSWORD=x.
	setting
)

// valueOf looks for the value that follows a name. It returns how far it has
// removed, or 0.
func (s *scan) valueOf(name span, g grade) int {
	i := skip(s.text, name.to, func(c byte) bool { return isQuote(c) || c == ']' })
	if strings.HasPrefix(s.text[i:], "**") && i == name.to { // Markdown's bold
		i += 2
	}
	if at(s.text, i) == '>' && !strings.HasSuffix(s.text[:name.from], "/") {
		return s.element(i+1, g)
	}
	i, how, ok := s.separator(name, i)
	if !ok {
		return 0
	}
	if end := s.quoted(name, i, g, how); end >= 0 {
		return end
	}
	if how == entry && oneOf(at(s.text, i), "|>") { // a YAML block
		if end := skip(s.text, i+1, func(c byte) bool { return oneOf(c, "-+\r") }); at(s.text, end) == '\n' {
			return s.bare(name, skip(s.text, end+1, isMargin), g, assignment)
		}
	}
	return s.bare(name, i, g, how)
}

// isMargin holds what precedes a line's text, in a diff or a quoted reply too.
func isMargin(c byte) bool { return oneOf(c, " \t\r\n+>") }

// fillers may stand between a name and its value in a sentence.
const fillers = " is was of to as be set value literal string here now being equals by "

// separator reads what ties a value to the name, from i, and returns where the
// value starts.
func (s *scan) separator(name span, i int) (start int, how link, ok bool) {
	j := s.afterType(skip(s.text, i, isBlank))
	end := skip(s.text, j, func(c byte) bool { return oneOf(c, ":=!?|<") })
	sign := s.text[j:end]
	if sign != "" && (at(s.text, end) == '>' && sign == "=" || at(s.text, end) == '-' && (sign == "<" || sign == ":" && at(s.text, name.from-1) == '{')) {
		end++
		sign = s.text[j:end]
	}
	start = skip(s.text, end, isBlank)
	switch {
	case sign == ":-":
		return end, setting, true
	case strings.HasPrefix(sign, "=") && j == name.to && start == end && !listed(sign, " == === => "):
		return j + 1, s.tightLink(name), true
	case sign == ":":
		if strings.HasPrefix(s.text[start:], "** ") {
			start += 3
		}
		if s.inTernary(name) {
			return start, mention, true
		}
		return s.wrapped(start), entry, true
	case listed(sign, " = := ?= => <- || ?? ||= == === != !== "):
		return s.wrapped(start), assignment, true
	case sign != "":
		return 0, 0, false
	case at(s.text, j) == ',' && i > name.to:
		return skip(s.text, j+1, isBlank), mention, true
	case at(s.text, j) == '(':
		// In a call only a string counts, but a sentence puts a bare value in brackets.
		start = s.wrapped(skip(s.text, j+1, isBlank))
		aside := j == i+1 && at(s.text, skip(s.text, start, func(c byte) bool { return inAddress(c) && c != ')' })) == ')'
		if strings.HasPrefix(s.lower[name.from:], "set") && !aside {
			how = assignment
		}
		return start, how, aside || isQuote(at(s.text, s.pastConversion(start)))
	case at(s.text, j) == ')' && i > name.to: // getenv("PASSWORD") or "x"
		end = skip(s.text, skip(s.text, j+1, isBlank), func(c byte) bool { return oneOf(c, "|?:or") })
		return skip(s.text, end, isBlank), mention, end > j+2
	}
	for range 3 {
		end = skip(s.text, j, isLetter)
		if !listed(s.lower[j:end], fillers) || !oneOf(at(s.text, end), " :") {
			break
		}
		j = skip(s.text, end+1, isBlank)
	}
	return j, mention, j > i
}

// afterType passes the type in declarations such as `password: str = "x"`.
func (s *scan) afterType(i int) int {
	from := i
	if at(s.text, i) == ':' {
		from = skip(s.text, i+1, isBlank)
	}
	to := skip(s.text, from, func(c byte) bool { return isWord(c) || oneOf(c, "&[]?") })
	if to > from && strings.HasPrefix(s.text[to:], " = ") {
		return to + 1
	}
	return i
}

// wrapped moves to a string that a formatter has put on the next line.
func (s *scan) wrapped(i int) int {
	next := skip(s.text, i, func(c byte) bool { return oneOf(c, `(\`) })
	if !oneOf(at(s.text, next), "\r\n") {
		return i
	}
	next = skip(s.text, next, isMargin)
	if value, ok := s.literal(next); ok && at(s.text, value.to+1) != ':' {
		return next
	}
	return i
}

func (s *scan) inTernary(name span) bool {
	i := skipBack(s.text, name.from, func(c byte) bool { return isQuote(c) || isBlank(c) })
	return at(s.text, i-1) == '?' && i < name.from || strings.HasSuffix(s.text[:i], "case")
}

// tightLink tells name=value in a setting from a keyword argument.
func (s *scan) tightLink(name span) link {
	before := s.text[skipBack(s.text, name.from, isBlank):name.from]
	previous := at(s.text, name.from-len(before)-1)
	if previous == '(' || previous == ',' || strings.HasSuffix(s.text[:name.from], "self.") || strings.HasSuffix(s.text[:name.from], "this.") {
		return assignment
	}
	return setting
}

// literal reads the one-line string that opens at i.
func (s *scan) literal(i int) (span, bool) {
	quote := at(s.text, i)
	if !isQuote(quote) {
		return span{}, false
	}
	if at(s.text, i+1) == quote && at(s.text, i+2) == quote {
		i += 2
	}
	// A string ends at the next quote, so no two searches cover the same text.
	for j := i + 1; j < len(s.text) && s.text[j] != '\n'; j++ {
		if s.text[j] == quote {
			return span{i + 1, j}, true
		}
		if s.text[j] == '\\' && at(s.text, j+1) != '\n' {
			j++
		}
	}
	return span{}, false
}

// quoted removes the string at i if it is a secret. It returns -1 if there is
// no string, and otherwise how far it has removed, or 0.
func (s *scan) quoted(name span, i int, g grade, how link) int {
	i = s.pastConversion(i)
	value, ok := s.literal(i)
	if !ok {
		if isQuote(at(s.text, i)) { // the line was cut, or the quote closes a string
			return s.bare(name, i+1, g, mention)
		}
		return -1
	}
	if !secretLiteral(s.text[value.from:value.to], s.lower[name.from:name.to], g, how) {
		return 0
	}
	s.remove(value.from, value.to)
	return value.to
}

// typeWords follow "password:" in declarations and schemas.
const typeWords = " string str text bytes any bool boolean int number object unknown required optional varchar char yes no on off the a an empty "

// bare removes the value without quotes at i if it is a secret. It returns how
// far it has removed, or 0.
func (s *scan) bare(name span, i int, g grade, how link) int {
	value := s.bareValue(name, i, how)
	text := s.text[value.from:value.to]
	if stands(text) || oneOf(text[0], "[{(<") || isLocation(text) || strings.Contains(text, Placeholder) || isExpression(text) {
		return 0
	}
	next := at(s.text, value.to)
	secret := unworded(text, g)
	switch line := s.text[value.from:skip(s.text, value.from, func(c byte) bool { return c != '\n' })]; {
	case how != setting && isCall(line), (g == hinted || how == mention && g == issued) && wordy(text):
		return 0
	case how == mention:
		secret = secret && text[0] != '*' && (g == spoken || len(text) >= 16) && (has(text, isDigit) || len(text) >= 12)
	case oneOf(next, ",)") && isIdentifier(text), how == assignment && isIdentifier(text) && next == ';':
		secret = secret && len(text) >= 12 && random(text)
	case g == spoken && how == setting:
		secret = secret || !isFieldName(text, "") && !strings.Contains(text, "_pass") && !strings.HasSuffix(text, "Password") && has(text, isAlnum)
	case g == spoken && how == entry:
		rest := skip(s.text, value.to, isBlank)
		word := all(text, func(c byte) bool { return isLower(c) || isDigit(c) || c == '-' })
		secret = secret || word && len(text) >= 4 && next != ';' && !listed(text, typeWords) && oneOf(at(s.text, rest), "\x00\r\n#\"")
	case g == issued && how == setting:
		secret = secret || !has(s.text[name.from:name.to], isLower) && isMadeUp(text, s.lower[name.from:name.to])
	}
	if !secret {
		return 0
	}
	if value.to-value.from >= maxScan-1 {
		value.to = skipAll(s.text, value.to, func(c byte) bool { return tokenByte[c] })
	}
	s.remove(value.from, value.to)
	return value.to
}

// bareValue finds where a value without quotes ends.
func (s *scan) bareValue(name span, i int, how link) span {
	enders := "\"'`"
	if previous := at(s.text, name.from-1); oneOf(previous, "?&") {
		enders += "&#"
	} else if previous == ';' {
		enders += ";"
	} else if previous == '{' {
		enders += "}"
	}
	end := i
	for limit := min(i+maxScan, len(s.text)); end < limit; end++ {
		c, next := s.text[end], at(s.text, end+1)
		nextPair := oneOf(c, ";&,") && at(s.text, skip(s.text, end+1, isWord)) == '='
		if c <= ' ' || oneOf(c, enders) || c == '\\' && (oneOf(next, `nrtu"'\`) || next <= ' ') || c == '<' && next == '/' || nextPair {
			break
		}
	}
	if isExpression(s.text[i:end]) || stands(s.text[i:end]) {
		return span{i, end}
	}
	closers := ",;)]}"
	if how != setting {
		closers += ".:?"
	}
	return span{i, i + len(strings.TrimRight(s.text[i:end], closers))}
}

// element reads <password>x</password> from after the opening tag.
func (s *scan) element(i int, g grade) int {
	i = skip(s.text, i, isMargin)
	closer := "</"
	if strings.HasPrefix(s.text[i:], "<![CDATA[") {
		i, closer = i+len("<![CDATA["), "]]>"
	}
	end := skipAll(s.text, i, func(c byte) bool { return c > ' ' && c != closer[0] && c != '>' })
	if !strings.HasPrefix(s.text[skip(s.text, end, isMargin):], closer) || !secretLiteral(s.text[i:end], "", g, assignment) {
		return 0
	}
	s.remove(i, end)
	return end
}
