package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// Dialect says that GitLab takes one comment at a time. Its drafts would batch
// them, but publishing those publishes all that the token's user has pending.
func (c *Client) Dialect() forge.Dialect {
	return forge.Dialect{Defuse: defuse, Suggestion: func(lines int) string {
		if lines-1 > maxSuggestionReach {
			return ""
		}
		return fmt.Sprintf("suggestion:-%d+0", lines-1) // a comment is anchored at its last line
	}}
}

// OwnInline lists our notes in the threads on the diff.
func (c *Client) OwnInline(ctx context.Context, name string, pr int) (own []forge.OwnComment, err error) {
	me, p, err := c.usIn(ctx, name)
	if err != nil {
		return nil, err
	}
	threads, err := c.threads(ctx, name, pr)
	for _, t := range threads {
		for _, n := range t.notes {
			if n.Author.ID == me.ID {
				ours := n.own(p, pr)
				ours.ThreadID = t.id()
				own = append(own, ours)
			}
		}
	}
	slices.SortFunc(own, func(a, b forge.OwnComment) int { return byID(a.ID, b.ID) })
	return own, err
}

// OwnConversation lists our other notes.
func (c *Client) OwnConversation(ctx context.Context, name string, pr int) (own []forge.OwnComment, err error) {
	me, p, err := c.usIn(ctx, name)
	if err != nil {
		return nil, err
	}
	query := gitlab.ListOptions{PerPage: pageSize, OrderBy: "created_at", Sort: "asc"}
	notes, err := everyPage(ctx, c, "the comments on "+pullName(name, pr), get[[]note](c, pullRoute(name, pr)+"/notes", query))
	for _, n := range notes {
		if n.Author.ID == me.ID && n.Type != diffNote && n.public() {
			own = append(own, n.own(p, pr))
		}
	}
	return own, err
}

func (c *Client) usIn(ctx context.Context, name string) (me user, p project, err error) {
	if me, err = c.whoAmI(ctx); err == nil {
		p, err = c.project(ctx, name)
	}
	return me, p, err
}

// PostInline starts a thread on the diff.
func (c *Client) PostInline(ctx context.Context, name string, pr int, review forge.Review) error {
	if len(review.Drafts) != 1 {
		return fmt.Errorf("GitLab takes one comment at a time, and was given %d", len(review.Drafts))
	}
	draft := review.Drafts[0]
	at, err := c.place(ctx, name, pr, review.HeadSHA, draft.Inline)
	if err != nil {
		return err
	}
	p, err := c.freshProject(ctx, name)
	if err != nil {
		return err
	}
	_, err = call(ctx, c, "a comment on "+pullName(name, pr), func(options ...option) (*gitlab.Discussion, *gitlab.Response, error) {
		return c.api.Discussions.CreateMergeRequestDiscussion(p.ID, int64(pr), &gitlab.CreateMergeRequestDiscussionOptions{Body: &draft.Body, Position: at}, options...)
	})
	if gitlab.HasStatusCode(err, http.StatusBadRequest) {
		return forge.ErrBadAnchor
	}
	return err
}

// PostSummary edits the note with that id, or adds one. It is no thread, which could block a merge until it is resolved.
func (c *Client) PostSummary(ctx context.Context, name string, pr int, noteID, body string) (forge.OwnComment, error) {
	p, err := c.freshProject(ctx, name)
	if err != nil {
		return forge.OwnComment{}, err
	}
	written, err := call(ctx, c, "the summary on "+pullName(name, pr), func(options ...option) (*gitlab.Note, *gitlab.Response, error) {
		if number, err := strconv.ParseInt(noteID, 10, 64); err == nil {
			return c.api.Notes.UpdateMergeRequestNote(p.ID, int64(pr), number, &gitlab.UpdateMergeRequestNoteOptions{Body: &body}, options...)
		}
		return c.api.Notes.CreateMergeRequestNote(p.ID, int64(pr), &gitlab.CreateMergeRequestNoteOptions{Body: &body}, options...)
	})
	if err != nil {
		return forge.OwnComment{}, err
	}
	return note{ID: written.ID, Author: user{Username: written.Author.Username}, Body: written.Body}.own(p, pr), nil
}

// PostReply adds to the thread that begins with that note.
func (c *Client) PostReply(ctx context.Context, name string, pr int, threadID, body string) error {
	threads, err := c.threads(ctx, name, pr)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(threads, func(t thread) bool { return t.id() == threadID })
	if i < 0 {
		return fault.New(fault.ForgeNotFound, "%s has no thread that begins with comment %.20s", pullName(name, pr), threadID)
	}
	p, err := c.freshProject(ctx, name)
	if err != nil {
		return err
	}
	_, err = call(ctx, c, "a reply on "+pullName(name, pr), func(options ...option) (*gitlab.Note, *gitlab.Response, error) {
		return c.api.Discussions.AddMergeRequestDiscussionNote(p.ID, int64(pr), threads[i].discussion, &gitlab.AddMergeRequestDiscussionNoteOptions{Body: &body}, options...)
	})
	return err
}
