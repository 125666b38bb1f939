package sarif

import (
	"errors"
	"io"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/jsonscan"
)

// maxLogBytes bounds a log that is read into memory.
const maxLogBytes = 256 << 20

// Log is all that a user's file says.
type Log struct {
	// Tools names those that ran, whether or not they found anything.
	Tools    []string
	Results  []Result
	Failures []Failure
}

// Read reads a user's file whole. A result that cannot be read is an error, as
// is a run that failed with no results: neither may pass for clean.
func Read(r io.Reader) (log Log, err error) {
	text, err := textfile.NewReader(r, maxLogBytes)
	if err != nil {
		return Log{}, err
	}
	ran := func(u *run) {
		log.Tools, log.Failures = append(log.Tools, u.tool()), append(log.Failures, u.failures()...)
	}
	err = scan(jsonscan.New(text), ran, func(line int, result Result, bad error) error {
		log.Results = append(log.Results, result)
		return jsonscan.Refuse(line, bad)
	})
	if err != nil {
		return Log{}, err
	}
	return log, nil
}

// Visit takes a result and the line of the log on which it starts or, for a
// result that cannot be read, a *jsonscan.BadValue.
type Visit func(line int, result Result, bad error) error

// Scan streams the results of one log, or of several that follow each other.
func Scan(in *jsonscan.Scanner, visit Visit) error { return scan(in, func(*run) {}, visit) }

func scan(in *jsonscan.Scanner, ran func(*run), visit Visit) error {
	notSARIF := fault.New(fault.InputInvalid, "the file is not a SARIF log").
		WithHint(`have the analyser write SARIF 2.1.0, which is a JSON object with "runs"`)
	for logs := 0; ; logs++ {
		switch c, err := in.Peek(); {
		case errors.Is(err, io.EOF) && logs > 0:
			return nil
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case c != '{':
			return notSARIF
		}
		hasRuns := false
		err := in.Object(func(key string) error {
			switch key {
			case "runs":
				hasRuns = true
				return in.Array(func() error { return scanRun(in, ran, visit) })
			case "version":
				return checkVersion(in)
			}
			return in.SkipValue()
		})
		if err != nil {
			return jsonscan.Refuse(in.Line(), err)
		}
		if !hasRuns {
			return notSARIF
		}
	}
}

func checkVersion(in *jsonscan.Scanner) error {
	var version string
	if err := in.Decode(&version); err != nil || strings.HasPrefix(version, "2.") {
		return err
	}
	return fault.New(fault.InputInvalid, "the log is of SARIF version %.20q", version).WithHint("have the analyser write SARIF 2.1.0")
}

func scanRun(in *jsonscan.Scanner, ran func(*run), visit Visit) error {
	var about run
	var results jsonscan.Spool
	defer results.Close()
	start, listed := in.Line(), false
	parts := map[string]any{
		"tool": &about.Tool, "originalUriBaseIds": &about.OriginalURIBaseIDs, "artifacts": &about.Artifacts,
		"versionControlProvenance": &about.VersionControlProvenance, "invocations": &about.Invocations,
	}
	err := in.Object(func(key string) error {
		if part, ok := parts[key]; ok {
			return in.Decode(part)
		}
		if c, _ := in.Peek(); key != "results" || c != '[' {
			return in.SkipValue()
		}
		listed = true
		return results.Fill(in)
	})
	if err != nil {
		return err
	}
	// Some analysers call a run unsuccessful because it found something.
	if !listed || results.Len == 0 && slices.ContainsFunc(about.Invocations, invocation.failed) {
		return fault.New(fault.InputInvalid, "line %d: the analyser failed, so its run has no results", start).
			WithHint(`run it again and read its own errors; a run that found nothing has "results": []`)
	}
	ran(&about)
	return jsonscan.Replay(&results, func(line int, r result, bad error) error {
		switch {
		case bad != nil:
			return visit(line, Result{}, bad)
		case !r.reported():
			return nil
		}
		result, bad := about.resolve(r)
		return visit(line, result, bad)
	})
}
