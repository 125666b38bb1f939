package indexing

import (
	"context"

	"precedent/internal/fault"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/source"
	"precedent/store"
)

// AddCommits gives the manifest of a checkout its commit messages. Call it while
// the build is open, as nothing else keeps their segment from being deleted.
// They only help to rank, so if git cannot give them the update goes on without.
func (ix *Index) AddCommits(ctx context.Context, fence store.Fence, manifest *codeindex.Catalog) error {
	if manifest.Commit == "" {
		return nil
	}
	format := codeindex.CommitsFormat(manifest.Origin)
	stored, err := ix.store.CodeSegments(ctx, fence.Repo, format)
	if err != nil {
		return err
	}
	if len(stored) > 0 {
		return manifest.UseCommits(stored[0])
	}
	commits, err := source.Commits(ctx, manifest.Origin, ix.sourceRules())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		ix.log.Warn("indexing without commit messages, which git did not give", "repo", fence.Repo.Name, "code", fault.From(err).Code)
		return nil
	}
	segment := codeindex.BuildCommits(commits)
	err = ix.store.Write(ctx, fence, func(tx *store.Tx) error {
		return tx.AddCodeSegment(ctx, format, segment.Facts, nil, segment.Blocks)
	})
	if err != nil {
		return err
	}
	// There is none only if the repo was purged meanwhile, and then the next write is refused.
	if stored, err = ix.store.CodeSegments(ctx, fence.Repo, format); err != nil || len(stored) == 0 {
		return err
	}
	return manifest.UseCommits(stored[0])
}
