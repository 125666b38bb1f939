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
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// Comments returns one page of a repo's inline comments, by ascending id.
func (c *Client) Comments(ctx context.Context, repo string, since time.Time, page string) (comments []forge.Comment, next string, err error) {
	// A cursor holds the page's number and a digest of the first comment of the
	// page before, which shows up a server that sends the same page for ever.
	digits, before, _ := strings.Cut(page, " ")
	number, _ := strconv.Atoi(digits)
	number = max(number, 1)
	query := url.Values{"per_page": {strconv.Itoa(pageSize)}, "page": {strconv.Itoa(number)}}
	if !since.IsZero() {
		query.Set("since", since.UTC().Format(time.RFC3339))
	}
	var raw []json.RawMessage
	err = c.call(ctx, repo, "the review comments", func(api repoAPI) error {
		req, err := api.NewRequest(ctx, http.MethodGet, "repos/"+repo+"/pulls/comments?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		resp, err := api.Do(req, &raw)
		if err != nil {
			return err
		}
		start := fmt.Sprintf("%.8x", sha256.Sum256(slices.Concat(raw[:min(len(raw), 1)]...)))
		switch following := nextPage(resp, number, len(raw)); {
		case following == 0:
		case resp.NextPage == 0 && start == before: // the server does not page at all
		case following <= number:
			return fault.New(fault.ForgeRejected, "GitHub's pages of the review comments of %s run in a circle", repo)
		default:
			next = fmt.Sprintf("%d %s", following, start)
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	for _, one := range raw {
		comments = append(comments, DecodeComment(one))
	}
	return comments, next, nil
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
