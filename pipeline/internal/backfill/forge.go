package backfill

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"precedent/internal/config"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

const (
	// clockSlack allows for our clock running ahead of the forge's.
	clockSlack   = 10 * time.Minute
	pullsPerStep = 20
)

type forgeCursor struct {
	Import  int64     `json:"import"`
	Since   time.Time `json:"since"`
	Started time.Time `json:"started"`
	Page    string    `json:"page"`
	// Newest is the latest change among the comments read.
	Newest time.Time `json:"newest"`
	// Settings are those under which the first page was read.
	Settings string `json:"settings"`
	// Read is set after the last page, and Embedded once those threads can be
	// recalled. PR then walks the pull requests.
	Read     bool `json:"read"`
	Embedded bool `json:"embedded"`
	PR       int  `json:"pr"`
	// Settled is the last pull request whose final diff was tried.
	Settled int `json:"settled"`
}

// forgeImport reads a repo's comments a page at a time, and then asks how the
// threads on each of their pull requests stand. That can take long, so it
// embeds in between.
type forgeImport struct {
	*run
	pulls []int // still to ask about in this slice
}

func (g *forgeImport) step(ctx context.Context) error {
	client, err := g.Forge(g.Fence.Repo.Name)
	if err != nil {
		return err
	}
	switch at := &g.cursor.Forge; {
	case at.Import == 0:
		return g.begin(ctx, at)
	case !at.Read:
		return g.readPage(forge.Leaving(ctx, forge.ForReviews), client, at)
	case !at.Embedded:
		return g.embedFirst(ctx, at)
	default:
		return g.readPulls(forge.Leaving(ctx, forge.ForReviews), client, at)
	}
}

// ForgeOptions says which of the comments that the forge itself hands us are left out.
func ForgeOptions(cfg *config.Config, repo string) history.Options {
	f, _ := cfg.ForgeOf(repo) // a forge that is not set up trusts nobody
	return history.Options{Withholds: cfg.Privacy.Withholds, SkipStrangers: !f.TrustStrangers}
}

// forgeRevision changes when a forge's comments that were skipped might now be
// kept. Unlike history.Revision it is no part of admission, whose evidence is
// measured on files.
const forgeRevision = "forge-2"

// importSettings changes when comments that were skipped might now be wanted.
func (im *Importer) importSettings(repo string) string {
	trusting := !ForgeOptions(im.Config, repo).SkipStrangers
	settings := fmt.Appendf(nil, "%s %s %t %q", history.Revision, forgeRevision, trusting, im.Config.Privacy.Patterns())
	return fmt.Sprintf("%x", sha256.Sum256(settings))
}

func (g *forgeImport) begin(ctx context.Context, at *forgeCursor) (err error) {
	at.Settings = g.importSettings(g.Fence.Repo.Name)
	if !g.params.Full {
		if at.Since, err = g.Store.ImportMark(ctx, g.Fence.Repo, at.Settings); err != nil {
			return err
		}
	}
	at.Started, at.Newest = time.Now(), at.Since
	return g.commit(ctx, func(tx *store.Tx) (err error) {
		if at.Import, err = tx.BeginImport(ctx); err != nil {
			return err
		}
		return tx.HandOverImport(ctx, at.Import, g.Task.ID)
	})
}

func (g *forgeImport) readPage(ctx context.Context, client forge.History, at *forgeCursor) error {
	comments, next, err := client.Comments(ctx, g.Fence.Repo.Name, at.Since, at.Page)
	if err != nil {
		return err
	}
	records := ForgeOptions(g.Config, g.Fence.Repo.Name).Comments(comments)
	for _, comment := range comments {
		if comment.UpdatedAt.After(at.Newest) {
			at.Newest = comment.UpdatedAt
		}
	}
	at.Page, at.Read = next, next == ""
	return g.commit(ctx, func(tx *store.Tx) error { return g.importRecords(ctx, tx, at.Import, records) })
}

func (g *forgeImport) embedFirst(ctx context.Context, at *forgeCursor) (err error) {
	if at.Embedded, err = g.embedSoFar(ctx); !at.Embedded {
		return err
	}
	return g.commit(ctx, func(*store.Tx) error { return nil })
}

func (g *forgeImport) readPulls(ctx context.Context, client forge.History, at *forgeCursor) (err error) {
	if len(g.pulls) == 0 {
		if g.pulls, err = g.Store.ImportedPulls(ctx, g.Fence.Repo, at.Import, at.PR); err != nil {
			return err
		}
	}
	if len(g.pulls) == 0 {
		return g.commit(ctx, func(tx *store.Tx) error { return g.finish(ctx, tx, at) })
	}
	batch := g.pulls[:min(len(g.pulls), pullsPerStep)]
	threads, err := client.Threads(ctx, g.Fence.Repo.Name, batch...)
	if err != nil {
		return err
	}
	at.PR, g.pulls = batch[len(batch)-1], g.pulls[len(batch):]
	g.result.UnreadPulls += len(threads.Unread)
	return g.commit(ctx, func(tx *store.Tx) error {
		changed, err := memory.LearnStates(ctx, tx, threads.States)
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

// finish records from when the next backfill reads. That is no later than this
// one began, as a comment on a page already read may have been edited since.
func (g *forgeImport) finish(ctx context.Context, tx *store.Tx, at *forgeCursor) error {
	since := at.Started.Add(-clockSlack)
	if at.Newest.Before(since) {
		since = at.Newest
	}
	if err := tx.SetImportMark(ctx, at.Settings, since); err != nil {
		return err
	}
	return g.endImport(ctx, tx, at.Import)
}
