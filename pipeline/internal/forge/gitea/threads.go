package gitea

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	sdk "gitea.dev/sdk"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// Threads returns the state of each thread. The thumbs cost a request for each.
func (c *client) Threads(ctx context.Context, repo string, prs ...int) (forge.Threads, error) {
	p, found := c.on(repo), forge.Threads{States: map[string]forge.ThreadState{}, Listed: map[string]bool{}}
	for _, pr := range prs {
		if err := p.addThreads(ctx, found, pr); fault.Is(err, fault.ForgeNotFound) {
			found.Unread = append(found.Unread, pr)
		} else if err != nil {
			return forge.Threads{}, err
		}
	}
	return found, nil
}

func (p project) addThreads(ctx context.Context, found forge.Threads, pr int) error {
	notes, err := p.notes(ctx, pr)
	if err != nil {
		return err
	}
	for _, n := range notes {
		if found.Listed[idText(n.ID)] = true; n.first != n {
			continue
		}
		state, err := p.thumbs(ctx, n)
		if err != nil {
			return err
		}
		if resolver := n.resolver(notes); resolver != nil {
			// Whoever opens a pull request can resolve its threads, a stranger too.
			if state.Resolved, err = p.heeds(ctx, resolver); err != nil {
				return err
			}
		}
		found.States[idText(n.ID)] = state
	}
	return nil
}

// resolver returns who resolved the thread that a note begins. Gitea marks only the first note
// in a box of its page. A box holds one review's notes in one place, so a thread can have several.
func (n *note) resolver(notes []*note) *sdk.User {
	for _, other := range notes {
		if other.Resolver != nil && (other.first == n || other.review == n.review && other.place() == n.place()) {
			return other.Resolver
		}
	}
	return nil
}

func (p project) thumbs(ctx context.Context, n *note) (state forge.ThreadState, _ error) {
	reactions, resp, err := p.api.Issues.GetIssueCommentReactions(ctx, p.owner, p.name, n.ID)
	if err != nil {
		return state, p.fault(ctx, resp, err, "the reactions to a review comment")
	}
	thumbs := map[string]*[]string{"+1": &state.Up, "-1": &state.Down}
	for _, reaction := range reactions {
		logins := thumbs[orZero(reaction).Reaction]
		if logins == nil || reaction.User == nil {
			continue
		}
		if ok, err := p.heeds(ctx, reaction.User); err != nil {
			return state, err
		} else if ok {
			*logins = append(*logins, author(reaction.User).Login)
		}
	}
	return state, nil
}

func (p project) heeds(ctx context.Context, user *sdk.User) (bool, error) {
	if p.site.TrustStrangers {
		return true, nil
	}
	trust, err := p.trust(ctx, author(user).Login)
	return trust > forge.Stranger, err
}

// Deleted returns those of the ids that Gitea no longer knows.
func (c *client) Deleted(ctx context.Context, repo string, pr int, ids []string) (deleted []string, _ error) {
	p := c.on(repo)
	notes, err := p.notes(ctx, pr)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		number, err := strconv.ParseInt(id, 10, 64)
		if err != nil || slices.ContainsFunc(notes, func(n *note) bool { return n.ID == number }) {
			continue
		}
		// A list that changes while it is paged can skip a comment that exists.
		switch _, resp, err := p.api.Issues.GetIssueComment(ctx, p.owner, p.name, number); {
		case statusOf(resp) == http.StatusNotFound:
			deleted = append(deleted, id)
		case statusOf(resp) == http.StatusNoContent: // this is all that Gitea says of an inline comment
		case err != nil:
			return nil, p.fault(ctx, resp, err, "a review comment")
		}
	}
	return deleted, nil
}
