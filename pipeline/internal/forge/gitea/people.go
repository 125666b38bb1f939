package gitea

import (
	"context"
	"net/http"
	"slices"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// actionsID is the account of a workflow's token. Gitea's API marks no other as a bot.
const actionsID = -2

// author knows nothing of trust yet.
func author(user *sdk.User) forge.Author {
	if user == nil {
		return forge.Author{}
	}
	return forge.Author{Login: scrub.Valid(user.UserName), Bot: user.ID == actionsID}
}

func same(a, b *sdk.User) bool { return a != nil && b != nil && a.ID == b.ID }

func includes(users []*sdk.User, login string) bool {
	return slices.ContainsFunc(users, func(user *sdk.User) bool { return user != nil && strings.EqualFold(user.UserName, login) })
}

// Probe tries the token, and returns whom it stands for.
func (c *client) Probe(ctx context.Context) (string, error) {
	user, err := c.askWhoAmI(ctx)
	return author(user).Login, err
}

func (c *client) whoAmI(ctx context.Context) (*sdk.User, error) {
	return c.account.Ask("", func() (*sdk.User, error) { return c.askWhoAmI(ctx) })
}

func (c *client) askWhoAmI(ctx context.Context) (*sdk.User, error) {
	user, resp, err := c.api.Users.GetMyUserInfo(ctx)
	return user, c.site.Fault(ctx, answer(resp), err, "the token's account")
}

// standing is what tells a repo's own people from strangers.
type standing struct {
	private bool
	members []*sdk.User
}

func (p project) trust(ctx context.Context, login string) (forge.Trust, error) {
	s, err := p.standings.Ask(p.repo, func() (s standing, err error) {
		found, err := p.Repository(ctx, p.repo)
		if err != nil {
			return s, err
		}
		members, err := p.assignees(ctx)
		if forge.Refused(err) { // as it is with no token
			err = nil
		}
		return standing{found.Private, members}, err
	})
	switch {
	case err != nil || login == "":
		return forge.Stranger, err
	case strings.EqualFold(login, p.owner):
		return forge.Owner, nil
	case includes(s.members, login):
		return forge.Member, nil
	case s.private:
		return forge.Contributor, nil
	}
	return forge.Stranger, nil
}

// assignees lists all who may push, and also the members of teams that may only read.
func (p project) assignees(ctx context.Context) ([]*sdk.User, error) {
	users, resp, err := p.api.Repositories.GetAssignees(ctx, p.owner, p.name)
	return users, p.fault(ctx, resp, err, "the collaborators")
}

// CanWrite reports whether someone may push to the repo. Gitea has no one answer to that:
// it tells only the repo's admins about another's permission, and leaves teams out of it.
// Where it will not say enough, the answer is no.
func (c *client) CanWrite(ctx context.Context, repo string, who forge.Author) (bool, error) {
	p := c.on(repo)
	assignees, err := p.assignees(ctx)
	if err != nil || !includes(assignees, who.Login) {
		return false, unlessRefused(err)
	}
	teams, resp, err := p.api.Repositories.GetRepoTeams(ctx, p.owner, p.name)
	if statusOf(resp) == http.StatusMethodNotAllowed { // the repo is a person's, and has no teams
		return true, nil
	} else if err != nil {
		return false, unlessRefused(p.fault(ctx, resp, err, "the teams"))
	}
	teams = slices.DeleteFunc(teams, func(team *sdk.Team) bool { return team == nil })
	if !slices.ContainsFunc(teams, func(team *sdk.Team) bool { return !pushes(team) }) {
		return true, nil
	}
	if may, err := p.pushesByTeams(ctx, teams, who.Login); may || err != nil {
		return may, err
	}
	inOrg, resp, err := p.api.Organizations.GetOrgPermissions(ctx, p.owner, who.Login)
	if err == nil && inOrg.IsOwner {
		return true, nil
	} else if err := unlessRefused(p.fault(ctx, resp, err, "the owners")); err != nil {
		return false, err
	}
	own, resp, err := p.api.Repositories.CollaboratorPermission(ctx, p.owner, p.name, who.Login)
	return own != nil && writes(own.Permission), unlessRefused(p.fault(ctx, resp, err, "the collaborators"))
}

// pushesByTeams reports whether an assignee is in a team that may push, or is surely in none
// that may not. We can read only the teams that we are in, unless we own the organisation.
func (p project) pushesByTeams(ctx context.Context, teams []*sdk.Team, login string) (bool, error) {
	mayOnlyRead := false
	for _, team := range teams {
		members, resp, err := everyPage(func(user *sdk.User) int64 { return user.ID }, func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
			return p.api.Organizations.ListTeamMembers(ctx, team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
		})
		if err := unlessRefused(p.fault(ctx, resp, err, "a team")); err != nil {
			return false, err
		}
		if pushes(team) && includes(members, login) {
			return true, nil
		}
		mayOnlyRead = mayOnlyRead || !pushes(team) && (err != nil || includes(members, login))
	}
	return !mayOnlyRead, nil
}

func pushes(team *sdk.Team) bool {
	return team.Permission == sdk.AccessModeOwner || team.Permission == sdk.AccessModeAdmin || writes(sdk.AccessMode(team.UnitsMap["repo.code"]))
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func unlessRefused(err error) error {
	if forge.Refused(err) {
		return nil
	}
	return err
}
