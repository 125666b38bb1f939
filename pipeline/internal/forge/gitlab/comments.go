package gitlab

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

const (
	// A page of comments is kept small, as each thread can cost two files and a rate limit loses the whole page.
	pullsPerPage   = 20
	threadsPerPage = 25
	// touchLag allows for GitLab moving a merge request's time of change at most once a minute.
	touchLag        = 2 * time.Minute
	maxCommentBytes = 256 << 10
)

// cursor is a place in the merge requests by their time of creation. Unlike a page's
// number, it holds while others are changed or deleted. It is stored as JSON.
type cursor struct {
	// All that were created before Created are read, and of those created at that very time, Done.
	Created time.Time `json:"created,omitzero"`
	Done    []int     `json:"done,omitempty"`
	// PR, if set, is read up to and including Thread.
	PR     int   `json:"pr,omitempty"`
	Thread int64 `json:"thread,omitempty"`
}

func (at cursor) passed(p pull) bool {
	return p.CreatedAt.Before(at.Created) || slices.Contains(at.Done, p.IID)
}

func (at cursor) after(p pull) cursor {
	if p.CreatedAt.Equal(at.Created) {
		return cursor{Created: at.Created, Done: append(at.Done, p.IID)}
	}
	return cursor{Created: p.CreatedAt, Done: []int{p.IID}}
}

// Comments returns the inline comments of a few merge requests, as GitLab has no list of a whole project's.
func (c *Client) Comments(ctx context.Context, name string, since time.Time, stored string) (comments []forge.Comment, next string, err error) {
	var at cursor
	_ = json.Unmarshal([]byte(stored), &at) // "" is the start
	pulls, err := c.pullsAfter(ctx, name, since, at)
	if err != nil || len(pulls) == 0 {
		return nil, "", err
	}
	room := threadsPerPage
	for _, p := range pulls {
		threads, err := c.unread(ctx, name, p, since, at)
		if err != nil {
			return nil, "", err
		}
		taken := threads[:min(len(threads), room)]
		some, err := c.decodeAll(ctx, name, p.IID, taken)
		if err != nil {
			return nil, "", err
		}
		comments = append(comments, slices.DeleteFunc(some, func(c forge.Comment) bool { return c.Unreadable == nil && c.UpdatedAt.Before(since) })...)
		if len(taken) < len(threads) {
			at.PR, at.Thread = p.IID, taken[len(taken)-1].first().ID
		} else {
			at = at.after(p)
		}
		if room -= len(taken); room == 0 {
			break
		}
	}
	encoded, err := json.Marshal(at)
	return comments, string(encoded), err
}

// pullsAfter returns the next few merge requests, or none at the end.
func (c *Client) pullsAfter(ctx context.Context, name string, since time.Time, at cursor) (pulls []pull, err error) {
	query := gitlab.ListProjectMergeRequestsOptions{ListOptions: gitlab.ListOptions{PerPage: pullsPerPage}, OrderBy: new("created_at"), Sort: new("asc")}
	if !since.IsZero() {
		query.UpdatedAfter = new(since.Add(-touchLag).UTC())
	}
	if !at.Created.IsZero() {
		query.CreatedAfter = new(at.Created.UTC())
	}
	err = eachPage(ctx, c, "the merge requests of "+name, c.listPulls(name, query), func(page []pull) bool {
		pulls = slices.DeleteFunc(page, at.passed)
		return len(pulls) == 0
	})
	return pulls, err
}

// unread returns the merge request's threads that lie past the cursor and have news.
func (c *Client) unread(ctx context.Context, name string, p pull, since time.Time, at cursor) ([]thread, error) {
	if p.Notes != nil && *p.Notes == 0 {
		return nil, nil
	}
	threads, err := c.threads(ctx, name, p.IID)
	if absent(err) { // it was deleted just now
		return nil, nil
	}
	return slices.DeleteFunc(threads, func(t thread) bool {
		news := slices.ContainsFunc(t.notes, func(n note) bool { return !n.UpdatedAt.Before(since) })
		return !news || p.IID == at.PR && t.first().ID <= at.Thread
	}), err
}

// PullComments returns all of one merge request's inline comments, oldest first.
func (c *Client) PullComments(ctx context.Context, name string, pr int) ([]forge.Comment, error) {
	threads, err := c.threads(ctx, name, pr)
	if err != nil {
		return nil, err
	}
	return c.decodeAll(ctx, name, pr, threads)
}

func (c *Client) decodeAll(ctx context.Context, name string, pr int, threads []thread) (comments []forge.Comment, err error) {
	if len(threads) == 0 {
		return nil, nil
	}
	p, err := c.project(ctx, name)
	if err != nil {
		return nil, err
	}
	var quoting []quote
	for _, t := range threads {
		for _, n := range t.notes {
			comment := c.decode(p, pr, t, n)
			if comment.Unreadable == nil {
				if comment.Author, err = c.author(ctx, name, n.Author); err != nil {
					return nil, err
				}
			}
			wanted := comment.Author.Trust > forge.Stranger || c.site.TrustStrangers
			if comment.EndLine > 0 && wanted && !c.site.Withholds(comment.Path) {
				quoting = append(quoting, quote{n, len(comments)})
			}
			comments = append(comments, comment)
		}
	}
	if err := c.addCode(ctx, name, comments, quoting); err != nil {
		return nil, err
	}
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return byID(a.ID, b.ID) })
	return comments, nil
}

// byID orders notes by age, as ids only grow.
func byID(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// decode leaves out the author and the code.
func (c *Client) decode(p project, pr int, t thread, n note) forge.Comment {
	switch {
	case n.odd || t.first().odd || n.ID == 0:
		return forge.Comment{Unreadable: fault.New(fault.InputInvalid, "a field holds the wrong kind of value")}
	case len(n.Body) > maxCommentBytes:
		return forge.Comment{Unreadable: fault.New(fault.InputTooLarge, "the comment is longer than %d KiB", maxCommentBytes>>10)}
	}
	at := t.first().Position
	path := cmp.Or(at.NewPath, at.OldPath)
	if c.site.Withholds(at.OldPath) {
		path = at.OldPath // a rename does not lift the rule
	}
	comment := forge.Comment{
		ID: id(n.ID), ThreadID: t.id(), PR: pr, URL: p.noteURL(pr, n.ID), Path: scrub.Valid(path),
		CreatedAt: n.CreatedAt.UTC(), UpdatedAt: n.UpdatedAt.UTC(),
	}
	comment.SetBody(n.Body)
	if comment.IsReply() {
		return comment
	}
	if _, anchor := at.selected(); at.line() > 0 {
		comment.Line, comment.EndLine = n.lines(anchor)
	}
	// A suggestion can leave its own line as it was, and GitLab then makes no note of the change.
	comment.Outdated = t.outdating != nil || t.applied()
	return comment
}

// Deleted returns those of the ids that are no longer notes on the merge request.
func (c *Client) Deleted(ctx context.Context, name string, pr int, ids []string) (deleted []string, err error) {
	// Every note of a merge request that we cannot see would seem to be gone.
	if _, err := c.pull(ctx, name, pr); err != nil {
		return nil, err
	}
	for _, noteID := range ids {
		number, err := strconv.ParseInt(noteID, 10, 64)
		if err != nil || number <= 0 {
			continue
		}
		_, err = call(ctx, c, "a comment on "+pullName(name, pr), get[note](c, pullRoute(name, pr)+"/notes/"+id(number), nil))
		if absent(err) {
			deleted = append(deleted, noteID)
		} else if err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
