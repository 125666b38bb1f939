package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/jsonscan"
)

const (
	// sniffBytes is how much of a file its format is told from.
	sniffBytes = 256 << 10
	// maxLeadingBad is how many bad rows may come before the first good one.
	maxLeadingBad = 1000
)

// file is one reading of a file.
type file struct {
	Options
	dates     dates
	checkout  checkout
	visit     func(Record) error
	gathering gathering

	good, bad int
	firstBad  Record
}

// Read streams a history file, in whichever format it is, to visit. A row that
// cannot be read is a record with a Problem; an error means that the file as a
// whole cannot be trusted. It returns the order for Record.Settle.
func Read(r io.Reader, options Options, visit func(Record) error) (DateOrder, error) {
	text, err := textfile.NewReader(r, MaxFileBytes)
	if err != nil {
		return "", err
	}
	in := bufio.NewReaderSize(text, sniffBytes)
	head, err := in.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	f := &file{Options: options, dates: dates{stated: options.Dates}, checkout: checkout{dir: options.Checkout}, visit: visit}
	f.gathering.byID = map[[2]string]*gathered{}
	if err := f.read(head, in); err != nil {
		return "", err
	}
	if err := f.emitRules(); err != nil {
		return "", err
	}
	if f.good == 0 && f.bad > 0 {
		return "", f.errNothingRead()
	}
	return f.dates.order()
}

const formatsHint = "precedent reads its own JSON Lines, GitHub's review comments, SARIF, rdjson, and CSV or TSV with the columns " +
	"repo, id, file, quoted_code and rationale"

func (f *file) read(head []byte, in io.Reader) error {
	start := bytes.TrimSpace(head)
	if len(start) == 0 && len(head) < sniffBytes {
		return fault.New(fault.InputInvalid, "the file is empty").WithHint("check the command that wrote it")
	}
	for magic, kind := range map[string]string{"PK\x03\x04": "a zip archive or a workbook", "ÐÏ\x11à": "an Excel workbook"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fault.New(fault.InputInvalid, "the file is %s", kind).WithHint("unpack it, or save the sheet as CSV")
		}
	}
	switch documentKey(start) {
	case "runs":
		return f.readSARIF(jsonscan.New(in))
	case "diagnostics":
		return f.readRDJSON(jsonscan.New(in))
	}
	if !bytes.HasPrefix(start, []byte(`{`)) && !bytes.HasPrefix(start, []byte(`[{`)) {
		if table, ok := findTable(head); ok {
			return f.readTable(in, table)
		}
	}
	if len(start) == 0 || start[0] == '{' || start[0] == '[' || bytes.Contains(start, []byte("\n{")) || bytes.Contains(start, []byte("\n[")) {
		return f.readJSON(jsonscan.New(in))
	}
	return fault.New(fault.InputInvalid, "the file is in no format that precedent knows").WithHint(formatsHint)
}

// documentKey returns the key by which a file that is one large object shows its format.
func documentKey(head []byte) (found string) {
	in := jsonscan.New(bytes.NewReader(head))
	// The head may end anywhere, so an error says nothing.
	_ = in.Object(func(key string) error {
		if key == "runs" || key == "diagnostics" {
			found = key
			return io.EOF
		}
		return in.SkipValue()
	})
	return found
}

func (f *file) emit(line int, r Record) error {
	r.Line = line
	switch {
	case r.ThreadID != "":
		f.good++
	case r.Skip == "":
		f.good++
		return nil
	case f.bad == 0:
		f.firstBad = r
		fallthrough
	default:
		if f.bad++; f.good == 0 && f.bad > maxLeadingBad {
			return f.errNothingRead()
		}
	}
	return f.visit(r)
}

func (f *file) errNothingRead() error {
	code := fault.InputInvalid
	if f.firstBad.Skip == TooLarge {
		code = fault.InputTooLarge
	}
	return fault.New(code, "no record can be read; line %d: %s", f.firstBad.Line, f.firstBad.Problem).WithHint(formatsHint)
}

func badValue(err error) Record {
	var bad *jsonscan.BadValue
	if errors.As(err, &bad) && bad.TooLarge {
		return badRow(TooLarge, "%s", err)
	}
	return badRow(Invalid, "%s", err)
}

// betweenRecords holds the bytes that mean nothing there: a comma, the separator
// of a JSON sequence, Ctrl-Z, and the byte-order mark of a file that was appended.
const betweenRecords = ",\x1e\x1a\uFEFF"

// readJSON reads objects however they are gathered: a line each, in an array,
// in arrays that follow each other, or in an array of those.
func (f *file) readJSON(in *jsonscan.Scanner) error {
	for depth := 0; ; {
		c, err := in.Peek()
		switch line := in.Line(); {
		case errors.Is(err, io.EOF) && depth > 0:
			return f.emit(line, badRow(Invalid, "the file ends inside a list, so records may be missing"))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case c == '{':
			err = f.readObject(in, depth > 0)
		case c == '[' && depth == jsonscan.MaxDepth:
			return fault.New(fault.InputTooLarge, "line %d: the JSON is nested more than %d deep", line, depth).WithHint(formatsHint)
		case c == '[':
			depth++
			in.Take(1)
		case c == ']' && depth > 0:
			depth--
			in.Take(1)
		case strings.IndexByte(betweenRecords, c) >= 0:
			in.Take(1)
		default:
			if err = skipStray(in, depth); err == nil {
				err = f.emit(line, badRow(Invalid, "this is not a JSON object"))
			}
		}
		if err != nil {
			return err
		}
	}
}

// skipStray passes over what is no record. A list may be all on one line.
func skipStray(in *jsonscan.Scanner, depth int) error {
	if depth == 0 {
		return in.SkipLine()
	}
	var bad *jsonscan.BadValue
	if _, err := in.Record(true); !errors.As(err, &bad) {
		return err
	}
	return nil
}

func (f *file) readObject(in *jsonscan.Scanner, inList bool) error {
	line := in.Line()
	var fields map[string]json.RawMessage
	raw, err := in.Record(inList)
	if err == nil {
		err = jsonscan.Unmarshal(raw, &fields)
	}
	var bad *jsonscan.BadValue
	switch {
	case errors.As(err, &bad):
		return f.emit(line, badValue(err))
	case err != nil:
		return err
	case fields["quoted_code"] != nil:
	case fields["diff_hunk"] != nil || fields["pull_request_url"] != nil || fields["in_reply_to_id"] != nil:
		return f.emit(line, f.githubComment(raw))
	case fields["location"] != nil && fields["message"] != nil:
		var d diagnostic
		if err := jsonscan.Unmarshal(raw, &d); err != nil {
			return f.emit(line, badValue(err))
		}
		return f.emit(line, f.fromDiagnostic(d, defaults{}))
	case fields["documentation_url"] != nil:
		return f.emit(line, badRow(Invalid, "this is an error from GitHub, so comments may be missing"))
	case fields["issue_url"] != nil:
		return f.emit(line, badRow(Invalid, "this comment is on a conversation, not on code; fetch repos/OWNER/NAME/pulls/comments"))
	}
	return f.emitObject(line, fields)
}

func (f *file) emitObject(line int, fields map[string]json.RawMessage) error {
	cells := make(row, len(fields))
	for _, column := range columns {
		raw := fields[column]
		if raw == nil || fields["outcome_source"] == nil && slices.Contains(exportOnly, column) {
			continue
		}
		// Whatever is wrong with a row's rules must not cost it its thread.
		if column != "rules" && (raw[0] == '{' || raw[0] == '[' && column != "replies") {
			return f.emit(line, badRow(Invalid, "%s holds the wrong kind of value", column))
		}
		cells[column] = scalar(raw)
	}
	return f.emitRow(line, cells)
}

// scalar is the text of a valid JSON value: a string's content, nothing for
// null, and anything else as it is written.
func scalar(raw []byte) (text string) {
	switch {
	case len(raw) == 0 || raw[0] == 'n':
		return ""
	case raw[0] != '"':
		return string(raw)
	}
	_ = json.Unmarshal(raw, &text)
	return text
}
