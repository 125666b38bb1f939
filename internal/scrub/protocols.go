package scrub

import (
	"encoding/base64"
	"strings"
)

func inAddress(c byte) bool { return c > ' ' && !isQuote(c) && c != '\\' }

// addresses removes the password from URLs and from the DSNs of Go's MySQL driver.
func (s *scan) addresses() {
	each(s.text, "://", func(_, start int) {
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
	for _, network := range [...]string{"@tcp(", "@unix("} {
		each(s.text, network, func(end, _ int) {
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
	each(s.lower, "bearer ", func(_, start int) {
		start = skip(s.text, start, isBlank)
		end := skipAll(s.text, start, func(c byte) bool { return tokenByte[c] })
		token := strings.TrimRight(s.text[start:end], ".")
		header := strings.Contains(s.lower[max(start-40, 0):start], "authorization")
		if !stands(token) && (unworded(token, issued) || header && len(token) >= 6 && (has(token, isDigit) || len(token) >= 16 && has(token, isLower))) {
			s.remove(start, start+len(token))
		}
	})
	each(s.lower, "basic ", func(_, start int) {
		end := skipAll(s.text, start, isBase64)
		plain, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(s.text[start:end], "="))
		if err == nil && len(plain) >= 5 && strings.Contains(string(plain), ":") && Valid(string(plain)) == string(plain) &&
			all(string(plain), func(c byte) bool { return c >= ' ' }) {
			s.remove(start, end)
		}
	})
}

// commands removes passwords that only their place in a command gives away.
func (s *scan) commands() {
	after := func(from int, programs ...string) bool {
		before := s.lower[max(from-maxScan, 0) : from+1]
		for _, program := range programs {
			if strings.Contains(before, program) {
				return true
			}
		}
		return false
	}
	for _, flag := range [...]string{" -u", " --user"} {
		each(s.text, flag, func(from, to int) {
			arg := s.argument(skip(s.text, to, func(c byte) bool { return isBlank(c) || c == '=' }))
			if user, password, ok := strings.Cut(s.text[arg.from:arg.to], ":"); ok && after(from, "curl ") {
				if !stands(password) {
					s.remove(arg.to-len(password), arg.to)
				} else if unworded(user, hinted) {
					s.remove(arg.from, arg.from+len(user))
				}
			}
		})
	}
	each(s.text, " -p", func(from, to int) {
		arg := s.argument(skip(s.text, to, isBlank))
		if value := s.text[arg.from:arg.to]; !stands(value) && chosen(value) && after(from, "mysql", "mariadb", "sshpass", " login ", "mongo") {
			s.remove(arg.from, arg.to)
		}
	})
	for _, clause := range [...]string{"IDENTIFIED BY ", "identified by ", " PASSWORD ", "with password "} {
		each(s.text, clause, func(_, to int) {
			if value, ok := s.literal(to); ok && secretLiteral(s.text[value.from:value.to], "", spoken, assignment) {
				s.remove(value.from, value.to)
			}
		})
	}
	// A sentence can name the value first: `x` is the password.
	for _, phrase := range [...]string{"` as ", "` is "} {
		each(s.text, phrase, func(end, to int) {
			start := skipBack(s.text, end, inAddress)
			rest := s.lower[to:skip(s.text, to, func(c byte) bool { return isName(c) || c == ' ' })]
			if value := s.text[start:end]; strings.Contains(rest[:min(len(rest), 40)], "password") && chosen(value) && !stands(value) {
				s.remove(start, end)
			}
		})
	}
}

func (s *scan) argument(i int) span {
	if value, ok := s.literal(i); ok {
		return value
	}
	return span{i, skip(s.text, i, inAddress)}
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
