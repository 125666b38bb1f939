package textfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"precedent/internal/fault"
)

func read(r io.Reader, limit int64) (string, error) {
	all, err := ReadAll(r, limit)
	return string(all), err
}

func pack(data string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = io.WriteString(w, data) // a buffer cannot fail
	_ = w.Close()
	return buf.String()
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	t.Parallel()
	encodings := map[string]encoding.Encoding{
		"UTF-8":            unicode.UTF8,
		"UTF-8, marked":    unicode.UTF8BOM,
		"UTF-16LE":         unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":         unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16LE, marked": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE, marked": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-32LE, marked": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE, marked": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"Windows-1252":     charmap.Windows1252,
	}
	const western = "café “quoted” €5\r\nnaïve\né"
	for name, enc := range encodings {
		texts := []string{"", "a", western, strings.Repeat(western, 500), strings.Repeat("x", 70000) + western}
		if enc != charmap.Windows1252 {
			texts = append(texts, "file,rationale\na.go,"+strings.Repeat("一行の説明が長すぎます。🙂", 400))
		}
		for _, want := range texts {
			saved, err := enc.NewEncoder().String(want)
			if err != nil {
				t.Fatal(err)
			}
			for how, r := range map[string]io.Reader{
				"whole":        strings.NewReader(saved),
				"byte by byte": iotest.OneByteReader(strings.NewReader(saved)),
				"packed":       strings.NewReader(pack(saved)),
			} {
				if got, err := read(r, 1<<20); got != want || err != nil {
					t.Errorf("%s, %s: got %.40q, %v; want %.40q", name, how, got, err, want)
				}
			}
		}
	}
}

func TestMixedFiles(t *testing.T) {
	t.Parallel()
	diffOfWideFile := "diff --git a/a b/a\n+" + strings.Repeat("a\x00", 900)
	for saved, want := range map[string]string{
		"é and \xe9":              "é and é",
		diffOfWideFile:            diffOfWideFile,
		pack("one") + pack("two"): "onetwo",
	} {
		if got, err := read(strings.NewReader(saved), 100); got != want || err != nil {
			t.Errorf("got %.40q, %v; want %.40q", got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const size = 100000
	packed := pack(strings.Repeat("a", size))
	if got, err := read(strings.NewReader(packed), size); len(got) != size || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(got), err)
	}
	if _, err := read(strings.NewReader(packed), size-1); !fault.Is(err, fault.InputTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	for _, broken := range []string{packed[:2], packed[:20], packed[:len(packed)-1], packed[:len(packed)-8] + "12345678"} {
		if _, err := read(strings.NewReader(broken), size); !fault.Is(err, fault.InputInvalid) {
			t.Errorf("%d damaged bytes: %v", len(broken), err)
		}
	}
	if _, err := read(iotest.ErrReader(io.ErrClosedPipe), size); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("failing source: %v", err)
	}
}

func FuzzNewReader(f *testing.F) {
	for _, seed := range []string{"", "plain", "\xff\xfea\x00\x00\xd8", "\x00a\x00", "\xef\xbb\xbf\xe9\x81", "\xff\xfe\x00\x00abc", pack("é")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, saved string) {
		got, err := read(strings.NewReader(saved), 1<<16)
		if err != nil && !fault.Is(err, fault.InputInvalid) && !fault.Is(err, fault.InputTooLarge) {
			t.Fatalf("untyped error: %v", err)
		}
		if !utf8.ValidString(got) {
			t.Fatalf("not UTF-8: %q", got)
		}
	})
}
