package indexing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/search"
	"precedent/pipeline/internal/vectors"
	"precedent/store"
)

const (
	codeFilesPerRead = 32
	// A chunk passes maxEmbeddedCode only as one long line, which is data.
	maxEmbeddedCode = 8000
	// queryEmbedTimeout is as long as a search waits before it does without vectors.
	queryEmbedTimeout = 5 * time.Second
)

// VectorsOn reports whether code gets vectors. By default it gets none from the
// built-in embedder, which knows only spelling: text search ranks that better.
func (ix *Index) VectorsOn() bool {
	if asked := ix.cfg.Search.Vectors; asked != nil {
		return ix.cfg.Embedding.Enabled && *asked
	}
	return ix.cfg.Embedding.Enabled && !ix.cfg.Embedding.Local()
}

// embed gives vectors to the published files that lack them. The index is
// whole without them, so a failure that no retry would mend ends the task with a note.
func (u *update) embed(ctx context.Context) error {
	finished, err := u.embedFiles(ctx)
	if why := fault.From(store.Classify(err)); why != nil {
		if why.Retryable || why.Code == fault.Purged {
			return err
		}
		u.progress.VectorsError, finished = why, true
	}
	if !finished {
		return nil
	}
	u.progress.Phase = Complete
	return u.commit(ctx, nil)
}

func (u *update) embedFiles(ctx context.Context) (finished bool, err error) {
	// A later update must not wait for vectors, and will write those still lacking.
	if later, err := u.index.store.LaterCodeBuild(ctx, u.Fence.Repo, u.params.Build); err != nil || later || !u.index.VectorsOn() {
		return true, err
	}
	embedder, err := u.index.models.Embedder(ctx, u.Fence.Repo, models.Bulk)
	if err != nil {
		return false, err
	}
	catalog, err := u.index.PublishedCatalog(ctx, u.Fence.Repo)
	if err != nil {
		return false, err
	}
	// Generated files are bulky and rank low, so they are not worth paying for.
	catalog.Files = slices.DeleteFunc(u.index.visible(catalog).Files, func(f codeindex.File) bool { return f.Traits.Has(codeindex.Generated) })
	lacking, err := u.index.store.UnembeddedCodeFiles(ctx, catalog.FileIDs(), embedder.Space().Key)
	if err != nil {
		return false, err
	}
	u.progress.Left = len(lacking)
	for ids := range slices.Chunk(lacking, codeFilesPerRead) {
		files, err := u.index.store.CodeFiles(ctx, ids)
		if err != nil {
			return false, err
		}
		if whole, err := u.embedChunks(ctx, embedder, files); err != nil || !whole || u.Due() {
			return false, err
		}
	}
	return true, nil
}

// embedChunks stops early only after it has sent something, so every slice gains ground.
func (u *update) embedChunks(ctx context.Context, embedder embed.Embedder, files []store.CodeFile) (whole bool, err error) {
	var (
		chunks []store.CodeChunk
		texts  []scrub.Text
		ids    []int64
	)
	for _, file := range files {
		c, t := codeindex.Chunks(file)
		chunks, texts, ids = append(chunks, c...), append(texts, t...), append(ids, file.ID)
	}
	for from, step := 0, vectors.PerCommit(embedder); from < len(chunks); from += step {
		to := min(from+step, len(chunks))
		byHash, gained, failure := u.vectorsFor(ctx, embedder, chunks[from:to], texts[from:to])
		var finished []int64
		if to == len(chunks) && failure == nil {
			finished, u.progress.Left = ids, u.progress.Left-len(ids)
		}
		// What a failed call has already paid for is kept.
		u.progress.Embedded += gained
		err := u.commit(ctx, func(tx *store.Tx) error {
			return tx.PutCodeVectors(ctx, embedder.Space().Key, chunks[from:to], byHash, finished)
		})
		if err != nil || failure != nil || to < len(chunks) && gained > 0 && u.Due() {
			return false, cmp.Or(failure, err)
		}
	}
	return true, nil
}

// vectorsFor returns vectors by the hash of their text, and how many are new.
// A text that the repo has had embedded before is not sent again.
func (u *update) vectorsFor(ctx context.Context, embedder embed.Embedder, chunks []store.CodeChunk, texts []scrub.Text) (map[int64][]float32, int, error) {
	hashes := make([]int64, len(chunks))
	for i, chunk := range chunks {
		hashes[i] = chunk.Hash
	}
	byHash, err := u.index.store.CodeVectors(ctx, u.Fence.Repo, embedder.Space().Key, hashes)
	if err != nil {
		return nil, 0, err
	}
	var wanted []int64
	var send []scrub.Text
	for i, hash := range hashes {
		if byHash[hash] == nil && !slices.Contains(wanted, hash) {
			wanted, send = append(wanted, hash), append(send, texts[i].Truncate(maxEmbeddedCode))
		}
	}
	if len(send) == 0 {
		return byHash, 0, nil
	}
	fresh, err := vectors.EmbedInTime(ctx, embedder, send)
	gained := 0
	for i, vector := range fresh {
		if vector != nil {
			byHash[wanted[i]] = vector
			gained++
		}
	}
	return byHash, gained, err
}

// addQueryVector gives the request its vector, if it can have one. It returns the
// reason why not where the user would expect otherwise.
func (ix *Index) addQueryVector(ctx context.Context, repo store.Repo, query scrub.Text, request *search.Request) (why string) {
	expected := func(why string) string {
		if request.Mode == search.Vector {
			return why
		}
		return ""
	}
	if !ix.VectorsOn() {
		return expected("set embedding.enabled and search.vectors to true, and run `precedent index`")
	}
	if query.IsZero() || repo.ID == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, queryEmbedTimeout)
	defer cancel()
	failed := func(err error) string { return scrub.Clean(fault.From(store.Classify(err)).Message).String() }
	embedder, err := ix.models.Embedder(ctx, repo, models.Recall)
	if err != nil {
		return failed(err)
	}
	// A query leaves the machine only if there is something to compare it with.
	if has, err := ix.store.HasCodeVectors(ctx, repo, embedder.Space().Key); err != nil {
		return failed(err)
	} else if !has {
		return expected("the index has none from this model; `precedent index` writes them")
	}
	embedded, err := embedder.Embed(ctx, []scrub.Text{query.Truncate(maxEmbeddedCode)})
	if err != nil {
		return failed(err)
	}
	request.Vector, request.Space = embedded[0], embedder.Space().Key
	return ""
}
