package github

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// fullPageEvery is after how many comments a walk that had to take smaller
// pages tries full ones again. Each try that fails costs some ten seconds.
const fullPageEvery = 1000

// Comments returns one page of a repo's inline comments, by ascending id.
func (c *Client) Comments(ctx context.Context, repo string, since time.Time, cursor string) (comments []forge.Comment, next string, err error) {
	// A cursor holds the page's number, a digest of the first comment of the page
	// before, and perhaps the page's size. The digest shows up a server that sends
	// the same page for ever.
	at, before := github.ListOptions{Page: 1, PerPage: pageSize}, ""
	_, _ = fmt.Sscan(cursor, &at.Page, &before, &at.PerPage) // what is missing keeps its default
	if (at.Page-1)*at.PerPage%fullPageEvery == 0 {
		at = resized(at, pageSize)
	}
	query := url.Values{}
	if !since.IsZero() {
		query.Set("since", since.UTC().Format(time.RFC3339))
	}
	var (
		raw  []json.RawMessage
		resp *github.Response
	)
	err = c.call(ctx, repo, "the review comments", func(api repoAPI) error {
		raw, resp, err = onePage(&at, func(at github.ListOptions) (raw []json.RawMessage, _ *github.Response, _ error) {
			query.Set("page", strconv.Itoa(at.Page))
			query.Set("per_page", strconv.Itoa(at.PerPage))
			req, err := api.NewRequest(ctx, http.MethodGet, api.path()+"/pulls/comments?"+query.Encode(), nil)
			if err != nil {
				return nil, nil, err
			}
			resp, err := api.Do(req, &raw)
			return raw, resp, err
		})
		return err
	})
	if err != nil {
		return nil, "", err
	}
	start := fmt.Sprintf("%.8x", sha256.Sum256(slices.Concat(raw[:min(len(raw), 1)]...)))
	switch following := nextPage(resp, at, len(raw)); {
	case following == 0:
	case resp.NextPage == 0 && start == before: // the server does not page at all
	case following <= at.Page:
		return nil, "", fault.New(fault.ForgeRejected, "GitHub's pages of the review comments of %s run in a circle", repo)
	default:
		next = fmt.Sprintf("%d %s %d", following, start, at.PerPage)
	}
	comments, err = c.decodeAll(ctx, repo, raw)
	return comments, next, err
}

// PullComments returns all of one pull request's inline comments.
func (c *Client) PullComments(ctx context.Context, repo string, pr int) ([]forge.Comment, error) {
	listed, err := c.pullComments(ctx, repo, pr)
	if err != nil {
		return nil, err
	}
	raw := make([]json.RawMessage, len(listed))
	for i, comment := range listed {
		if raw[i], err = json.Marshal(comment); err != nil {
			return nil, err
		}
	}
	return c.decodeAll(ctx, repo, raw)
}

func (c *Client) decodeAll(ctx context.Context, repo string, raw []json.RawMessage) (comments []forge.Comment, err error) {
	for _, one := range raw {
		comment, err := c.Complete(ctx, repo, DecodeComment(one))
		if err != nil {
			return nil, err
		}
		comments = append(comments, comment)
	}
	return comments, nil
}

// Complete asks about an author who seems a stranger, and reads the code of a
// comment that came without its hunk.
func (c *Client) Complete(ctx context.Context, repo string, comment forge.Comment) (forge.Comment, error) {
	if comment.Unreadable != nil || c.options.Withholds(comment.Path) {
		return comment, nil
	}
	if comment.Author.Trust == forge.Stranger && !c.options.TrustStrangers {
		// A bot has no role, and gains nothing from the repo being private.
		if comment.Author.Bot {
			return comment, nil
		}
		if insider, err := c.isInsider(ctx, repo, comment.Author.Login); !insider {
			return comment, err
		}
		comment.Author.Trust = forge.Contributor
	}
	if comment.CodeAt == "" {
		return comment, nil
	}
	content, _, err := c.File(ctx, repo, comment.CodeAt, comment.Path)
	if err != nil && !unoffered(err) {
		return comment, err
	}
	comment.SetCode(content)
	return comment, nil
}

func (c *Client) pullComments(ctx context.Context, repo string, pr int) (comments []*github.PullRequestComment, err error) {
	err = c.call(ctx, repo, fmt.Sprintf("the review comments on pull request %d", pr), func(api repoAPI) error {
		comments, err = everyPage(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
			return api.PullRequests.ListComments(ctx, api.owner, api.name, pr, &github.PullRequestListCommentsOptions{ListOptions: page})
		})
		return err
	})
	return comments, err
}

// Deleted returns those of the ids that are no longer comments on the pull request.
func (c *Client) Deleted(ctx context.Context, repo string, pr int, ids []string) (deleted []string, err error) {
	comments, err := c.pullComments(ctx, repo, pr)
	if err != nil {
		return nil, err
	}
	listed := map[int64]bool{}
	for _, comment := range comments {
		listed[comment.GetID()] = true
	}
	for _, id := range ids {
		number, err := strconv.ParseInt(id, 10, 64)
		if err != nil || listed[number] {
			continue
		}
		// A list that changes while it is paged can skip a comment that exists.
		err = c.call(ctx, repo, "a review comment", func(api repoAPI) error {
			_, _, err := api.PullRequests.GetComment(ctx, api.owner, api.name, number)
			return err
		})
		if fault.Is(err, fault.ForgeNotFound) {
			deleted = append(deleted, id)
		} else if err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
