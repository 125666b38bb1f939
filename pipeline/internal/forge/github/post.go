package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// Dialect says that GitHub takes a whole review at once, and has suggestions.
func (c *Client) Dialect() forge.Dialect {
	return forge.Dialect{Batches: true, Suggestion: func(int) string { return "suggestion" }}
}

// comment is either of go-github's kinds of comment.
type comment interface {
	GetID() int64
	GetHTMLURL() string
	GetBody() string
	GetUser() *github.User
}

func ownComment(c comment) forge.OwnComment {
	return forge.OwnComment{
		ID: strconv.FormatInt(c.GetID(), 10), URL: scrub.Valid(c.GetHTMLURL()),
		Author: scrub.Valid(c.GetUser().GetLogin()), Body: c.GetBody(),
	}
}

// OwnInline lists our inline comments, replies included.
func (c *Client) OwnInline(ctx context.Context, repo string, pr int) (own []forge.OwnComment, err error) {
	me, err := c.whoAmI(ctx, repo)
	if err != nil {
		return nil, err
	}
	all, err := c.pullComments(ctx, repo, pr)
	for _, comment := range all {
		if me.wrote(comment.GetUser(), comment.GetAuthorAssociation()) {
			ours := ownComment(comment)
			ours.ThreadID = strconv.FormatInt(cmp.Or(comment.GetInReplyTo(), comment.GetID()), 10)
			own = append(own, ours)
		}
	}
	return own, err
}

// OwnConversation lists our comments on the pull request as a whole.
func (c *Client) OwnConversation(ctx context.Context, repo string, pr int) (own []forge.OwnComment, err error) {
	me, err := c.whoAmI(ctx, repo)
	if err != nil {
		return nil, err
	}
	err = c.call(ctx, repo, fmt.Sprintf("the comments on pull request %d", pr), func(api repoAPI) error {
		all, err := everyPage(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
			return api.Issues.ListComments(ctx, api.owner, api.name, pr, &github.IssueListCommentsOptions{ListOptions: page})
		})
		for _, comment := range all {
			if me.wrote(comment.GetUser(), comment.GetAuthorAssociation()) {
				own = append(own, ownComment(comment))
			}
		}
		return err
	})
	return own, err
}

// PostInline posts the comments as one review.
func (c *Client) PostInline(ctx context.Context, repo string, pr int, review forge.Review) error {
	request := &github.PullRequestReviewRequest{CommitID: &review.HeadSHA, Event: new("COMMENT"), Body: &review.Body}
	for _, d := range review.Drafts {
		request.Comments = append(request.Comments, draft(d))
	}
	err := c.call(ctx, repo, fmt.Sprintf("a review on pull request %d", pr), func(api repoAPI) error {
		created, _, err := api.PullRequests.CreateReview(ctx, api.owner, api.name, pr, request)
		c.wroteAs(created.GetUser())
		return err
	})
	switch {
	case !fault.Is(err, fault.ForgeRejected) || statusOf(err) != http.StatusUnprocessableEntity:
		return err
	case says(err, "pending review") || says(err, "commit"):
		return forge.ErrNoInline
	}
	return forge.ErrBadAnchor
}

func draft(f forge.Draft) *github.DraftReviewComment {
	side := "RIGHT"
	if f.Removed {
		side = "LEFT"
	}
	comment := &github.DraftReviewComment{Path: &f.File, Body: &f.Body, Side: &side, Line: new(max(f.Line, f.EndLine))}
	if f.EndLine > f.Line {
		comment.StartLine, comment.StartSide = &f.Line, &side
	}
	return comment
}

// PostSummary edits the comment with that id, or adds one to the conversation.
func (c *Client) PostSummary(ctx context.Context, repo string, pr int, id, body string) (forge.OwnComment, error) {
	var written *github.IssueComment
	request := github.IssueCommentRequest{Body: body}
	err := c.call(ctx, repo, fmt.Sprintf("the summary on pull request %d", pr), func(api repoAPI) (err error) {
		if number, none := strconv.ParseInt(id, 10, 64); none != nil {
			written, _, err = api.Issues.CreateComment(ctx, api.owner, api.name, pr, request)
		} else {
			written, _, err = api.Issues.UpdateComment(ctx, api.owner, api.name, number, request)
		}
		return err
	})
	if err != nil {
		return forge.OwnComment{}, err
	}
	c.wroteAs(written.GetUser())
	return ownComment(written), nil
}

// PostReply adds to an inline thread.
func (c *Client) PostReply(ctx context.Context, repo string, pr int, threadID, body string) error {
	first, _ := strconv.ParseInt(threadID, 10, 64) // GitHub refuses 0
	return c.call(ctx, repo, fmt.Sprintf("a reply on pull request %d", pr), func(api repoAPI) error {
		written, _, err := api.PullRequests.CreateCommentInReplyTo(ctx, api.owner, api.name, pr, body, first)
		c.wroteAs(written.GetUser())
		return err
	})
}

// SetStatus adds a commit status, which takes the place of our last one there.
func (c *Client) SetStatus(ctx context.Context, repo string, status forge.Status) error {
	request := github.RepoStatus{Context: new(forge.StatusName), State: new(string(status.State)), Description: &status.Description}
	if status.URL != "" {
		request.TargetURL = &status.URL
	}
	return c.call(ctx, repo, "a commit status", func(api repoAPI) error {
		_, _, err := api.Repositories.CreateStatus(ctx, api.owner, api.name, status.SHA, request)
		return err
	})
}
