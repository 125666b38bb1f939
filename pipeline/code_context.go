package pipeline

import (
	"context"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/search"
	"precedent/store"
)

// codeContext returns the definitions and callers that bear on a change, within
// maxTokens. It returns none for a repo with no index, and enqueues nothing.
func (p *Pipeline) codeContext(ctx context.Context, repo store.Repo, files []diff.File, maxTokens int) (excerpts []prompt.Excerpt, err error) {
	// Which names a withheld file uses must not show either.
	files = p.sendable(files)
	_, err = p.readIndex(ctx, repo, false, func(index *codeindex.Reader) (err error) {
		excerpts, err = search.Around(ctx, index, files, lexical.Budget(maxTokens))
		return err
	})
	return excerpts, err
}
