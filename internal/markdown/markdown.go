// Package markdown tells a comment's fenced code from its prose.
package markdown

import (
	"slices"
	"strings"

	"precedent/internal/scrub"
)

// Part is a fenced block, or one line of prose.
type Part struct {
	Fenced bool
	// Info is what follows the opening fence, such as "go" or "suggestion".
	Info string
	// Lines leaves out the fences.
	Lines []string

	first int
}

// First is the index of Lines[0] among the lines of the whole text.
func (p Part) First() int { return p.first }

// Split cuts text into parts, in order. Fences pair as in CommonMark, but may
// have any indentation, as they do in lists. A block left open runs to the end.
func Split(text string) (parts []Part) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		fence, info := openingFence(lines[i])
		if fence == "" {
			parts = append(parts, Part{Lines: lines[i : i+1], first: i})
			continue
		}
		if strings.HasPrefix(info, "suggestion:") { // GitLab adds which lines it replaces
			info = "suggestion"
		}
		code := lines[i+1:]
		if end := slices.IndexFunc(code, func(line string) bool { return closes(line, fence) }); end >= 0 {
			code = code[:end]
		}
		parts = append(parts, Part{Fenced: true, Info: info, Lines: code, first: i + 1})
		i += len(code) + 1
	}
	return parts
}

func openingFence(line string) (fence, info string) {
	line = strings.TrimSpace(line)
	for _, mark := range []string{"`", "~"} {
		info = strings.TrimLeft(line, mark)
		if fence = line[:len(line)-len(info)]; len(fence) >= 3 && !strings.Contains(info, "`") {
			return fence, strings.TrimSpace(info)
		}
	}
	return "", ""
}

func closes(line, fence string) bool {
	other, info := openingFence(line)
	return info == "" && strings.HasPrefix(other, fence)
}

// Block is a fenced block of scrubbed text. Its Code is empty in a suggestion to delete.
type Block struct {
	Info string
	Code scrub.Text
}

// Read returns the fenced blocks of a text, and the lines outside them.
func Read(text scrub.Text) (blocks []Block, prose scrub.Text) {
	if text.IsZero() {
		return nil, text
	}
	lines := text.Lines()
	var outside []scrub.Text
	for _, part := range Split(text.String()) {
		own := lines[part.first : part.first+len(part.Lines)]
		if part.Fenced {
			blocks = append(blocks, Block{part.Info, scrub.Join(own, "\n")})
		} else {
			outside = append(outside, own...)
		}
	}
	return blocks, scrub.Join(outside, "\n")
}
