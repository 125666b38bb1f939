package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/gitrepo"
	"precedent/pipeline/internal/indexing"
	"precedent/pipeline/internal/slice"
	"precedent/pipeline/internal/source"
	"precedent/store"
)

// IndexRequest asks for a repo's code index to be brought up to date.
type IndexRequest struct {
	Repo string
	// Dir is a git repository or a plain folder on this machine. If it is
	// empty, a worker reads the repo from its forge.
	Dir string
	// Ref is the branch, tag or commit there; "" is the default branch.
	Ref string
	// Staged, if set, is told how many files of Dir have been stored so far.
	Staged func(files int)
}

// The parts of an IndexResult.
type (
	// IndexProgress is the progress of an index task, and in the end its result.
	IndexProgress = indexing.Progress
	// IndexPhase is how far an update of a code index has come.
	IndexPhase = indexing.Phase
	// IndexedLanguage says how well the index knows a language's files.
	IndexedLanguage = indexing.Language
)

// The phases, in order. From IndexEmbedding on, searches see the update.
const (
	IndexFetching  = indexing.Fetching
	IndexParsing   = indexing.Parsing
	IndexEmbedding = indexing.Embedding
	IndexComplete  = indexing.Complete
)

// IndexResult is the state of an index task.
type IndexResult struct {
	Repo   string       `json:"repo"`
	TaskID int64        `json:"task_id"`
	Status store.Status `json:"status"`
	// Error is why the task failed, is paused or is being retried.
	Error *fault.Error `json:"error"`
	IndexProgress
}

// IndexResult returns the state of the task that RequestIndex made.
func (p *Pipeline) IndexResult(ctx context.Context, taskID int64) (IndexResult, error) {
	task, err := p.store.Task(ctx, taskID)
	if err != nil {
		return IndexResult{}, err
	}
	result := IndexResult{Repo: task.Repo, TaskID: task.ID, Status: task.Status, Error: task.Error, IndexProgress: indexing.NewProgress(IndexFetching)}
	err = json.Unmarshal(task.Progress, &result.IndexProgress)
	return result, err
}

// IndexSlice fetches, parses, publishes and then embeds, for as long as the slice lasts.
func (p *Pipeline) IndexSlice(ctx context.Context, s Slice) (done bool, err error) {
	done, err = p.index.Update(ctx, slice.Slice(s), func() (indexing.Forge, error) { return p.forge(s.Fence.Repo.Name) })
	if !done || err != nil {
		return done, err
	}
	return true, errors.Join(p.applyRetention(ctx, s.Fence.Repo.ID), p.learnNext(ctx, s.Fence, learnAfterIndex))
}

// RequestIndex queues an update, and returns its task for IndexResult.
// A worker may be on another machine, so a Dir's new and changed
// files are scrubbed and stored before this returns.
func (p *Pipeline) RequestIndex(ctx context.Context, request IndexRequest) (taskID int64, err error) {
	const maxRef = 255
	switch {
	case request.Dir != "" && request.Ref != "":
		return 0, fault.New(fault.Usage, "a folder is indexed as it stands, so it takes no ref")
	case len(request.Ref) > maxRef || request.Ref != scrub.Valid(request.Ref):
		return 0, fault.New(fault.Usage, "the ref is not a branch, tag or commit")
	case request.Dir != "":
		if err := source.CheckFolder(request.Dir); err != nil {
			return 0, err
		}
	}
	repo, err := p.ensureRepo(ctx, request.Repo, false)
	if err != nil {
		return 0, err
	}
	if request.Dir != "" {
		return p.requestFolderIndex(ctx, repo, request)
	}
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) (err error) {
		taskID, err = p.addArchiveTask(ctx, tx, request.Ref)
		return err
	})
	return taskID, err
}

// OriginOf returns the owner/name of the origin of the checkout that holds dir,
// and the checkout's top. Each is "" if there is none.
func OriginOf(ctx context.Context, dir string) (repo, top string) {
	checkout, err := gitrepo.Open(ctx, dir)
	if err != nil {
		return "", ""
	}
	return checkout.Origin(ctx), checkout.Dir()
}

// refreshIndex queues an update to the default branch, if someone has asked for
// an index. No commit is named, so that the task takes the newest when it runs.
func (p *Pipeline) refreshIndex(ctx context.Context, tx *store.Tx) error {
	wanted, err := tx.CodeIndexWanted(ctx)
	if wanted {
		_, err = p.addArchiveTask(ctx, tx, "")
	}
	return err
}

func (p *Pipeline) addArchiveTask(ctx context.Context, tx *store.Tx, ref string) (int64, error) {
	build, err := tx.OpenCodeBuild(ctx)
	if err != nil {
		return 0, err
	}
	taskID, err := p.addTask(ctx, tx, StageIndex, indexing.Params{Build: build, Ref: ref})
	if err != nil {
		return 0, err
	}
	return taskID, tx.SaveCodeBuild(ctx, build, taskID, nil)
}

func (p *Pipeline) requestFolderIndex(ctx context.Context, repo store.Repo, request IndexRequest) (taskID int64, err error) {
	fence := store.Fence{Repo: repo}
	var build int64
	err = p.store.Write(ctx, fence, func(tx *store.Tx) (err error) {
		build, err = tx.OpenCodeBuild(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	defer func() {
		if err != nil {
			p.abandonBuild(ctx, fence, build)
		}
	}()
	staged := 0
	stager, err := p.index.Stager(ctx, repo, func(files []store.CodeFile) (ids map[store.CodeDigest]int64, err error) {
		if staged += len(files); request.Staged != nil {
			request.Staged(staged)
		}
		err = p.store.Write(ctx, fence, func(tx *store.Tx) (err error) {
			ids, err = tx.StageCodeFiles(ctx, build, files)
			return err
		})
		return ids, err
	})
	if err != nil {
		return 0, err
	}
	previous, err := p.index.PublishedCatalog(ctx, repo)
	if err != nil {
		return 0, err
	}
	manifest, err := stager.Folder(ctx, request.Dir, previous)
	if err != nil {
		return 0, err
	}
	if err := p.index.AddCommits(ctx, fence, manifest); err != nil {
		return 0, err
	}
	err = p.store.Write(ctx, fence, func(tx *store.Tx) (err error) {
		if taskID, err = p.addTask(ctx, tx, StageIndex, indexing.Params{Build: build}); err != nil {
			return err
		}
		if err := tx.SaveCodeBuild(ctx, build, taskID, manifest.Encode()); err != nil {
			return err
		}
		progress := indexing.NewProgress(IndexParsing)
		progress.Skipped = stager.Skipped
		return tx.SaveTask(ctx, taskID, indexing.Cursor{}, progress)
	})
	return taskID, err
}

// abandonBuild is a courtesy: if it fails, a later update drops the build.
func (p *Pipeline) abandonBuild(ctx context.Context, fence store.Fence, build int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = p.store.Write(ctx, fence, func(tx *store.Tx) error { return tx.AbandonCodeBuild(ctx, build) })
}

// addCodeVectors queues the embedding of the published index in the configured
// space, from the stored code. It returns the task, or 0 if there is nothing to do.
func (p *Pipeline) addCodeVectors(ctx context.Context, tx *store.Tx) (taskID int64, err error) {
	if indexed, err := tx.CodeIndexed(ctx); err != nil || !indexed || !p.index.VectorsOn() {
		return 0, err
	}
	if taskID, err = p.addTask(ctx, tx, StageIndex, indexing.Params{}); err != nil {
		return 0, err
	}
	return taskID, tx.SaveTask(ctx, taskID, indexing.Cursor{}, indexing.NewProgress(IndexEmbedding))
}
