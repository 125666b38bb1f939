package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/symbols"
	"precedent/store"
)

// IndexPhase is how far an update of a code index has come.
type IndexPhase string

// The phases, in order. From IndexEmbedding on, searches see the update.
const (
	IndexFetching  IndexPhase = "fetching"
	IndexParsing   IndexPhase = "parsing"
	IndexEmbedding IndexPhase = "embedding"
	IndexComplete  IndexPhase = "complete"
)

// IndexProgress is the progress of an index task, and in the end its result.
type IndexProgress struct {
	Phase  IndexPhase `json:"phase"`
	Commit string     `json:"commit"`
	// Left is the number of files that the phase has yet to do.
	Left int `json:"left"`

	Files     int `json:"files"`
	Added     int `json:"added"`
	Changed   int `json:"changed"`
	Removed   int `json:"removed"`
	Generated int `json:"generated"`
	Tests     int `json:"tests"`
	// Skipped counts files by reason: binary, oversized, never_send, link or unreadable.
	Skipped   map[string]int    `json:"skipped"`
	Languages []IndexedLanguage `json:"languages"`

	// Embedded counts the chunks that were given to the embedder.
	Embedded int `json:"embedded"`
	// VectorsError says why vectors are missing from an index that is otherwise whole.
	VectorsError *fault.Error `json:"vectors_error"`
}

// IndexedLanguage says how well the index knows a language's files.
type IndexedLanguage struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	// Parsed counts those with symbols. The rest are searched as text.
	Parsed int `json:"parsed"`
	// NeedsCgo is set if the worker lacked a parser that a build with cgo has.
	NeedsCgo bool `json:"needs_cgo"`
}

// IndexResult is the state of an index task.
type IndexResult struct {
	Repo   string       `json:"repo"`
	TaskID int64        `json:"task_id"`
	Status store.Status `json:"status"`
	// Error is why the task failed, is paused or is being retried.
	Error *fault.Error `json:"error"`
	IndexProgress
}

// Published reports whether searches see the update.
func (p IndexProgress) Published() bool { return p.Phase == IndexEmbedding || p.Phase == IndexComplete }

func newIndexProgress(phase IndexPhase) IndexProgress {
	return IndexProgress{Phase: phase, Skipped: map[string]int{}, Languages: []IndexedLanguage{}}
}

// IndexResult returns the state of the task that RequestIndex made.
func (p *Pipeline) IndexResult(ctx context.Context, taskID int64) (IndexResult, error) {
	task, err := p.store.Task(ctx, taskID)
	if err != nil {
		return IndexResult{}, err
	}
	result := IndexResult{Repo: task.Repo, TaskID: task.ID, Status: task.Status, Error: task.Error, IndexProgress: newIndexProgress(IndexFetching)}
	err = json.Unmarshal(task.Progress, &result.IndexProgress)
	return result, err
}

// indexCursor only shows that the task moves. Where to resume is read from
// what is stored, which holds through a crash at any point.
type indexCursor struct {
	Writes int `json:"writes"`
}

// indexer is one slice of an index task.
type indexer struct {
	*Pipeline
	Slice
	params   indexParams
	cursor   indexCursor
	progress IndexProgress
}

// IndexSlice fetches, parses, publishes and then embeds, for as long as the slice lasts.
func (p *Pipeline) IndexSlice(ctx context.Context, s Slice) (done bool, err error) {
	x := &indexer{Pipeline: p, Slice: s, progress: newIndexProgress(IndexFetching)}
	if err := s.resume(&x.params, &x.cursor, &x.progress); err != nil {
		return false, err
	}
	for x.progress.Phase != IndexComplete {
		switch x.progress.Phase {
		case IndexFetching:
			err = x.fetch(ctx)
		case IndexParsing:
			err = x.parse(ctx)
		default:
			err = x.embed(ctx)
		}
		if err != nil || s.due() && x.progress.Phase != IndexComplete {
			return false, err
		}
	}
	return true, nil
}

// commit runs write, which may be nil, and saves the progress with it.
func (x *indexer) commit(ctx context.Context, write func(*store.Tx) error) error {
	x.cursor.Writes++
	return x.store.Write(ctx, x.Fence, func(tx *store.Tx) error {
		if write != nil {
			if err := write(tx); err != nil {
				return err
			}
		}
		return tx.SaveTask(ctx, x.Slice.Task.ID, x.cursor, x.progress)
	})
}

var errSliceOver = errors.New("the slice is over")

// fetch stages a commit's files. A download cannot be resumed, so each slice
// reads the archive from its start, and passes quickly over what is stored.
func (x *indexer) fetch(ctx context.Context) error {
	client, err := x.forge()
	if err != nil {
		return err
	}
	if x.progress.Commit == "" {
		if x.progress.Commit, err = client.Resolve(ctx, x.Fence.Repo.Name, x.params.Ref); err != nil {
			return err
		}
	}
	batches := 0
	stager, err := x.stager(ctx, x.Fence.Repo, func(files []store.CodeFile) (ids map[store.CodeDigest]int64, err error) {
		if batches++; batches > 1 && x.due() {
			return nil, errSliceOver
		}
		err = x.commit(ctx, func(tx *store.Tx) (err error) {
			ids, err = tx.StageCodeFiles(ctx, x.params.Build, files)
			return err
		})
		return ids, err
	})
	if err != nil {
		return err
	}
	archive, err := client.Archive(ctx, x.Fence.Repo.Name, x.progress.Commit)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	manifest, err := stager.Archive(archive, x.progress.Commit)
	if errors.Is(err, errSliceOver) {
		return nil
	} else if err != nil {
		return err
	}
	x.progress.Phase, x.progress.Skipped = IndexParsing, stager.Skipped
	return x.commit(ctx, func(tx *store.Tx) error {
		return tx.SaveCodeBuild(ctx, x.params.Build, x.Slice.Task.ID, manifest.Encode())
	})
}

// parse builds one segment or, if none is lacking, publishes the update.
func (x *indexer) parse(ctx context.Context) error {
	manifest, err := x.store.CodeManifest(ctx, x.params.Build)
	if err != nil {
		return err
	}
	catalog, err := codeindex.DecodeCatalog(manifest)
	if err != nil {
		return err
	}
	segments, err := x.store.CodeSegments(ctx, x.Fence.Repo, codeindex.Format())
	if err != nil {
		return err
	}
	next, left, err := catalog.Place(segments)
	if err != nil {
		return err
	}
	if len(next) == 0 {
		return x.publish(ctx, catalog)
	}
	files, err := x.store.CodeFiles(ctx, next)
	if err != nil {
		return err
	}
	if len(files) < len(next) {
		return fault.New(fault.NotFound, "files of this update were deleted from the database").WithHint("run `precedent index` again")
	}
	segment := codeindex.BuildSegment(files, left, func() bool { return x.due() || ctx.Err() != nil })
	x.progress.Left = max(0, left-len(segment.Outlines))
	return x.commit(ctx, func(tx *store.Tx) error {
		return tx.AddCodeSegment(ctx, codeindex.Format(), segment.Facts, segment.Outlines, segment.Blocks)
	})
}

func (x *indexer) publish(ctx context.Context, catalog *codeindex.Catalog) error {
	previous, err := x.publishedCatalog(ctx, x.Fence.Repo)
	if err != nil {
		return err
	}
	x.progress.describe(previous, catalog)
	if x.progress.Phase = IndexComplete; x.codeVectorsOn() {
		x.progress.Phase = IndexEmbedding
	}
	return x.commit(ctx, func(tx *store.Tx) error {
		return tx.PublishCodeBuild(ctx, x.params.Build, catalog.Encode(), catalog.FileIDs(), catalog.SegmentIDs())
	})
}

func (p *IndexProgress) describe(before, after *codeindex.Catalog) {
	p.Commit, p.Files, p.Left = after.Commit, len(after.Files), 0
	languages := map[string]IndexedLanguage{}
	for _, file := range after.Files {
		if old, ok := before.Find(file.Path); !ok {
			p.Added++
		} else if before.Files[old].Digest != file.Digest {
			p.Changed++
		}
		if file.Traits.Has(codeindex.Generated) {
			p.Generated++
		}
		if file.Traits.Has(codeindex.Test) {
			p.Tests++
		}
		if name := symbols.Language(file.Path); name != "" {
			language := languages[name]
			language.Name, language.NeedsCgo = name, symbols.NeedsTreeSitter(name) && !symbols.Parses(name)
			if language.Files++; file.Traits.Has(codeindex.Parsed) {
				language.Parsed++
			}
			languages[name] = language
		}
	}
	p.Removed = len(before.Files) - (p.Files - p.Added)
	for _, name := range slices.Sorted(maps.Keys(languages)) {
		p.Languages = append(p.Languages, languages[name])
	}
}
