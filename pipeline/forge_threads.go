package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

// refreshThreads reads which of a pull request's remembered threads are resolved,
// and their thumbs. The lease keeps an earlier reading from overwriting a later.
func (p *Pipeline) refreshThreads(ctx context.Context, client *forge.Client, repo store.Repo, pr int) error {
	if raised, err := p.store.PullOccurrences(ctx, repo, pr); err != nil || len(raised) == 0 {
		return err
	}
	return p.store.Hold(ctx, repo, fmt.Sprintf("threads:%d", pr), func(ctx context.Context, fence store.Fence) error {
		threads, err := client.Threads(ctx, repo.Name, pr)
		if err != nil || len(threads.States) == 0 {
			return err
		}
		return p.store.Write(ctx, fence, func(tx *store.Tx) error {
			_, err := memory.LearnStates(ctx, tx, threads.States)
			return err
		})
	})
}

// relistComments catches up with one pull request's inline comments, for a forge that does not say which has changed.
func (p *Pipeline) relistComments(ctx context.Context, client *forge.Client, repo store.Repo, e forge.Event) error {
	pull, err := client.PullRequest(ctx, repo.Name, e.PR)
	if err != nil {
		return err
	}
	comments, err := client.PullComments(ctx, repo.Name, e.PR)
	if err != nil {
		return err
	}
	// A review remembers its own findings, and may be about to.
	comments = slices.DeleteFunc(comments, func(c forge.Comment) bool { return c.Marked })
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		inline := slices.ContainsFunc(comments, func(c forge.Comment) bool { return c.ID == e.CommentID })
		if said := forge.Said(e.Comment); said.Kind != "" && !inline {
			if _, err := p.queueEvent(ctx, tx, said.Key(), said); err != nil {
				return err
			}
		}
		return p.learnNow(ctx, tx, comments)
	})
	if err != nil {
		return err
	}
	return p.revisitThreads(ctx, client, repo, []forge.PullRequest{pull}, 1)
}

// revisitThreads catches up with the thumbs, resolutions and deletions on the
// first pull requests of the list that have remembered comments, up to the limit.
// Few of them have any news, so it looks at all at once and then reads only those.
func (p *Pipeline) revisitThreads(ctx context.Context, client *forge.Client, repo store.Repo, pulls []forge.PullRequest, limit int) error {
	ctx = forge.Leaving(ctx, forge.ForReviews)
	remembered := map[int][]string{}
	for _, pr := range pulls {
		ids, err := p.store.PullCommentIDs(ctx, repo, pr.Number, pr.URL)
		if err != nil {
			return err
		}
		for _, id := range ids {
			remembered[pr.Number] = append(remembered[pr.Number], strconv.FormatInt(id, 10))
		}
		if len(remembered) == limit {
			break
		}
	}
	numbers := slices.Sorted(maps.Keys(remembered))
	seen, err := client.Threads(ctx, repo.Name, numbers...)
	if err != nil {
		return err
	}
	for _, pr := range numbers {
		if err := p.forgetDeleted(ctx, client, repo, pr, remembered[pr], seen); err != nil {
			return err
		}
		stale, err := p.differs(ctx, repo, remembered[pr], seen)
		if stale {
			err = p.refreshThreads(ctx, client, repo, pr)
		}
		if err != nil && !fault.Is(err, fault.LeaseHeld) { // if it is held, a delivery is reading them now
			return err
		}
	}
	return nil
}

// forgetDeleted asks about the comments that were not seen, and forgets those that are gone.
func (p *Pipeline) forgetDeleted(ctx context.Context, client *forge.Client, repo store.Repo, pr int, ids []string, seen forge.Threads) error {
	unseen := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return seen.Listed[id] })
	if len(unseen) == 0 {
		return nil
	}
	deleted, err := client.Deleted(ctx, repo.Name, pr, unseen)
	if err != nil {
		return err
	}
	for _, id := range deleted {
		if err := p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error { return memory.Forget(ctx, tx, id) }); err != nil {
			return err
		}
	}
	return nil
}

// differs reports whether any of the threads is stored in another state than was seen.
func (p *Pipeline) differs(ctx context.Context, repo store.Repo, ids []string, seen forge.Threads) (differs bool, err error) {
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		stored, err := tx.Threads(ctx, ids)
		for id, was := range stored {
			is, ok := seen.States[id]
			differs = differs || ok && (is.Resolved != was.Resolved || len(is.Up) != was.ThumbsUp || len(is.Down) != was.ThumbsDown)
		}
		return err
	})
	return differs && err == nil, err
}
