package scrub

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// ownSecret is a value to remove wherever it stands between before and after.
type ownSecret struct{ before, value, after string }

var (
	ownSecrets atomic.Pointer[[]ownSecret] // replaced, never changed
	concealing sync.Mutex
)

// Conceal makes Clean remove these exact values, our own keys and DSN, for the
// life of the process. A DSN's password is also removed by itself. A value
// that is an ordinary word, such as "postgres", is removed only where it is
// used as a credential.
func Conceal(secrets ...string) {
	concealing.Lock()
	defer concealing.Unlock()
	var known []ownSecret
	if old := ownSecrets.Load(); old != nil {
		known = slices.Clone(*old)
	}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		for _, value := range append(dsnPasswords(secret), secret) {
			for _, own := range spellings(value) {
				if !slices.Contains(known, own) {
					known = append(known, own)
				}
			}
		}
	}
	ownSecrets.Store(&known)
}

func spellings(value string) (own []ownSecret) {
	if value == "" || strings.Contains(Placeholder, value) {
		return nil
	}
	ordinary := len(value) < 6 || len(value) < 12 && all(value[1:], isLower) && isLetter(value[0]) && !random(value)
	inURL := strings.TrimPrefix(url.UserPassword("", value).String(), ":")
	for _, form := range []string{value, url.QueryEscape(value), url.PathEscape(value), inURL} {
		if !ordinary {
			own = append(own, ownSecret{value: form})
			continue
		}
		own = append(own, ownSecret{":", form, "@"}, ownSecret{"password=", form, ""},
			ownSecret{"password='", form, "'"}, ownSecret{"Bearer ", form, ""})
	}
	return own
}

var dsnPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\w+://[^:/]*:(.*)@|[?&]\w*password=([^&]*)|(?:^|\s)\w*password\s*=\s*(?:'((?:\\.|[^'])*)'|((?:\\.|\S)+))`)
})

// dsnPasswords returns the passwords in a URL or a keyword DSN, as written and
// as meant. It does not parse: a malformed DSN is the one that gets logged.
func dsnPasswords(dsn string) (passwords []string) {
	if !strings.Contains(dsn, "://") && !strings.Contains(dsn, "password") {
		return nil
	}
	unescaper := strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\ `, ` `)
	for _, groups := range dsnPassword().FindAllStringSubmatch(dsn, -1) {
		written := strings.Join(groups[1:], "")
		passwords = append(passwords, written, unescaper.Replace(written))
		if decoded, err := url.PathUnescape(written); err == nil {
			passwords = append(passwords, decoded)
		}
	}
	return passwords
}

func (s *scan) concealed() {
	known := ownSecrets.Load()
	if known == nil {
		return
	}
	for _, own := range *known {
		s.each(s.text, own.before+own.value+own.after, func(from, to int) {
			if own.before == "" || own.after != "" || !isWord(at(s.text, to)) {
				s.remove(from+len(own.before), to-len(own.after))
			}
		})
	}
}
