package scrub

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// rule is one of gitleaks's, compiled when its keyword is first seen.
type rule struct {
	pattern func() *regexp.Regexp
	// named rules know a vendor's name and a length, and no more of the token.
	named bool
}

type keyword struct {
	word string
	rule *rule
}

// replaced are the rules whose work is done here by other means, and better:
// with no need for a file's name, a whole key, or a list of stop words.
var replaced = []string{"generic-api-key", "private-key", "curl-auth-header", "curl-auth-user"}

// gitleaks lets a token end only at a quote, a space or a semicolon, and so
// misses one before a bracket, a comma or a full stop.
const (
	strictEnd = `(?:[\x60'"\s;]|\\[nr]|$)`
	anyEnd    = `(?:\W|$)`
	anyName   = `[\w.-]{0,50}?`
)

// keywords indexes the rules by the first two bytes of each keyword. Their
// allow lists and entropy floors are left out: they spare a scanner's user
// some noise, at the price of a miss.
var keywords = sync.OnceValue(func() *[1 << 14][]keyword {
	var config struct {
		Rules []struct {
			ID, Regex, Path string
			Keywords        []string
		}
	}
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic("gitleaks's embedded rules do not parse: " + err.Error())
	}
	index := new([1 << 14][]keyword)
	for _, r := range config.Rules {
		if r.Path != "" || slices.Contains(replaced, r.ID) {
			continue
		}
		compiled := &rule{
			named: strings.Contains(r.Regex, anyName) || r.ID == "vault-service-token", // "s." and any 24 letters
			pattern: sync.OnceValue(func() *regexp.Regexp {
				return regexp.MustCompile(strings.NewReplacer(strictEnd, anyEnd, anyName, "").Replace(r.Regex))
			}),
		}
		for _, word := range r.Keywords {
			index[pair(word)] = append(index[pair(word)], keyword{word, compiled})
		}
	}
	return index
})

func pair(s string) int { return int(s[0]&0x7f)<<7 | int(s[1]&0x7f) }

// vendorRules applies to text[from:to] the rules whose keywords are in it.
func (s *scan) vendorRules(from, to int) {
	index := keywords()
	var tried []*rule
	for i := from; i+1 < to; i++ {
		for _, k := range index[pair(s.lower[i:])] {
			if strings.HasPrefix(s.lower[i:to], k.word) && !slices.Contains(tried, k.rule) {
				tried = append(tried, k.rule)
				s.apply(k.rule, from, to)
			}
		}
	}
}

func (s *scan) apply(r *rule, from, to int) {
	done := 0
	for _, m := range r.pattern().FindAllStringSubmatchIndex(s.text[from:to], -1) {
		start, end := m[0], m[1]
		for g := 2; g < len(m); g += 2 {
			// The secret is the first group, unless that is a mere part of the token.
			if m[g] >= 0 && m[g+1]-m[g] >= 12 && m[g+1] >= end-1 {
				start, end = m[g], m[g+1]
				break
			}
		}
		secret := strings.TrimRight(s.text[from+start:from+end], `\`) // the escape of a closing quote
		end = start + len(secret)
		// A short prefix turns up by chance inside any long stretch of base64.
		inside := isAlnum(at(s.text, from+start-1)) && isAlnum(at(s.text, from+end))
		if from+end > done && !inside && couldBeRandom(secret) && (!r.named || random(secret)) {
			done = skipAll(s.text, from+end, isName)
			s.remove(from+start, done)
		}
	}
}
