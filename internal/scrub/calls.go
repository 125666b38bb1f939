package scrub

import "strings"

// secretArguments says which argument of a well-known function is the secret,
// whatever it looks like. A function is known by the end of its name.
var secretArguments = map[string]int{
	"getconnection": 2, "mysqli": 2, "mysqli_connect": 2, "mysql_connect": 2, "real_connect": 3, "pdo": 2, "sequelize": 2,
	"plainauth": 2, "ldap_bind": 2, "ftp_login": 2, "hash_hmac": 2,
	"basicauth": 1, "digestauth": 1, "basic_auth": 1, "auth.basic": 1, "credentials.basic": 1, "networkcredential": 1,
	"passwordcredentials": 1, "passwordauthentication": 1, "userpassword": 1, "simple_bind_s": 1, "wifi.begin": 1,
	"jwt.sign": 1, "jwt.verify": 1, "jwt.encode": 1, "jwt.decode": 1, "jwt::encode": 1, "createhmac": 1, "createcipheriv": 1,
	"signedstring": 0, "secretkeyspec": 0, "hmac256": 0, "hmac512": 0, "hmacshakeyfor": 0, "cookieparser": 0, "newcookiestore": 0,
}

const (
	// accountWords are in the names of functions that take a user and then a password.
	accountWords = " login logon signin auth authenticate credential credentials connect connection bind ftp session "
	// keyWords are in the names of functions that take a key.
	keyWords = " sign signer verify hmac jwt encrypt decrypt cipher aes fernet keystore unlock serializer load bcrypt hashpw "
)

// calls removes the strings that only their place in a call gives away.
func (s *scan) calls() {
	s.each(s.text, "(", func(open, _ int) {
		from := skipBack(s.text, skipBack(s.text, open, func(c byte) bool { return c == '=' || c == ' ' }),
			func(c byte) bool { return isWord(c) || c == '.' || c == ':' })
		if open-from < 3 || !s.holdsString(open) {
			return
		}
		callee := strings.TrimRight(s.lower[from:open], "= ")
		known := -1
		for i := range callee {
			if i > 0 && isAlnum(callee[i-1]) && !isUpper(s.text[from+i]) {
				continue // inside a word
			}
			if place, ok := secretArguments[callee[i:]]; ok {
				known = place
			}
		}
		account, keyed := false, strings.HasSuffix(callee, "client") || strings.HasSuffix(s.text[:from], "new ")
		for _, word := range words(s.text[from:open]) {
			account, keyed = account || listed(word, accountWords), keyed || listed(word, keyWords)
		}
		if known < 0 && !account && !keyed {
			return
		}
		login := strings.Contains(callee, "login") || strings.Contains(callee, "auth") || strings.Contains(callee, "cred")
		starts, _ := s.arguments(open)
		for i, arg := range starts {
			value, ok := s.literal(s.pastConversion(arg))
			text := s.text[value.from:value.to]
			switch {
			case !ok || stands(text):
			case i == known && (secretLiteral(text, "", spoken, assignment) || strings.HasSuffix(callee, "basicauth")),
				i == 1 && login && chosen(text),
				i > 0 && account && meetsPolicy(text),
				drawn(text), keyed && len(text) >= 32 && isHex(text) && strings.Contains(callee, "hmac"):
				s.remove(value.from, value.to)
			}
		}
	})
}

// holdsString reports whether a quote comes before the bracket at i is closed.
func (s *scan) holdsString(i int) bool {
	for depth, limit := 0, min(i+2*maxScan, len(s.text)); i < limit; i++ {
		switch s.text[i] {
		case '"', '\'', '`':
			return true
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return false
			}
		}
	}
	return false
}

// arguments returns where each item starts in the brackets that open at i, and where they end.
func (s *scan) arguments(i int) (starts []int, end int) {
	depth := 0
	for limit := min(i+2*maxScan, len(s.text)); i < limit; i++ {
		c := s.text[i]
		if oneOf(c, "([{") {
			depth++
		} else if oneOf(c, ")]}") {
			depth--
		} else if value, ok := s.literal(i); ok {
			i = value.to
		}
		if depth == 0 {
			break
		}
		if depth == 1 && oneOf(c, ",([{") {
			starts = append(starts, skip(s.text, i+1, isMargin))
		}
	}
	return starts, i + 1
}

// pastConversion passes what may come before a string: b"x", []byte("x"), SecretStr("x").
func (s *scan) pastConversion(i int) int {
	end := skip(s.text, i, func(c byte) bool { return isWord(c) || oneOf(c, "[]@.") })
	switch word := s.lower[i:end]; {
	case at(s.text, end) == '(' && listed(word, " []byte secretstr string bytes some buffer.from encoding.utf8.getbytes encoding.ascii.getbytes "):
		return end + 1
	case listed(word, " b r u l f @ "):
		return end
	}
	return i
}
