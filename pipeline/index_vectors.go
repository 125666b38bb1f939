package pipeline

import (
	"cmp"
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/vectors"
	"precedent/store"
)

const (
	codeFilesPerRead = 32
	// A chunk passes maxEmbeddedCode only as one long line, which is data.
	maxEmbeddedCode = 8000
)

// codeVectorsOn leaves out the built-in embedder unless it is asked for: it
// knows only spelling, which text search ranks better.
func (p *Pipeline) codeVectorsOn() bool {
	if asked := p.cfg.Search.Vectors; asked != nil {
		return p.cfg.Embedding.Enabled && *asked
	}
	return p.cfg.Embedding.Enabled && !p.cfg.Embedding.Local()
}

// embed gives vectors to the published files that lack them. The index is
// whole without them, so a refusal for good ends the task with a note.
func (x *indexer) embed(ctx context.Context) error {
	finished, err := x.embedFiles(ctx)
	if why := fault.From(store.Classify(err)); why != nil {
		if why.Retryable || why.Code == fault.Purged {
			return err
		}
		x.progress.VectorsError, finished = why, true
	}
	if !finished {
		return nil
	}
	x.progress.Phase = IndexComplete
	return x.commit(ctx, nil)
}

func (x *indexer) embedFiles(ctx context.Context) (finished bool, err error) {
	// A later update must not wait for vectors, and will write those still lacking.
	if later, err := x.store.LaterCodeBuild(ctx, x.Fence.Repo, x.params.Build); err != nil || later || !x.codeVectorsOn() {
		return true, err
	}
	embedder, err := x.models.Embedder(ctx, x.Fence.Repo, models.Bulk)
	if err != nil {
		return false, err
	}
	catalog, err := x.publishedCatalog(ctx, x.Fence.Repo)
	if err != nil {
		return false, err
	}
	// Generated files are bulky and rank low, so they are not worth paying for.
	catalog.Files = slices.DeleteFunc(x.visible(catalog).Files, func(f codeindex.File) bool { return f.Traits.Has(codeindex.Generated) })
	lacking, err := x.store.UnembeddedCodeFiles(ctx, catalog.FileIDs(), embedder.Space().Key)
	if err != nil {
		return false, err
	}
	x.progress.Left = len(lacking)
	for ids := range slices.Chunk(lacking, codeFilesPerRead) {
		files, err := x.store.CodeFiles(ctx, ids)
		if err != nil {
			return false, err
		}
		if whole, err := x.embedChunks(ctx, embedder, files); err != nil || !whole || x.due() {
			return false, err
		}
	}
	return true, nil
}

// embedChunks stops early only after it has sent something, so every slice gains ground.
func (x *indexer) embedChunks(ctx context.Context, embedder embed.Embedder, files []store.CodeFile) (whole bool, err error) {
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
		byHash, gained, failure := x.vectorsFor(ctx, embedder, chunks[from:to], texts[from:to])
		var finished []int64
		if to == len(chunks) && failure == nil {
			finished, x.progress.Left = ids, x.progress.Left-len(ids)
		}
		// What a failed call has already paid for is kept.
		x.progress.Embedded += gained
		err := x.commit(ctx, func(tx *store.Tx) error {
			return tx.PutCodeVectors(ctx, embedder.Space().Key, chunks[from:to], byHash, finished)
		})
		if err != nil || failure != nil || to < len(chunks) && gained > 0 && x.due() {
			return false, cmp.Or(failure, err)
		}
	}
	return true, nil
}

// vectorsFor returns vectors by the hash of their text, and how many are new.
// A text that the repo has had embedded before is not sent again.
func (x *indexer) vectorsFor(ctx context.Context, embedder embed.Embedder, chunks []store.CodeChunk, texts []scrub.Text) (map[int64][]float32, int, error) {
	hashes := make([]int64, len(chunks))
	for i, chunk := range chunks {
		hashes[i] = chunk.Hash
	}
	byHash, err := x.store.CodeVectors(ctx, x.Fence.Repo, embedder.Space().Key, hashes)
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

// addCodeVectors queues the embedding of the published index in the configured
// space, from the stored code. It returns the task, or 0 if there is nothing to do.
func (p *Pipeline) addCodeVectors(ctx context.Context, tx *store.Tx) (taskID int64, err error) {
	if indexed, err := tx.CodeIndexed(ctx); err != nil || !indexed || !p.codeVectorsOn() {
		return 0, err
	}
	if taskID, err = p.addTask(ctx, tx, StageIndex, indexParams{}); err != nil {
		return 0, err
	}
	return taskID, tx.SaveTask(ctx, taskID, indexCursor{}, newIndexProgress(IndexEmbedding))
}
