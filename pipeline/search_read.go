package pipeline

import (
	"context"
	"sync"
	"sync/atomic"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/source"
	"precedent/store"
)

// lastCatalog spares a batch of searches, or a review's tools, from decoding
// the same catalog each time. A build's id is unique across repos.
type lastCatalog = atomic.Pointer[builtCatalog]

type builtCatalog struct {
	build int64
	*codeindex.Catalog
}

// readIndex runs fn on a snapshot of the repo's index, which is empty if it has
// none. If freshness is wanted, the working tree is checked meanwhile.
func (p *Pipeline) readIndex(ctx context.Context, repo store.Repo, freshness bool, fn func(*codeindex.Reader) error) (IndexState, error) {
	state := IndexState{Staleness: "unknown"}
	known := p.catalog.Load()
	if known == nil {
		known = &builtCatalog{}
	}
	var checking sync.WaitGroup
	err := p.store.ViewCode(ctx, repo, known.build, func(view *store.CodeView) error {
		if view.BuildID == 0 {
			return fn(codeindex.NewReader(view, &codeindex.Catalog{}))
		}
		if view.BuildID != known.build {
			catalog, err := codeindex.DecodeCatalog(view.Catalog)
			if err != nil {
				return err
			}
			known = &builtCatalog{view.BuildID, p.visible(catalog)}
			p.catalog.Store(known)
		}
		state.Exists, state.BuiltAt, state.Commit, state.Files = true, new(view.BuiltAt.UTC()), known.Commit, len(known.Files)
		if freshness {
			checking.Go(func() { p.checkFreshness(ctx, known.Catalog, &state) })
		}
		return fn(codeindex.NewReader(view, known.Catalog))
	})
	checking.Wait()
	return state, err
}

func (p *Pipeline) checkFreshness(ctx context.Context, catalog *codeindex.Catalog, state *IndexState) {
	switch changed, known := source.Changes(ctx, catalog, p.sourceRules()); {
	case known && changed > 0:
		state.Staleness, state.ChangedFiles = "stale", changed
	case known:
		state.Staleness = "fresh"
	}
}

// visible leaves out the files that this process must never send, which an
// index built under other settings may hold.
func (p *Pipeline) visible(catalog *codeindex.Catalog) *codeindex.Catalog {
	if catalog.Rules == p.sourceRules().Revision() {
		return catalog
	}
	return catalog.Without(p.cfg.Privacy.Withholds)
}
