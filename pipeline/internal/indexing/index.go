// Package indexing updates a repo's code index, and opens it for searches and reviews.
package indexing

import (
	"context"
	"log/slog"
	"sync/atomic"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/together"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/search"
	"precedent/pipeline/internal/source"
	"precedent/store"
)

// Index holds every repo's code index. It is safe for concurrent use.
type Index struct {
	cfg    *config.Config
	store  *store.Store
	models *models.Models
	log    *slog.Logger
	// catalog is the last one read, so that a batch of searches, or a review's
	// tools, decode it only once. A build's id is unique across repos.
	catalog atomic.Pointer[builtCatalog]
}

// New returns the indexes in a store.
func New(cfg *config.Config, s *store.Store, m *models.Models, log *slog.Logger) *Index {
	return &Index{cfg: cfg, store: s, models: m, log: log}
}

type builtCatalog struct {
	build int64
	*codeindex.Catalog
}

// Read runs fn on a snapshot of the repo's index, which is empty if it has
// none. If freshness is wanted, the working tree is checked meanwhile.
func (ix *Index) Read(ctx context.Context, repo store.Repo, freshness bool, fn func(*codeindex.Reader) error) (search.State, error) {
	state := search.State{Staleness: "unknown"}
	known := ix.catalog.Load()
	if known == nil {
		known = &builtCatalog{}
	}
	var checking together.Group
	err := ix.store.ViewCode(ctx, repo, known.build, func(view *store.CodeView) error {
		if view.BuildID == 0 {
			return fn(codeindex.NewReader(view, &codeindex.Catalog{}))
		}
		if view.BuildID != known.build {
			catalog, err := codeindex.DecodeCatalog(view.Catalog)
			if err != nil {
				return err
			}
			known = &builtCatalog{view.BuildID, ix.visible(catalog)}
			ix.catalog.Store(known)
		}
		state.Exists, state.BuiltAt, state.Commit, state.Files = true, new(view.BuiltAt.UTC()), known.Commit, len(known.Files)
		if freshness {
			checking.Go(func() { ix.checkFreshness(ctx, known.Catalog, &state) })
		}
		return fn(codeindex.NewReader(view, known.Catalog))
	})
	checking.Wait()
	return state, err
}

func (ix *Index) checkFreshness(ctx context.Context, catalog *codeindex.Catalog, state *search.State) {
	switch changed, known := source.Changes(ctx, catalog, ix.sourceRules()); {
	case known && changed > 0:
		state.Staleness, state.ChangedFiles = "stale", changed
	case known:
		state.Staleness = "fresh"
	}
}

// visible leaves out the files that this process must never send, which an
// index built under other settings may hold.
func (ix *Index) visible(catalog *codeindex.Catalog) *codeindex.Catalog {
	if catalog.Rules == ix.sourceRules().Revision() {
		return catalog
	}
	return catalog.Without(ix.cfg.Privacy.Withholds)
}

// Stager skips the files that are already stored. Make it while a build is open,
// as nothing else keeps those files from being deleted.
func (ix *Index) Stager(ctx context.Context, repo store.Repo, put func([]store.CodeFile) (map[store.CodeDigest]int64, error)) (*source.Stager, error) {
	stored, err := ix.store.CodeFileIDs(ctx, repo)
	return &source.Stager{Rules: ix.sourceRules(), Stored: stored, Put: put, Skipped: map[string]int{}}, err
}

func (ix *Index) sourceRules() source.Rules {
	return source.Rules{Privacy: ix.cfg.Privacy, MaxFileBytes: ix.cfg.Search.MaxFileBytes}
}

// PublishedCatalog returns the catalog that an update replaces. One that is
// missing or damaged is returned as empty.
func (ix *Index) PublishedCatalog(ctx context.Context, repo store.Repo) (*codeindex.Catalog, error) {
	catalog := &codeindex.Catalog{}
	return catalog, ix.store.ViewCode(ctx, repo, 0, func(view *store.CodeView) error {
		stored, err := codeindex.DecodeCatalog(view.Catalog)
		if fault.Is(err, fault.StoreTooNew) {
			return err
		}
		if err == nil {
			*catalog = *stored
		}
		return nil
	})
}
