package scrub

import "strings"

const (
	// minToken is the shortest run of characters that is weighed as a token.
	minToken = 14
	// nameReach is how far before a token its vendor's name may stand.
	nameReach = 64
)

// tokenByte holds what tokens are made of.
var tokenByte = func() (set [256]bool) {
	for c := range set {
		set[c] = isBase64(byte(c)) || oneOf(byte(c), "_-.~")
	}
	return set
}()

// prefixes mark a token whatever its length, so one that was cut short, or
// that is newer than gitleaks's rules, is still found.
var prefixes = [...]string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "npm_", "pypi-", "dckr_pat_",
	"sk-", "sk_", "rk_live_", "whsec_", "hf_", "gsk_", "xai-", "r8_", "nvapi-", "tvly-", "sbp_", "sb_secret_",
	"GOCSPX-", "AIza", "ya29.", "xoxb-", "xoxp-", "xapp-", "hvs.", "tskey-", "figd_", "eyJhbGci", "eyJ0eXAi",
	"LS0tLS1CRUdJTiBSU0EgUFJJVkFURS", "LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBFQyBQUklWQVRF", // keys, in base64 again
}

// tokens removes credentials that are known by their form. Only the few runs
// that are not words go on to the rules, which is what makes Clean fast. It
// reports whether any run was long enough to be a line of a key.
func (s *scan) tokens() (long bool) {
	var window span
	for i := 0; i < len(s.text); i++ {
		from := i
		for i < len(s.text) && tokenByte[s.text[i]] {
			i++
		}
		if i-from < minToken || !holdsToken(s.text[from:i]) {
			continue
		}
		long = long || i-from >= keyWidths[0]
		s.prefixed(from, i)
		s.awsSecret(from, i)
		// A rule's match can go on past a sign that is in few tokens.
		to := skip(s.text, i, func(c byte) bool { return tokenByte[c] || oneOf(c, `@:%|\`) })
		if from-nameReach > window.to {
			s.flush(window)
			window.from = from - nameReach
		}
		window.to = to
	}
	s.flush(window)
	return long
}

func (s *scan) flush(window span) {
	if window.to > 0 {
		s.vendorRules(window.from, window.to)
	}
}

// holdsToken looks at the parts of a run too, as a token can end a long path.
func holdsToken(run string) bool {
	longest := 0
	for i := 0; i < len(run); i++ {
		from := i
		i = skipAll(run, i, isAlnum)
		if longest = max(longest, i-from); i-from >= minToken && couldBeRandom(run[from:i]) {
			return true
		}
	}
	return longest >= 5 && len(run) >= 20 && (random(run) || isHex(run[strings.LastIndexByte(run, '=')+1:]))
}

func (s *scan) prefixed(from, to int) {
	for i := from; i+minToken <= to; i++ {
		if i > from && !oneOf(s.text[i-1], "=/.+") && (i > from+1 || s.text[from] != '-') {
			continue
		}
		for _, prefix := range prefixes {
			if s.text[i] != prefix[0] || !strings.HasPrefix(s.text[i:to], prefix) {
				continue
			}
			body := s.text[i+len(prefix) : skip(s.text, i+len(prefix), isName)]
			if len(body) >= 12 && random(body) && strings.Count(body, "_")*8 <= len(body) {
				s.remove(i, i+len(strings.TrimRight(s.text[i:to], ".")))
				return
			}
		}
	}
}

// awsSecret finds a secret access key, which has no prefix, by its length and
// by the key id or the vendor's name nearby.
func (s *scan) awsSecret(from, to int) {
	to = from + len(strings.TrimRight(s.text[from:to], "."))
	if to-from == 41 && oneOf(s.text[from], "+-") { // a diff's marker
		from++
	}
	run := s.text[from:to]
	if len(run) != 40 || !all(run, isBase64) || !has(run, isUpper) || !has(run, isLower) || !random(run) {
		return
	}
	near := s.lower[max(from-maxScan, 0):min(to+maxScan, len(s.text))]
	for _, clue := range [...]string{"akia", "asia", "aws", "credential", "secret", "s3"} {
		if strings.Contains(near, clue) {
			s.remove(from, to)
			return
		}
	}
}
