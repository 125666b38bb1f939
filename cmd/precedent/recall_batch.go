package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/textfile"
	"precedent/pipeline"
)

const (
	maxRecallLineBytes  = 128 << 20
	maxRecallBatchBytes = 16 << 30 // once unpacked
)

type recallQuestion struct {
	ID   json.RawMessage `json:"id"`
	Repo string          `json:"repo"`
	Diff *string         `json:"diff"`
	PR   int32           `json:"pr"`
}

type recallAnswer struct {
	ID         json.RawMessage     `json:"id"`
	Precedents []finding.Precedent `json:"precedents"`
	Error      *fault.Error        `json:"error,omitempty"`
}

// recallBatch answers each line as it comes. A line that fails is answered with
// its error and does not stop the rest; the command then fails at the end.
func (s *session) recallBatch(input io.Reader, base pipeline.RecallRequest) error {
	text, err := textfile.NewReader(input, maxRecallBatchBytes)
	if err != nil {
		return err
	}
	lines, out := bufio.NewScanner(text), json.NewEncoder(s.stdout)
	lines.Buffer(nil, maxRecallLineBytes)
	out.SetEscapeHTML(false)
	var firstFailure error
	for n := 1; lines.Scan(); n++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		answer := s.answerRecall(lines.Bytes(), base)
		s.printed = true
		if err := cmp.Or(s.ctx.Err(), out.Encode(answer)); err != nil {
			return err
		}
		if failure := answer.Error; failure != nil && firstFailure == nil {
			firstFailure = fault.New(failure.Code, "line %d: %s", n, failure.Message).WithHint("%s", failure.Hint)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.New(fault.InputTooLarge, "a line of the batch is over %d MiB", maxRecallLineBytes>>20).
			WithHint("give one JSON object on each line")
	}
	return cmp.Or(lines.Err(), firstFailure)
}

func (s *session) answerRecall(line []byte, req pipeline.RecallRequest) recallAnswer {
	question, err := readRecallQuestion(line)
	answer := recallAnswer{ID: question.ID, Precedents: []finding.Precedent{}}
	if err == nil {
		req.Repo, req.Diff, req.PR = cmp.Or(question.Repo, req.Repo), strings.NewReader(*question.Diff), int(question.PR)
		var recalled pipeline.Recalled
		recalled, err = s.pipeline.Recall(s.ctx, req)
		answer.Precedents = recalled.Precedents
	}
	if err != nil {
		answer.Error = envelope.Describe(err)
	}
	return answer
}

// readRecallQuestion returns the id even of a line that it refuses, if it can.
func readRecallQuestion(line []byte) (recallQuestion, error) {
	var question recallQuestion
	if err := json.Unmarshal(line, &question); err != nil || question.Diff == nil {
		return question, fault.New(fault.InputInvalid, "this is not a JSON object with a diff").
			WithHint(`write each line as {"id": "1", "repo": "owner/name", "diff": "..."}`)
	}
	return question, nil
}
