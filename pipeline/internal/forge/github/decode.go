package github

import (
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

// GitHub sends nothing longer than these, but a file may.
const (
	maxCommentBytes = 256 << 10
	maxNameBytes    = 4096
)

// ReviewComment is an inline comment as the REST API and webhooks give it, and
// as people save it in files. Nothing in it is scrubbed.
type ReviewComment struct {
	ID                whole
	InReplyTo         whole `json:"in_reply_to_id"`
	URL               string
	HTMLURL           string `json:"html_url"`
	PullURL           string `json:"pull_request_url"`
	Path, Body, Side  string
	DiffHunk          string `json:"diff_hunk"`
	OriginalCommit    string `json:"original_commit_id"`
	SubjectType       string `json:"subject_type"`
	Association       string `json:"author_association"`
	User              struct{ Login, Type string }
	Line              whole
	StartLine         whole  `json:"start_line"`
	OriginalLine      whole  `json:"original_line"`
	OriginalStartLine whole  `json:"original_start_line"`
	CreatedAt         scalar `json:"created_at"`
	UpdatedAt         scalar `json:"updated_at"`
	Reactions         struct {
		Up   whole `json:"+1"`
		Down whole `json:"-1"`
	}
}

// scalar is a JSON string's content, or any other value as it is written. Null is "".
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, (*string)(s)) != nil {
		*s = scalar(raw)
	}
	return nil
}

// whole is a number that a data frame may have turned into 12.0 or "12".
type whole uint64

func (w *whole) UnmarshalJSON(raw []byte) error {
	digits := strings.TrimSuffix(strings.Trim(string(raw), `"`), ".0")
	if digits == "" || string(raw) == "null" {
		return nil
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[whole]()}
	}
	*w = whole(n)
	return nil
}

func (w whole) String() string { return strconv.FormatUint(uint64(w), 10) }

// apiTime reads a time as GitHub writes it, or none.
func apiTime(s string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339, s)
	return t.UTC(), s == "" || err == nil && (t.IsZero() || t.Year() >= 1970 && t.Year() < 3000)
}

// DecodeComment reads one inline comment as the REST API gives it.
func DecodeComment(raw []byte) forge.Comment {
	var c ReviewComment
	if json.Unmarshal(raw, &c) != nil {
		return unreadable(fault.InputInvalid, "a field holds the wrong kind of value")
	}
	return c.Decode(apiTime)
}

// Decode checks and scrubs the comment. readTime reads its dates.
func (c ReviewComment) Decode(readTime func(string) (time.Time, bool)) forge.Comment {
	created, okCreated := readTime(string(c.CreatedAt))
	updated, okUpdated := readTime(string(c.UpdatedAt))
	switch {
	case c.ID == 0:
		return unreadable(fault.InputInvalid, "id is missing")
	case max(c.Line, c.OriginalLine, c.Reactions.Up, c.Reactions.Down) > math.MaxInt32:
		return unreadable(fault.InputTooLarge, "a line number or a count is larger than any that GitHub gives")
	case !okCreated || !okUpdated:
		return unreadable(fault.InputInvalid, "created_at or updated_at is not a time such as 2024-03-01T12:00:00Z")
	case len(c.Body) > maxCommentBytes || max(len(c.Path), len(c.HTMLURL), len(c.User.Login)) > maxNameBytes:
		return unreadable(fault.InputTooLarge, "the comment is longer than GitHub allows")
	}
	comment := forge.Comment{
		ID: c.ID.String(), ThreadID: cmp.Or(c.InReplyTo, c.ID).String(),
		// Only the addresses hold the pull request's number.
		PR:     cmp.Or(repo.PullNumber(c.PullURL), repo.PullNumber(c.HTMLURL)),
		Author: c.author(), URL: scrub.Clean(c.HTMLURL).String(), Path: scrub.Valid(c.Path),
		CreatedAt: created, UpdatedAt: updated,
	}
	comment.SetBody(c.Body)
	if comment.IsReply() {
		return comment
	}
	comment.Line, comment.EndLine = c.lines()
	hunk := diff.CommentHunk(c.DiffHunk)
	comment.Code, comment.LeadAdded = c.code(hunk), forge.LeadAdded(hunk, comment.EndLine-comment.Line+1)
	// The numbers of a comment on the left side are those of a commit that GitHub does not name.
	if c.DiffHunk == "" && c.SubjectType != "file" && c.Side != "LEFT" && c.OriginalLine > 0 {
		comment.CodeAt = scrub.Valid(c.OriginalCommit)
	}
	// GitHub empties line once the code under a comment has changed.
	comment.Outdated = c.Line == 0 && c.OriginalLine > 0
	comment.ThumbsUp, comment.ThumbsDown = int(c.Reactions.Up), int(c.Reactions.Down)
	return comment
}

func unreadable(code fault.Code, why string) forge.Comment {
	return forge.Comment{Unreadable: fault.New(code, "%s", why)}
}

func (c ReviewComment) author() forge.Author {
	return forge.Author{Login: scrub.Valid(c.User.Login), Bot: c.User.Type == "Bot", Trust: trust(c.Association)}
}

// lines prefers the numbers that the lines had when the comment was written.
func (c ReviewComment) lines() (first, last int) {
	start, end := c.OriginalStartLine, c.OriginalLine
	if end == 0 {
		start, end = c.StartLine, c.Line
	}
	if start == 0 || start > end {
		start = end
	}
	return int(start), int(end)
}

// code returns the commented side of the hunk, which ends at the comment.
func (c ReviewComment) code(hunk []diff.Line) (lines []scrub.Text) {
	if len(hunk) == 0 || c.SubjectType == "file" {
		return nil
	}
	// Old comments all claim the right side, so the last line decides where it can.
	other := diff.Removed
	if last := hunk[len(hunk)-1].Op; last == diff.Removed || last == diff.Context && c.Side == "LEFT" {
		other = diff.Added
	}
	for _, line := range hunk {
		if line.Op != other {
			lines = append(lines, line.Text)
		}
	}
	return lines
}
