package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"precedent/internal/fault"
	"precedent/internal/textfile"
)

const (
	maxBatchLineBytes = 128 << 20
	maxBatchBytes     = 16 << 30 // once unpacked
)

// answerBatch answers each line of JSON as it comes. A line that fails is
// answered with its error and does not stop the rest; the command then fails at the end.
func (s *session) answerBatch(input io.Reader, answer func(line []byte) (reply any, failure *fault.Error)) error {
	text, err := textfile.NewReader(input, maxBatchBytes)
	if err != nil {
		return err
	}
	lines, out := bufio.NewScanner(text), json.NewEncoder(s.stdout)
	lines.Buffer(nil, maxBatchLineBytes)
	out.SetEscapeHTML(false)
	var firstFailure error
	for n := 1; lines.Scan(); n++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		reply, failure := answer(lines.Bytes())
		s.printed = true
		if err := cmp.Or(s.ctx.Err(), out.Encode(reply)); err != nil {
			return err
		}
		if failure != nil && firstFailure == nil {
			firstFailure = fault.New(failure.Code, "line %d: %s", n, failure.Message).WithHint("%s", failure.Hint)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.New(fault.InputTooLarge, "a line of the batch is over %d MiB", maxBatchLineBytes>>20).
			WithHint("give one JSON object on each line")
	}
	return cmp.Or(lines.Err(), firstFailure)
}
