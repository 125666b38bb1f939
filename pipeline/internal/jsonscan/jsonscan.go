// Package jsonscan cuts a stream of JSON into values small enough to decode.
//
// Unlike json.Decoder it counts lines, bounds the memory that one value takes,
// and can go on after a broken one.
package jsonscan

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"precedent/internal/fault"
)

// The limits.
const (
	// MaxValueBytes bounds a value that is read whole. A longer one is passed over.
	MaxValueBytes = 16 << 20
	// MaxDepth bounds the nesting of such a value.
	MaxDepth = 100
	// maxRunBytes bounds what is passed over before the input is given up.
	maxRunBytes = 128 << 20
)

// BadValue is the error for a value that cannot be read. Scanning can go on.
type BadValue struct {
	TooLarge bool
	Cause    string
}

func (b *BadValue) Error() string { return b.Cause }

// Scanner reads JSON a piece at a time.
type Scanner struct {
	in    *bufio.Reader
	line  int
	value []byte
}

// New returns a scanner at the start of r.
func New(r io.Reader) *Scanner { return &Scanner{in: bufio.NewReaderSize(r, 64<<10), line: 1} }

// Line is the line of the next byte, from 1.
func (s *Scanner) Line() int { return s.line }

// Peek passes over white space and returns the next byte, or io.EOF.
func (s *Scanner) Peek() (byte, error) {
	for range maxRunBytes {
		c, err := s.in.ReadByte()
		switch {
		case err != nil:
			return 0, err
		case c == '\n' || c == '\r':
			s.endLine(c)
		case c != ' ' && c != '\t':
			return c, s.in.UnreadByte()
		}
	}
	return 0, s.tooLong(s.line)
}

func (s *Scanner) endLine(c byte) {
	if c == '\n' || !s.follows('\n') {
		s.line++
	}
}

func (s *Scanner) follows(c byte) bool {
	next, _ := s.in.Peek(1)
	return len(next) == 1 && next[0] == c
}

// Skip passes over the byte that Peek returned.
func (s *Scanner) Skip() { _, _ = s.in.ReadByte() }

// SkipLine passes over the rest of the line.
func (s *Scanner) SkipLine() error {
	for range maxRunBytes {
		c, err := s.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case c == '\n' || c == '\r':
			s.endLine(c)
			return nil
		}
	}
	return s.tooLong(s.line)
}

func (s *Scanner) tooLong(line int) error {
	return fault.New(fault.InputTooLarge, "line %d: no record ends within %d MiB", line, maxRunBytes>>20).
		WithHint("a record may take up to %d MiB; check that this is the right file", MaxValueBytes>>20)
}

// Value returns the next value, which is valid until the next call. It only
// finds where the value ends: Decode checks the rest.
func (s *Scanner) Value() ([]byte, error) { return s.scan(false) }

// SkipValue passes over the next value, even one that is too large to keep.
func (s *Scanner) SkipValue() error {
	_, err := s.Value()
	var bad *BadValue
	if errors.As(err, &bad) && bad.TooLarge {
		return nil
	}
	return err
}

// Record is Value for a line of JSON Lines. A brace that opens a line starts
// the next record, so a record that is cut short takes no other with it.
func (s *Scanner) Record() ([]byte, error) { return s.scan(true) }

func (s *Scanner) scan(isRecord bool) ([]byte, error) {
	if _, err := s.Peek(); err != nil {
		return nil, s.cutShort(err)
	}
	s.value = s.value[:0]
	var depth, deepest int
	var quoted, escaped bool
	start := s.line
	for size := 1; size <= maxRunBytes; size++ {
		c, err := s.in.ReadByte()
		if err != nil {
			return nil, s.cutShort(err)
		}
		if size <= MaxValueBytes {
			s.value = append(s.value, c)
		}
		ended := false
		switch {
		case c == '\n' || c == '\r':
			s.endLine(c)
			if quoted || isRecord && s.follows('{') && s.opensWithKey() {
				return nil, unfinished(size, deepest)
			}
		case escaped:
			escaped = false
		case quoted:
			escaped, quoted = c == '\\', c != '"'
			ended = !quoted && depth == 0
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
			ended = depth <= 0
		case depth == 0:
			ended = s.endsScalar()
		}
		if ended {
			return s.value, overLimit(size, deepest)
		}
	}
	return nil, s.tooLong(start)
}

// opensWithKey tells a record on one line from one that is pretty-printed.
func (s *Scanner) opensWithKey() bool { return s.value[1] != '\n' && s.value[1] != '\r' }

func (s *Scanner) endsScalar() bool {
	next, _ := s.in.Peek(1)
	return len(next) == 0 || next[0] <= ' ' || next[0] == ',' || next[0] == ']' || next[0] == '}'
}

func overLimit(size, depth int) error {
	switch {
	case depth > MaxDepth:
		return &BadValue{true, fmt.Sprintf("the JSON is nested more than %d deep", MaxDepth)}
	case size > MaxValueBytes:
		return &BadValue{true, fmt.Sprintf("the record is larger than %d MiB", MaxValueBytes>>20)}
	}
	return nil
}

func unfinished(size, depth int) error {
	if err := overLimit(size, depth); err != nil {
		return err
	}
	return &BadValue{Cause: "the JSON is cut short"}
}

func (s *Scanner) cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return unfinished(len(s.value), 0)
	}
	return err
}

// Decode reads the next value into v.
func (s *Scanner) Decode(v any) error {
	raw, err := s.Value()
	if err != nil {
		return err
	}
	return Unmarshal(raw, v)
}

// Unmarshal is json.Unmarshal with an error that is a *BadValue, and quotes no input.
func Unmarshal(raw []byte, v any) error {
	var wrongType *json.UnmarshalTypeError
	switch err := json.Unmarshal(raw, v); {
	case errors.As(err, &wrongType) && wrongType.Field != "":
		return &BadValue{Cause: strings.ToLower(wrongType.Field) + " holds the wrong kind of value"}
	case err != nil:
		return &BadValue{Cause: "the JSON is not valid"}
	}
	return nil
}

// Object calls member for each key of the next value, an object. Each call
// must read the key's value.
func (s *Scanner) Object(member func(key string) error) error {
	return s.sequence('{', '}', func() error {
		var key string
		if err := s.Decode(&key); err != nil {
			return err
		}
		if err := s.expect(':'); err != nil {
			return err
		}
		return member(key)
	})
}

// Array calls element for each element of the next value, an array. Each call
// must read the element.
func (s *Scanner) Array(element func() error) error { return s.sequence('[', ']', element) }

func (s *Scanner) sequence(open, end byte, item func() error) error {
	if err := s.expect(open); err != nil {
		return err
	}
	for first := true; ; first = false {
		c, err := s.Peek()
		if err != nil {
			return s.cutShort(err)
		}
		if c == end {
			s.Skip()
			return nil
		}
		if !first {
			if err := s.expect(','); err != nil {
				return err
			}
			if _, err := s.Peek(); err != nil {
				return s.cutShort(err)
			}
		}
		if err := item(); err != nil {
			return err
		}
	}
}

func (s *Scanner) expect(want byte) error {
	c, err := s.Peek()
	if err != nil {
		return s.cutShort(err)
	}
	if c != want {
		return &BadValue{Cause: fmt.Sprintf("the JSON is not valid: %q was expected", want)}
	}
	s.Skip()
	return nil
}

// Refuse turns a *BadValue into the error that ends the reading of a document.
func Refuse(line int, err error) error {
	var bad *BadValue
	if !errors.As(err, &bad) {
		return err
	}
	code := fault.InputInvalid
	if bad.TooLarge {
		code = fault.InputTooLarge
	}
	return fault.New(code, "line %d: %s", line, bad.Cause).WithHint("mend that line, or have the file written again")
}

// SkipMark passes over a byte-order mark, as files that were joined have in
// their middle, and reports whether there was one.
func (s *Scanner) SkipMark() bool {
	const mark = "\uFEFF"
	if next, _ := s.in.Peek(len(mark)); string(next) != mark {
		return false
	}
	_, _ = s.in.Discard(len(mark))
	return true
}
