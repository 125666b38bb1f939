package github

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

func isBot(user *github.User) bool {
	return user.GetType() == "Bot" || strings.HasSuffix(user.GetLogin(), "[bot]")
}

// trust reads an author_association. GitHub always gives one, so a server that
// gives none does not tell strangers apart, and nobody counts as one there.
func trust(association string) forge.Trust {
	switch association {
	case "OWNER":
		return forge.Owner
	case "MEMBER", "COLLABORATOR":
		return forge.Member
	case "CONTRIBUTOR", "":
		return forge.Contributor
	}
	return forge.Stranger
}

// identity is the account under which our comments appear.
type identity struct {
	// login is empty where GitHub would not say.
	login string
	// integration is set for an App's or a workflow's token, whose account is a bot.
	integration bool
}

// wrote reports whether a comment's author is us. Without a login, it settles
// for an author that no stranger can be: only a repo's admins can add a bot.
func (id identity) wrote(user *github.User, association string) bool {
	switch {
	case association == "" && (id.login == "" || user.GetLogin() == ""):
		// GitHub always gives an association. This server leaves only the marker to go by.
		return true
	case id.login != "" && id.integration:
		// GraphQL may give a bot's name without its suffix.
		return isBot(user) && strings.EqualFold(strings.TrimSuffix(user.GetLogin(), "[bot]"), strings.TrimSuffix(id.login, "[bot]"))
	case id.login != "":
		return strings.EqualFold(user.GetLogin(), id.login)
	}
	return isBot(user) || !id.integration && trust(association) >= forge.Member
}

func (c *Client) whoAmI(ctx context.Context, repo string) (identity, error) {
	c.mu.Lock()
	known := c.identity
	c.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	id, err := c.askWhoAmI(ctx, repo)
	if err == nil {
		c.mu.Lock()
		c.identity = &id
		c.mu.Unlock()
	}
	return id, err
}

func (c *Client) askWhoAmI(ctx context.Context, repo string) (id identity, err error) {
	if c.options.AppID != 0 {
		var app *github.App
		app, _, err = c.direct.Apps.Get(ctx, "")
		id = identity{login: app.GetSlug(), integration: true}
	} else {
		var user *github.User
		user, _, err = c.direct.Users.Get(ctx, "")
		id = identity{login: user.GetLogin(), integration: statusOf(err) == http.StatusForbidden}
	}
	if err = c.classify(ctx, err, "our own account"); !unoffered(err) || statusOf(err) == http.StatusUnauthorized {
		return id, err
	}
	var answer struct{ Viewer struct{ Login string } }
	_, err = c.graphQL(ctx, repo, "our own account", viewerQuery, nil, &answer)
	if fault.Is(err, fault.ForgeRateLimited) {
		return id, nil // GraphQL has a limit of its own, and posting can do without the login
	}
	id.login = answer.Viewer.Login
	return id, err
}

// wroteAs learns our login, if GitHub would not say, from a write of ours.
func (c *Client) wroteAs(user *github.User) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.identity != nil && c.identity.login == "" && user.GetLogin() != "" {
		c.identity = &identity{login: user.GetLogin()}
	}
}

// CanWrite reports whether someone may push to the repo. Their association with
// it is not enough, as members and collaborators may be allowed only to read.
func (c *Client) CanWrite(ctx context.Context, repo string, who forge.Author) (bool, error) {
	level, err := c.permission(ctx, repo, who.Login)
	switch {
	case statusOf(err) == http.StatusNotFound: // GitHub answers for every account, so this server lacks the route
		return who.Trust >= forge.Member, nil
	case unoffered(err):
		return who.Trust == forge.Owner, nil
	}
	return writes(level), err
}

func writes(level *github.RepositoryPermissionLevel) bool {
	return slices.Contains([]string{"admin", "maintain", "write"}, level.GetPermission())
}

func (c *Client) permission(ctx context.Context, repo, login string) (level *github.RepositoryPermissionLevel, err error) {
	err = c.call(ctx, repo, "the collaborators", func(api repoAPI) error {
		level, _, err = api.Repositories.GetPermissionLevel(ctx, api.owner, api.name, login)
		return err
	})
	return level, err
}

// recall returns a fact that GitHub gave lately, or else asks. What GitHub will not say is false.
func (c *Client) recall(key string, ask func() (bool, error)) (bool, error) {
	return c.facts.Ask(key, func() (bool, error) {
		holds, err := ask()
		if unoffered(err) {
			err = nil
		}
		return holds, err
	})
}

// isInsider reports whether someone was let into a private repo, or was given a
// part in a public one. An association cannot tell: reactions carry none, and a
// member whose membership is private is NONE to a token that may not read members.
func (c *Client) isInsider(ctx context.Context, repo, login string) (bool, error) {
	private, err := c.recall("private "+repo, func() (bool, error) {
		found, err := c.Repository(ctx, repo)
		return found.Private, err
	})
	if _, hidden := c.facts.Known("hidden roles " + repo); private || err != nil || login == "" || hidden {
		return private, err
	}
	return c.recall("role "+repo+" "+login, func() (bool, error) {
		level, err := c.permission(ctx, repo, login)
		if unoffered(err) && fault.Is(err, fault.ForgeAuth) {
			c.facts.Note("hidden roles "+repo, true) // asking about the next person would only spend the rate limit
		}
		return writes(level) || level.GetRoleName() == "triage", err
	})
}

// Probe tries the credentials with one read, and returns whom they stand for.
// That is "" for a workflow's or an installation's token, which has no account.
func (c *Client) Probe(ctx context.Context) (login string, err error) {
	if c.options.AppID != 0 {
		app, _, err := c.direct.Apps.Get(ctx, "")
		return app.GetSlug(), c.classify(ctx, err, "the App")
	}
	user, _, err := c.direct.Users.Get(ctx, "")
	typed := c.classify(ctx, err, "the token's account")
	if statusOf(err) == http.StatusForbidden && fault.Is(typed, fault.ForgeAuth) {
		return "", nil
	}
	return user.GetLogin(), typed
}
