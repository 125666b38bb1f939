package forge

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// MaxEventBytes is the largest payload that GitHub sends.
const MaxEventBytes = 25 << 20

// EventKind is what a webhook delivery asks of us.
type EventKind string

// The kinds. Waiting deliveries store these names.
const (
	PullChanged    EventKind = "pull_changed" // opened, reopened, made ready or pushed to
	ReviewAsked    EventKind = "review_asked"
	CommentWritten EventKind = "comment_written" // new or edited
	CommentDeleted EventKind = "comment_deleted"
	ThreadsChanged EventKind = "threads_changed"
	BranchPushed   EventKind = "branch_pushed" // the default one
)

// Event is the little that we keep of a delivery. It is scrubbed, and safe to store.
type Event struct {
	Kind EventKind `json:"kind"`
	Repo string    `json:"-"`
	Path string    `json:"-"` // of the file that a comment was written on
	PR   int       `json:"pr,omitempty"`

	CommentID   int64  `json:"comment_id,omitempty"`
	Author      string `json:"author,omitempty"`
	Association string `json:"association,omitempty"`
	// Comment is an inline comment in GitHub's form, cut down to what is remembered of one.
	Comment json.RawMessage `json:"comment,omitempty"`
}

type payload struct {
	Action     string
	Ref        string
	Deleted    bool
	Repository struct {
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
	}
	PullRequest struct{ Number int } `json:"pull_request"`
	Issue       struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment sentComment
}

// sentComment names every field of a comment that is kept.
type sentComment struct {
	ID        int64 `json:"id"`
	InReplyTo int64 `json:"in_reply_to_id,omitempty"`
	User      *struct {
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"user"`
	Association       string    `json:"author_association"`
	Body              string    `json:"body"`
	Path              string    `json:"path"`
	DiffHunk          string    `json:"diff_hunk"`
	SubjectType       string    `json:"subject_type"`
	Side              string    `json:"side"`
	StartSide         string    `json:"start_side"`
	Line              *int      `json:"line"`
	StartLine         *int      `json:"start_line"`
	OriginalLine      *int      `json:"original_line"`
	OriginalStartLine *int      `json:"original_start_line"`
	Position          *int      `json:"position"`
	HTMLURL           string    `json:"html_url"`
	PullRequestURL    string    `json:"pull_request_url"`
	CreatedAt         time.Time `json:"created_at,omitzero"`
	UpdatedAt         time.Time `json:"updated_at,omitzero"`
}

var eventNames = []string{"pull_request", "issue_comment", "pull_request_review_comment", "pull_request_review_thread", "push"}

// ParseEvent reads a delivery, given its X-GitHub-Event header. It gives false
// for one that asks nothing of us, or whose repo is not allowed.
func ParseEvent(name string, body []byte, allowed func(repo string) bool) (Event, bool, error) {
	if len(body) > MaxEventBytes {
		return Event{}, false, fault.New(fault.InputTooLarge, "the delivery is larger than %d MiB", MaxEventBytes>>20)
	}
	if !slices.Contains(eventNames, name) {
		return Event{}, false, nil
	}
	var sent payload
	if json.Unmarshal(body, &sent) != nil {
		return Event{}, false, errPayload("is not the JSON of a " + name + " event")
	}
	event := Event{Kind: sent.kind(name), PR: max(sent.PullRequest.Number, sent.Issue.Number)}
	if event.Kind == "" {
		return Event{}, false, nil
	}
	var err error
	if event.Repo, err = finding.RepoName(sent.Repository.FullName); err != nil {
		return Event{}, false, errPayload("names no repo")
	}
	if !allowed(event.Repo) {
		return Event{}, false, nil
	}
	if event.Kind != BranchPushed && (event.PR <= 0 || event.PR > math.MaxInt32) {
		return Event{}, false, errPayload("names no pull request")
	}
	if event.Kind == ReviewAsked || event.Kind == CommentWritten || event.Kind == CommentDeleted {
		err = event.keep(sent.Comment)
	}
	return event, err == nil, err
}

func errPayload(problem string) error {
	return fault.New(fault.InputInvalid, "the delivery %s", problem).WithHint("set the webhook's content type to application/json")
}

func (p payload) kind(name string) EventKind {
	switch name + " " + p.Action {
	case "pull_request opened", "pull_request reopened", "pull_request ready_for_review", "pull_request synchronize":
		return PullChanged
	case "pull_request closed", "pull_request_review_thread resolved", "pull_request_review_thread unresolved":
		return ThreadsChanged
	case "pull_request_review_comment created", "pull_request_review_comment edited":
		if !HasMarker(p.Comment.Body) { // a review remembers its own findings
			return CommentWritten
		}
	case "pull_request_review_comment deleted":
		return CommentDeleted
	case "issue_comment created":
		if p.Issue.PullRequest != nil && p.Comment.User != nil && asksForReview(p.Comment.Body) {
			return ReviewAsked
		}
	case "push ":
		if !p.Deleted && p.Ref == "refs/heads/"+p.Repository.DefaultBranch {
			return BranchPushed
		}
	}
	return ""
}

// asksForReview wants the command first, so that quoting or discussing it does nothing.
func asksForReview(body string) bool {
	line, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
	words := strings.Fields(strings.ToLower(line))
	return len(words) >= 2 && words[0] == "/precedent" && strings.TrimRight(words[1], ".,!") == "review"
}

func (e *Event) keep(c sentComment) (err error) {
	if e.CommentID = c.ID; c.ID <= 0 {
		return errPayload("names no comment")
	}
	if e.Kind == CommentDeleted {
		return nil
	}
	names := []*string{&c.Association, &c.Path, &c.SubjectType, &c.Side, &c.StartSide, &c.HTMLURL, &c.PullRequestURL}
	if c.User != nil {
		names = append(names, &c.User.Login, &c.User.Type)
		e.Author = scrub.Valid(c.User.Login)
	}
	for _, name := range names {
		*name = scrub.Valid(*name)
	}
	if e.Kind == ReviewAsked {
		e.Association = c.Association
		return nil
	}
	e.Path, c.Body = c.Path, scrub.Clean(c.Body).String()
	if lines := diff.CommentHunk(c.DiffHunk); len(lines) > 0 {
		c.DiffHunk = diff.Hunk{Lines: lines}.Text().String()
	} else {
		c.DiffHunk = ""
	}
	if e.Comment, err = json.Marshal(c); err != nil {
		return errPayload("has a date out of range")
	}
	return nil
}
