package team

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/config"
	"precedent/internal/scrub"
)

// What has been sent cannot be taken back, so a mistake must not cost never_send.
// It holds wherever it stands and however it is spelled. If its value is broken,
// every word of it is taken as a glob. If even that fails, no file is sent.

// SentNothing is the last of the mistakes if Settings.SendNothing is set.
var SentNothing = scrub.Const("No file was sent to a provider, as it is unclear which are `never_send`. Mend `" + File + "` on the base branch.")

var (
	keyWord      = regexp.MustCompile(`(?i)never[ \t\x{a0}]+send|[\w-]+`)
	comment      = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	betweenMarks = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'|“[^”\n]*”|‘[^’\n]*’`)
)

const quoteMarks = "\"'`“”‘’„«»"

// meansNeverSend reports whether any part of a dotted key is never_send, or near it.
func meansNeverSend(key string) bool {
	return slices.ContainsFunc(keyWord.FindAllString(key, -1), func(word string) bool {
		return misspells(word, "never_send") || strings.Contains(strings.ToLower(word), "never_send")
	})
}

func (r *reader) readNeverSend(s statement) {
	if r.table == "" && s.key != "never_send" || r.open != nil {
		r.note(s.line, scrub.Sprintf("%s was taken as `never_send`. Spell it so, above the first `[[instructions]]`.", quoted(s.key)))
	}
	globs, sound := r.globs(s)
	if r.NeverSend = append(r.NeverSend, globs...); !sound {
		_, value, _ := strings.Cut(s.text, "=")
		r.withholdWords(value, true)
	}
}

// findNeverSend looks inside the value of a key that means nothing, as in privacy = { never_send = [] }.
func (r *reader) findNeverSend(value any) {
	table, _ := value.([]statement)
	for _, s := range table {
		if meansNeverSend(s.key) {
			r.readNeverSend(s)
		} else {
			r.findNeverSend(s.value)
		}
	}
}

// salvage takes the never-send files out of text that is not TOML.
func (r *reader) salvage(s statement) {
	text := comment.ReplaceAllString(s.text, "")
	for _, at := range keyWord.FindAllStringIndex(text, -1) {
		if meansNeverSend(text[at[0]:at[1]]) {
			r.withholdWords(text[at[1]:], true)
			return
		}
	}
	// A list that was closed too early, or a table's body, goes on here.
	if meansNeverSend(r.table) || meansNeverSend(r.previous.key) && !opening.MatchString(text) {
		r.withholdWords(text, false)
	}
}

// withholdWords takes each word of a value as a glob, and each quoted run of words too.
// If the value is all there is, it must name some file.
func (r *reader) withholdWords(value string, whole bool) {
	value = strings.ReplaceAll(strings.ReplaceAll(comment.ReplaceAllString(value, ""), `\\`, `\`), `\`, "/")
	before := len(r.NeverSend)
	for word := range strings.FieldsFuncSeq(value, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(quoteMarks+",;", c) }) {
		switch word = strings.TrimRight(strings.TrimLeft(word, "=:[("), "])"); {
		case strings.Trim(word, "-{}") == "", word[0] == '!': // Without an exception, more is withheld.
		case config.ValidGlob(word):
			r.NeverSend = append(r.NeverSend, word)
		default:
			r.SendNothing = true
		}
	}
	r.SendNothing = r.SendNothing || whole && len(r.NeverSend) == before
	for _, run := range betweenMarks.FindAllString(value, -1) {
		if run = strings.TrimSpace(strings.Trim(run, quoteMarks)); config.ValidGlob(run) {
			r.NeverSend = append(r.NeverSend, run)
		}
	}
	r.NeverSend = slices.Compact(slices.Sorted(slices.Values(r.NeverSend)))
}
