package markdown

import (
	"strings"

	"precedent/internal/scrub"
)

// Gist is a comment's own words on one line, for where there is little room.
// What it quotes of others is left out, and its blocks become code spans.
func Gist(comment scrub.Text) scrub.Text {
	if comment.IsZero() {
		return comment
	}
	lines := comment.Lines()
	var words []scrub.Text
	for _, part := range Split(comment.String()) {
		text := oneLine(lines[part.first : part.first+len(part.Lines)])
		switch {
		case part.Info == "suggestion" && text.IsZero():
			words = append(words, scrub.Const("(Suggests deleting it.)"))
		case text.IsZero(), !part.Fenced && strings.HasPrefix(text.String(), ">"):
		case part.Info == "suggestion":
			words = append(words, scrub.Sprintf("Suggests `%s`", text))
		case part.Fenced:
			words = append(words, scrub.Sprintf("`%s`", text))
		default:
			words = append(words, text)
		}
	}
	if len(words) == 0 {
		return oneLine(lines)
	}
	return scrub.Join(words, " ")
}

func oneLine(lines []scrub.Text) scrub.Text {
	var kept []scrub.Text
	for _, line := range lines {
		if line = line.TrimSpace(); !line.IsZero() {
			kept = append(kept, line)
		}
	}
	return scrub.Join(kept, " ")
}
