package fakegitlab

import (
	"regexp"
	"strings"
)

// action is a line that names one of some of GitLab's quick actions, in any case.
const action = `^(?i:/(?:approve|assign|close|label|lock|merge|rebase|shrug|target_branch|title))(?: [^\n]*)?(?:\s*\n|$)`

var (
	actionLine = regexp.MustCompile(`(?m)` + action)
	// sheltered is what an older GitLab takes for code, HTML or a quote.
	sheltered = []string{"^```.+?\n```$", "`.+?`", `^<[^>]+?>\n.+?\n</[^>]+?>$`, `^>>>.+?\n>>>$`}
	scanner   = regexp.MustCompile(`(?ms)` + strings.Join(append(sheltered, action), "|"))
)

func stored(body string) string { return strings.TrimRight(body, " \t\n\v\f\x00") }

// ExtractByPattern does as an older GitLab: it reads from the left, and passes over whatever looks sheltered.
// It returns the body that is stored, and the quick actions that run.
func ExtractByPattern(body string) (rest string, actions []string) {
	rest = scanner.ReplaceAllStringFunc(strings.ReplaceAll(body, "\r", ""), func(found string) string {
		if found[0] != '/' {
			return found
		}
		actions = append(actions, strings.TrimSpace(found))
		return ""
	})
	return stored(rest), actions
}

// ExtractByMarkdown does as a newer GitLab, where only the lines of paragraphs count.
// In doubt it runs more than GitLab would: it knows no shelter but a code block.
func ExtractByMarkdown(body string) (rest string, actions []string) {
	var kept []string
	for _, block := range Blocks(strings.ReplaceAll(body, "\r", "")) {
		if !block.Fenced && actionLine.MatchString(block.Source) {
			actions = append(actions, block.Source)
		} else {
			kept = append(kept, block.Source)
		}
	}
	return stored(strings.Join(kept, "\n")), actions
}

// Block is a fenced block, or one line outside any.
type Block struct {
	Source string
	Fenced bool
	// Code is what a fenced block shows, and what applying it writes if it is a suggestion.
	Label, Code string
}

var (
	openingFence = regexp.MustCompile("^( {0,3})(?:(```+)([^`]*)|(~~~+)(.*))$")
	quoteFence   = regexp.MustCompile(`^ {0,3}>>>+\s*$`)
)

// Blocks reads a body as GitLab's Markdown does, in which the end of a >>> quote also ends a code block inside it.
func Blocks(body string) (blocks []Block) {
	lines, quoted := strings.Split(body, "\n"), false
	for i := 0; i < len(lines); i++ {
		m := openingFence.FindStringSubmatch(lines[i])
		if m == nil {
			quoted = quoted != quoteFence.MatchString(lines[i])
			blocks = append(blocks, Block{Source: lines[i]})
			continue
		}
		start, fence := i, m[2]+m[4]
		var code []string
		for i+1 < len(lines) && (!quoted || !quoteFence.MatchString(lines[i+1])) {
			i++
			indent := len(lines[i]) - len(strings.TrimLeft(lines[i], " "))
			if mark := strings.TrimRight(lines[i][indent:], " \t"); indent < 4 && strings.HasPrefix(mark, fence) && strings.Trim(mark, fence[:1]) == "" {
				break
			}
			code = append(code, lines[i][min(indent, len(m[1])):])
		}
		blocks = append(blocks, Block{strings.Join(lines[start:i+1], "\n"), true, strings.TrimSpace(m[3] + m[5]), strings.Join(code, "\n")})
	}
	return blocks
}
