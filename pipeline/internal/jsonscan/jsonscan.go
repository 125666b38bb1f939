// Package jsonscan gives a stream of JSON to encoding/json a value at a time, so
// that each value has a line and a limit, and a broken one does not end the file.
package jsonscan

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/textfile"
)

// The limits.
const (
	// MaxValueBytes bounds a value that is decoded. A longer one is passed over.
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

var (
	errCutShort = &BadValue{Cause: "the JSON is cut short"}
	errNotValid = &BadValue{Cause: "the JSON is not valid"}
)

// Scanner reads JSON a piece at a time.
type Scanner struct{ *textfile.Cursor }

// New returns a scanner at the start of r.
func New(r io.Reader) *Scanner { return &Scanner{textfile.NewCursor(r, maxRunBytes)} }

// Peek passes over white space and returns the next byte, or io.EOF.
func (s *Scanner) Peek() (byte, error) {
	for n := 0; ; {
		text, err := s.Look(n)
		rest := bytes.TrimLeft(text, " \t\n")
		if n += len(text) - len(rest); err != nil {
			s.Take(n)
			return 0, s.tooLong(err)
		}
		if len(rest) > 0 {
			s.Take(n)
			return rest[0], nil
		}
	}
}

// SkipLine passes over the rest of the line.
func (s *Scanner) SkipLine() error { return s.tooLong(s.Cursor.SkipLine()) }

func (s *Scanner) tooLong(err error) error {
	if !errors.Is(err, bufio.ErrTooLong) {
		return err
	}
	return fault.New(fault.InputTooLarge, "line %d: no record ends within %d MiB", s.Line(), maxRunBytes>>20).
		WithHint("a record may take up to %d MiB; check that this is the right file", MaxValueBytes>>20)
}

// Value returns the next value, which is valid until the next call. After a
// *BadValue that is not TooLarge, the scanner is on the line of the mistake.
func (s *Scanner) Value() ([]byte, error) {
	raw, mistake, err := s.value()
	s.Take(mistake)
	return raw, err
}

// These match up to where the record after a broken one may start: on a new
// line or, in a list that is all on one line, after a closing brace.
var (
	nextOnALine = regexp.MustCompile(`\n[ \t]*([{\[\],\x1e\x{feff}])`)
	nextInAList = regexp.MustCompile(nextOnALine.String() + `|\} ?(?:,|\],? ?\[) ?(\{")`)
)

// Record is Value for one of many records. It passes over one that is not JSON.
func (s *Scanner) Record(inList bool) ([]byte, error) {
	raw, _, err := s.value()
	if !errors.Is(err, errCutShort) && !errors.Is(err, errNotValid) {
		return raw, err
	}
	next := nextOnALine
	if inList {
		next = nextInAList
	}
	broken := &BadValue{Cause: "the JSON is not valid, or is cut short"}
	if match := next.FindReaderSubmatchIndex(bufio.NewReader(s.Ahead())); match != nil {
		s.Take(max(match[2], match[len(match)-2]))
		return nil, broken
	}
	rest, _, err := s.Until(0, "")
	s.Take(len(rest))
	return nil, cmp.Or(s.tooLong(err), error(broken))
}

// value moves past a value that is JSON, and else says how far ahead the mistake is.
func (s *Scanner) value() (raw []byte, mistake int, err error) {
	decoder := json.NewDecoder(s.Ahead())
	var syntax *json.SyntaxError
	switch err := decoder.Decode(new(unread)); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, 0, errCutShort
	case errors.As(err, &syntax):
		return nil, int(syntax.Offset) - 1, errNotValid
	case err != nil:
		return nil, 0, s.tooLong(err)
	}
	switch raw = s.Take(int(decoder.InputOffset())); {
	case len(raw) > MaxValueBytes:
		return nil, 0, &BadValue{true, fmt.Sprintf("the record is larger than %d MiB", MaxValueBytes>>20)}
	case tooDeep(raw):
		return nil, 0, &BadValue{true, fmt.Sprintf("the JSON is nested more than %d deep", MaxDepth)}
	}
	return raw, 0, nil
}

// unread lets a decoder find the end of a value and build nothing.
type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }

func tooDeep(raw []byte) bool {
	if bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) <= MaxDepth {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	for depth := 0; depth <= MaxDepth; {
		switch token, _ := decoder.Token(); token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if depth == 0 {
			return false
		}
	}
	return true
}

// SkipValue passes over the next value, even one that is too large to keep.
func (s *Scanner) SkipValue() error {
	_, err := s.Value()
	var bad *BadValue
	if errors.As(err, &bad) && bad.TooLarge {
		return nil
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
		return &BadValue{Cause: "this is the wrong kind of value"}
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
		if _, err := s.expect(':'); err != nil {
			return err
		}
		return member(key)
	})
}

// Array calls element for each element of the next value, an array. Each call
// must read the element.
func (s *Scanner) Array(element func() error) error { return s.sequence('[', ']', element) }

func (s *Scanner) sequence(open, end byte, item func() error) error {
	if c, err := s.expect(open); err != nil || c == end {
		s.Take(1)
		return err
	}
	for {
		if err := item(); err != nil {
			return err
		}
		if c, _ := s.Peek(); c == end {
			s.Take(1)
			return nil
		}
		if _, err := s.expect(','); err != nil {
			return err
		}
	}
}

// expect passes over a mark, and peeks at what must follow it.
func (s *Scanner) expect(want byte) (next byte, err error) {
	if next, err = s.Peek(); err == nil {
		if next != want {
			return 0, &BadValue{Cause: fmt.Sprintf("the JSON is not valid: %q was expected", want)}
		}
		s.Take(1)
		next, err = s.Peek()
	}
	if errors.Is(err, io.EOF) {
		return 0, errCutShort
	}
	return next, err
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
