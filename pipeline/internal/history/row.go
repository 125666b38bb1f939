package history

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// columns are the fields of precedent's own format, in the order of an export.
var columns = append([]string{
	"repo", "id", "file", "quoted_code", "rationale", "context", "pr", "line", "end_line", "category", "severity", "title",
	"suggested_patch", "author", "url", "outcome", "outcome_note", "outcome_source", "created_at", "updated_at",
	"own", "resolved", "outdated", "applied", "thumbs_up", "thumbs_down", "replies",
}, exportOnly...)

// exportOnly lists the columns that count only beside outcome_source, which
// marks an export. People's own tables have other uses for "fix" or "merged".
var exportOnly = []string{"trailing_space", "lead_added", "fate", "fix", "merged", "rules"}

// required lists the columns that every row has. --repo can stand in for repo.
var required = []string{"id", "file", "quoted_code", "rationale"}

// row is one record of our own format, from JSON or a table: text by column.
type row map[string]string

// replyRow is an element of the replies column.
type replyRow struct {
	ID        string `json:"id"`
	Author    string `json:"author"`
	Body      string `json:"body"`
	CreatedAt string `json:"created_at,omitempty"`
	UpdatedAt string `json:"updated_at,omitempty"`
}

// cells reads a row's fields, and keeps the first thing that is wrong with them.
type cells struct {
	row row
	bad *Record
}

func (c *cells) refuse(reason Reason, format string, args ...any) {
	if c.bad == nil {
		bad := badRow(reason, format, args...)
		c.bad = &bad
	}
}

// reject quotes the value scrubbed before it is cut, as half a credential is not recognised.
func (c *cells) reject(column, why string) {
	c.refuse(Invalid, "%s is %.40q, %s", column, prose(c.row[column]).String(), why)
}

func (c *cells) text(column string, limit int) string {
	if len(c.row[column]) > limit {
		c.refuse(TooLarge, "%s is longer than %d bytes", column, limit)
		return ""
	}
	return c.row[column]
}

// blanks are what people and their tools write for no value.
var blanks = []string{"-", "n/a", "#n/a", "na", "nan", "nat", "null", "none", `\n`}

// word returns an optional value that is not free text, in lower case.
func (c *cells) word(column string) string {
	word := strings.ToLower(strings.TrimSpace(c.text(column, maxNameBytes)))
	if slices.Contains(blanks, word) {
		return ""
	}
	return word
}

var (
	// wholeNumber allows the digit groups and empty decimals of a spreadsheet.
	wholeNumber = regexp.MustCompile(`^[#+]?(\d+|[1-9]\d{0,2}(?:[,.' \x{a0}\x{202f}’]\d{3})+)([.,]00?)?$`)
	dressedID   = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.00?)?$`)
	roundedID   = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
)

func (c *cells) number(column string) int {
	word := c.word(column)
	if word == "" {
		return 0
	}
	if match := wholeNumber.FindStringSubmatch(word); match != nil {
		word = strings.Join(strings.FieldsFunc(match[1], func(r rune) bool { return r < '0' || r > '9' }), "")
	}
	n, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		c.reject(column, "not a whole number")
	}
	return int(n)
}

// choice returns what a word means, or the zero value for none.
func choice[T any](c *cells, column string, meanings map[string]T, want string) T {
	word := c.word(column)
	meaning, ok := meanings[word]
	if !ok && word != "" {
		c.reject(column, "not "+want)
	}
	return meaning
}

var (
	truths   = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}
	outcomes = map[string]finding.Outcome{"accepted": finding.Accepted, "dismissed": finding.Dismissed, "unknown": finding.Unknown}
	sources  = map[string]store.OutcomeSource{"thread": store.FromThread, "stated": store.Stated, "corrected": store.Corrected}
	fates    = map[string]finding.Fate{"changed": finding.Changed, "kept": finding.Kept}
)

func (c *cells) id() string {
	id := sourceID(strings.TrimSpace(c.text("id", maxIDBytes)))
	switch {
	case id == "":
		c.refuse(Invalid, "id is missing")
	case roundedID.MatchString(id):
		c.reject("id", "rounded by a spreadsheet; format the column as text")
	case strings.ContainsAny(id, ".,") && dressedID.MatchString(id):
		return strings.ReplaceAll(dressedID.FindStringSubmatch(id)[1], ",", "")
	}
	return id
}

func (c *cells) repo(sites repo.Sites) string {
	if c.word("repo") == "" {
		return ""
	}
	name, err := sites.OfAddress(c.row["repo"])
	if err != nil {
		c.reject("repo", "not owner/name, forge/group/project or the address of one repo")
	}
	return name
}

// space returns a cell that holds nothing but white space.
func (c *cells) space(column string) string {
	if c.word(column) != "" {
		c.reject(column, "not white space")
	}
	cell := textfile.UnixLines(c.text(column, 2*maxTrailingBytes))
	if strings.Trim(cell, " \t\n") != "" {
		return ""
	}
	return cell
}

func (c *cells) replyTime(value string) time.Time {
	t, ok := exactTime(value)
	if !ok {
		c.refuse(Invalid, "the time of a reply is not written like 2024-03-01T12:00:00Z")
	}
	return t
}

func (c *cells) replies(threadID string) (replies []store.Reply) {
	var rows []replyRow
	if cell := strings.TrimSpace(c.row["replies"]); cell != "" && json.Unmarshal([]byte(cell), &rows) != nil {
		c.refuse(Invalid, `replies is not a JSON list of objects whose "id", "author" and "body" are strings`)
	}
	for i, r := range rows {
		if i == maxReplies || len(r.Body) > maxFieldBytes || len(r.ID) > maxIDBytes || len(r.Author) > maxNameBytes {
			c.refuse(TooLarge, "replies has more than %d replies, or one longer than %d bytes", maxReplies, maxFieldBytes)
			return nil
		}
		replies = append(replies, store.Reply{UpdatedAt: c.replyTime(r.UpdatedAt), Reply: finding.Reply{
			SourceID: cmp.Or(sourceID(r.ID), strconv.Itoa(i+1)), ThreadID: threadID,
			Author: login(r.Author), Body: prose(r.Body), CreatedAt: c.replyTime(r.CreatedAt),
		}})
	}
	return replies
}

func (c *cells) thread() (t store.Thread) {
	flag := func(column string) bool { return choice(c, column, truths, "true or false") }
	t.SourceID, t.File = c.id(), filePath(c.text("file", maxNameBytes))
	t.QuotedCode, t.Context = code(c.text("quoted_code", maxFieldBytes)), code(c.text("context", maxFieldBytes))
	t.Title, t.Rationale = prose(c.text("title", maxFieldBytes)), prose(c.text("rationale", maxFieldBytes))
	t.SuggestedPatch, t.OutcomeNote = code(c.text("suggested_patch", maxFieldBytes)), prose(c.text("outcome_note", maxFieldBytes))
	t.Author, t.URL = login(c.text("author", maxNameBytes)), prose(c.text("url", maxNameBytes)).String()
	t.PR, t.Line, t.EndLine = c.number("pr"), c.number("line"), c.number("end_line")
	t.Category = c.text("category", maxNameBytes)
	t.Severity = choice(c, "severity", finding.SeverityWords, "info, low, medium, high or critical")
	t.Outcome = cmp.Or(choice(c, "outcome", outcomes, "accepted, dismissed or unknown"), finding.Unknown)
	t.OutcomeSource = choice(c, "outcome_source", sources, "thread, stated or corrected")
	t.Own, t.Resolved, t.Outdated, t.Applied = flag("own"), flag("resolved"), flag("outdated"), flag("applied")
	t.ThumbsUp, t.ThumbsDown = c.number("thumbs_up"), c.number("thumbs_down")
	t.Trailing, t.LeadAdded = c.space("trailing_space"), flag("lead_added")
	t.Sequel.Fate, t.Sequel.Merged = choice(c, "fate", fates, "changed or kept"), flag("merged")
	if t.Sequel.Fate == finding.Changed {
		t.Sequel.Fix = scrub.Clean(textfile.UnixLines(c.text("fix", maxFieldBytes)))
	}
	// This only orders copies of a comment. A spreadsheet may have respelled it.
	if updated, ok := exactTime(c.row["updated_at"]); ok {
		t.UpdatedAt = updated
	}
	t.Replies = c.replies(t.SourceID)
	t.OutcomeSource = outcomeSource(t)
	return t
}

// outcomeSource keeps an exported guess a guess, unless someone has edited it since.
func outcomeSource(t store.Thread) store.OutcomeSource {
	switch {
	case t.Outcome == finding.Unknown && t.OutcomeNote.IsZero():
		// The exporter's judge may have known less than ours, which is no edit.
		return cmp.Or(t.OutcomeSource, store.FromThread)
	case t.OutcomeSource == store.FromThread:
		judged := t
		if outcome.Judge(&judged); judged.Outcome == t.Outcome && judged.OutcomeNote == t.OutcomeNote {
			return store.FromThread
		}
	case t.OutcomeSource != "":
		return t.OutcomeSource
	}
	return store.Stated
}

// fromRow reads a row that starts on the given line.
func (f *file) fromRow(line int, fields row) Record {
	c := cells{row: fields}
	t, repo := c.thread(), c.repo(f.Sites)
	var swappable bool
	if written := c.word("created_at"); written != "" {
		var ok bool
		if t.CreatedAt, swappable, ok = f.dates.read(line, written); !ok {
			c.reject("created_at", "not a date; write it like 2024-03-01")
		}
	}
	if t.File == "" {
		c.refuse(Invalid, "file is missing")
	}
	if c.bad != nil {
		return *c.bad
	}
	r := f.opened(t)
	r.Repo, r.Swappable = repo, swappable
	r.Problem = map[Reason]string{NoCode: "quoted_code is missing", NoText: "rationale is missing"}[r.Skip]
	return r
}
