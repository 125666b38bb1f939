package pipeline

import (
	"context"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/gitrepo"
	"precedent/pipeline/internal/source"
	"precedent/store"
)

// IndexRequest asks for a repo's code index to be brought up to date.
type IndexRequest struct {
	Repo string
	// Dir is a git repository or a plain folder on this machine. If it is
	// empty, a worker reads the repo from GitHub.
	Dir string
	// Ref is the branch, tag or commit on GitHub; "" is the default branch.
	Ref string
	// Staged, if set, is told how many files of Dir have been stored so far.
	Staged func(files int)
}

// indexParams are what an index task stores of its request.
type indexParams struct {
	Build int64  `json:"build"`
	Ref   string `json:"ref,omitempty"`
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
	repo, err := p.store.EnsureRepo(ctx, request.Repo)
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

// addGitHubIndex queues an update of the index to a commit on GitHub.
func (p *Pipeline) addGitHubIndex(ctx context.Context, tx *store.Tx, sha string) error {
	_, err := p.addArchiveTask(ctx, tx, sha)
	return err
}

func (p *Pipeline) addArchiveTask(ctx context.Context, tx *store.Tx, ref string) (int64, error) {
	build, err := tx.OpenCodeBuild(ctx)
	if err != nil {
		return 0, err
	}
	taskID, err := p.addTask(ctx, tx, StageIndex, indexParams{Build: build, Ref: ref})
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
	stager, err := p.stager(ctx, repo, func(files []store.CodeFile) (ids map[store.CodeDigest]int64, err error) {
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
	previous, err := p.publishedCatalog(ctx, repo)
	if err != nil {
		return 0, err
	}
	manifest, err := stager.Folder(ctx, request.Dir, previous)
	if err != nil {
		return 0, err
	}
	err = p.store.Write(ctx, fence, func(tx *store.Tx) (err error) {
		if taskID, err = p.addTask(ctx, tx, StageIndex, indexParams{Build: build}); err != nil {
			return err
		}
		if err := tx.SaveCodeBuild(ctx, build, taskID, manifest.Encode()); err != nil {
			return err
		}
		progress := newIndexProgress(IndexParsing)
		progress.Skipped = stager.Skipped
		return tx.SaveTask(ctx, taskID, indexCursor{}, progress)
	})
	return taskID, err
}

// abandonBuild is a courtesy: if it fails, a later update drops the build.
func (p *Pipeline) abandonBuild(ctx context.Context, fence store.Fence, build int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = p.store.Write(ctx, fence, func(tx *store.Tx) error { return tx.AbandonCodeBuild(ctx, build) })
}

// stager must be made while a build is open, or what it takes for stored could go.
func (p *Pipeline) stager(ctx context.Context, repo store.Repo, put func([]store.CodeFile) (map[store.CodeDigest]int64, error)) (*source.Stager, error) {
	stored, err := p.store.CodeFileIDs(ctx, repo)
	return &source.Stager{Rules: p.sourceRules(), Stored: stored, Put: put, Skipped: map[string]int{}}, err
}

func (p *Pipeline) sourceRules() source.Rules {
	return source.Rules{Privacy: p.cfg.Privacy, MaxFileBytes: p.cfg.Search.MaxFileBytes}
}

// publishedCatalog is for an update, which replaces a catalog that is missing
// or damaged, and so takes either for empty.
func (p *Pipeline) publishedCatalog(ctx context.Context, repo store.Repo) (*codeindex.Catalog, error) {
	catalog := &codeindex.Catalog{}
	return catalog, p.store.ViewCode(ctx, repo, 0, func(view *store.CodeView) error {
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
