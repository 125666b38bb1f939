package history

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"precedent/internal/fault"
	"precedent/pipeline/internal/jsonscan"
)

const (
	maxRowBytes = jsonscan.MaxValueBytes
	// maxCells is as wide as a spreadsheet goes.
	maxCells = 16384
	// maxEmptyRows is twice as long as one goes.
	maxEmptyRows = 2 << 20
)

// rowReader splits a table into rows. encoding/csv will not do: it has no
// limit on a row, ignores a lone carriage return, and lets one stray quote,
// which code is full of, swallow the rows after it.
type rowReader struct {
	scanner   *bufio.Scanner
	separator byte
	line      int
	row       tableRow
}

type tableRow struct {
	line     int
	cells    []string
	unclosed bool
}

func newRowReader(r io.Reader, separator byte) *rowReader {
	rows := &rowReader{scanner: bufio.NewScanner(fullReader{r}), separator: separator, line: 1}
	rows.scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	rows.scanner.Split(rows.split)
	return rows
}

// fullReader fills each buffer, as a Scanner splits anew after every read.
type fullReader struct{ io.Reader }

func (r fullReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Reader.Read(p[n:])
		n += more
	}
	return n, err
}

// next returns the next row that is not empty, or io.EOF.
func (r *rowReader) next() (tableRow, error) {
	for empty := 0; r.scanner.Scan(); empty++ {
		r.row.line = r.line
		text := r.scanner.Bytes()
		r.line += bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
		switch {
		case r.row.unclosed || !blank(r.row.cells):
			return r.row, nil
		case empty == maxEmptyRows:
			return tableRow{}, fault.New(fault.InputTooLarge, "line %d: over %d rows in a run are empty", r.line, maxEmptyRows)
		}
	}
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return tableRow{}, fault.New(fault.InputTooLarge, "line %d: the row is larger than %d MiB or wider than %d cells", r.line, maxRowBytes>>20, maxCells).
			WithHint("look there for a quote that is not closed")
	case err != nil:
		return tableRow{}, err
	}
	return tableRow{}, io.EOF
}

// split is a bufio.SplitFunc that leaves the row's cells in r.row.
func (r *rowReader) split(data []byte, atEOF bool) (int, []byte, error) {
	r.row = tableRow{}
	for at := 0; len(data) > 0; at++ {
		cell, size, closed := r.cell(data[at:])
		if at += size; at+1 >= len(data) && !atEOF || !closed && size == 0 && !atEOF {
			break
		}
		r.row.cells, r.row.unclosed = append(r.row.cells, cell), !closed
		if len(r.row.cells) > maxCells {
			return 0, nil, bufio.ErrTooLong
		}
		if closed && at < len(data) && data[at] == r.separator {
			continue
		}
		// A bad row takes only the rest of its line with it.
		end := bytes.IndexAny(data[at:], "\r\n")
		if !atEOF && (end < 0 || at+end+1 == len(data)) {
			break
		}
		if at += end + 1; end < 0 {
			at = len(data)
		} else if bytes.HasPrefix(data[at-1:], []byte("\r\n")) {
			at++
		}
		return at, data[:at], nil
	}
	return 0, nil, nil
}

// cell reads the cell that data starts with. For a quote that is not closed it
// gives a size of 1 if it is sure, and 0 if more data might close it.
func (r *rowReader) cell(data []byte) (cell string, size int, closed bool) {
	ends := func(at int) bool {
		return at == len(data) || data[at] == r.separator || data[at] == '\r' || data[at] == '\n'
	}
	afterSpaces := func(at int) int { return len(data) - len(bytes.TrimLeft(data[at:], " ")) }
	if open := afterSpaces(0); open < len(data) && data[open] == '"' {
		end := closingQuote(data, open+1)
		switch {
		case end < 0:
			return "", 0, false
		case ends(afterSpaces(end + 1)):
			return strings.ReplaceAll(string(data[open+1:end]), `""`, `"`), afterSpaces(end + 1), true
		case bytes.ContainsAny(data[:end], "\r\n"):
			return "", 1, false
		}
		// Code such as `"name": value`, from a writer that quotes nothing.
	}
	for !ends(size) {
		size++
	}
	return string(data[:size]), size, true
}

// closingQuote finds the first quote from at that is not doubled, or gives -1.
func closingQuote(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next + 1; at == len(data) || data[at] != '"' {
			return at - 1
		}
		at++
	}
}
