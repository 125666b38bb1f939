package scrub

import (
	"slices"
	"strings"
)

// keyWidths are the line lengths of PEM, OpenSSH and MIME.
var keyWidths = [...]int{64, 70, 76}

// keyLine is a line of text, as far as it may be a line of a key.
type keyLine struct {
	span       // its longest run of base64
	alone bool // the rest is indentation, quotes, comment signs or a diff's marker
}

// keyScan follows armoured blocks from line to line.
type keyScan struct {
	*scan
	private bool // a private key has begun and not ended
	public  bool // likewise a certificate or a public key
	idle    int  // lines since the block last had any base64
	body    []keyLine
}

// maxKeyHeaders is how many lines, such as Proc-Type, may precede a key's body.
const maxKeyHeaders = 6

// keyBlocks removes the base64 of private keys. A hunk may hold only the start
// of a key, only its end, or neither, so lines of a key's exact width count as
// one unless armour says that they are public.
func (s *scan) keyBlocks(hasLongRun bool) {
	if !hasLongRun && !strings.Contains(s.text, "KEY---") && !strings.Contains(s.text, "KEY BLOCK---") {
		return
	}
	k, start := keyScan{scan: s}, 0
	for line := range strings.Lines(s.text) {
		k.read(start, start+len(line))
		start += len(line)
	}
	k.settle()
}

func (k *keyScan) read(from, to int) {
	line := k.text[from:to]
	begins, ends := strings.LastIndex(line, "-BEGIN "), strings.LastIndex(line, "-END ")
	if begins >= 0 || ends >= 0 {
		private := strings.Contains(line, "PRIVATE KEY") || strings.Contains(line, "SECRET KEY") || strings.Contains(line, "Static key")
		if ends >= 0 && (begins < 0 || ends < begins) {
			k.private, k.public = private, !private
		}
		if k.settle(); private {
			k.besideArmour(from, to)
		}
		k.private, k.public, k.idle = begins > ends && private, begins > ends && !private, 0
		return
	}
	l := k.longestRun(from, to)
	if run := k.text[l.from:l.to]; l.alone || k.private && (isKeyData(run) || len(run) > 3 && strings.HasSuffix(run, "=")) {
		k.body = append(k.body, l)
		return
	}
	k.settle()
	if k.idle++; k.idle > maxKeyHeaders {
		k.private, k.public = false, false
	}
}

func isKeyData(run string) bool {
	return len(run) >= 16 && (random(run) || strings.Contains(run, "AAAA"))
}

// settle decides on the lines of base64 that have just ended.
func (k *keyScan) settle() {
	full := false // the line before was a full line of a key
	for _, l := range k.body {
		run := k.text[l.from:l.to]
		exact := slices.Contains(keyWidths[:], len(run)) && has(run, isUpper) && has(run, isLower) && isKeyData(run)
		switch {
		case k.public:
		case exact, k.private && isKeyData(run):
			k.remove(l.from, l.to)
			full, k.idle = true, 0
		case full, k.private && (strings.Contains(run, "=") || noise(run) >= 0.4):
			k.remove(l.from, l.to)
			full = full && len(run) >= keyWidths[0]
		}
	}
	k.body = k.body[:0]
}

// besideArmour removes a key that shares a line with its BEGIN or END.
func (k *keyScan) besideArmour(from, to int) {
	full := false
	for run := k.nextRun(from, to); run.from < to; run = k.nextRun(run.to, to) {
		data := k.text[run.from:run.to]
		last := full && data != "END" && data != "+" && strings.HasPrefix(strings.TrimLeft(k.text[run.to:to], ` \nr`), "-----END")
		if full = isKeyData(data); full || last {
			k.remove(run.from, run.to)
		}
	}
}

// nextRun finds base64 in text[from:to], passing over escaped line ends.
func (s *scan) nextRun(from, to int) span {
	for from < to && (!isBase64(s.text[from]) || at(s.text, from-1) == '\\' && oneOf(s.text[from], "nrt")) {
		from++
	}
	return span{from, skipAll(s.text[:to], from, isBase64)}
}

func (s *scan) longestRun(from, to int) keyLine {
	var l keyLine
	runs := 0
	for run := s.nextRun(from, to); run.from < to; run = s.nextRun(run.to, to) {
		data := s.text[run.from:run.to]
		if !has(data, isAlnum) || data == "b" && isQuote(at(s.text, run.to)) {
			continue
		}
		if runs++; len(data) > l.to-l.from {
			l.span = run
		}
	}
	if runs != 1 {
		return l
	}
	if width := l.to - l.from; l.from == from && s.text[from] == '+' && (width%4 == 1 || width%2 == 1 && width > 64) {
		l.from++ // a diff's marker
	}
	l.alone = strings.Trim(s.text[from:l.from], " \t+->#*/|\"'`b") == "" && strings.Trim(s.text[l.to:to], " \t\r\n+\"'`,;.)}\\nr") == ""
	return l
}
