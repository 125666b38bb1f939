package history

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/jsonscan"
	"precedent/pipeline/internal/sarif"
	"precedent/store"
)

func (f *file) readSARIF(in *jsonscan.Scanner) error {
	return sarif.Scan(in, func(line int, result sarif.Result, bad error) error {
		if bad != nil {
			return f.emit(line, badValue(bad))
		}
		return f.emit(line, f.fromResult(result, ""))
	})
}

// defaults is what an rdjson result says of all its diagnostics.
type defaults struct {
	Source   struct{ Name string }
	Severity any // a name or, from some protobuf writers, a number
}

// diagnostic is one result in reviewdog's format.
type diagnostic struct {
	defaults
	Message  string
	Code     struct{ Value, URL string }
	Location struct {
		Path  string
		Range span
	}
	Suggestions []struct {
		Range span
		Text  string
	}
}

type span struct{ Start, End struct{ Line, Column int } }

// rdLevels spells out the numbers of reviewdog's enum, and its word for none.
var rdLevels = map[string]string{"<nil>": "", "0": "", "UNKNOWN_SEVERITY": "", "1": "error", "2": "warning", "3": "info"}

func (d defaults) level() string {
	level := fmt.Sprint(d.Severity)
	if word, ok := rdLevels[level]; ok {
		return word
	}
	return level
}

func (f *file) fromDiagnostic(d diagnostic, all defaults) Record {
	severity, err := sarif.Severity(cmp.Or(d.level(), all.level()))
	if err != nil {
		return badValue(err)
	}
	at := d.Location.Range
	r := sarif.Result{
		Tool: cmp.Or(d.Source.Name, all.Source.Name), Rule: d.Code.Value, Path: d.Location.Path,
		Line: max(at.Start.Line, 0), EndLine: max(at.Start.Line, at.End.Line, 0),
		Severity: severity, Message: prose(d.Message),
	}
	// The end is exclusive when it has a column.
	if at.End.Column == 1 && r.EndLine > r.Line {
		r.EndLine--
	}
	if len(d.Suggestions) == 1 {
		s := d.Suggestions[0].Range
		if s.Start.Line == r.Line && max(s.Start.Line, s.End.Line) == r.EndLine && s.Start.Column == 0 && s.End.Column == 0 {
			r.Fix = code(d.Suggestions[0].Text)
		}
	}
	return f.fromResult(r, d.Code.URL)
}

// readRDJSON reads one result, or several that follow each other.
func (f *file) readRDJSON(in *jsonscan.Scanner) error {
	for {
		if _, err := in.Peek(); errors.Is(err, io.EOF) {
			return nil
		}
		if err := f.readDiagnostics(in); err != nil {
			return jsonscan.Refuse(in.Line(), err)
		}
	}
}

func (f *file) readDiagnostics(in *jsonscan.Scanner) error {
	var all defaults
	var diagnostics jsonscan.Spool
	defer diagnostics.Close()
	err := in.Object(func(key string) error {
		switch c, _ := in.Peek(); {
		case key == "source":
			return in.Decode(&all.Source)
		case key == "severity":
			return in.Decode(&all.Severity)
		case key == "diagnostics" && c != 'n':
			return diagnostics.Fill(in)
		}
		return in.SkipValue()
	})
	if err != nil {
		return err
	}
	return jsonscan.Replay(&diagnostics, func(line int, d diagnostic, bad error) error {
		if bad != nil {
			return f.emit(line, badValue(bad))
		}
		return f.emit(line, f.fromDiagnostic(d, all))
	})
}

// fromResult makes a thread of an analyser's result. It has no id, so it is
// given one that a second import of the same result gives again.
func (f *file) fromResult(r sarif.Result, url string) Record {
	if max(r.Message.Len(), r.Snippet.Len(), r.Context.Len(), r.Fix.Len(), r.Justification.Len()) > maxFieldBytes ||
		max(len(r.Path), len(r.Tool), len(r.Rule), len(url)) > maxNameBytes || r.EndLine > math.MaxInt32 {
		return badRow(TooLarge, "a part of the result is longer than %d bytes, or its line is past any file's end", maxFieldBytes)
	}
	var t store.Thread
	t.File, t.Line, t.EndLine = f.checkout.relative(filePath(r.Path)), r.Line, r.EndLine
	t.QuotedCode, t.Context, t.SuggestedPatch = trimCode(r.Snippet), trimCode(r.Context), trimCode(r.Fix)
	t.Category, t.Title, t.Rationale, t.Severity = r.Rule, prose(r.Rule), prose(r.Message.String()), r.Severity
	t.Author, t.URL = login(r.Tool), prose(url).String()
	if r.Suppressed {
		t.Outcome, t.OutcomeNote = finding.Dismissed, r.Justification.TrimSpace()
	}
	problem := "the result points at no code"
	if t.QuotedCode.IsZero() && t.File != "" && !f.Withholds(t.File) && (r.Line > 0 || r.Length > 0) {
		if err := f.checkout.quote(&t.Finding, r.Offset, r.Length); err != nil {
			problem = scrub.Clean(err.Error()).String()
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %q %q", t.Author, r.Rule, t.File, t.Line, t.Rationale, t.QuotedCode))
	t.SourceID = fmt.Sprintf("result-%x", sum[:12])
	record := f.opened(t)
	record.Problem = map[Reason]string{NoCode: problem, NoText: "the result has no message"}[record.Skip]
	record.Repo, _ = f.Sites.OfAddress(r.Repo.String())
	return record
}
