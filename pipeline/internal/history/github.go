package history

import (
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/jsonscan"
	"precedent/store"
)

// comment is a review comment as GitHub's REST API gives it.
type comment struct {
	ID                whole
	InReplyTo         whole `json:"in_reply_to_id"`
	URL               string
	HTMLURL           string `json:"html_url"`
	PullURL           string `json:"pull_request_url"`
	Path, Body, Side  string
	DiffHunk          string `json:"diff_hunk"`
	SubjectType       string `json:"subject_type"`
	Association       string `json:"author_association"`
	User              struct{ Login, Type string }
	Line              whole
	StartLine         whole           `json:"start_line"`
	OriginalLine      whole           `json:"original_line"`
	OriginalStartLine whole           `json:"original_start_line"`
	CreatedAt         json.RawMessage `json:"created_at"`
	UpdatedAt         json.RawMessage `json:"updated_at"`
	Reactions         struct {
		Up   whole `json:"+1"`
		Down whole `json:"-1"`
	}
}

// whole is a number that a data frame may have turned into 12.0 or "12".
type whole uint64

func (w *whole) UnmarshalJSON(raw []byte) error {
	n, err := strconv.ParseUint(cmp.Or(strings.TrimSuffix(scalar(raw), ".0"), "0"), 10, 64)
	if err != nil {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[whole]()}
	}
	*w = whole(n)
	return nil
}

func (w whole) String() string { return strconv.FormatUint(uint64(w), 10) }

// tied lists the associations of people who have some part in a repo. GitHub
// always gives one, so a server that gives none does not know of strangers.
var tied = []string{"OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR", ""}

// Comment reads one of GitHub's review comments.
func (o Options) Comment(raw []byte) Record {
	var c comment
	if err := jsonscan.Unmarshal(raw, &c); err != nil {
		return badValue(err)
	}
	created, okCreated := exactTime(scalar(c.CreatedAt))
	updated, okUpdated := exactTime(scalar(c.UpdatedAt))
	switch {
	case c.ID == 0:
		return badRow(Invalid, "id is missing")
	case max(c.Line, c.OriginalLine, c.Reactions.Up, c.Reactions.Down) > math.MaxInt32:
		return badRow(TooLarge, "a line number or a count is larger than any that GitHub gives")
	case !okCreated || !okUpdated:
		return badRow(Invalid, "created_at or updated_at is not a time such as 2024-03-01T12:00:00Z")
	case len(c.Body) > maxFieldBytes || max(len(c.Path), len(c.HTMLURL), len(c.User.Login)) > maxNameBytes:
		return badRow(TooLarge, "the comment is longer than GitHub allows")
	}
	if o.SkipStrangers {
		// These counts do not say who reacted.
		c.Reactions.Up, c.Reactions.Down = 0, 0
	}
	r := Record{ThreadID: c.ID.String()}
	isReply := c.InReplyTo != 0 && c.InReplyTo != c.ID
	switch {
	case o.SkipBots && c.User.Type == "Bot":
		r.Skip = Bot
	case o.SkipStrangers && !slices.Contains(tied, c.Association):
		r.Skip = Stranger
	case o.Withholds(filePath(c.Path)):
		r.Skip = NeverSend
	case isReply:
		r.ThreadID = c.InReplyTo.String()
		r.Reply = &store.Reply{UpdatedAt: updated, Reply: finding.Reply{
			SourceID: c.ID.String(), ThreadID: r.ThreadID, Author: login(c.User.Login), Body: prose(c.Body), CreatedAt: created,
		}}
	default:
		r = o.opened(c.thread(created, updated))
	}
	if isReply && r.Skip != "" {
		// Results are counted by thread, and this says nothing of its thread.
		return Record{}
	}
	r.Repo, _ = repoName(cmp.Or(c.PullURL, c.HTMLURL, c.URL))
	r.Revisable = true
	return r
}

func login(s string) string {
	return scrub.Clean(strings.TrimLeft(strings.TrimSpace(s), "@ ")).String()
}

func (c comment) thread(created, updated time.Time) store.Thread {
	t := store.Thread{UpdatedAt: updated}
	t.SourceID, t.File, t.PR, t.CreatedAt = c.ID.String(), filePath(c.Path), c.pull(), created
	t.Author, t.URL = login(c.User.Login), scrub.Clean(c.HTMLURL).String()
	t.Rationale = prose(withoutMarker(c.Body))
	t.SuggestedPatch = suggestion(t.Rationale)
	// GitHub empties line once the code under a comment has changed.
	t.Outdated = c.Line == 0 && c.OriginalLine > 0
	t.ThumbsUp, t.ThumbsDown = int(c.Reactions.Up), int(c.Reactions.Down)
	start, end := c.OriginalStartLine, c.OriginalLine
	if end == 0 {
		start, end = c.StartLine, c.Line
	}
	if start == 0 || start > end {
		start = end
	}
	t.Line, t.EndLine = int(start), int(end)
	if c.SubjectType != "file" {
		t.QuotedCode, t.Context = commented(diff.CommentHunk(c.DiffHunk), c.Side, int(end-start)+1)
	}
	return t
}

// pull finds the number of the pull request, which only the addresses hold.
func (c comment) pull() int {
	for _, address := range []string{c.PullURL, c.HTMLURL} {
		address, _, _ = strings.Cut(address, "#")
		address = strings.TrimSuffix(address, "/files")
		if n, err := strconv.ParseUint(address[strings.LastIndexByte(address, '/')+1:], 10, 31); err == nil {
			return int(n)
		}
	}
	return 0
}

// commented returns the last span lines of a hunk, which ends at the comment,
// and the lines that lead up to them. It counts from the end because GitHub's
// line numbers are often those of another commit than the hunk's.
func commented(hunk []diff.Line, side string, span int) (quoted, context scrub.Text) {
	if len(hunk) == 0 {
		return quoted, context
	}
	// Old comments all claim the right side.
	other := diff.Removed
	if last := hunk[len(hunk)-1].Op; last == diff.Removed || last == diff.Context && side == "LEFT" {
		other = diff.Added
	}
	var lines []scrub.Text
	for _, line := range hunk {
		if line.Op != other {
			lines = append(lines, line.Text)
		}
	}
	last := func(n int) scrub.Text { return joinCode(lines[max(len(lines)-n, 0):]) }
	if span == 1 {
		span = quotedLines
	}
	for span < contextLines && last(span).IsZero() {
		span += quotedLines
	}
	return last(span), last(max(span, contextLines))
}

// withoutMarker drops the hidden first line by which precedent knows its own comments.
func withoutMarker(body string) string {
	if forge.HasMarker(body) {
		_, body, _ = strings.Cut(body, "-->")
	}
	return body
}

// suggestion returns the content of a comment's first suggestion block.
func suggestion(body scrub.Text) scrub.Text {
	blocks, _ := markdown.Read(body)
	for _, block := range blocks {
		if block.Info == "suggestion" {
			return joinCode(block.Code.Lines())
		}
	}
	return scrub.Text{}
}
