package scrub

import "strings"

// secretLiteral reports whether a quoted value, tied to a name of grade g, is a secret.
func secretLiteral(value, name string, g grade, how link) bool {
	value = strings.TrimSuffix(value, `\n`)
	if stands(value) || isLocation(value) || strings.Contains(value, "-----") || strings.Contains(value, Placeholder) {
		return false
	}
	// An escape, or the tag of a Go field.
	if value[0] == '\\' && g < spoken || strings.HasPrefix(strings.TrimLeft(value[skipAll(value, 0, isLower):], `:\`), `"`) && strings.Contains(value, ":") {
		return false
	}
	// What lies between two strings: "password=" + p + "&".
	if oneOf(value[0], " \t,);") || oneOf(value[0], "+.") && oneOf(value[len(value)-1], "+.( ") {
		return false
	}
	if g < spoken || how == mention {
		return unworded(value, g) || how != mention && g == issued && isMadeUp(value, name)
	}
	if strings.Contains(value, " ") {
		return isPassphrase(value, name)
	}
	return has(value, isAlnum) && len(value) >= 3 && !isFieldName(value, name)
}

// isPassphrase tells words to type from a form's label or an error's message.
func isPassphrase(value, name string) bool {
	if namesSecret(value) {
		return false
	}
	plain := all(value, func(c byte) bool { return isLower(c) || isDigit(c) || c == ' ' })
	return plain || strings.Contains(name, "phrase") || has(value, isDigit) && strings.Count(value, " ") < 3
}

// unworded reports a value that is secret by its look, given a name of grade g.
func unworded(value string, g grade) bool {
	switch g {
	case hinted:
		return len(value) >= 16 && random(value) && all(value, func(c byte) bool { return tokenByte[c] || oneOf(c, "%!#$&*^@") }) && !isLocation(value)
	case issued:
		return len(value) >= 8 && chosen(value) || len(value) >= 32 && !strings.Contains(value, " ") && random(value)
	}
	return chosen(value)
}

// isMadeUp reports words used as a signing secret or an API key. Beside a
// token they are more often a lexer's, and in capitals a variable's name.
func isMadeUp(value, name string) bool {
	if len(value) < 8 || strings.ContainsAny(value, " ./:") || !has(value, isLower) || isFieldName(value, name) {
		return false
	}
	name = strings.NewReplacer("_", "", "-", "").Replace(name)
	return strings.HasSuffix(name, "secretkey") || strings.HasSuffix(name, "apikey") && has(value, isDigit) ||
		strings.HasSuffix(name, "secret") && (all(value, isAlnum) || strings.Contains(name, "jwt") || strings.Contains(name, "client"))
}

func namesSecret(value string) bool {
	lower := strings.ToLower(value)
	return strings.Contains(lower, "pass") || strings.Contains(lower, "secret") || strings.Contains(lower, "pwd")
}

// isFieldName reports a constant that spells its own name, or a variable's:
// KeyPassword = "key.password", password = "DB_PASSWORD".
func isFieldName(value, name string) bool {
	letters := strings.Join(words(value), "")
	if has(value, isDigit) || letters == "" || !all(value, func(c byte) bool { return isName(c) || c == '.' }) {
		return false
	}
	return strings.Contains(strings.Join(words(name), ""), letters) && len(letters) > 6 ||
		namesSecret(value) && (!has(value, isLower) || strings.Contains(value, ".")) || strings.HasSuffix(value, "-password")
}

// isExpression reports code that fetches a value: a call, an index or a field.
func isExpression(text string) bool {
	text = strings.TrimLeft(text, "&*!$@")
	head := text[:skipAll(text, 0, func(c byte) bool { return isWord(c) || oneOf(c, ".?") })]
	if !isIdentifier(strings.ReplaceAll(head, "?", "")) || len(head) >= 12 && random(head) && chosen(head) {
		return false
	}
	rest := text[len(head):]
	return oneOf(at(rest, 0), "([{<") || strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "->") ||
		strings.Contains(strings.TrimRight(head, "."), ".") && !isDigit(head[len(head)-1]) && strings.Trim(rest, ",;)]}!") == ""
}

// isCall reports a line that starts with a call, whatever the function's name looks like.
func isCall(line string) bool {
	callee, rest, ok := strings.Cut(strings.TrimSpace(line), "(")
	return ok && isIdentifier(callee) && (rest == "" || strings.Contains(rest, ", ") || oneOf(rest[len(rest)-1], "),;"))
}
