package scrub

import (
	"encoding/base64"
	"strings"
)

func inAddress(c byte) bool { return c > ' ' && !isQuote(c) && c != '\\' }

// addresses removes the password from URLs and from the DSNs of Go's MySQL driver.
func (s *scan) addresses() {
	s.each(s.text, "://", func(_, start int) {
		colon := skip(s.text, start, func(c byte) bool { return inAddress(c) && !oneOf(c, ":/?[") })
		if at(s.text, colon) == '[' && strings.HasPrefix(s.text[colon:], Placeholder) {
			colon += len(Placeholder)
		}
		user, _, tokenOnly := strings.Cut(s.text[start:colon], "@")
		if (tokenOnly || strings.HasPrefix(s.text[colon:], ":x-oauth") || strings.HasPrefix(s.text[colon:], ":@")) && unworded(user, hinted) {
			s.remove(start, start+len(user))
		}
		if at(s.text, colon) == ':' {
			s.urlPassword(colon + 1)
		}
	})
	// An address with no scheme, as for a proxy: user:password@host.
	s.each(s.text, "@", func(end, host int) {
		start := skipBack(s.text, end, func(c byte) bool { return inAddress(c) && !oneOf(c, ":/@") })
		if at(s.text, start-1) == ':' && isWord(at(s.text, start-2)) && isAlnum(at(s.text, host)) && meetsPolicy(s.text[start:end]) &&
			!strings.HasSuffix(s.lower[:start], "mailto:") && !strings.HasPrefix(s.text[host:], "sha256:") {
			s.remove(start, end)
		}
	})
	for _, network := range [...]string{"@tcp(", "@unix("} {
		s.each(s.text, network, func(end, _ int) {
			start := skipBack(s.text, end, inAddress)
			if i := strings.Index(s.text[start:end], "://"); i >= 0 {
				start += i + len("://")
			}
			if _, password, ok := strings.Cut(s.text[start:end], ":"); ok && !stands(password) {
				s.remove(end-len(password), end)
			}
		})
	}
}

// urlPassword reads from after the colon of user:password@host. People leave
// "/" and "@" unescaped in passwords, so it ends at the last "@" before the path.
func (s *scan) urlPassword(start int) {
	end := skip(s.text, start, func(c byte) bool { return inAddress(c) && c != '@' })
	if end == start+maxScan { // a long token, as cloud databases issue
		end = skipAll(s.text, end, func(c byte) bool { return tokenByte[c] || c == '%' })
	}
	if at(s.text, end) != '@' {
		return
	}
	host := s.text[end:skip(s.text, end, func(c byte) bool { return inAddress(c) && !oneOf(c, "/?,") })]
	password := s.text[start : end+strings.LastIndexByte(host, '@')]
	port := skipAll(password, 0, isDigit)
	if port > 0 && oneOf(at(password, port), "/?#,)") || strings.Contains(password, "://") || stands(password) {
		return
	}
	s.remove(start, start+len(password))
}

// authorization removes what follows an HTTP authentication scheme.
func (s *scan) authorization() {
	s.each(s.lower, "bearer ", func(_, start int) {
		start = skip(s.text, start, isBlank)
		end := skipAll(s.text, start, func(c byte) bool { return tokenByte[c] })
		token := strings.TrimRight(s.text[start:end], ".")
		header := strings.Contains(s.lower[max(start-40, 0):start], "authorization")
		if !stands(token) && (unworded(token, issued) || header && len(token) >= 6 && (has(token, isDigit) || len(token) >= 16 && has(token, isLower))) {
			s.remove(start, start+len(token))
		}
	})
	// Any scheme will do in the header itself: Token, SSWS, Bot.
	s.each(s.lower, "authorization", func(_, to int) {
		scheme := skip(s.text, to, func(c byte) bool { return isQuote(c) || oneOf(c, " :=,]>") })
		start := skip(s.text, scheme, isName) + 1
		end := skipAll(s.text, start, func(c byte) bool { return tokenByte[c] })
		if at(s.text, start-1) == ' ' && strings.ContainsAny(s.text[to:scheme], ":=,") && end-start >= 12 && unworded(s.text[start:end], issued) && !wordy(s.text[start:end]) {
			s.remove(start, end)
		}
	})
	s.each(s.lower, "basic ", func(_, start int) {
		end := skipAll(s.text, start, isBase64)
		plain, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(s.text[start:end], "="))
		if err == nil && len(plain) >= 5 && strings.Contains(string(plain), ":") && Valid(string(plain)) == string(plain) &&
			all(string(plain), func(c byte) bool { return c >= ' ' }) {
			s.remove(start, end)
		}
	})
}

// cookies removes the values in a Cookie header that could open a session.
func (s *scan) cookies() {
	for _, clue := range [...]string{"cookie", " -b "} {
		done := 0
		s.each(s.lower, clue, func(from, to int) {
			i := skip(s.text, to, func(c byte) bool { return isQuote(c) || oneOf(c, " :=,(]") })
			if from < done || i == to && clue == "cookie" {
				return
			}
			for {
				equals := skip(s.text, i, func(c byte) bool { return isName(c) || c == '.' })
				if at(s.text, equals) != '=' {
					return
				}
				done = skipAll(s.text, equals+1, func(c byte) bool { return inAddress(c) && c != ';' })
				if value := s.text[equals+1 : done]; !stands(value) && !isExpression(value) && len(value) >= 10 && unworded(value, issued) {
					s.remove(equals+1, done)
				}
				i = skip(s.text, done, func(c byte) bool { return c == ';' || c == ' ' })
			}
		})
	}
}

// manifests removes the data of a Kubernetes Secret, whatever its keys are called.
func (s *scan) manifests() {
	if !strings.Contains(s.text, "kind: Secret") {
		return
	}
	start := 0
	for document := range strings.SplitAfterSeq(s.text, "\n---") {
		if strings.Contains(document, "kind: Secret\n") || strings.Contains(document, "kind: Secret\r") {
			s.secretData(start, document)
		}
		start += len(document)
	}
}

func (s *scan) secretData(start int, document string) {
	depth := -1 // the indentation of data:, while inside it
	for line := range strings.Lines(document) {
		indent := skip(line, 0, func(c byte) bool { return oneOf(c, " +->") })
		key, value, _ := strings.Cut(strings.TrimRight(line[indent:], " \r\n"), ": ")
		switch bare := strings.Trim(value, `"'`); {
		case key == "data:" || key == "stringData:":
			depth = indent
		case indent <= depth && key != "":
			depth = -1
		case depth >= 0 && has(bare, isAlnum) && !stands(bare):
			from := start + indent + len(key) + len(": ") + strings.Index(value, bare)
			s.remove(from, from+len(bare))
		}
		start += len(line)
	}
}
