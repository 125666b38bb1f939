package scrub

import "strings"

// grade is how strongly a name says that its value is secret.
type grade int

const (
	harmless grade = iota
	// hinted names, such as key, need a long random value.
	hinted
	// issued names, such as token, need a value that is no word.
	issued
	// spoken names, such as password, can hold any word at all.
	spoken
)

// clues are the words that make a name worth a look.
var clues = [...]string{"pass", "pw", "secret", "token", "key", "auth", "cred", "sig", "psk", "login", "sess", "community"}

const (
	// sameValue are last words that leave a name's meaning as it is.
	sameValue = " value val str string text plain raw b64 base64 base hex bytes data prod production dev test staging live old new default confirm confirmation "
	// aboutValue are last words for something else that is known about a secret.
	aboutValue = " id ids name names hash digest sha md fingerprint checksum url uri path file dir type ref address addr index arn version usage size length len "
	secretKeys = " api access secret private priv account app auth client master signing encryption license subscription admin service shared session consumer hmac ssh deploy "
	publicKeys = " cache idempotency public pub partition sort primary foreign row object routing lock storage map translation site publishable host gpg dedup dedupe "
)

// words splits an identifier into lower-case words, without its digits.
func words(name string) (parts []string) {
	for i := 0; i < len(name); {
		end := skipAll(name, i, isUpper)
		if end-i > 1 && isLower(at(name, end)) {
			end--
		} else {
			end = skipAll(name, end, isLower)
		}
		if end > i {
			parts = append(parts, strings.ToLower(name[i:end]))
		}
		i = max(end, i+1)
	}
	return parts
}

func gradeOf(name string) grade {
	parts := words(name)
	for len(parts) > 1 && (listed(parts[len(parts)-1], sameValue) || len(parts[len(parts)-1]) == 1) {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 || listed(parts[len(parts)-1], aboutValue) {
		return harmless
	}
	if parts[len(parts)-1] == "psk" { // elsewhere in a name it is part of a cipher suite's
		return issued
	}
	before := ""
	best := harmless
	for i, word := range parts {
		g := gradeOfWord(before, word)
		if i < len(parts)-1 {
			g = max(min(g-1, hinted), harmless)
		}
		best, before = max(best, g), word
	}
	return best
}

func gradeOfWord(before, word string) grade {
	switch {
	case strings.HasSuffix(word, "password"), strings.HasSuffix(word, "passwd"), listed(word, " passphrase passcode requirepass sshpass masterauth bindpw rootpw "):
		return spoken
	case listed(word, " pass pwd pw ") && listed(before, " db database admin root user smtp mail ftp ssh redis mysql pg sql proxy auth store key "):
		return spoken
	case strings.HasSuffix(word, "secret"), strings.HasSuffix(word, "token"):
		return issued
	case strings.HasSuffix(word, "key") && (listed(word[:len(word)-3], secretKeys) || word == "key" && listed(before, secretKeys)):
		return issued
	case listed(word, " pass pwd pw dbpass storepass keypass dbpwd passwords credential credentials creds "):
		return issued
	case word == "key" && !listed(before, publicKeys), listed(word, " auth authorization secrets tokens "):
		return hinted
	}
	return harmless
}

// namedValues removes values that the name beside them gives away.
func (s *scan) namedValues() {
	for _, clue := range clues {
		done := 0
		s.searched = 0
		s.each(s.lower, clue, func(from, to int) {
			if from < done {
				return
			}
			name := span{skipBack(s.text, from, isName), skip(s.text, to, isName)}
			done = name.to
			if clue == "sig" { // of a signed URL, and nowhere else
				if oneOf(at(s.text, name.from-1), "?&") && at(s.text, name.to) == '=' {
					s.bare(name, name.to+1, hinted, setting)
				}
				return
			}
			g, end := gradeOf(s.text[name.from:name.to]), 0
			if g != harmless {
				if end = s.valueOf(name, g); end == 0 {
					end = s.recordValue(name, g)
				}
			}
			if end == 0 && s.speaksOfCredentials(name, g) {
				end = s.column(name, g)
				s.nearby(name)
			}
			done = max(done, end)
		})
	}
}

// leadWords end names that say too little of one value, but that a credential may be near.
const leadWords = " secrets tokens apikeys auth login sessionid sessid community rocommunity rwcommunity "

func (s *scan) speaksOfCredentials(name span, g grade) bool {
	// Letters that spell a name by chance, as in base64, say nothing of what is around them.
	if run := s.text[skipBack(s.text, name.from, isBase64):skip(s.text, name.to, isBase64)]; len(run) >= 20 && !wordy(run) {
		return false
	}
	parts := words(s.text[name.from:name.to])
	last := len(parts) - 1
	if last < 0 || last == 0 && parts[0] == "pass" { // a keyword, or a compiler's
		return false
	}
	return g >= issued || listed(parts[last], leadWords) || last > 0 && listed(parts[last-1]+parts[last], leadWords)
}
