// Package history reads review history, in each format that people bring it,
// into scrubbed records, and writes it out again in precedent's own.
package history

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
	"precedent/store"
)

// Revision changes whenever the same input would give other findings.
const Revision = "history-1"

// The limits, beside those on one value in jsonscan.
const (
	// MaxFileBytes bounds a file once it is unpacked.
	MaxFileBytes = 16 << 30
	// maxFieldBytes holds the longest comment that GitHub allows.
	maxFieldBytes = 256 << 10
	maxIDBytes    = 500
	maxNameBytes  = 4096
	maxReplies    = 1000
	// maxTrailingBytes bounds the white space that is kept from the end of quoted code.
	maxTrailingBytes = 200
)

// How much code a comment is taken to be about.
const (
	// quotedLines is what a forge shows above a comment on one line.
	quotedLines  = 4
	contextLines = 15
)

// Reason says why a thread or a row was skipped. Programs match on it.
type Reason string

// The reasons.
const (
	Invalid     Reason = "invalid"
	TooLarge    Reason = "too_large"
	NoCode      Reason = "no_code"
	NoText      Reason = "no_text"
	NeverSend   Reason = "never_send"
	Stranger    Reason = "stranger"
	Bot         Reason = "bot"
	Purged      Reason = "purged"
	DuplicateID Reason = "duplicate_id"
	OtherRepo   Reason = "other_repo"
	NoThread    Reason = "first_comment_missing"
	BadRule     Reason = "bad_rule"
)

// Record is one row or comment of a history. A staged file is stored as these.
type Record struct {
	Line int    `json:"line,omitempty"`
	Repo string `json:"repo,omitempty"` // as the record names it, if it does
	// ThreadID is empty for a rule, and for a row too broken to say.
	ThreadID string `json:"thread_id,omitempty"`

	// One of Thread, Reply, Rule and Skip is set.
	Thread *store.Thread `json:"thread,omitempty"`
	Reply  *store.Reply  `json:"reply,omitempty"`
	Rule   *Rule         `json:"rule,omitempty"`
	Skip   Reason        `json:"skip,omitempty"`
	// Problem goes with a Skip that the user can mend.
	Problem string `json:"problem,omitempty"`

	// Revisable marks a forge's comment, which may come again, edited. Any
	// other repeat of an id is a mistake.
	Revisable bool `json:"revisable,omitempty"`
	// Swappable marks a date that was read month first, and could be day first.
	Swappable bool `json:"swappable,omitempty"`
}

// Options says what to leave out, and settles what a file cannot.
type Options struct {
	// Withholds reports whether a file must never reach a provider.
	Withholds func(path string) bool
	// SkipStrangers and SkipBots apply to a forge's comments.
	SkipStrangers, SkipBots bool
	// Sites turn the addresses in a file into the names of repos.
	Sites repo.Sites
	// Checkout is a folder that holds the code which an analyser's results point at.
	Checkout string
	// Dates is the order of a date such as 01/02/2024, if the user has said.
	Dates DateOrder
}

func badRow(reason Reason, format string, args ...any) Record {
	return Record{Skip: reason, Problem: scrub.Clean(fmt.Sprintf(format, args...)).String()}
}

// opened completes the record of a thread, or skips a thread that cannot be recalled.
func (o Options) opened(t store.Thread) Record {
	r := Record{ThreadID: t.SourceID}
	switch {
	case o.Withholds(t.File):
		r.Skip = NeverSend
	case t.File == "" || t.QuotedCode.TrimSpace().IsZero():
		r.Skip = NoCode
	case t.Rationale.IsZero() && t.Title.IsZero():
		r.Skip = NoText
	default:
		t.Category = finding.Category(t.Category)
		t.Fingerprint = finding.Fingerprint(t.File, t.Category, t.QuotedCode)
		r.Thread = &t
	}
	return r
}

// sourceID puts a digest in place of an id that holds a credential, as a signed
// link does. Scrubbed, two such ids could be the same.
func sourceID(id string) string {
	if id = scrub.Valid(id); scrub.Clean(id).String() != id {
		return fmt.Sprintf("id-%.12x", sha256.Sum256([]byte(id)))
	}
	return id
}

func prose(s string) scrub.Text { return scrub.Clean(strings.TrimSpace(textfile.UnixLines(s))) }

// code keeps the indentation of the first line.
func code(s string) scrub.Text { return trimCode(scrub.Clean(textfile.UnixLines(s))) }

func trimCode(t scrub.Text) scrub.Text {
	s := strings.TrimRight(t.String(), " \t\n")
	indent := len(s) - len(strings.TrimLeft(s, " \t\n"))
	return t.Slice(strings.LastIndexByte(s[:indent], '\n')+1, len(s))
}

// joinCode joins lines. If they are too long, it keeps their end, which is
// where a comment points.
func joinCode(lines []scrub.Text) scrub.Text {
	all := trimCode(scrub.Join(lines, "\n"))
	const longestCharacter = 4
	return all.Slice(all.Len()-maxFieldBytes+longestCharacter, all.Len())
}

// filePath spells a path as a diff would.
func filePath(s string) string {
	if s = strings.TrimSpace(s); s == "" {
		return ""
	}
	if !strings.Contains(s, "/") {
		s = strings.ReplaceAll(s, `\`, "/")
	}
	return path.Clean(scrub.Path(s))
}
