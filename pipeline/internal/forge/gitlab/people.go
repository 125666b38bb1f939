package gitlab

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// user is an account. Only the answer about one account says whether it is a bot.
type user struct {
	ID       int64
	Username string
	Bot      bool
}

// tokenUser matches the accounts that GitLab makes for project and group tokens, and for service accounts.
var tokenUser = regexp.MustCompile(`^((project|group)_\d+_bot|service_account_)`)

// author is what the user's name alone tells.
func (u user) author() forge.Author {
	return forge.Author{Login: scrub.Valid(u.Username), Bot: u.Bot || tokenUser.MatchString(u.Username)}
}

// Probe tries the token, and returns its user.
func (c *Client) Probe(ctx context.Context) (login string, err error) {
	me, err := c.askWhoAmI(ctx)
	return me.Username, err
}

func (c *Client) askWhoAmI(ctx context.Context) (user, error) {
	return call(ctx, c, "the token's account", get[user](c, "user", nil))
}

func (c *Client) whoAmI(ctx context.Context) (user, error) {
	return c.accounts.Ask("", func() (user, error) { return c.askWhoAmI(ctx) })
}

// undisclosed reports whether GitLab has no such thing, or will never show it to us.
// A token that has expired is another matter: it must not make strangers of everyone.
func (c *Client) undisclosed(err error) bool {
	return absent(err) || gitlab.HasStatusCode(err, http.StatusForbidden) ||
		c.site.Credential == "" && gitlab.HasStatusCode(err, http.StatusUnauthorized)
}

// named returns the account with that login, which has no ID if there is none.
func (c *Client) named(ctx context.Context, login string) (user, error) {
	if login == "" {
		return user{}, nil // GitLab would list everyone
	}
	found, err := call(ctx, c, "an account", get[[]user](c, "users", gitlab.ListUsersOptions{Username: &login}))
	if len(found) == 1 && strings.EqualFold(found[0].Username, login) {
		return found[0], nil
	}
	if c.undisclosed(err) {
		err = nil
	}
	return user{Username: login}, err
}

func (c *Client) isBot(ctx context.Context, who user) (bool, error) {
	if who.author().Bot || who.ID == 0 {
		return who.author().Bot, nil
	}
	account, err := c.accounts.Ask(id(who.ID), func() (user, error) {
		account, err := call(ctx, c, "an account", get[user](c, "users/"+id(who.ID), nil))
		if c.undisclosed(err) {
			err = nil
		}
		return account, err
	})
	return account.Bot, err
}

// role is the highest that someone has in the project, be it through a group.
func (c *Client) role(ctx context.Context, name string, who user) (gitlab.AccessLevelValue, error) {
	if who.ID == 0 {
		return gitlab.NoPermissions, nil
	}
	type membership struct {
		Level      gitlab.AccessLevelValue `json:"access_level"`
		Membership string                  `json:"membership_state"`
	}
	m, err := call(ctx, c, "the members of "+name, get[membership](c, projectRoute(name)+"/members/all/"+id(who.ID), nil))
	if c.undisclosed(err) || m.Membership == "awaiting" {
		return gitlab.NoPermissions, nil
	}
	return m.Level, err
}

// CanWrite reports whether someone is at least a Developer, as of now.
func (c *Client) CanWrite(ctx context.Context, name string, who forge.Author) (bool, error) {
	account, err := c.named(ctx, who.Login)
	if err != nil {
		return false, err
	}
	role, err := c.role(ctx, name, account)
	return role >= gitlab.DeveloperPermissions, err
}

// author asks about someone who wrote, resolved or reacted, as none of those carries a role.
// A webhook gives only a login, so the user may have no ID.
func (c *Client) author(ctx context.Context, name string, who user) (forge.Author, error) {
	return c.authors.Ask(name+" "+who.Username, func() (author forge.Author, err error) {
		if who.ID == 0 {
			if who, err = c.named(ctx, who.Username); err != nil {
				return author, err
			}
		}
		// Every token's user has a role, which does not make its comments the team's.
		author = who.author()
		if author.Bot, err = c.isBot(ctx, who); err != nil || author.Bot || who.ID == 0 {
			return author, err
		}
		author.Trust, err = c.trust(ctx, name, who)
		return author, err
	})
}

func (c *Client) trust(ctx context.Context, name string, who user) (forge.Trust, error) {
	switch role, err := c.role(ctx, name, who); {
	case err != nil:
		return forge.Stranger, err
	case role >= gitlab.OwnerPermissions:
		return forge.Owner, nil
	case role >= gitlab.GuestPermissions:
		return forge.Member, nil
	}
	p, err := c.project(ctx, name)
	if err != nil {
		return forge.Stranger, err
	}
	// Whoever wrote in a private project was a member then. An internal one is open to anyone who signs up.
	if p.Visibility == "private" {
		return forge.Contributor, nil
	}
	merged, err := call(ctx, c, "the merge requests of "+name, c.listPulls(name, gitlab.ListProjectMergeRequestsOptions{
		ListOptions: gitlab.ListOptions{PerPage: 1}, State: new("merged"), AuthorID: &who.ID,
	}))
	if len(merged) > 0 {
		return forge.Contributor, err
	}
	return forge.Stranger, err
}

// Complete asks about an author who seems a stranger. Code is never missing, as no webhook gives an inline comment.
func (c *Client) Complete(ctx context.Context, name string, comment forge.Comment) (forge.Comment, error) {
	if comment.Unreadable != nil || comment.Author.Trust != forge.Stranger {
		return comment, nil
	}
	author, err := c.author(ctx, name, user{Username: comment.Author.Login})
	if err == nil {
		comment.Author = author
	}
	return comment, err
}
