package forge

import (
	"strings"

	"precedent/internal/scrub"
)

// The verbs of the commands that people give in comments.
const (
	VerbReview   = "review"
	VerbDismiss  = "dismiss"
	VerbRemember = "remember"
)

const commandWord = "/precedent"

// Command reads a comment that begins with /precedent: its verb, in lower case, and
// all that follows. Further down the word does nothing, so that it can be quoted and discussed.
func Command(body scrub.Text) (verb string, rest scrub.Text, ok bool) {
	body = body.TrimSpace()
	if !strings.HasPrefix(body.String(), "/") {
		return "", scrub.Text{}, false
	}
	line, _, _ := strings.Cut(body.String(), "\n")
	words := strings.Fields(line)
	if !strings.EqualFold(words[0], commandWord) {
		return "", scrub.Text{}, false
	}
	if len(words) == 1 {
		return "", scrub.Text{}, true
	}
	end := len(words[0]) + strings.Index(line[len(words[0]):], words[1]) + len(words[1])
	return strings.TrimRight(strings.ToLower(words[1]), ".,:!"), body.Slice(end, body.Len()).TrimSpace(), true
}
