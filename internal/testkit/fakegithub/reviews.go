package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const maxBodyChars = 65536

// Review is a review that was submitted. Its comments are among the repo's.
type Review struct {
	PR       int
	Commit   string
	Body     string
	Comments int
}

// Reviews returns a pull request's reviews, oldest first.
func (r *Repo) Reviews(pr int) []Review {
	defer r.server.lock()()
	return slices.DeleteFunc(slices.Clone(r.reviews), func(review Review) bool { return review.PR != pr })
}

type draftComment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Side      string `json:"side"`
	Line      int    `json:"line"`
	StartSide string `json:"start_side"`
	StartLine int    `json:"start_line"`
}

// createReview takes all of a review or none, and does not say which comment is at fault.
func (r *Repo) createReview(w http.ResponseWriter, req *http.Request) {
	var asked struct {
		Commit   string         `json:"commit_id"`
		Body     string         `json:"body"`
		Event    string         `json:"event"`
		Comments []draftComment `json:"comments"`
	}
	pull := r.pull(w, req)
	if pull == nil || !decode(w, req, &asked) {
		return
	}
	commit := cmp.Or(asked.Commit, pull.Head)
	files, known := pull.earlier[commit]
	problem := bodyProblem(asked.Body)
	switch {
	case !known:
		problem = "The commitOID is not part of the pull request"
	case asked.Event != "COMMENT":
		problem = "Only a review that comments is expected here"
	}
	for _, c := range asked.Comments {
		problem = cmp.Or(problem, bodyProblem(c.Body), c.anchorProblem(files))
	}
	if problem != "" {
		refuse(w, http.StatusUnprocessableEntity, "Unprocessable Entity", problem)
		return
	}
	for _, c := range asked.Comments {
		r.addComment(Comment{
			PR: pull.Number, Author: r.server.Login, Commit: commit,
			Body: c.Body, Path: c.Path, Side: c.Side, StartLine: c.StartLine, Line: c.Line,
		})
	}
	r.reviews = append(r.reviews, Review{PR: pull.Number, Commit: commit, Body: asked.Body, Comments: len(asked.Comments)})
	reply(w, http.StatusOK, object{"id": r.server.nextID(), "user": user(r.server.Login), "state": "COMMENTED", "commit_id": commit})
}

// createReply takes only replies, and those only to the first comment of a thread.
func (r *Repo) createReply(w http.ResponseWriter, req *http.Request) {
	var asked struct {
		Body      string `json:"body"`
		InReplyTo int64  `json:"in_reply_to"`
	}
	pull := r.pull(w, req)
	if pull == nil || !decode(w, req, &asked) {
		return
	}
	problem := bodyProblem(asked.Body)
	if first := r.comment(asked.InReplyTo); first == nil || first.PR != pull.Number || first.InReplyTo != 0 {
		problem = "in_reply_to is invalid"
	}
	if problem != "" {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed", object{"resource": "PullRequestReviewComment", "code": "custom", "message": problem})
		return
	}
	written := r.addComment(Comment{InReplyTo: asked.InReplyTo, Author: r.server.Login, Body: asked.Body})
	reply(w, http.StatusCreated, r.showComment(&written))
}

// Replies returns the replies to a thread's first comment, oldest first.
func (r *Repo) Replies(id int64) (replies []Comment) {
	defer r.server.lock()()
	for _, c := range r.comments {
		if c.InReplyTo == id {
			replies = append(replies, *c)
		}
	}
	return replies
}

func (c draftComment) anchorProblem(files []*gitdiff.File) string {
	switch {
	case c.StartLine >= c.Line || c.StartLine == 0 && c.StartSide != "":
		return "Pull request review thread start line must precede the end line."
	case c.StartLine != 0 && c.StartSide != c.Side, hunkTo(files, c.Path, c.Side, cmp.Or(c.StartLine, c.Line), c.Line) == "":
		return "Pull request review thread line must be part of the diff"
	}
	return ""
}

func bodyProblem(body string) string {
	switch {
	case body == "":
		return "Body can't be blank"
	case utf8.RuneCountInString(body) > maxBodyChars:
		return "Body is too long (maximum is 65536 characters)"
	}
	return ""
}

// IssueComment is a comment in a pull request's conversation.
type IssueComment struct {
	ID     int64
	PR     int
	Author string
	Body   string
	Edits  int
}

// AddIssueComment adds a comment to a pull request's conversation.
func (r *Repo) AddIssueComment(pr int, author, body string) IssueComment {
	defer r.server.lock()()
	return *r.addIssueComment(pr, author, body)
}

func (r *Repo) addIssueComment(pr int, author, body string) *IssueComment {
	c := &IssueComment{ID: r.server.nextID(), PR: pr, Author: author, Body: body}
	r.issueComments = append(r.issueComments, c)
	return c
}

// IssueComments returns a pull request's conversation, oldest first.
func (r *Repo) IssueComments(pr int) []IssueComment {
	defer r.server.lock()()
	return r.conversation(pr)
}

func (r *Repo) conversation(pr int) (comments []IssueComment) {
	for _, c := range r.issueComments {
		if c.PR == pr {
			comments = append(comments, *c)
		}
	}
	return comments
}

func (r *Repo) showIssueComment(c IssueComment) any {
	return object{
		"id": c.ID, "user": user(c.Author), "author_association": r.association(c.Author), "body": c.Body,
		"html_url": fmt.Sprintf("%s/pull/%d#issuecomment-%d", r.webURL(), c.PR, c.ID),
	}
}

func (r *Repo) listIssueComments(w http.ResponseWriter, req *http.Request) {
	if pull := r.pull(w, req); pull != nil {
		replyPage(r.server, w, req, r.conversation(pull.Number), r.showIssueComment)
	}
}

func (r *Repo) createIssueComment(w http.ResponseWriter, req *http.Request) {
	if pull := r.pull(w, req); pull != nil {
		if body, ok := readBody(w, req); ok {
			reply(w, http.StatusCreated, r.showIssueComment(*r.addIssueComment(pull.Number, r.server.Login, body)))
		}
	}
}

// editIssueComment edits anyone's comment, as GitHub lets whoever has write access.
func (r *Repo) editIssueComment(w http.ResponseWriter, req *http.Request) {
	i := slices.IndexFunc(r.issueComments, func(c *IssueComment) bool { return strconv.FormatInt(c.ID, 10) == req.PathValue("id") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "Not Found")
	} else if body, ok := readBody(w, req); ok {
		c := r.issueComments[i]
		c.Body, c.Edits = body, c.Edits+1
		reply(w, http.StatusOK, r.showIssueComment(*c))
	}
}

func readBody(w http.ResponseWriter, req *http.Request) (string, bool) {
	var asked struct{ Body string }
	if !decode(w, req, &asked) {
		return "", false
	}
	problem := bodyProblem(asked.Body)
	if problem != "" {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed", object{"field": "body", "code": "custom", "message": problem})
	}
	return asked.Body, problem == ""
}
