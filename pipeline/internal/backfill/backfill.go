// Package backfill imports review history from a file or a forge, and
// estimates what an import would cost.
package backfill

import (
	"context"
	"io"
	"slices"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/rules"
	"precedent/pipeline/internal/slice"
	"precedent/pipeline/internal/vectors"
	"precedent/store"
)

// Importer runs backfills.
type Importer struct {
	Config  *config.Config
	Store   *store.Store
	Models  *models.Models
	Vectors vectors.Writer
	Book    rules.Book
	// Repo returns the named repo, ready to be imported into.
	Repo func(ctx context.Context, name string) (store.Repo, error)
	// Forge is called only when the forge is needed, as it reads credentials.
	Forge func(repo string) (*forge.Client, error)
}

// Request asks for a repo's history from its forge, or for a file's.
type Request struct {
	// Repo is optional with From, whose records may name their own.
	Repo string
	// Full reads all of the forge's history again, and lets in what was purged or forgotten.
	Full bool

	// From is a history file in any format. The fields below apply only to it.
	From io.Reader
	// Checkout is the folder from which to read code that an analyser's result only points at.
	Checkout string
	// Dates is "dmy" or "mdy", for a file that does not show the order of 01/02/2024.
	Dates string
	// Progress, if set, is told how many records have been read.
	Progress func(records int)
}

// Params is what a task stores of its request.
type Params struct {
	// Import holds a staged file. It is 0 for a backfill from a forge.
	Import int64             `json:"import,omitempty"`
	Dates  history.DateOrder `json:"dates,omitempty"`
	// Narrow leaves out the records that name another repo.
	Narrow bool `json:"narrow,omitempty"`
	Full   bool `json:"full,omitempty"`
}

// cursor is where a task resumes. Tasks store it, so its JSON names never change.
type cursor struct {
	Position int64       `json:"position"` // of the last staged record that was stored
	Forge    forgeCursor `json:"github,omitzero"`
	// Imported is set once the records are stored.
	Imported  bool  `json:"imported"`
	FindingID int64 `json:"finding_id"`
	// Patterns are those of imported rules that are yet to be backtested.
	Patterns []heldPattern `json:"patterns,omitempty"`
}

// run is one slice of a backfill.
type run struct {
	*Importer
	slice.Slice
	params Params
	cursor cursor
	result Result
}

// commit runs fn, and saves the cursor and the counts that it leaves. If that
// fails the slice must end, as they are then ahead of the database.
func (b *run) commit(ctx context.Context, fn func(*store.Tx) error) error {
	return b.Store.Write(ctx, b.Fence, func(tx *store.Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		return b.save(ctx, tx)
	})
}

func (b *run) save(ctx context.Context, tx *store.Tx) error {
	return tx.SaveTask(ctx, b.Task.ID, b.cursor, b.result)
}

// RunSlice imports history, and then embeds the findings that lack a vector. A
// backfill from the forge ends by reading outcomes from final diffs.
func (im *Importer) RunSlice(ctx context.Context, s slice.Slice) (done bool, err error) {
	b := &run{Importer: im, Slice: s, result: NewResult()}
	if err := s.Resume(&b.params, &b.cursor, &b.result); err != nil {
		return false, err
	}
	step := b.importStaged
	if b.params.Import == 0 {
		step = (&forgeImport{run: b}).step
	}
	for !b.cursor.Imported {
		err := step(ctx)
		if fault.Is(err, fault.ForgeRateLimited) {
			// What has been read can then be recalled during the wait.
			if done, err := b.embedSoFar(ctx); !done {
				return false, err
			}
		}
		if err != nil || s.Due() {
			return false, err
		}
	}
	if len(b.cursor.Patterns) > 0 {
		if err := b.testPatterns(ctx); err != nil {
			return false, err
		}
	}
	if done, err = b.embed(ctx); !done || err != nil || b.params.Import != 0 {
		return done, err
	}
	return b.settle(ctx)
}

// embedSoFar embeds in the middle of an import. That does not wait for a
// ceiling, which can last for days: the rest is embedded at the end.
func (b *run) embedSoFar(ctx context.Context) (done bool, err error) {
	if done, err = b.embed(ctx); fault.Is(err, fault.CeilingReached) {
		return true, nil
	}
	return done && err == nil, err
}

// heldBack lists the reasons why embedding may not start. The import has then
// succeeded all the same, and its findings wait for their vectors.
var heldBack = []fault.Code{fault.EmbeddingOff, fault.IndexingOff, fault.CatalogInvalid, fault.ManifestInvalid, fault.EvidenceInvalid}

func (b *run) embed(ctx context.Context) (done bool, err error) {
	done, err = b.Vectors.EmbedMissing(ctx, b.Slice, b.cursor.FindingID, func(tx *store.Tx, lastID int64, embedded, rejected int) error {
		b.cursor.FindingID, b.result.Waiting = lastID, nil
		b.result.Embedded += embedded
		b.result.NotEmbedded += rejected
		return b.save(ctx, tx)
	})
	if why := fault.From(err); why != nil && slices.Contains(heldBack, why.Code) {
		b.result.Waiting = why
		return true, b.commit(ctx, func(*store.Tx) error { return nil })
	}
	return done, err
}
