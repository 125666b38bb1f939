package forge

import "strings"

// EventKind is what a webhook delivery asks of us.
type EventKind string

// The kinds. Waiting deliveries store these names.
const (
	PullChanged    EventKind = "pull_changed"    // opened, reopened, made ready or pushed to
	PullRetargeted EventKind = "pull_retargeted" // given another base branch
	PullClosed     EventKind = "pull_closed"     // merged or not
	RepoRenamed    EventKind = "repo_renamed"    // or transferred
	ReviewAsked    EventKind = "review_asked"
	CommentWritten EventKind = "comment_written" // new or edited
	CommentDeleted EventKind = "comment_deleted"
	ThreadsChanged EventKind = "threads_changed"
	BranchPushed   EventKind = "branch_pushed" // the default one
)

// Event is the little that we keep of a delivery. It is scrubbed, and is stored
// as JSON until its job has run.
type Event struct {
	Kind EventKind `json:"kind"`
	// Repo is the name under which the event was sent, and RepoID the forge's id.
	// FormerName goes with RepoRenamed.
	Repo       string `json:"repo,omitempty"`
	RepoID     string `json:"repo_id,omitempty"`
	FormerName string `json:"-"`
	PR         int    `json:"pr,omitempty"`

	// CommentID and Author are those of the comment that was written, or that
	// asks for a review. A deleted comment has only its id.
	CommentID string `json:"comment_id,omitempty"`
	Author    Author `json:"author,omitzero"`
	// Comment goes with CommentWritten.
	Comment Comment `json:"comment,omitzero"`
}

// AsksForReview reports whether a comment begins with the review command.
// Further down it does nothing, so that it can be quoted and discussed.
func AsksForReview(body string) bool {
	line, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
	words := strings.Fields(strings.ToLower(line))
	return len(words) >= 2 && words[0] == "/precedent" && strings.TrimRight(words[1], ".,!") == "review"
}
