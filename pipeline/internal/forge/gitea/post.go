package gitea

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

// Dialect says that Gitea takes a whole review at once, and has no suggestions.
func (c *client) Dialect() forge.Dialect { return forge.Dialect{Batches: true, Defuse: defuse} }

// OwnInline lists our inline comments, replies included.
func (c *client) OwnInline(ctx context.Context, repo string, pr int) (own []forge.OwnComment, _ error) {
	me, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := c.on(repo).notes(ctx, pr)
	for _, n := range notes {
		if same(n.Reviewer, me) {
			own = append(own, forge.OwnComment{
				ID: idText(n.ID), ThreadID: idText(n.first.ID), URL: scrub.Valid(n.HTMLURL), Author: author(me).Login, Body: n.Body,
			})
		}
	}
	return own, err
}

// OwnConversation lists our comments on the pull request as a whole.
func (c *client) OwnConversation(ctx context.Context, repo string, pr int) (own []forge.OwnComment, _ error) {
	me, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	p := c.on(repo)
	all, resp, err := everyPage(func(c *sdk.Comment) int64 { return c.ID }, func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return p.api.Issues.ListIssueComments(ctx, p.owner, p.name, int64(pr), sdk.ListIssueCommentOptions{ListOptions: page})
	})
	for _, comment := range all {
		if same(comment.Poster, me) {
			own = append(own, ownComment(comment))
		}
	}
	return own, p.fault(ctx, resp, err, fmt.Sprintf("the comments on pull request %d", pr))
}

func ownComment(c *sdk.Comment) forge.OwnComment {
	return forge.OwnComment{ID: idText(c.ID), URL: scrub.Valid(c.HTMLURL), Author: author(c.Poster).Login, Body: c.Body}
}

// PostInline posts the comments as one review, each on its last line.
//
// Gitea takes any line of any file, and reads it at the head as it is now, whatever
// commit it is given. So the places are checked here.
func (c *client) PostInline(ctx context.Context, repo string, pr int, review forge.Review) error {
	p := c.on(repo)
	raw, _, err := c.Diff(ctx, repo, forge.PullRequest{Number: pr})
	if err != nil {
		return err
	}
	if head, err := p.head(ctx, pr); err != nil {
		return err
	} else if head != review.HeadSHA {
		return forge.ErrNoInline
	}
	files, err := diff.Parse(bytes.NewReader(raw))
	if err != nil {
		return forge.ErrNoInline
	}
	request := sdk.CreatePullReviewOptions{Body: review.Body, CommitID: review.HeadSHA}
	for _, d := range review.Drafts {
		if d.Line <= 0 || !d.In(files) {
			return forge.ErrBadAnchor
		}
		comment := sdk.CreatePullReviewComment{Path: d.File, Body: d.Body, NewLineNum: int64(max(d.Line, d.EndLine))}
		if d.Removed {
			comment.OldLineNum, comment.NewLineNum = comment.NewLineNum, 0
		}
		request.Comments = append(request.Comments, comment)
	}
	return p.submit(ctx, pr, request, forge.IsFinding)
}

// submit posts a review. Gitea adds its comments one by one to the account's pending review,
// and then submits all that is in there, so that has to be looked at first.
//
// A person who lends us their token may have drafts there, which are not ours to publish.
// A write of ours that was cut off leaves some of its comments there, which retried names,
// and these would be posted twice. Any others of ours belong to a write that may be under
// way now. They can go out with this one, as that write reads its markers back.
func (p project) submit(ctx context.Context, pr int, request sdk.CreatePullReviewOptions, retried func(body string) bool) error {
	me, err := p.whoAmI(ctx)
	if err != nil {
		return err
	}
	reviews, err := p.reviews(ctx, pr)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("a review on pull request %d", pr)
	for _, review := range reviews {
		if review.State != sdk.ReviewStatePending || !same(review.Reviewer, me) {
			continue
		}
		drafts, err := p.notesOf(ctx, pr, review)
		switch {
		case err != nil:
			return err
		case review.Body != "" || slices.ContainsFunc(drafts, func(n *note) bool { return !forge.HasMarker(n.Body) }):
			return forge.ErrNoInline
		case slices.ContainsFunc(drafts, func(n *note) bool { return retried(n.Body) }):
			if resp, err := p.api.PullRequests.DeletePullReview(ctx, p.owner, p.name, int64(pr), review.ID); err != nil {
				return p.fault(ctx, resp, err, what)
			}
		}
	}
	request.State = sdk.ReviewStateComment
	_, resp, err := p.api.PullRequests.CreatePullReview(ctx, p.owner, p.name, int64(pr), request)
	return p.fault(ctx, resp, err, what)
}

// PostReply adds to an inline thread. A server with no route for that is given a review with
// one comment in the thread's place, which its page of changed files shows in the thread.
func (c *client) PostReply(ctx context.Context, repo string, pr int, threadID, body string) error {
	p := c.on(repo)
	notes, err := p.notes(ctx, pr)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(notes, func(n *note) bool { return idText(n.ID) == threadID })
	if at < 0 {
		return fault.New(fault.ForgeNotFound, "pull request %d of %s has no thread %.20q", pr, repo, threadID)
	}
	first := notes[at]
	_, resp, err := p.api.PullRequests.CreatePullReviewCommentReply(ctx, p.owner, p.name, int64(pr), first.ID, sdk.CreatePullReviewCommentReplyOptions{Body: body})
	if status := statusOf(resp); status != http.StatusNotFound && status != http.StatusMethodNotAllowed {
		return p.fault(ctx, resp, err, fmt.Sprintf("a reply on pull request %d", pr))
	}
	marker, _, _ := strings.Cut(body, "\n")
	err = p.submit(ctx, pr, sdk.CreatePullReviewOptions{Comments: []sdk.CreatePullReviewComment{
		{Path: first.Path, Body: body, NewLineNum: int64(first.LineNum), OldLineNum: int64(first.OldLineNum)},
	}}, func(pending string) bool { return strings.HasPrefix(pending, marker) })
	if errors.Is(err, forge.ErrNoInline) {
		return fault.New(fault.ForgeRejected, "a reply on pull request %d of %s would publish the pending review of the token's user", pr, repo).
			WithHint("submit or delete that review, and give precedent an account of its own").Transient()
	}
	return err
}

// PostSummary edits the comment with that id, or adds one to the conversation.
func (c *client) PostSummary(ctx context.Context, repo string, pr int, id, body string) (forge.OwnComment, error) {
	var (
		p       = c.on(repo)
		written *sdk.Comment
		resp    *sdk.Response
		err     error
	)
	if number, none := strconv.ParseInt(id, 10, 64); none != nil {
		written, resp, err = p.api.Issues.CreateIssueComment(ctx, p.owner, p.name, int64(pr), sdk.CreateIssueCommentOption{Body: body})
	} else {
		written, resp, err = p.api.Issues.EditIssueComment(ctx, p.owner, p.name, number, sdk.EditIssueCommentOption{Body: body})
	}
	if err != nil {
		return forge.OwnComment{}, p.fault(ctx, resp, err, fmt.Sprintf("the summary on pull request %d", pr))
	}
	return ownComment(written), nil
}

// SetStatus adds a commit status, which takes the place of our last one there.
func (c *client) SetStatus(ctx context.Context, repo string, status forge.Status) error {
	p := c.on(repo)
	_, resp, err := p.api.Repositories.CreateStatus(ctx, p.owner, p.name, status.SHA, sdk.CreateStatusOption{
		Context: forge.StatusName, State: sdk.StatusState(status.State), Description: status.Description, TargetURL: status.URL,
	})
	return p.fault(ctx, resp, err, "a commit status")
}
