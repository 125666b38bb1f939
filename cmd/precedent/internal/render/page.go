// Package render writes results for people to read.
package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Page collects the text of one result.
type Page struct {
	buf    strings.Builder
	colour bool
}

// NewPage returns an empty page.
func NewPage(colour bool) *Page { return &Page{colour: colour} }

// Style is a look that a terminal can give to text.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Styled is an argument of Line that is shown in a style.
type Styled struct {
	style Style
	value any
}

// Of shows value in the style.
func (s Style) Of(value any) Styled { return Styled{s, value} }

// Line adds one formatted line. Arguments are users' text: their control
// characters are made visible, so that they cannot drive the terminal.
func (p *Page) Line(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, int64, float64:
			safe[i] = arg
		case Styled:
			safe[i] = p.paint(arg)
		default:
			safe[i] = Inert(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(&p.buf, format+"\n", safe...)
}

func (p *Page) paint(s Styled) string {
	text := Inert(fmt.Sprint(s.value))
	if !p.colour || text == "" {
		return text
	}
	return "\x1b[" + string(s.style) + "m" + text + "\x1b[0m"
}

// Block adds text of several lines, each behind prefix. Past maxLines, if that
// is above zero, it says how many are left out.
func (p *Page) Block(prefix, text string, maxLines int) {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		if maxLines > 0 && i == maxLines && len(lines) > maxLines+1 {
			p.Line("%s%s", Dim.Of(prefix), Dim.Of("… "+Count(len(lines)-i, "more line")))
			return
		}
		p.Line("%s%s", Dim.Of(prefix), strings.TrimRight(line, "\r"))
	}
}

// Table adds rows in aligned columns.
func (p *Page) Table(rows [][]string) {
	w := tabwriter.NewWriter(&p.buf, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Inert(strings.ReplaceAll(cell, "\t", " "))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a strings.Builder cannot fail
	}
	_ = w.Flush()
}

// trimEnd drops an empty last line.
func (p *Page) trimEnd() {
	text := strings.TrimRight(p.buf.String(), "\n")
	p.buf.Reset()
	p.buf.WriteString(text + "\n")
}

// WriteTo prints the page.
func (p *Page) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, p.buf.String())
	return int64(n), err
}

// Inert replaces the characters that move a cursor or reorder text.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// Count words a number of things: "1 file", "2 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
