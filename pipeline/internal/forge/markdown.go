package forge

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
)

// prose makes untrusted Markdown safe to post. Code, lists and emphasis are
// kept. HTML, images, labelled links, headings, tables, suggestions and
// mentions become plain text, and no block is left open.
func prose(text scrub.Text, limit int) string {
	var out []string
	for _, part := range markdown.Split(textfile.UnixLines(scrub.Shorten(text, limit).String())) {
		if part.Fenced {
			out = append(out, codeBlock(language(part.Info), strings.Join(part.Lines, "\n")))
		} else {
			out = append(out, escapeLine(part.Lines[0]))
		}
	}
	return strings.Join(out, "\n")
}

// phrase is prose on one line, for the middle of a line of ours.
func phrase(text scrub.Text, limit int) string {
	return escapeLine(strings.Join(strings.Fields(scrub.Shorten(text, limit).String()), " "))
}

// drawn are the labels of code that a forge runs or draws. GitLab sends most of them to a diagram server.
var drawn = strings.Fields(`mermaid math geojson topojson stl glql plantuml c4plantuml actdiag blockdiag nwdiag packetdiag
	rackdiag seqdiag bpmn bytefield d2 dbml diagramsnet ditaa erd excalidraw goat graphviz nomnoml pikchr structurizr svgbob
	symbolator tikz umlet vega vegalite wavedrom wireviz`)

// language keeps a fence's label only if it asks for nothing but colours.
func language(info string) string {
	info = strings.ToLower(info)
	acts := strings.HasPrefix(info, "suggestion") || slices.Contains(drawn, info)
	if acts || strings.Trim(info, "abcdefghijklmnopqrstuvwxyz0123456789+#") != "" {
		return ""
	}
	return info
}

// escapeLine keeps the line's code spans and escapes the rest. Every other
// backtick is escaped, so the forge pairs them as we did.
func escapeLine(line string) string {
	if strings.Contains(line, "-") && strings.Trim(line, "-:|>*+.) \t\v\f0123456789") == "" {
		// It would make a heading or a table of the line above, and a table's cells cut through code spans.
		return strings.ReplaceAll(line, "-", "&#45;")
	}
	var out strings.Builder
	for {
		before, span, after := cutCodeSpan(line)
		out.WriteString(escapeText(before))
		if span == "" {
			break
		}
		if word := strings.ToLower(out.String()[strings.LastIndex(out.String(), " ")+1:]); strings.Contains(word, "://") || strings.Contains(word, "www.") {
			out.WriteByte(' ') // or the bare link would swallow the span's opening backtick
		}
		out.WriteString(span)
		line = after
	}
	text := out.String()
	if bare := strings.TrimLeft(text, " \t"); strings.HasPrefix(bare, "#") || strings.HasPrefix(bare, "=") {
		return text[:len(text)-len(bare)] + `\` + bare
	}
	return text
}

// OutsideCode returns a line of a finished body, with change applied to the text around its code spans.
func OutsideCode(line string, change func(string) string) string {
	var out strings.Builder
	for line != "" {
		before, span, after := cutCodeSpan(line)
		out.WriteString(change(before) + span)
		line = after
	}
	return out.String()
}

// cutCodeSpan finds the first run of backticks that a later run of equal length closes.
func cutCodeSpan(line string) (before, span, after string) {
	for start, opened := backticks(line, 0); start < opened; start, opened = backticks(line, opened) {
		for from, to := backticks(line, opened); from < to; from, to = backticks(line, to) {
			if to-from == opened-start {
				return line[:start], line[start:to], line[to:]
			}
		}
	}
	return line, "", ""
}

// backticks returns the bounds of the next run of them, which are equal if there is none.
func backticks(s string, at int) (from, to int) {
	i := strings.IndexByte(s[at:], '`')
	if i < 0 {
		return len(s), len(s)
	}
	return at + i, len(s) - len(strings.TrimLeft(s[at+i:], "`"))
}

// escapeText changes as little as it can, as e-mail shows a comment's source.
func escapeText(text string) string {
	var out strings.Builder
	for i, r := range text {
		next := byte(' ')
		if i+1 < len(text) {
			next = text[i+1]
		}
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '@':
			// Mentions are found after entities are decoded, so only a character in between stops one.
			out.WriteString("@\u200b")
		case r == '`', r == '\\', r == '~' && next == '~', r == ']' && (next == '(' || next == ':'),
			r == '[' && next == '!', r == '&' && next != ' ' && next != '&':
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// codeBlock fences code with more backticks than it has in a row.
// GitLab drops carriage returns, which would join two runs of them.
func codeBlock(info, code string) string {
	fence := strings.Repeat("`", max(3, longestBackticks(strings.ReplaceAll(code, "\r", ""))+1))
	return fence + info + "\n" + code + "\n" + fence
}

// codeSpan shows a name, such as a path, exactly and on one line.
func codeSpan(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, name)
	longest := longestBackticks(name)
	if longest > 0 || name == "" {
		name = " " + name + " "
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + name + ticks
}

func longestBackticks(s string) (longest int) {
	for from, to := backticks(s, 0); from < to; from, to = backticks(s, to) {
		longest = max(longest, to-from)
	}
	return longest
}

const maxURLBytes = 1000

// link puts Markdown of ours on an address, which may come from a user's file.
// Any but a web address leaves the label bare.
func link(label, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || len(address) > maxURLBytes {
		return label
	}
	var escaped []byte
	for _, b := range []byte(address) {
		if b <= ' ' || b > '~' || strings.IndexByte("()<>[]\\`\"'@", b) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return fmt.Sprintf("[%s](%s)", label, escaped)
}
