package fakegithub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"
)

// Comment is an inline review comment.
type Comment struct {
	ID        int64 // given if 0
	PR        int
	InReplyTo int64  // a reply takes its place from this comment
	Author    string // "maintainer" if empty
	// Association is by default MEMBER for someone with a role, or else NONE.
	Association     string
	Body            string
	Path            string
	StartLine, Line int
	Side            string // RIGHT if empty
	DiffHunk        string // cut from the pull request's diff if empty
	Commit          string
	CreatedAt       time.Time // now if zero
	UpdatedAt       time.Time

	// ResolvedBy is who resolved the thread that this comment begins.
	ResolvedBy string
	// Up and Down are those who reacted with a thumb.
	Up, Down []string
	// NoHunk serves an empty diff_hunk, as GitHub does for some comments on a line.
	NoHunk bool
	// Heavy makes every GraphQL query run out of resources at the comment's reactions.
	Heavy bool

	raw json.RawMessage
}

// AddComment adds a comment as if its author had written it, and returns it with its gaps filled.
func (r *Repo) AddComment(c Comment) Comment {
	defer r.server.lock()()
	return r.addComment(c)
}

func (r *Repo) addComment(c Comment) Comment {
	if root := r.comment(c.InReplyTo); root != nil {
		c.PR, c.Path, c.StartLine, c.Line, c.Side, c.DiffHunk = root.PR, root.Path, root.StartLine, root.Line, root.Side, root.DiffHunk
	}
	c.ID, c.Author, c.Side = cmp.Or(c.ID, r.server.nextID()), cmp.Or(c.Author, "maintainer"), cmp.Or(c.Side, "RIGHT")
	c.Association, c.CreatedAt = cmp.Or(c.Association, r.association(c.Author)), cmp.Or(c.CreatedAt, now())
	c.UpdatedAt = cmp.Or(c.UpdatedAt, c.CreatedAt)
	if pull := r.pulls[c.PR]; pull != nil {
		c.Commit = cmp.Or(c.Commit, pull.Head)
		c.DiffHunk = cmp.Or(c.DiffHunk, hunkTo(pull.earlier[c.Commit], c.Path, c.Side, cmp.Or(c.StartLine, c.Line), c.Line))
		if c.UpdatedAt.After(pull.UpdatedAt) {
			pull.UpdatedAt = c.UpdatedAt
		}
	}
	r.insert(new(c))
	return c
}

// AddRawComments adds comments in GitHub's own JSON, which are served as they
// are. It panics if one is malformed.
func (r *Repo) AddRawComments(raw ...json.RawMessage) {
	defer r.server.lock()()
	for _, one := range raw {
		var c struct {
			ID        int64     `json:"id"`
			InReplyTo int64     `json:"in_reply_to_id"`
			PullURL   string    `json:"pull_request_url"`
			CreatedAt time.Time `json:"created_at"`
			UpdatedAt time.Time `json:"updated_at"`
		}
		if err := json.Unmarshal(one, &c); err != nil {
			panic(err)
		}
		pr, _ := strconv.Atoi(path.Base(c.PullURL))
		r.insert(&Comment{ID: c.ID, PR: pr, InReplyTo: c.InReplyTo, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt, raw: slices.Clone(one)})
	}
}

// EditComment changes a comment and returns it. As on GitHub, a new body moves
// UpdatedAt, and a reaction or a resolution does not.
func (r *Repo) EditComment(id int64, change func(*Comment)) Comment {
	defer r.server.lock()()
	c := r.comment(id)
	before := *c
	if change(c); c.Body != before.Body && c.UpdatedAt.Equal(before.UpdatedAt) {
		c.UpdatedAt = now()
	}
	return *c
}

// DeleteComment removes a comment.
func (r *Repo) DeleteComment(id int64) {
	defer r.server.lock()()
	r.comments = slices.DeleteFunc(r.comments, func(c *Comment) bool { return c.ID == id })
}

// Comments returns a pull request's inline comments, oldest first.
func (r *Repo) Comments(pr int) (comments []Comment) {
	defer r.server.lock()()
	for _, c := range r.commentsOn(pr) {
		comments = append(comments, *c)
	}
	return comments
}

func (r *Repo) find(id int64) (int, bool) {
	return slices.BinarySearchFunc(r.comments, id, func(c *Comment, id int64) int { return cmp.Compare(c.ID, id) })
}

func (r *Repo) insert(c *Comment) {
	if i, found := r.find(c.ID); found {
		r.comments[i] = c
	} else {
		r.comments = slices.Insert(r.comments, i, c)
	}
}

func (r *Repo) comment(id int64) *Comment {
	if i, found := r.find(id); found {
		return r.comments[i]
	}
	return nil
}

func (r *Repo) commentsOn(pr int) []*Comment {
	return slices.DeleteFunc(slices.Clone(r.comments), func(c *Comment) bool { return c.PR != pr })
}

func (r *Repo) showComment(c *Comment) any {
	if c.raw != nil {
		return c.raw
	}
	api := "https://github.example/api/v3/repos/" + r.name
	shown := object{
		"id": c.ID, "user": user(c.Author), "author_association": c.Association, "body": c.Body,
		"path": c.Path, "diff_hunk": c.DiffHunk, "side": c.Side, "line": c.Line, "original_line": c.Line, "subject_type": "line",
		"commit_id": c.Commit, "original_commit_id": c.Commit, "created_at": c.CreatedAt, "updated_at": c.UpdatedAt,
		"url":              fmt.Sprintf("%s/pulls/comments/%d", api, c.ID),
		"pull_request_url": fmt.Sprintf("%s/pulls/%d", api, c.PR),
		"html_url":         fmt.Sprintf("%s/pull/%d#discussion_r%d", r.webURL(), c.PR, c.ID),
		"reactions":        object{"total_count": len(c.Up) + len(c.Down), "+1": len(c.Up), "-1": len(c.Down)},
	}
	if c.NoHunk {
		shown["diff_hunk"] = ""
	}
	if c.InReplyTo != 0 {
		shown["in_reply_to_id"] = c.InReplyTo
	}
	if c.StartLine != 0 {
		shown["start_line"], shown["original_start_line"], shown["start_side"] = c.StartLine, c.StartLine, c.Side
	}
	return shown
}

func (r *Repo) getComment(w http.ResponseWriter, id string) {
	number, _ := strconv.ParseInt(id, 10, 64)
	if c := r.comment(number); c != nil {
		reply(w, http.StatusOK, r.showComment(c))
	} else {
		refuse(w, http.StatusNotFound, "Not Found")
	}
}

func (r *Repo) listComments(w http.ResponseWriter, req *http.Request) {
	since, err := time.Parse(time.RFC3339, cmp.Or(req.URL.Query().Get("since"), "0001-01-01T00:00:00Z"))
	if err != nil {
		refuse(w, http.StatusUnprocessableEntity, "The since parameter needs to be in ISO 8601 format")
		return
	}
	replyPage(r.server, w, req, slices.DeleteFunc(slices.Clone(r.comments), func(c *Comment) bool { return c.UpdatedAt.Before(since) }), r.showComment)
}
