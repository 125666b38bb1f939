package forge

import (
	"math"

	"precedent/internal/fault"
	"precedent/internal/repo"
)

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
	// CommentsChanged is from a forge that does not say which inline comment was written, edited or deleted.
	CommentsChanged EventKind = "comments_changed"
	// Addressed is a comment that may be a command or a question for us.
	Addressed EventKind = "addressed"
	// AnswerDue is no forge's: it is our answer to such a comment, ready to post.
	AnswerDue    EventKind = "answer_due"
	BranchPushed EventKind = "branch_pushed" // the default one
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
	// Comment goes with CommentWritten and Addressed. With CommentsChanged it is a
	// command, of which the forge did not say whether it is inline or in the conversation.
	Comment Comment `json:"comment,omitzero"`
	Answer  Answer  `json:"answer,omitzero"`
}

// Key is the same for every event of one command or question, and is "" for other events.
// Those cost money, and could come twice under two ids: a signature need not cover the
// id, a repo can have two hooks, and a sweep finds the comment too.
func (e Event) Key() string {
	switch {
	case e.Kind == Addressed && e.Comment.ThreadID != "":
		return "inline:" + e.CommentID
	case e.Kind == Addressed || e.Kind == ReviewAsked:
		return "command:" + e.CommentID
	}
	return ""
}

// Said returns the event of a new comment in a pull request's conversation, as opposed
// to an inline one. Its Kind is "" unless the comment is a command.
func Said(c Comment) Event {
	verb, _, ok := Command(c.Body)
	if !ok || c.Marked || c.Author.Login == "" {
		return Event{}
	}
	if verb == VerbReview {
		return Event{Kind: ReviewAsked, PR: c.PR, CommentID: c.ID, Author: c.Author}
	}
	c.ThreadID = ""
	return Event{Kind: Addressed, PR: c.PR, CommentID: c.ID, Author: c.Author, Comment: c}
}

// Delivery is a webhook's request, once its adapter has found it genuine.
type Delivery struct {
	// ID is the same when the forge sends it again.
	ID string
	// Event has no Kind if the delivery asks nothing of us. It names its repo as the forge does.
	Event Event
}

// On checks an event as an adapter gave it, and returns it with the whole names and id of its repo.
func (e Event) On(forge string) (_ Event, err error) {
	if e.Repo, err = repo.On(forge, e.Repo); err != nil {
		return e, BadDelivery("names no repo")
	}
	if e.Kind != RepoRenamed && e.Kind != BranchPushed && (e.PR <= 0 || e.PR > math.MaxInt32) {
		return e, BadDelivery("names no pull request")
	}
	e.RepoID = wholeID(forge, e.RepoID)
	e.FormerName, _ = repo.On(forge, e.FormerName)
	return e, nil
}

// BadDelivery is the error of a genuine delivery that cannot be read.
func BadDelivery(problem string) error {
	return fault.New(fault.InputInvalid, "the delivery %s", problem).WithHint("set the webhook's content type to application/json")
}

// Forged is the error of a delivery whose header does not prove that it knows the secret.
func (s Site) Forged(header string) error {
	return fault.New(fault.Unauthorized, "%s is missing or wrong", header).
		WithHint("the webhook's secret on %s must equal %s", s.Product(), s.WebhookSecretEnv)
}
