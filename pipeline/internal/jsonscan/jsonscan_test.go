package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"precedent/internal/textfile"
)

func TestSpoolKeepsOrderAndLinesOnceItIsAFile(t *testing.T) {
	t.Parallel()
	const elements = 10
	big := strings.Repeat("x", spoolMemory/(elements-2))
	var doc strings.Builder
	for i := range elements {
		doc.WriteString(",\n\"" + string(rune('a'+i)) + big + `"`)
	}
	var spool Spool
	defer spool.Close()
	if err := spool.Fill(New(strings.NewReader("[" + doc.String()[1:] + "]"))); err != nil || spool.file == nil {
		t.Fatalf("got error %v and file %v", err, spool.file)
	}
	n := 0
	err := Replay(&spool, func(line int, value string, bad error) error {
		if line != n+2 || value != string(rune('a'+n))+big {
			t.Errorf("element %d is on line %d, and starts %.3q", n, line, value)
		}
		n++
		return bad
	})
	if err != nil || n != elements {
		t.Errorf("replayed %d elements: %v", n, err)
	}
}

// A value that encoding/json accepts is cut out whole, and nothing after it.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{`{"a":["}\"\\",1]}`, "[\r\n{}\r]", `-1.5e3`, `7`, `"x"`, `null`, `{"a":`, `]`, "\"a\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := New(bytes.NewReader(append(bytes.Clone(data), " ,1"...))).Value()
		var bad *BadValue
		if !json.Valid(data) || errors.As(err, &bad) && bad.TooLarge {
			return
		}
		if err != nil || !bytes.Equal(got, []byte(textfile.UnixLines(string(bytes.TrimSpace(data))))) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
