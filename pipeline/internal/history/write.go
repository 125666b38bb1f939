package history

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"precedent/internal/finding"
	"precedent/store"
)

// Writer writes a repo's threads and rules in our own format, such that reading them gives them back.
type Writer struct {
	out  *bufio.Writer
	csv  bool
	repo string

	bySource   map[string][]ruleRow
	sourceless []ruleRow
	// last is the row that is yet to be written, and lastRules are its rules.
	last      row
	lastRules []ruleRow
}

// NewWriter returns a writer of JSON Lines, or of CSV. Flush it at the end.
func NewWriter(w io.Writer, csv bool, repo string, rules []store.Rule) *Writer {
	writer := &Writer{out: bufio.NewWriterSize(w, 64<<10), csv: csv, repo: repo}
	writer.bySource, writer.sourceless = placeRules(rules)
	if csv {
		// Without the mark, Excel reads UTF-8 as the local code page.
		// A bufio.Writer keeps its first error for Flush.
		_, _ = writer.out.WriteString("\uFEFF" + strings.Join(columns, ",") + "\r\n")
	}
	return writer
}

// Write writes one thread. Programs take every row for a thread, so a rule with
// no source rides on one. Each takes a single such rule, as a spreadsheet's cell is small.
func (w *Writer) Write(t store.Thread) error {
	err := w.writeRow(w.last, w.lastRules)
	riders := min(len(w.sourceless), 1)
	w.last, w.lastRules = toRow(w.repo, t), slices.Concat(w.bySource[t.SourceID], w.sourceless[:riders])
	w.sourceless = w.sourceless[riders:]
	return err
}

// Flush ends the file. The last thread carries the rules that are left, and if there is none, each gets a row.
func (w *Writer) Flush() error {
	if w.last != nil {
		return cmp.Or(w.writeRow(w.last, append(w.lastRules, w.sourceless...)), w.out.Flush())
	}
	for _, r := range w.sourceless {
		fields := row{"repo": w.repo, "id": r.ID, "outcome": string(finding.Unknown), "outcome_source": string(store.FromThread)}
		if err := w.writeRow(fields, []ruleRow{r}); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

// literal lists the columns that are not strings in JSON.
var literal = []string{
	"pr", "line", "end_line", "own", "resolved", "outdated", "applied", "thumbs_up", "thumbs_down", "replies", "lead_added", "merged", "rules",
}

func (w *Writer) writeRow(fields row, rules []ruleRow) error {
	if fields == nil {
		return nil
	}
	if len(rules) > 0 {
		fields["rules"] = toJSON(rules)
	}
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
		"trailing_space": t.Trailing, "fate": string(t.Sequel.Fate), "fix": t.Sequel.Fix.String(),
	}
	for column, n := range map[string]int{"pr": t.PR, "line": t.Line, "end_line": t.EndLine, "thumbs_up": t.ThumbsUp, "thumbs_down": t.ThumbsDown} {
		if n != 0 {
			fields[column] = strconv.Itoa(n)
		}
	}
	for column, set := range map[string]bool{
		"own": t.Own, "resolved": t.Resolved, "outdated": t.Outdated, "applied": t.Applied, "lead_added": t.LeadAdded, "merged": t.Sequel.Merged,
	} {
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
