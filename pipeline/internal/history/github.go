package history

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/jsonscan"
	"precedent/store"
)

// comment is a review comment as GitHub's REST API gives it.
type comment struct {
	ID                json.Number
	InReplyTo         json.Number `json:"in_reply_to_id"`
	URL               string
	HTMLURL           string `json:"html_url"`
	PullURL           string `json:"pull_request_url"`
	Path, Body, Side  string
	DiffHunk          string `json:"diff_hunk"`
	SubjectType       string `json:"subject_type"`
	Association       string `json:"author_association"`
	User              struct{ Login, Type string }
	Line              int32
	StartLine         int32  `json:"start_line"`
	OriginalLine      int32  `json:"original_line"`
	OriginalStartLine int32  `json:"original_start_line"`
	CreatedAt         string `json:"created_at"`
	UpdatedAt         string `json:"updated_at"`
	Reactions         struct {
		Up   uint16 `json:"+1"`
		Down uint16 `json:"-1"`
	}
}

// tied lists the associations of people who have some part in a repo.
var tied = []string{"OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"}

// Comment reads one of GitHub's review comments.
func (o Options) Comment(raw []byte) Record {
	var c comment
	if err := jsonscan.Unmarshal(raw, &c); err != nil {
		return badValue(err)
	}
	created, okCreated := exactTime(c.CreatedAt)
	updated, okUpdated := exactTime(c.UpdatedAt)
	switch {
	case c.ID == "" || max(len(c.ID), len(c.InReplyTo)) > maxIDBytes:
		return badRow(Invalid, "the comment has no usable id")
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
	isReply := c.InReplyTo != "" && c.InReplyTo != "0" && c.InReplyTo != c.ID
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

func exactTime(s string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339, s)
	return t.UTC(), s == "" || err == nil && plausible(t)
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
	if end <= 0 {
		start, end = c.StartLine, max(c.Line, 0)
	}
	if start <= 0 || start > end {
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
	if !strings.Contains(body.String(), "```suggestion") {
		return scrub.Text{}
	}
	lines := body.Lines()
	for i, line := range lines {
		fence, ok := strings.CutSuffix(strings.TrimSpace(line.String()), "suggestion")
		if !ok || len(fence) < 3 || strings.Trim(fence, "`") != "" {
			continue
		}
		rest := lines[i+1:]
		if end := slices.IndexFunc(rest, func(l scrub.Text) bool { return strings.HasPrefix(strings.TrimSpace(l.String()), fence) }); end >= 0 {
			rest = rest[:end]
		}
		return joinCode(rest)
	}
	return scrub.Text{}
}
