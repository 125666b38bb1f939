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
