package history

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/jsonscan"
)

const (
	maxRowBytes = jsonscan.MaxValueBytes
	// maxCells is as wide as a spreadsheet goes.
	maxCells = 16384
	// maxEmptyRows is twice as long as one goes.
	maxEmptyRows = 2 << 20
)

// rowReader splits a table into rows. Code is full of quotes, and many writers
// do not escape them. encoding/csv refuses such a row or, with LazyQuotes, lets
// it swallow the rows after it.
type rowReader struct {
	in        *textfile.Cursor
	separator byte
}

type tableRow struct {
	line     int
	cells    []string
	unclosed bool
}

func newRowReader(r io.Reader, separator byte) *rowReader {
	return &rowReader{in: textfile.NewCursor(r, maxRowBytes), separator: separator}
}

// next returns the next row that is not empty, or io.EOF.
func (r *rowReader) next() (tableRow, error) {
	for range maxEmptyRows {
		row, err := r.read()
		if errors.Is(err, bufio.ErrTooLong) {
			return row, fault.New(fault.InputTooLarge, "line %d: the row is larger than %d MiB or wider than %d cells", row.line, maxRowBytes>>20, maxCells).
				WithHint("look there for a quote that is not closed")
		}
		if err != nil || row.unclosed || !blank(row.cells) {
			return row, err
		}
	}
	return tableRow{}, fault.New(fault.InputTooLarge, "line %d: over %d rows in a run are empty", r.in.Line(), maxEmptyRows)
}

func (r *rowReader) read() (row tableRow, err error) {
	row.line = r.in.Line()
	if _, err := r.in.Look(0); err != nil {
		return row, err
	}
	for size := 0; size <= maxRowBytes && len(row.cells) < maxCells; {
		cell, length, err := r.cell()
		row.cells, size = append(row.cells, cell), size+length+1
		if row.unclosed = errors.Is(err, errUnclosed); row.unclosed {
			// A bad row takes only the rest of its line with it.
			return row, r.in.SkipLine()
		}
		if text := r.in.Take(length + 1); err != nil || len(text) == length || text[length] == '\n' {
			return row, err
		}
	}
	return row, bufio.ErrTooLong
}

var errUnclosed = errors.New("a quote opens a cell and is not closed")

// cell returns the cell at the cursor, and its length as it is written.
func (r *rowReader) cell() (cell string, length int, err error) {
	ends := string(r.separator) + "\n"
	text, _, err := r.in.Until(0, ends)
	plain := string(text)
	open := len(plain) - len(strings.TrimLeft(plain, " "))
	if !strings.HasPrefix(plain[open:], `"`) {
		return plain, len(plain), err
	}
	closing, err := r.closingQuote(open + 1)
	if err != nil {
		return "", 0, err
	}
	switch text, _, err = r.in.Until(closing+1, ends); {
	case err != nil:
		return "", 0, err
	case len(bytes.TrimRight(text, " ")) == closing+1:
		return strings.ReplaceAll(string(text[open+1:closing]), `""`, `"`), len(text), nil
	case bytes.IndexByte(text, '\n') >= 0:
		return "", 0, errUnclosed
	}
	// Code such as `"name": value`, from a writer that quotes nothing.
	return plain, len(plain), nil
}

// closingQuote finds the first quote that is not doubled.
func (r *rowReader) closingQuote(from int) (int, error) {
	for {
		text, quote, err := r.in.Until(from, `"`)
		if quote == 0 {
			return 0, cmp.Or(err, errUnclosed)
		}
		if next, _ := r.in.Look(len(text) + 1); !bytes.HasPrefix(next, []byte(`"`)) {
			return len(text), nil
		}
		from = len(text) + 2
	}
}
