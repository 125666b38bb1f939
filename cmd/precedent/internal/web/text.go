package web

import (
	"regexp"
	"strings"
	"sync"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/scrub"
)

// span is a run of plain text. Its kind, if any, chooses how a template dresses it.
type span struct{ Kind, Text string }

// cut splits text at a pattern's matches, and gives each match the name of its group.
func cut(pattern *regexp.Regexp, text string) (spans []span) {
	names, at := pattern.SubexpNames(), 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		group := 1
		for match[2*group] < 0 {
			group++
		}
		if at < match[0] {
			spans = append(spans, span{Text: text[at:match[0]]})
		}
		spans, at = append(spans, span{names[group], text[match[2*group]:match[2*group+1]]}), match[1]
	}
	if at < len(text) {
		spans = append(spans, span{Text: text[at:]})
	}
	return spans
}

var prosePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?m)\n*^ *```+[\\w+#-]* *\n(?P<block>(?s:.*?))\n? *```+ *$\n*" +
		"|`(?P<code>[^`\n]+)`" +
		"|\n*^> ?(?P<quote>.*)\n*")
})

// prose picks out a comment's code and quotations. All other Markdown, and any
// HTML, stays as it was typed.
func prose(text string) []span {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := range lines {
		lines[i] = render.Inert(lines[i])
	}
	return cut(prosePattern(), strings.Join(lines, "\n"))
}

// excerpt is the start of a comment's own words, on one line.
func excerpt(text string) (spans []span) {
	left, space := 240, span{Text: " "}
	for _, s := range prose(text) {
		runes := []rune(s.Text)
		if len(runes) > left {
			s.Text = string(runes[:left]) + "…"
		}
		switch s.Kind {
		case "quote":
			spans, runes = append(spans, space), nil
		case "block":
			spans = append(spans, space, span{"code", s.Text}, space)
		default:
			spans = append(spans, s)
		}
		if left -= len(runes); left < 0 {
			break
		}
	}
	return spans
}

// codePattern tints what most languages share. A wrong guess costs only a colour.
var codePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?P<comment>//.*|/\*.*?(?:\*/|$)|#(?: .*|$)|^\s*\*(?:[ /].*|$))` +
		`|(?P<string>"(?:\\.|[^"\\])*"|\B'(?:\\.|[^'\\])*'\B)` +
		`|(?P<number>\b\d[\w.]*)` +
		`|\b(?P<keyword>async|await|break|case|catch|class|const|continue|def|defer|else|enum|false|fn|for|func|function|go|` +
		`if|import|let|new|nil|null|package|private|public|range|return|static|struct|switch|throw|true|try|var|void|while)\b`)
})

// codeLine is a line of a listing. Its Number is 0 if that is not known.
type codeLine struct {
	Number int
	Spans  []span
}

type codeListing struct {
	Lines []codeLine
	// Earlier and More count the lines that are left out, before and after.
	Earlier, More int
}

// quotation lays out the end of the code that a comment quotes, as it points at the last line.
func quotation(code scrub.Text, limit int) codeListing {
	lines := code.Slice(0, len(strings.TrimRight(code.String(), " \t\r\n"))).Lines()
	earlier := max(len(lines)-limit, 0)
	l := listing(scrub.Join(lines[earlier:], "\n"), 0, limit)
	l.Earlier = earlier
	return l
}

// listing lays out at most limit lines of code, without the indentation that all share.
func listing(code scrub.Text, first, limit int) (l codeListing) {
	if code.IsZero() {
		return l
	}
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(code.String(), "\r\n", "\n"), "\n"), "\n")
	if len(lines) > limit {
		lines, l.More = lines[:limit], len(lines)-limit
	}
	indent := sharedIndent(lines)
	for i, text := range lines {
		line := codeLine{Spans: cut(codePattern(), render.Inert(strings.TrimPrefix(text, indent)))}
		if first > 0 {
			line.Number = first + i
		}
		l.Lines = append(l.Lines, line)
	}
	return l
}

func sharedIndent(lines []string) (indent string) {
	found := false
	for _, line := range lines {
		rest := strings.TrimLeft(line, " \t")
		if rest == "" {
			continue
		}
		if !found {
			indent, found = line[:len(line)-len(rest)], true
		}
		for !strings.HasPrefix(line, indent) {
			indent = indent[:len(indent)-1]
		}
	}
	return indent
}
