package review

import (
	"regexp"
	"strings"

	"precedent/internal/scrub"
)

const addressPattern = `(?i:\b(?:https?|ftp)://|\bwww\.)[^\s<>()\[\]"'\x60\\]*[^\s<>()\[\]"'\x60\\.,;:!?*]`

var (
	address = regexp.MustCompile(addressPattern)
	link    = regexp.MustCompile(`!?\[([^\[\]]*)\]\((` + addressPattern + `)\)|` + addressPattern)
)

// WithSuppliedLinks removes from a text the links that its prompt did not hold.
// A model makes them up, and one that is posted looks as if the team had vouched for it.
func WithSuppliedLinks(text, sent scrub.Text) scrub.Text {
	if !address.MatchString(text.String()) {
		return text
	}
	// Advice to use https in place of http names no new place.
	bare := func(url string) string {
		return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(url, "https://"), "http://"), "/")
	}
	supplied := map[string]bool{}
	for _, url := range address.FindAllString(sent.String(), -1) {
		supplied[bare(url)] = true
	}
	var unlink func(text string) string
	unlink = func(text string) string {
		return link.ReplaceAllStringFunc(text, func(found string) string {
			switch m := link.FindStringSubmatch(found); {
			case m[2] == "" && supplied[bare(found)]:
				return found
			case m[2] == "":
				return "(link removed)"
			case supplied[bare(m[2])]:
				return "[" + unlink(m[1]) + "](" + m[2] + ")"
			default:
				return unlink(m[1])
			}
		})
	}
	return scrub.Clean(unlink(text.String()))
}

func keepSuppliedLinks(answer *Answer, sent scrub.Text) {
	answer.Summary = WithSuppliedLinks(answer.Summary, sent)
	for i := range answer.Findings {
		f := &answer.Findings[i]
		f.Title, f.Rationale = WithSuppliedLinks(f.Title, sent), WithSuppliedLinks(f.Rationale, sent)
	}
}
