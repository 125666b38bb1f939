package gitlab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"precedent/pipeline/internal/forge"
)

// award is a reaction.
type award struct {
	Name string
	User user
}

// Threads returns the state of each thread, by the id of its first note.
func (c *Client) Threads(ctx context.Context, name string, prs ...int) (forge.Threads, error) {
	found := forge.Threads{States: map[string]forge.ThreadState{}, Listed: map[string]bool{}}
	for _, pr := range prs {
		threads, err := c.threads(ctx, name, pr)
		if absent(err) {
			found.Unread = append(found.Unread, pr)
			continue
		} else if err != nil {
			return forge.Threads{}, err
		}
		awards := make([][]award, len(threads))
		err = inParallel(ctx, len(threads), func(ctx context.Context, i int) (err error) {
			awards[i], err = c.awardsOf(ctx, name, pr, threads[i].first())
			return err
		})
		if err != nil {
			return forge.Threads{}, err
		}
		for i, t := range threads {
			for _, n := range t.notes {
				found.Listed[id(n.ID)] = true
			}
			if found.States[t.id()], err = c.state(ctx, name, t, awards[i]); err != nil {
				return forge.Threads{}, err
			}
		}
	}
	return found, nil
}

// awardsOf costs a request for each note. A reaction moves its note's time of change, so an answer holds until that moves.
func (c *Client) awardsOf(ctx context.Context, name string, pr int, n note) ([]award, error) {
	return c.awards.Ask(fmt.Sprint(n.ID, n.UpdatedAt.UnixMilli()), func() ([]award, error) {
		route := fmt.Sprintf("%s/notes/%d/award_emoji", pullRoute(name, pr), n.ID)
		awards, err := everyPage(ctx, c, "the reactions on "+pullName(name, pr), get[[]award](c, route, fullPages))
		if absent(err) { // the note was deleted just now
			err = nil
		}
		return awards, err
	})
}

// resolvedByPush reports whether the project's setting resolved the thread when its line changed.
// GitLab names the pusher as the resolver. All that tells it from a person's click is that
// the note about the change is written in the same moment.
func (t thread) resolvedByPush() bool {
	const sameMoment = 5 * time.Second
	first := t.first()
	return t.outdating != nil && t.outdating.Author.ID == first.ResolvedBy.ID && t.outdating.CreatedAt.Sub(first.ResolvedAt).Abs() < sameMoment
}

func (c *Client) state(ctx context.Context, name string, t thread, awards []award) (state forge.ThreadState, err error) {
	trusted := func(who user) (bool, error) {
		if c.site.TrustStrangers {
			return true, nil
		}
		author, err := c.author(ctx, name, who)
		return author.Trust > forge.Stranger, err
	}
	resolved := !slices.ContainsFunc(t.notes, func(n note) bool { return !n.Resolved })
	// Whoever opens a merge request can resolve its threads, a stranger too.
	if state.Resolved = t.applied(); !state.Resolved && resolved && !t.resolvedByPush() {
		if state.Resolved, err = trusted(t.first().ResolvedBy); err != nil {
			return state, err
		}
	}
	thumbs := map[string]*[]string{"thumbsup": &state.Up, "thumbsdown": &state.Down}
	for _, a := range awards {
		emoji, _, _ := strings.Cut(a.Name, "_tone")
		logins, login := thumbs[emoji], a.User.author().Login
		if logins == nil || slices.Contains(*logins, login) {
			continue
		}
		if ok, err := trusted(a.User); err != nil {
			return state, err
		} else if ok {
			*logins = append(*logins, login)
		}
	}
	return state, nil
}
