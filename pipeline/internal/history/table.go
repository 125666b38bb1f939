package history

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/fault"
)

// maxTitleRows is how many rows with text may stand above the header.
const maxTitleRows = 50

// otherNames are headings that stand for a column which the table does not name outright.
var otherNames = map[string]string{
	"repository": "repo", "sourceid": "id", "commentid": "id", "path": "file", "filepath": "file", "filename": "file",
	"code": "quoted_code", "snippet": "quoted_code", "comment": "rationale", "body": "rationale", "message": "rationale",
	"pullrequest": "pr", "prnumber": "pr", "linenumber": "line", "reviewer": "author", "link": "url",
	"date": "created_at", "created": "created_at",
}

// table is where a table's header is, and what it says.
type table struct {
	separator  byte
	headerLine int
	header     []string
	// places lists the cells that hold each column. More than one is ambiguous.
	places map[string][]int
}

// findTable looks for the row, and the separator, that give the most known columns.
func findTable(head []byte) (best table, ok bool) {
	const fewestColumns = 2
	for _, separator := range []byte(",\t;|") {
		rows := newRowReader(bytes.NewReader(head), separator)
		for range maxTitleRows + 1 {
			r, err := rows.next()
			if err != nil {
				break
			}
			if places := placeColumns(r.cells); len(places) > len(best.places) {
				best = table{separator, r.line, r.cells, places}
			}
		}
	}
	return best, len(best.places) >= fewestColumns
}

// bare drops case, spacing and punctuation from a heading.
func bare(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func placeColumns(header []string) map[string][]int {
	outright, implied := map[string][]int{}, map[string][]int{}
	for i, heading := range header {
		name := bare(heading)
		if at := slices.IndexFunc(columns, func(c string) bool { return strings.ReplaceAll(c, "_", "") == name }); at >= 0 {
			outright[columns[at]] = append(outright[columns[at]], i)
		} else if column, ok := otherNames[name]; ok {
			implied[column] = append(implied[column], i)
		}
	}
	for column, places := range implied {
		if outright[column] == nil {
			outright[column] = places
		}
	}
	if outright["outcome_source"] == nil {
		for _, column := range exportOnly {
			delete(outright, column)
		}
	}
	return outright
}

func (t table) check() error {
	for _, column := range columns {
		switch places := t.places[column]; {
		case len(places) > 1:
			return fault.New(fault.InputInvalid, "line %d: columns %d and %d could both be %s", t.headerLine, places[0]+1, places[1]+1, column).
				WithHint("rename or remove one of them")
		case len(places) == 0 && slices.Contains(required, column):
			return fault.New(fault.InputInvalid, "line %d: the header has no column %s", t.headerLine, column).
				WithHint("a table needs the columns %s", strings.Join(required, ", "))
		}
	}
	return nil
}

func (f *file) readTable(in io.Reader, t table) error {
	if err := t.check(); err != nil {
		return err
	}
	for rows := newRowReader(in, t.separator); ; {
		r, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case r.line <= t.headerLine || t.repeatsHeader(r.cells):
		case r.unclosed:
			err = f.emit(r.line, badRow(Invalid, "%s", errUnclosed))
		case len(r.cells) > len(t.header) && !blank(r.cells[len(t.header):]):
			err = f.emit(r.line, badRow(Invalid, "the row has %d cells and the header %d; put a cell that holds %q in quotes",
				len(r.cells), len(t.header), t.separator))
		default:
			err = f.emitRow(r.line, t.row(r.cells))
		}
		if err != nil {
			return err
		}
	}
}

// repeatsHeader is true at each join of tables that were pasted together.
func (t table) repeatsHeader(cells []string) bool {
	return slices.EqualFunc(cells, t.header, func(a, b string) bool { return bare(a) == bare(b) })
}

func (t table) row(cells []string) row {
	// Elsewhere than in an export, a leading apostrophe is more likely code.
	exported := t.places["outcome_source"] != nil
	fields := make(row, len(t.places))
	for column, places := range t.places {
		if places[0] >= len(cells) {
			continue
		}
		cell := cells[places[0]]
		if strings.HasPrefix(t.header[places[0]], " ") {
			cell = strings.TrimPrefix(cell, " ") // it belongs to the separator
		}
		if rest, ok := strings.CutPrefix(cell, "'"); ok && exported && couldRun(rest) {
			cell = rest
		}
		fields[column] = cell
	}
	return fields
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.Trim(cell, " \t\u00a0\x1a") != "" })
}
