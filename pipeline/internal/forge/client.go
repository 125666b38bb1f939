package forge

import (
	"context"
	"time"

	"precedent/internal/repo"
)

// Client is an adapter with the publisher. A process keeps one for each forge,
// so that all its writes there are spaced.
type Client struct {
	Adapter
	// Patience is the first wait for a write that may have been stored, but does
	// not show yet. The later waits double.
	Patience time.Duration
	writes   pacer
}

// NewClient returns a client that leaves writeInterval between two writes.
func NewClient(adapter Adapter, writeInterval time.Duration) *Client {
	return &Client{Adapter: adapter, Patience: time.Second, writes: pacer{interval: writeInterval}}
}

// Repository gives an id and a name that no repo of another forge can have.
func (c *Client) Repository(ctx context.Context, name string) (Repository, error) {
	found, err := c.Adapter.Repository(ctx, name)
	if err != nil {
		return found, err
	}
	found.ID = wholeID(repo.Forge(name), found.ID)
	// A server that leaves the name out has not changed it.
	if found.Name, err = repo.On(repo.Forge(name), found.Name); err != nil {
		found.Name = name
	}
	return found, nil
}

// wholeID tells apart the repos to which two forges gave one number.
func wholeID(forge, id string) string {
	if forge == "" || id == "" {
		return id
	}
	return forge + ":" + id
}

// Comments is the adapter's, with the authors of commands checked.
func (c *Client) Comments(ctx context.Context, repo string, since time.Time, cursor string) ([]Comment, string, error) {
	comments, next, err := c.Adapter.Comments(ctx, repo, since, cursor)
	if err != nil {
		return nil, "", err
	}
	return comments, next, c.checkCommands(ctx, repo, comments)
}

// PullComments is the adapter's, with the authors of commands checked.
func (c *Client) PullComments(ctx context.Context, repo string, pr int) ([]Comment, error) {
	comments, err := c.Adapter.PullComments(ctx, repo, pr)
	if err != nil {
		return nil, err
	}
	return comments, c.checkCommands(ctx, repo, comments)
}

// Complete is the adapter's, with the author of a command checked.
func (c *Client) Complete(ctx context.Context, repo string, comment Comment) (Comment, error) {
	comment, err := c.Adapter.Complete(ctx, repo, comment)
	if err != nil {
		return comment, err
	}
	one := []Comment{comment}
	err = c.checkCommands(ctx, repo, one)
	return one[0], err
}

// checkCommands sets Obeyed, in place, on the commands of people who may push to the repo.
func (c *Client) checkCommands(ctx context.Context, repo string, comments []Comment) error {
	var writers Memo[bool]
	for i, comment := range comments {
		if _, _, ok := Command(comment.Body); !ok || comment.Marked || comment.Author.Bot {
			continue
		}
		may, err := writers.Ask(comment.Author.Login, func() (bool, error) { return c.CanWrite(ctx, repo, comment.Author) })
		if err != nil {
			return err
		}
		if may {
			comments[i].Author.Obeyed, comments[i].Author.Trust = true, max(comment.Author.Trust, Member)
		}
	}
	return nil
}
