package indexing

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/slice"
	"precedent/pipeline/internal/symbols"
	"precedent/pipeline/internal/team"
	"precedent/store"
)

// Phase is how far an update of a code index has come.
type Phase string

// The phases, in order. From Embedding on, searches see the update.
const (
	Fetching  Phase = "fetching"
	Parsing   Phase = "parsing"
	Embedding Phase = "embedding"
	Complete  Phase = "complete"
)

// Progress is the progress of an index task, and in the end its result.
type Progress struct {
	Phase  Phase  `json:"phase"`
	Commit string `json:"commit"`
	// Left is the number of files that the phase has yet to do.
	Left int `json:"left"`

	Files     int `json:"files"`
	Added     int `json:"added"`
	Changed   int `json:"changed"`
	Removed   int `json:"removed"`
	Generated int `json:"generated"`
	Tests     int `json:"tests"`
	// Commits counts the commit messages that help to rank the files.
	Commits int `json:"commits"`
	// Skipped counts files by reason: binary, oversized, never_send, link, unreadable or not_in_archive.
	Skipped   map[string]int `json:"skipped"`
	Languages []Language     `json:"languages"`

	// Embedded counts the chunks that were given to the embedder.
	Embedded int `json:"embedded"`
	// VectorsError says why vectors are missing from an index that is otherwise whole.
	VectorsError *fault.Error `json:"vectors_error"`
}

// Language says how well the index knows a language's files.
type Language struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	// Parsed counts those with symbols. The rest are searched as text.
	Parsed int `json:"parsed"`
	// NeedsCgo is set if the worker lacked a parser that a build with cgo has.
	NeedsCgo bool `json:"needs_cgo"`
}

// Published reports whether searches see the update.
func (p Progress) Published() bool { return p.Phase == Embedding || p.Phase == Complete }

// NewProgress is the progress of a task that starts in that phase.
func NewProgress(phase Phase) Progress {
	return Progress{Phase: phase, Skipped: map[string]int{}, Languages: []Language{}}
}

// Params are what an index task stores of its request.
type Params struct {
	Build int64  `json:"build"`
	Ref   string `json:"ref,omitempty"`
}

// Cursor only shows that the task moves. Where to resume is read from
// what is stored, which holds through a crash at any point.
type Cursor struct {
	Writes int `json:"writes"`
}

// Forge is where a repo is read from when it is not a local folder.
type Forge interface {
	Resolve(ctx context.Context, repo, ref string) (commit string, err error)
	File(ctx context.Context, repo, commit, path string) (content []byte, ok bool, err error)
	Archive(ctx context.Context, repo, commit string) (io.ReadCloser, error)
	Tree(ctx context.Context, repo, commit string) (map[string]int64, error)
	Files(ctx context.Context, repo, commit string, paths []string) (map[string][]byte, error)
}

// update is one slice of an index task.
type update struct {
	index *Index
	slice.Slice
	forge    func() (Forge, error)
	params   Params
	cursor   Cursor
	progress Progress
}

// Update fetches, parses, publishes and then embeds, for as long as the slice lasts.
func (ix *Index) Update(ctx context.Context, s slice.Slice, forge func() (Forge, error)) (done bool, err error) {
	u := &update{index: ix, Slice: s, forge: forge, progress: NewProgress(Fetching)}
	if err := s.Resume(&u.params, &u.cursor, &u.progress); err != nil {
		return false, err
	}
	for u.progress.Phase != Complete {
		switch u.progress.Phase {
		case Fetching:
			err = u.fetch(ctx)
		case Parsing:
			err = u.parse(ctx)
		default:
			err = u.embed(ctx)
		}
		if err != nil || s.Due() && u.progress.Phase != Complete {
			return false, err
		}
	}
	return true, nil
}

// commit runs write, which may be nil, and saves the progress with it.
func (u *update) commit(ctx context.Context, write func(*store.Tx) error) error {
	u.cursor.Writes++
	return u.index.store.Write(ctx, u.Fence, func(tx *store.Tx) error {
		if write != nil {
			if err := write(tx); err != nil {
				return err
			}
		}
		return tx.SaveTask(ctx, u.Task.ID, u.cursor, u.progress)
	})
}

var errSliceOver = errors.New("the slice is over")

// fetch stages a commit's files. A download cannot be resumed, so each slice
// reads the archive from its start, and passes quickly over what is stored.
func (u *update) fetch(ctx context.Context) error {
	client, err := u.forge()
	if err != nil {
		return err
	}
	if u.progress.Commit == "" {
		if u.progress.Commit, err = client.Resolve(ctx, u.Fence.Repo.Name, u.params.Ref); err != nil {
			return err
		}
	}
	batches := 0
	stager, err := u.index.Stager(ctx, u.Fence.Repo, func(files []store.CodeFile) (ids map[store.CodeDigest]int64, err error) {
		if batches++; batches > 1 && u.Due() {
			return nil, errSliceOver
		}
		err = u.commit(ctx, func(tx *store.Tx) (err error) {
			ids, err = tx.StageCodeFiles(ctx, u.params.Build, files)
			return err
		})
		return ids, err
	})
	if err != nil {
		return err
	}
	settings, _, err := client.File(ctx, u.Fence.Repo.Name, u.progress.Commit, team.File)
	if err != nil {
		return err
	}
	if err := stager.Rules.Heed(settings); err != nil {
		return err
	}
	if stager.Tree, err = client.Tree(ctx, u.Fence.Repo.Name, u.progress.Commit); err != nil {
		return err
	}
	stager.Fetch = u.fetcher(ctx, client)
	archive, err := client.Archive(ctx, u.Fence.Repo.Name, u.progress.Commit)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	manifest, err := stager.Archive(archive, u.progress.Commit)
	if errors.Is(err, errSliceOver) {
		return nil
	} else if err != nil {
		return err
	}
	u.progress.Phase, u.progress.Skipped = Parsing, stager.Skipped
	return u.commit(ctx, func(tx *store.Tx) error {
		return tx.SaveCodeBuild(ctx, u.params.Build, u.Task.ID, manifest.Encode())
	})
}

// fetchLeftOutFor bounds the fetching of what an archive lacks, which like the
// download starts again in each slice.
const fetchLeftOutFor = 20 * time.Second

// fetcher never fails an update: the files that it cannot get are counted as skipped.
func (u *update) fetcher(ctx context.Context, client Forge) func(paths []string) map[string][]byte {
	deadline := sync.OnceValue(func() time.Time { return time.Now().Add(fetchLeftOutFor) })
	return func(paths []string) map[string][]byte {
		ctx, cancel := context.WithDeadline(ctx, deadline())
		defer cancel()
		files, _ := client.Files(ctx, u.Fence.Repo.Name, u.progress.Commit, paths)
		return files
	}
}

// parse builds one segment or, if none is lacking, publishes the update.
func (u *update) parse(ctx context.Context) error {
	manifest, err := u.index.store.CodeManifest(ctx, u.params.Build)
	if err != nil {
		return err
	}
	catalog, err := codeindex.DecodeCatalog(manifest)
	if err != nil {
		return err
	}
	segments, err := u.index.store.CodeSegments(ctx, u.Fence.Repo, codeindex.Format())
	if err != nil {
		return err
	}
	next, left, err := catalog.Place(segments)
	if err != nil {
		return err
	}
	if len(next) == 0 {
		return u.publish(ctx, catalog)
	}
	files, err := u.index.store.CodeFiles(ctx, next)
	if err != nil {
		return err
	}
	if len(files) < len(next) {
		return fault.New(fault.NotFound, "files of this update were deleted from the database").WithHint("run `precedent index` again")
	}
	segment := codeindex.BuildSegment(files, left, func() bool { return u.Due() || ctx.Err() != nil })
	u.progress.Left = max(0, left-len(segment.Outlines))
	return u.commit(ctx, func(tx *store.Tx) error {
		return tx.AddCodeSegment(ctx, codeindex.Format(), segment.Facts, segment.Outlines, segment.Blocks)
	})
}

func (u *update) publish(ctx context.Context, catalog *codeindex.Catalog) error {
	previous, err := u.index.PublishedCatalog(ctx, u.Fence.Repo)
	if err != nil {
		return err
	}
	u.progress.describe(previous, catalog)
	if u.progress.Phase = Complete; u.index.VectorsOn() {
		u.progress.Phase = Embedding
	}
	return u.commit(ctx, func(tx *store.Tx) error {
		if err := tx.PublishCodeBuild(ctx, u.params.Build, catalog.Encode(), catalog.FileIDs(), catalog.SegmentIDs()); err != nil {
			return err
		}
		// The slice's lease has kept any other build from being published since previous was read.
		return tx.SweepOvertakenBuild(ctx, u.params.Build, previous.FileIDs(), previous.SegmentIDs())
	})
}

func (p *Progress) describe(before, after *codeindex.Catalog) {
	p.Commit, p.Commits, p.Files, p.Left = after.Commit, after.Commits(), len(after.Files), 0
	languages := map[string]Language{}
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
