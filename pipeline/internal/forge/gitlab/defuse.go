package gitlab

import (
	"regexp"
	"slices"
	"strings"

	"precedent/internal/markdown"
	"precedent/pipeline/internal/forge"
)

// command matches every line that could be a quick action, whatever names a GitLab knows.
// A name ends at white space, so "//", "/*" and "/usr/bin" are none.
var command = regexp.MustCompile(`^/[\pL_][^\s/.]*(\s|$)`)

// defuse leaves nothing in a body that GitLab would run as the token's user.
//
// Versions differ on where a quick action counts: older ones find code blocks by a pattern
// that text can mislead. All of them need it to begin its line. So no line is left
// beginning like one, not even in a code block, and nothing rests on how fences pair.
func defuse(body string) string {
	// GitLab drops carriage returns before it looks, and white space from the end.
	body = strings.TrimRight(strings.ReplaceAll(body, "\r", ""), " \t\n\v\f\x00")
	lines := strings.Split(body, "\n")
	for _, part := range markdown.Split(body) {
		first := part.First()
		switch {
		case !part.Fenced && command.MatchString(lines[first]):
			lines[first] = `\` + forge.OutsideCode(lines[first], unreference)
		case !part.Fenced:
			lines[first] = forge.OutsideCode(lines[first], unreference)
		case slices.ContainsFunc(part.Lines, command.MatchString):
			// Markdown takes a fence's indentation off each line inside it, so
			// the code is shown, and a suggestion applied, exactly as it was.
			for i := first - 1; i < min(first+len(part.Lines)+1, len(lines)); i++ {
				lines[i] = " " + lines[i]
			}
		}
	}
	return strings.Join(lines, "\n")
}

// special matches what only GitLab's Markdown gives a meaning, and what must be passed over in looking for it.
var special = regexp.MustCompile(strings.Join([]string{
	`\\.`, `\bhttps?://\w\S*`, `&#38;\d`, `&#\d+;`,
	// A reference to an issue, a merge request or an epic writes a note there. Others turn into labels and links.
	`[#!]\d`, `[~%][\pL\pN_"{]`, `\[(issue|work_item|epic|vulnerability):`,
	// Math, a wiki link and a fenced quote can each swallow the opening of some code, whose text would then be live.
	`\$`, `\[\[+`, `>>>+`,
}, "|"))

func unreference(text string) string {
	return special.ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case strings.HasPrefix(found, "http"):
			return inAddress.Replace(found)
		case found[0] == '\\', strings.HasSuffix(found, ";"):
			return found
		case found[0] == '&':
			return `\&` + found[len("&#38;"):]
		case strings.HasSuffix(found, ":"):
			return "[\u200b" + found[1:] // a backslash stops only the references that begin with a sign
		case found[0] == '[', found[0] == '>':
			return strings.Repeat(`\`+found[:1], len(found))
		}
		return `\` + found
	})
}

// inAddress escapes within a web address, which a backslash would break.
var inAddress = strings.NewReplacer("$", "%24", "[[", "%5B%5B")
