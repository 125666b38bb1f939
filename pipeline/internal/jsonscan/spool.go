package jsonscan

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"os"
)

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 8 << 20

// Spool keeps the elements of an array until the rest of their object has been
// read. Many analysers write the rules and names that results refer to after
// the results. The zero value is empty; Close it after use.
type Spool struct {
	// Len is the number of elements.
	Len int

	memory  bytes.Buffer
	file    *os.File
	encoder *gob.Encoder
}

type element struct {
	Line int
	JSON []byte
	Bad  *BadValue
}

// Fill reads the scanner's next value, an array.
func (s *Spool) Fill(in *Scanner) error {
	return in.Array(func() (err error) {
		item := element{Line: in.Line()}
		if item.JSON, err = in.Value(); err != nil {
			if item.JSON = nil; !errors.As(err, &item.Bad) || !item.Bad.TooLarge {
				return err
			}
		}
		return s.add(item)
	})
}

func (s *Spool) add(item element) error {
	if s.Len++; s.encoder == nil {
		s.encoder = gob.NewEncoder(&s.memory)
	}
	if err := s.encoder.Encode(item); err != nil || s.memory.Len() < spoolMemory {
		return err
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "precedent-")
		if err != nil {
			return err
		}
		// The text is not scrubbed yet. With no name, the file ends with the process.
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	_, err := s.memory.WriteTo(s.file)
	return err
}

// Replay decodes each element, and visits it with the line on which it began.
// bad is a *BadValue for one that cannot be decoded.
func Replay[T any](s *Spool, visit func(line int, value T, bad error) error) error {
	var all io.Reader = &s.memory
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		all = io.MultiReader(bufio.NewReader(s.file), all)
	}
	decoder := gob.NewDecoder(all)
	for range s.Len {
		var item element
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		var value T
		var bad error = item.Bad
		if item.Bad == nil {
			bad = Unmarshal(item.JSON, &value)
		}
		if err := visit(item.Line, value, bad); err != nil {
			return err
		}
	}
	return nil
}

// Close gives up the spool's file, if it has one.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
}
