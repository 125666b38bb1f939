package scrub

import (
	"regexp"
	"strings"
	"sync"
)

// follows lists, for each letter from a to z, the letters that commonly come
// after it in the words of the Go standard library: about half of all pairs.
var follows = [26]string{
	"abcdfgiklmnprstuvwxy", "abceijlorstuy", "acdeghiklmopqrstuvy", "acdefijlmnorsuvy", "abcdefghilmnopqrstuvwxy",
	"acdefiloprstuy", "aceghilnoprstu", "aeimortu", "abcdefgklmnoprstvxz", "eu",
	"aeins", "abdefgilnopstuvy", "abceilmopstu", "abcdefgiklmnopqrstuvwy", "abcdefgiklmnoprstuvw",
	"acdehiloprstuy", "u", "abcdefgiklmnoprstuvwy", "acefghiklmnoprstuwy", "acdefghilmoprstuwxy",
	"abcdefgilmnoprstx", "aeio", "aehinors", "acefipt", "eilmnopst",
	"eio",
}

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isWord(c byte) bool   { return isAlnum(c) || c == '_' }
func isName(c byte) bool   { return isWord(c) || c == '-' }
func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// listed reports whether word is in a list that has a space on each side of every entry.
func listed(word, list string) bool { return word != "" && strings.Contains(list, " "+word+" ") }

// at is s[i], or 0 outside s.
func at(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// maxScan bounds every look around a clue, which keeps Clean linear.
const maxScan = 256

// skip returns the end of the bytes from i on that are in the class, within maxScan.
func skip(s string, i int, class func(byte) bool) int {
	return skipAll(s[:min(i+maxScan, len(s))], i, class)
}

func skipAll(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the bytes before i that are in the class, within maxScan.
func skipBack(s string, i int, class func(byte) bool) int {
	for limit := max(i-maxScan, 0); i > limit && class(s[i-1]); {
		i--
	}
	return i
}

func all(s string, class func(byte) bool) bool { return skipAll(s, 0, class) == len(s) }

func has(s string, class func(byte) bool) bool {
	return !all(s, func(c byte) bool { return !class(c) })
}

// noise measures how unlike words s is, from its neighbouring characters.
// Identifiers score under 0.3, and random letters and digits about 1. Entropy
// cannot tell the two apart at the length of a password.
func noise(s string) float64 {
	score, pairs := 0, 0
	for i := 1; i < len(s); i++ {
		a, b := s[i-1], s[i]
		switch {
		case !isAlnum(a) || !isAlnum(b) || isDigit(a) && isDigit(b):
			continue
		case isDigit(a) || isDigit(b) || isLower(a) && isUpper(b):
			score++
		case !oneOf(b|0x20, follows[a|0x20-'a']):
			score += 2
		case isUpper(a) && isLower(b) && isUpper(at(s, i-2)):
			score++
		}
		pairs++
	}
	return float64(score) / float64(max(pairs, 1))
}

// random reports whether s looks drawn by a machine.
func random(s string) bool { return len(s) >= 8 && noise(s) >= 0.4 || isHex(s) }

// couldBeRandom errs the other way, for text that has a token's exact form.
func couldBeRandom(s string) bool {
	return noise(s) >= 0.25 || isHex(s) || len(s) >= 20 && all(s, isAlnum) && !has(s, isLower) && has(s, isUpper)
}

func isHex(s string) bool {
	return len(s) >= 16 && all(s, func(c byte) bool { return isDigit(c) || oneOf(c, "abcdefABCDEF-") }) &&
		has(s, isDigit) && has(s, isLetter)
}

var formatVerb = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[\d.$#+*\[\]-]*[a-zA-Z@]|\{\w{0,16}\}`) })

// stands reports a value that only stands for a secret: a variable, a
// template, a format verb, a mask or an instruction to the reader.
func stands(value string) bool {
	if value == "" || strings.Trim(value, "*xX.•…_-#?") == "" || strings.HasPrefix(value, Placeholder[:len(Placeholder)-1]) {
		return true
	}
	for _, opener := range [...]string{"${", "$(", "{{", "#{", "%(", "%{", "<%", "ENC[", `\(`} {
		if strings.Contains(value, opener) && (strings.HasPrefix(value, opener) || strings.ContainsAny(value, "})")) {
			return true
		}
	}
	first, last := value[0], value[len(value)-1]
	switch {
	case oneOf(first, "<{[%@") && last == ">}]%@"[strings.IndexByte("<{[%@", first)]:
		return len(value) < 12 || !random(value)
	case strings.ContainsAny(value, "%{") && !has(formatVerb().ReplaceAllString(value, ""), isAlnum):
		return true
	case oneOf(first, "$:@") && all(value[1:], func(c byte) bool { return isWord(c) || oneOf(c, ".:->") }):
		return !random(value) || !has(value, isLower) || !has(value, isUpper)
	}
	lower := strings.ToLower(value)
	for _, word := range [...]string{"your", "redacted", "placeholder", "xxxx", "****"} {
		if strings.HasPrefix(lower, word) || strings.HasSuffix(lower, word) {
			return !random(strings.Replace(lower, word, "", 1))
		}
	}
	return listed(lower, " password passwd pass pwd pw secret token null nil none true false undefined ")
}

// isIdentifier reports a name or a dotted path as code writes them.
func isIdentifier(s string) bool {
	return s != "" && !isDigit(s[0]) && all(s, func(c byte) bool { return isWord(c) || c == '.' })
}

// isLocation reports a URL or a file's path.
func isLocation(s string) bool {
	if strings.Contains(s, "://") || strings.HasPrefix(s, "arn:") {
		return true
	}
	return oneOf(at(s, 0), "/.~") && strings.Contains(s, "/") && !random(s)
}

// chosen reports a value that no one would use as a name: it is random, or a
// word with the digits or signs that a password policy asks for.
func chosen(s string) bool {
	if len(s) < 6 || !has(s, isLetter) || strings.ContainsAny(s, " \t") || isLocation(s) {
		return false
	}
	if strings.ContainsAny(s, "([{<") && strings.ContainsAny(s, ")]}>") || strings.Contains(s, "::") || strings.Contains(s, "->") {
		return false
	}
	if strings.ContainsAny(strings.Trim(s[1:], "*"), "!@#$%^&*") && !strings.Contains(s, ".") {
		return true
	}
	if strings.ContainsAny(s, "._-/=,") {
		return len(s) >= 12 && random(s) && (has(s, isDigit) || has(s, isUpper) && has(s, isLower) && noise(s) >= 0.6)
	}
	return len(s) >= 10 && random(s) || has(s, isDigit) && !isTechnical(s)
}

// wordy reports a name that is mostly words, however odd the rest: PK11SlotInfo.
func wordy(s string) bool {
	covered := strings.Count(s, "_")
	for _, word := range words(s) {
		if len(word) >= 3 && noise(word) == 0 && (len(word) > 3 || strings.Contains(s, "_"+word)) {
			covered += len(word)
		}
	}
	return 2*covered >= len(s)
}

// mixed reports both cases of letters, and a digit or a sign.
func mixed(s string) bool {
	return has(s, isUpper) && has(s, isLower) && (has(s, isDigit) || strings.ContainsAny(s, "!#$%^&*"))
}

// meetsPolicy is stricter than chosen, for a place where a host or a user may stand too.
func meetsPolicy(s string) bool {
	return len(s) >= 8 && chosen(s) && mixed(s) && !stands(s) || drawn(s)
}

// drawn reports a value that needs no name to give it away, only a reason to expect a credential.
func drawn(s string) bool {
	if len(s) < 12 || len(s) > 100 || strings.ContainsAny(s, " .,:()[]{}<>\\") || !has(s, isUpper) || !has(s, isLower) || isHex(s) || strings.HasPrefix(s, "0x") {
		return false
	}
	n := noise(s)
	return (n >= 0.55 && mixed(s) || n >= 0.8 && len(s) >= 14) && !wordy(s) && !isTechnical(s) && !stands(s)
}

// isTechnical reports names such as sha256, base64Data or password2.
func isTechnical(s string) bool {
	lower := strings.ToLower(s)
	for _, term := range [...]string{"sha1", "sha2", "sha3", "sha5", "md5", "base64", "b64", "utf8", "utf16", "int8", "int16", "int32", "int64", "float", "argon2", "pbkdf2", "oauth2", "x509", "25519", "256", "pkcs"} {
		if strings.Contains(lower, term) {
			return true
		}
	}
	stem := strings.TrimRight(lower, "0123456789")
	return len(lower)-len(stem) == 1 && (strings.HasSuffix(stem, "password") || strings.HasSuffix(stem, "token") || strings.HasSuffix(stem, "secret"))
}
