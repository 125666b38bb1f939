package forge

import (
	"context"
	"net/http"

	"precedent/internal/fault"
)

// Probe tries the credentials with one read, and returns whom they stand for.
// That is "" for a workflow's or an installation's token, which has no account.
func (c *Client) Probe(ctx context.Context) (login string, err error) {
	if c.options.AppID != 0 {
		app, _, err := c.direct.Apps.Get(ctx, "")
		return app.GetSlug(), classify(ctx, err, "the App")
	}
	user, _, err := c.direct.Users.Get(ctx, "")
	typed := classify(ctx, err, "the token's account")
	if statusOf(err) == http.StatusForbidden && fault.Is(typed, fault.ForgeAuth) {
		return "", nil
	}
	return user.GetLogin(), typed
}
