package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Cursor is a place in a stream of text, in which every line ends with "\n".
// A decoder reads ahead of it, and the cursor then takes only what
// was used. So it knows each record's line, and can go on after a broken one.
type Cursor struct {
	in      io.Reader
	limit   int
	line    int
	chunk   []byte
	ahead   bytes.Buffer
	afterCR bool
	err     error
}

// NewCursor returns a cursor at the start of r. Looking more than limit bytes
// ahead of it fails with bufio.ErrTooLong.
func NewCursor(r io.Reader, limit int) *Cursor {
	return &Cursor{in: r, limit: limit, line: 1, chunk: make([]byte, 64<<10)}
}

// Line is the line of the next byte, from 1.
func (c *Cursor) Line() int { return c.line }

// Look returns some of the text from offset bytes ahead, or an error.
func (c *Cursor) Look(offset int) ([]byte, error) {
	if offset >= c.limit {
		return nil, bufio.ErrTooLong
	}
	for c.ahead.Len() <= offset {
		if c.err != nil {
			return nil, c.err
		}
		var n int
		if n, c.err = c.in.Read(c.chunk); n > 0 {
			text := c.chunk[:n]
			if c.afterCR {
				text = bytes.TrimPrefix(text, []byte("\n"))
			}
			c.afterCR = c.chunk[n-1] == '\r'
			c.ahead.WriteString(UnixLines(string(text)))
		}
	}
	return c.ahead.Bytes()[offset:min(c.ahead.Len(), c.limit)], nil
}

// Ahead returns a reader of the text that leaves the cursor where it is.
func (c *Cursor) Ahead() io.Reader { return &lookout{cursor: c} }

type lookout struct {
	cursor *Cursor
	offset int
}

func (l *lookout) Read(p []byte) (int, error) {
	text, err := l.cursor.Look(l.offset)
	n := copy(p, text)
	l.offset += n
	return n, err
}

// Take moves past n bytes that were looked at. They are valid until the next call.
func (c *Cursor) Take(n int) []byte {
	text := c.ahead.Next(n)
	c.line += bytes.Count(text, []byte("\n"))
	return text
}

// Until returns the text from the cursor to the first of marks that is at least
// from bytes ahead, and that mark. At the end of the text, the mark is 0.
func (c *Cursor) Until(from int, marks string) (text []byte, mark byte, err error) {
	for {
		text, err := c.Look(from)
		if at := bytes.IndexAny(text, marks); at >= 0 {
			return c.ahead.Bytes()[:from+at], text[at], nil
		}
		if from += len(text); errors.Is(err, io.EOF) {
			return c.ahead.Bytes(), 0, nil
		} else if err != nil {
			return nil, 0, err
		}
	}
}

// SkipLine moves past the rest of the line.
func (c *Cursor) SkipLine() error {
	text, _, err := c.Until(0, "\n")
	c.Take(len(text) + 1)
	return err
}
