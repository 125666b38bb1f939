package forge

import (
	"slices"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/diff"
)

// Comment is an inline review comment, decoded and scrubbed by its adapter.
// Waiting deliveries store it as JSON.
type Comment struct {
	ID string `json:"id"`
	// ThreadID is the ID of the thread's first comment. It is empty for a command
	// that was given in the conversation.
	ThreadID  string     `json:"thread_id"`
	PR        int        `json:"pr"`
	URL       string     `json:"url"`
	Author    Author     `json:"author"`
	Path      string     `json:"path"`
	Body      scrub.Text `json:"body"`
	CreatedAt time.Time  `json:"created_at,omitzero"`
	UpdatedAt time.Time  `json:"updated_at,omitzero"`

	// Marked is set if the body began with the marker of a finding or an answer of ours.
	Marked bool `json:"marked,omitempty"`

	// Only a thread's first comment has these. Code is the lines of the commented
	// side of the diff, and ends with the last line that the comment is about.
	Code       []scrub.Text `json:"code,omitempty"`
	Line       int          `json:"line,omitempty"`
	EndLine    int          `json:"end_line,omitempty"`
	LeadAdded  bool         `json:"lead_added,omitempty"`
	Outdated   bool         `json:"outdated,omitempty"`
	ThumbsUp   int          `json:"thumbs_up,omitempty"`
	ThumbsDown int          `json:"thumbs_down,omitempty"`
	// CodeAt is set if Code is missing. It is the commit whose file has those lines.
	CodeAt string `json:"code_at,omitempty"`

	// Unreadable says why the comment could not be decoded. Nothing else is then set.
	Unreadable *fault.Error `json:"unreadable,omitempty"`
}

// IsReply reports whether the comment follows another in its thread.
func (c Comment) IsReply() bool { return c.ThreadID != c.ID }

// LeadAdded reports whether a hunk, whose last span lines a comment is about,
// wrote one of the few lines above those. Merged code that has them holds the pull request.
func LeadAdded(hunk []diff.Line, span int) bool {
	const telling = 10
	written := func(line diff.Line) bool {
		bare := finding.Bare(line.Text)
		was := func(old diff.Line) bool { return old.Op != diff.Added && finding.Bare(old.Text) == bare }
		return len(bare) >= telling && !slices.ContainsFunc(hunk, was)
	}
	if len(hunk) == 0 || hunk[len(hunk)-1].Op == diff.Removed {
		return false
	}
	lead := slices.DeleteFunc(slices.Clone(hunk), func(line diff.Line) bool { return line.Op == diff.Removed })
	lead = slices.DeleteFunc(lead[:max(len(lead)-span, 0)], func(line diff.Line) bool { return line.Text.TrimSpace().IsZero() })
	return slices.ContainsFunc(lead[max(len(lead)-finding.LeadLines, 0):], written)
}

// Author is who wrote a comment.
type Author struct {
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
	Trust Trust  `json:"trust"`
	// Obeyed is set by Client, and only on a command, if its author may push to the repo.
	Obeyed bool `json:"obeyed,omitempty"`
}

// Trust is how closely someone is tied to a repo. The zero value is the safe one.
type Trust int

// The levels, in rising order. Waiting deliveries store these numbers.
const (
	Stranger    Trust = iota
	Contributor       // has had a change merged, which anyone can
	Member            // was given a role in the repo or its organisation
	Owner
)

// ThreadState is what people did to a thread without writing in it. What
// strangers did is left out, unless they are trusted.
type ThreadState struct {
	Resolved bool
	// Up and Down are the logins that gave the first comment a thumb.
	Up, Down []string
}

// Threads is what a forge said of the threads of some pull requests.
type Threads struct {
	States map[string]ThreadState // by thread id
	// Listed has the ids of the comments that were seen, replies included. It may lack some that exist.
	Listed map[string]bool
	// Unread are the pull requests of which the forge would not give every state.
	Unread []int
}

// SetBody sets Body and Marked from a comment's raw text.
func (c *Comment) SetBody(raw string) {
	if c.Marked = HasMarker(raw); c.Marked {
		_, raw, _ = strings.Cut(raw, markerClose)
	}
	c.Body = scrub.Clean(strings.TrimSpace(textfile.UnixLines(raw)))
}

// SetCode takes the comment's code from the file that it was made on, if that has its lines.
// The file is scrubbed whole, as a secret can begin above those lines or end below them.
func (c *Comment) SetCode(file []byte) {
	if lines := scrub.Clean(strings.ReplaceAll(string(file), "\r\n", "\n")).Lines(); c.EndLine <= len(lines) {
		c.Code, c.CodeAt = lines[:c.EndLine], ""
	}
}
