package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"precedent/store"
)

// Writer writes threads in our own format, such that reading them gives them back.
type Writer struct {
	out *bufio.Writer
	csv bool
}

// NewWriter returns a writer of JSON Lines, or of CSV. Flush it at the end.
func NewWriter(w io.Writer, csv bool) *Writer {
	writer := &Writer{bufio.NewWriterSize(w, 64<<10), csv}
	if csv {
		// Without the mark, Excel reads UTF-8 as the local code page.
		// A bufio.Writer keeps its first error for Flush.
		_, _ = writer.out.WriteString("\uFEFF" + strings.Join(columns, ",") + "\r\n")
	}
	return writer
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// literal lists the columns that are not strings in JSON.
var literal = []string{"pr", "line", "end_line", "own", "resolved", "outdated", "applied", "thumbs_up", "thumbs_down", "replies"}

// Write writes one thread of the repo.
func (w *Writer) Write(repo string, t store.Thread) error {
	fields := toRow(repo, t)
	var cells []string
	for _, column := range columns {
		switch cell := fields[column]; {
		case w.csv:
			cells = append(cells, csvCell(cell))
		case cell == "" && !slices.Contains(required, column):
		case slices.Contains(literal, column):
			cells = append(cells, `"`+column+`":`+cell)
		default:
			cells = append(cells, `"`+column+`":`+toJSON(cell))
		}
	}
	line := strings.Join(cells, ",")
	if w.csv {
		line += "\r\n"
	} else {
		line = "{" + line + "}\n"
	}
	_, err := w.out.WriteString(line)
	return err
}

func toRow(repo string, t store.Thread) row {
	fields := row{
		"repo": repo, "id": t.SourceID, "file": t.File, "quoted_code": t.QuotedCode.String(), "rationale": t.Rationale.String(),
		"context": t.Context.String(), "category": t.Category, "severity": string(t.Severity), "title": t.Title.String(),
		"suggested_patch": t.SuggestedPatch.String(), "author": t.Author, "url": t.URL,
		"outcome": string(t.Outcome), "outcome_note": t.OutcomeNote.String(), "outcome_source": string(t.OutcomeSource),
		"created_at": timeCell(t.CreatedAt), "updated_at": timeCell(t.UpdatedAt),
	}
	for column, n := range map[string]int{"pr": t.PR, "line": t.Line, "end_line": t.EndLine, "thumbs_up": t.ThumbsUp, "thumbs_down": t.ThumbsDown} {
		if n != 0 {
			fields[column] = strconv.Itoa(n)
		}
	}
	for column, set := range map[string]bool{"own": t.Own, "resolved": t.Resolved, "outdated": t.Outdated, "applied": t.Applied} {
		if set {
			fields[column] = "true"
		}
	}
	var replies []replyRow
	for _, r := range t.Replies {
		replies = append(replies, replyRow{r.SourceID, r.Author, r.Body.String(), timeCell(r.CreatedAt), timeCell(r.UpdatedAt)})
	}
	if replies != nil {
		fields["replies"] = toJSON(replies)
	}
	return fields
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// toJSON leaves the <, > and & of code readable.
func toJSON(v any) string {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings cannot fail
	return strings.TrimSuffix(buf.String(), "\n")
}

// csvCell quotes every cell, so that a spreadsheet which expects another
// separator does not find a formula behind a semicolon or a tab.
func csvCell(cell string) string {
	if cell == "" {
		return ""
	}
	if couldRun(cell) {
		cell = "'" + cell
	}
	return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
}

// couldRun reports whether a spreadsheet might take a cell for a formula. It
// looks past apostrophes, so that the one which we add can be taken off again.
func couldRun(cell string) bool {
	cell = strings.TrimLeft(cell, "'")
	if strings.HasPrefix(cell, "\t") || strings.HasPrefix(cell, "\r") {
		return true
	}
	cell = strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return strings.IndexAny(cell, "=+-@＝＋－＠") == 0
}
