// Package textfile reads a text file as people and their programs save it.
package textfile

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"precedent/internal/fault"
)

// sampleSize is how much of a file's start decides its encoding.
const sampleSize = 4

// NewReader streams r as valid UTF-8 with no byte-order mark. It reads gzip,
// UTF-16 with or without a mark, UTF-32 with one, and UTF-8, in which any byte
// that is not valid is taken as Windows-1252. Line endings are left alone.
//
// Reading fails with fault.InputTooLarge once gzip has given more than
// maxUnpacked bytes. A file that is not packed has no limit here.
func NewReader(r io.Reader, maxUnpacked int64) (io.Reader, error) {
	in, start, err := sample(r)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		packed, err := gzip.NewReader(in)
		if err != nil {
			return nil, damaged(err)
		}
		if in, start, err = sample(&unpacker{packed: packed, limit: maxUnpacked}); err != nil {
			return nil, err
		}
	}
	decoder, mark := detect(start)
	if _, err := in.Discard(mark); err != nil {
		return nil, err
	}
	return transform.NewReader(in, decoder), nil
}

// ReadAll returns all that NewReader would stream.
func ReadAll(r io.Reader, maxUnpacked int64) ([]byte, error) {
	text, err := NewReader(r, maxUnpacked)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

// UnixLines ends every line with "\n".
func UnixLines(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// Settings is UnixLines for a file that people edit. Old Windows tools end one
// with Ctrl-Z, or double its carriage returns.
func Settings(s string) string {
	return UnixLines(strings.ReplaceAll(strings.TrimSuffix(s, "\x1a"), "\r\r\n", "\n"))
}

// sample returns the start of r, and a reader of all of r.
func sample(r io.Reader) (*bufio.Reader, []byte, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	start, err := in.Peek(sampleSize)
	if err == io.EOF {
		// A terminal reports its end only once, so it must not be asked again.
		return bufio.NewReader(bytes.NewReader(start)), start, nil
	}
	return in, start, err
}

// detect returns the decoder for a file, and the length of its byte-order mark.
func detect(start []byte) (decoder transform.Transformer, mark int) {
	marked := func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) }
	utf16 := func(order unicode.Endianness) transform.Transformer {
		return unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
	}
	switch {
	case marked("\xef\xbb\xbf"):
		return lenientUTF8{}, 3
	case marked("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder(), 4
	case marked("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewDecoder(), 4
	case marked("\xff\xfe"):
		return utf16(unicode.LittleEndian), 2
	case marked("\xfe\xff"):
		return utf16(unicode.BigEndian), 2
	case looksWide(start, 1):
		return utf16(unicode.LittleEndian), 0
	case looksWide(start, 0):
		return utf16(unicode.BigEndian), 0
	}
	return lenientUTF8{}, 0
}

// looksWide reports whether start is UTF-16 with the high byte of each pair at
// offset high. Every format that we read opens with ASCII syntax, so the first
// two characters tell. Counting zeros would mistake a diff of a UTF-16 file.
func looksWide(start []byte, high int) bool {
	for i, b := range start[:min(len(start), 4)] {
		if (b == 0) != (i%2 == high) {
			return false
		}
	}
	return len(start) >= 2
}

// unpacker bounds a gzip stream, and types its errors.
type unpacker struct {
	packed      io.Reader
	limit, read int64
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.packed.Read(p)
	if u.read += int64(n); u.read > u.limit {
		return 0, fault.New(fault.InputTooLarge, "the file unpacks to more than the limit of %d bytes", u.limit).
			WithHint("split it into smaller files")
	}
	return n, damaged(err)
}

// damaged types the errors that are the file's fault, and leaves the others.
func damaged(err error) error {
	var corrupt flate.CorruptInputError
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &corrupt) {
		return fault.New(fault.InputInvalid, "the gzip file is damaged or cut short").WithHint("copy or pack it again")
	}
	return err
}
