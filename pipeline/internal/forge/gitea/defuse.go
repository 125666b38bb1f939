package gitea

import (
	"regexp"
	"strings"

	"precedent/internal/markdown"
	"precedent/pipeline/internal/forge"
)

// special matches what only Gitea's Markdown gives a meaning, and what must be passed over in looking for it.
var special = regexp.MustCompile(strings.Join([]string{
	// "[[address]]" is a link or an image, even if its brackets are written as entities.
	`(\[|&#91;){2,}`,
	`&#\d+;`,
	// After a word such as "fixes", which a server can choose, a reference closes that issue when the pull request is merged.
	`[#!]\d`,
	// Math can swallow the opening of a code span, whose text would then be live.
	`\$`,
}, "|"))

var (
	address  = regexp.MustCompile(`https?://\S+`)
	brackets = strings.NewReplacer("[", "[\u200b", "&#91;", "&#91;\u200b")
)

// defuse leaves nothing outside a body's code that Gitea would act on or draw.
func defuse(body string) string {
	lines := strings.Split(body, "\n")
	for _, part := range markdown.Split(body) {
		if !part.Fenced {
			lines[part.First()] = forge.OutsideCode(part.Lines[0], inert)
		}
	}
	return strings.Join(lines, "\n")
}

func inert(text string) string {
	text = address.ReplaceAllStringFunc(text, func(found string) string { return strings.ReplaceAll(found, "$", "%24") })
	return special.ReplaceAllStringFunc(text, func(found string) string {
		switch found[0] {
		case '$':
			return "&#36;"
		case '#', '!':
			return found[:1] + "\u200b" + found[1:]
		}
		if strings.Count(found, "[")+strings.Count(found, ";") == 1 { // one entity
			return found
		}
		return brackets.Replace(found)
	})
}
