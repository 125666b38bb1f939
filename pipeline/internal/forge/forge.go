// Package forge is what precedent needs of a code host, in terms that fit any
// of them: the types, the interfaces that an adapter implements, and the one
// publisher of reviews. Package forgetest holds the tests that an adapter must pass.
package forge

import (
	"context"
	"errors"
	"io"
	"time"

	"precedent/internal/scrub"
)

// Adapter speaks to one forge, and is safe for concurrent use. Its errors are
// *fault.Error values, the error of the caller's context, or those named here.
//
// It is given repos by their whole names, of which repo.Path is the forge's own part.
// Ids of comments are whole numbers in decimal, and those of inline ones are unique in a repo.
type Adapter interface {
	Source
	History
	Poster
	// Probe tries the credentials, and returns whom they stand for, if anyone.
	Probe(ctx context.Context) (login string, err error)
}

// Source reads pull requests and code. Diffs, files and archives are not yet scrubbed.
type Source interface {
	// Repository returns the repo that a name leads to, which may have been renamed since.
	// An adapter gives the forge's own id and path, which Client makes whole.
	Repository(ctx context.Context, repo string) (Repository, error)
	PullRequest(ctx context.Context, repo string, number int) (PullRequest, error)
	// RecentPullRequests lists those, open or closed, that changed at or after
	// since, the latest first, without their titles and bodies.
	RecentPullRequests(ctx context.Context, repo string, since time.Time) ([]PullRequest, error)
	// Diff returns a diff in git's form, and every changed file that it lacks.
	Diff(ctx context.Context, repo string, pr PullRequest) (raw []byte, omitted []Omitted, err error)
	// File returns a regular file at a commit, or false if there is none.
	File(ctx context.Context, repo, sha, path string) (content []byte, ok bool, err error)
	// Resolve returns the commit that a ref names. "" is the default branch.
	Resolve(ctx context.Context, repo, ref string) (sha string, err error)
	// Archive streams a commit as a gzipped tar, whose entries are all in one top folder.
	Archive(ctx context.Context, repo, sha string) (io.ReadCloser, error)
	// Tree returns the sizes of a commit's regular files by path, as far as the forge lists them.
	// A size is 0 if the forge gives none.
	Tree(ctx context.Context, repo, sha string) (map[string]int64, error)
	// Files returns those of the files that the forge sends in one answer. A binary file's content is nil.
	Files(ctx context.Context, repo, sha string, paths []string) (map[string][]byte, error)
	// CanWrite reports whether someone may push to the repo.
	CanWrite(ctx context.Context, repo string, who Author) (bool, error)
}

// History reads what reviewers have said and done.
type History interface {
	// Comments returns one page of a repo's inline comments. A non-zero since
	// keeps those changed at or after it. The first cursor is "", and next is ""
	// after the last page. Cursors are stored, so their form never changes.
	Comments(ctx context.Context, repo string, since time.Time, cursor string) (comments []Comment, next string, err error)
	// PullComments returns all of one pull request's inline comments, oldest first, as Comments gives them.
	PullComments(ctx context.Context, repo string, pr int) ([]Comment, error)
	// Complete adds what a comment's payload does not show: the trust of an author
	// who only seems a stranger, and code that is missing. Comments has done so itself.
	Complete(ctx context.Context, repo string, comment Comment) (Comment, error)
	// Threads returns the states of the threads of some pull requests. It costs
	// far less to ask about many at once.
	Threads(ctx context.Context, repo string, prs ...int) (Threads, error)
	// Deleted returns those of the ids that the forge confirms are gone from the pull request.
	Deleted(ctx context.Context, repo string, pr int, ids []string) ([]string, error)
}

// Poster writes on a pull request, and reads back what we wrote there.
//
// It sends each write once and never retries, as a write that failed may have
// been stored all the same. Publish reads the markers back and decides.
type Poster interface {
	Dialect() Dialect
	// OwnInline lists our inline comments, replies included, oldest first.
	OwnInline(ctx context.Context, repo string, pr int) ([]OwnComment, error)
	// OwnConversation lists our comments on the pull request as a whole, oldest first.
	OwnConversation(ctx context.Context, repo string, pr int) ([]OwnComment, error)
	// PostInline stores all of the review's comments, or none of them.
	PostInline(ctx context.Context, repo string, pr int, review Review) error
	// PostSummary replaces the comment with that id, or adds one if id is "".
	PostSummary(ctx context.Context, repo string, pr int, id, body string) (OwnComment, error)
	// PostReply adds to the inline thread whose first comment has that id.
	PostReply(ctx context.Context, repo string, pr int, threadID, body string) error
	// SetStatus sets our one status on a commit. Setting it twice does no harm.
	SetStatus(ctx context.Context, repo string, status Status) error
}

// StatusName is the name under which a forge lists our status, and a team requires it.
const StatusName = "precedent"

// Status is what we say of the head of a pull request.
type Status struct {
	PR    int
	SHA   string
	State State
	// Description is one short line of our own words. URL may be empty.
	Description, URL string
}

// State is the state of a Status, as GitHub spells it.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// The refusals of PostInline that Publish works around.
var (
	ErrBadAnchor = errors.New("the forge refuses the place of one of the comments")
	ErrNoInline  = errors.New("the forge takes no inline comment now, wherever it is placed")
)

// Dialect is how one forge's posting differs from another's.
type Dialect struct {
	// Batches is set if PostInline takes many comments at once. Otherwise it is given one.
	Batches bool
	// Suggestion returns the label of a code block that offers to replace that
	// many lines. It is nil if the forge has no suggestions, and gives "" for too many lines.
	Suggestion func(lines int) string
	// Defuse, if set, returns a finished body with nothing in it that the forge would run.
	// It keeps the first line, and gives what the forge will then store, byte for byte.
	Defuse func(body string) string
}

func (d Dialect) defused(body string) string {
	if d.Defuse == nil {
		return body
	}
	return d.Defuse(body)
}

// Review is the inline comments of one write.
type Review struct {
	HeadSHA string
	// Body introduces the comments, on a forge that groups them.
	Body   string
	Drafts []Draft
}

// Draft is an inline comment that is worded and ready to post.
type Draft struct {
	Inline
	Body string
}

// OwnComment is a comment that we wrote.
type OwnComment struct {
	ID, URL, Author, Body string
	// ThreadID is as in a Comment. It is empty in the conversation.
	ThreadID string
}

// Repository is a repo as it stood when it was read.
type Repository struct {
	// ID outlasts a rename and a transfer.
	ID      string
	Name    string
	Private bool
}

// PullRequest is a pull request as it stood when it was read.
type PullRequest struct {
	Number      int
	Title, Body scrub.Text
	Author      string
	HeadSHA     string
	BaseSHA     string
	BaseRef     string // the branch that it is to be merged into
	URL         string
	Open        bool
	Merged      bool
	Draft       bool
	Bot         bool // opened by one
	UpdatedAt   time.Time
	MergedAt    time.Time // zero if unknown
	// ChangedFiles is the forge's own count, which a diff is checked against. It is 0 if unknown.
	ChangedFiles int
}

// Omitted is a changed file that the forge left out of a diff.
type Omitted struct {
	Path   string
	Reason string
	// Unlisted is set on a last entry, which stands for that many files whose names are unknown.
	Unlisted int
}
