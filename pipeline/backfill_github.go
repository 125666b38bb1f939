package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

// clockSlack allows for our clock running ahead of GitHub's.
const clockSlack = 10 * time.Minute

type githubCursor struct {
	Import  int64     `json:"import"`
	Since   time.Time `json:"since"`
	Started time.Time `json:"started"`
	Page    string    `json:"page"`
	// Newest is the latest change among the comments read.
	Newest time.Time `json:"newest"`
	// Read is set after the last page. PR then walks the pull requests.
	Read bool `json:"read"`
	PR   int  `json:"pr"`
}

// githubImport reads a repo's comments a page at a time, and then asks how the
// threads on each of their pull requests stand.
type githubImport struct {
	*backfillRun
	pulls []int // still to ask about in this slice
}

func (g *githubImport) step(ctx context.Context) error {
	client, err := g.forge()
	switch at := &g.cursor.GitHub; {
	case err != nil:
		return err
	case at.Import == 0:
		return g.begin(ctx, at)
	case !at.Read:
		return g.readPage(ctx, client, at)
	default:
		return g.readPull(ctx, client, at)
	}
}

// resumeBackfill wakes the repo's work that waits out a rate limit, and returns
// the backfill among it, or 0. A new one would spend the limit on the same
// pages again, and whoever asks may have set a token since.
func (p *Pipeline) resumeBackfill(ctx context.Context, tx *store.Tx) (id int64, err error) {
	woken, err := tx.WakeTasks(ctx, fault.ForgeRateLimited)
	if err != nil {
		return 0, err
	}
	for _, task := range woken {
		if err := p.enqueue(ctx, tx, Stage(task.Kind), task.ID); err != nil {
			return 0, err
		}
		if task.Kind == string(StageBackfill) {
			id = task.ID
		}
	}
	return id, nil
}

// importSettings changes when comments that were skipped might now be wanted.
func (p *Pipeline) importSettings() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %t %q", history.Revision, p.cfg.GitHub.TrustStrangers, p.cfg.Privacy.Patterns())))
}

func (g *githubImport) begin(ctx context.Context, at *githubCursor) (err error) {
	if !g.params.Full {
		if at.Since, err = g.store.ImportMark(ctx, g.Fence.Repo, g.importSettings()); err != nil {
			return err
		}
	}
	at.Started, at.Newest = time.Now(), at.Since
	return g.commit(ctx, func(tx *store.Tx) (err error) {
		if at.Import, err = tx.BeginImport(ctx); err != nil {
			return err
		}
		return tx.HandOverImport(ctx, at.Import, g.Slice.Task.ID)
	})
}

func (g *githubImport) readPage(ctx context.Context, client *forge.Client, at *githubCursor) error {
	comments, next, err := client.Comments(ctx, g.Fence.Repo.Name, at.Since, at.Page)
	if err != nil {
		return err
	}
	records := g.githubOptions().Comments(comments)
	for _, comment := range comments {
		if comment.UpdatedAt.After(at.Newest) {
			at.Newest = comment.UpdatedAt
		}
	}
	at.Page, at.Read = next, next == ""
	return g.commit(ctx, func(tx *store.Tx) error { return g.importRecords(ctx, tx, at.Import, records) })
}

func (g *githubImport) readPull(ctx context.Context, client *forge.Client, at *githubCursor) (err error) {
	if len(g.pulls) == 0 {
		if g.pulls, err = g.store.ImportedPulls(ctx, g.Fence.Repo, at.Import, at.PR); err != nil {
			return err
		}
	}
	if len(g.pulls) == 0 {
		return g.commit(ctx, func(tx *store.Tx) error { return g.finish(ctx, tx, at) })
	}
	at.PR, g.pulls = g.pulls[0], g.pulls[1:]
	states, err := client.Threads(ctx, g.Fence.Repo.Name, at.PR)
	if err != nil || len(states) == 0 && !g.due() {
		return err
	}
	return g.commit(ctx, func(tx *store.Tx) error {
		changed, err := memory.LearnStates(ctx, tx, states)
		if err != nil {
			return err
		}
		before, err := tx.Tallies(ctx, at.Import, changed)
		if err != nil {
			return err
		}
		results := map[string]string{}
		for _, id := range changed {
			results[id] = memory.Imported
		}
		return g.tally(ctx, tx, at.Import, before, results, nil)
	})
}

// finish marks where the next backfill takes up. That is no later than this
// one began, as a comment on a page already read may have been edited since.
func (g *githubImport) finish(ctx context.Context, tx *store.Tx, at *githubCursor) error {
	since := at.Started.Add(-clockSlack)
	if at.Newest.Before(since) {
		since = at.Newest
	}
	if err := tx.SetImportMark(ctx, g.importSettings(), since); err != nil {
		return err
	}
	return g.endImport(ctx, tx, at.Import)
}
