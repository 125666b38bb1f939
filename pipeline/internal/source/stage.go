package source

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"precedent/internal/fault"
	"precedent/internal/together"
	"precedent/pipeline/internal/codeindex"
	"precedent/store"
)

// Stager gathers a manifest, and stores the files of it that are not stored yet.
type Stager struct {
	Rules Rules
	// Stored has the id of each file in the database, and grows as Put adds more.
	Stored map[store.CodeDigest]int64
	// Put stores a batch, and returns the ids. Its error ends the gathering.
	Put func([]store.CodeFile) (map[store.CodeDigest]int64, error)

	// Tree and Fetch are for Archive, and optional. An archive lacks the paths that
	// are marked export-ignore. Tree has the size of each of the commit's files, and
	// Fetch returns what it can of some of them, with nil for a binary one.
	Tree  map[string]int64
	Fetch func(paths []string) map[string][]byte

	// Skipped counts files by reason. It must not be nil.
	Skipped map[string]int

	manifest codeindex.Catalog
	bytes    int64

	batch      []rawFile
	batchBytes int
}

type rawFile struct {
	codeindex.Mark
	text string
}

const maxBatchBytes = 4 << 20

func (s *Stager) skip(reason string, files int) {
	if files > 0 {
		s.Skipped[reason] += files
	}
}

func (s *Stager) list(file codeindex.File) error {
	s.manifest.Files, s.bytes = append(s.manifest.Files, file), s.bytes+int64(file.Size)
	if len(s.manifest.Files) > maxFiles || s.bytes > maxBytes {
		return errTooLarge()
	}
	return nil
}

func errTooLarge() error {
	return fault.New(fault.InputTooLarge, "the tree has more than %d files or %d GiB of text", maxFiles, maxBytes>>30).
		WithHint("index a folder below it, or name what to leave out in a .ignore file")
}

func (s *Stager) add(mark codeindex.Mark, text string) error {
	s.batch, s.batchBytes = append(s.batch, rawFile{mark, text}), s.batchBytes+len(text)+len(mark.Path)
	if s.batchBytes < maxBatchBytes {
		return nil
	}
	return s.flush()
}

func (s *Stager) known(digest store.CodeDigest) bool { return s.Stored[digest] != 0 }

func (s *Stager) flush() error {
	files, sizes := make([]store.CodeFile, len(s.batch)), make([]int, len(s.batch))
	var scrubbers together.Group
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		scrubbers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(files); i = int(next.Add(1)) - 1 {
				files[i], sizes[i] = identify(s.batch[i].Path, s.batch[i].text, s.known)
			}
		})
	}
	scrubbers.Wait()

	if fresh := slices.DeleteFunc(slices.Clone(files), func(f store.CodeFile) bool { return s.known(f.Digest) }); len(fresh) > 0 {
		ids, err := s.Put(fresh)
		if err != nil {
			return err
		}
		maps.Copy(s.Stored, ids)
	}
	for i, file := range files {
		if err := s.list(codeindex.File{Mark: s.batch[i].Mark, ID: s.Stored[file.Digest], Digest: file.Digest, Size: sizes[i]}); err != nil {
			return err
		}
	}
	s.batch, s.batchBytes = nil, 0
	return nil
}

func (s *Stager) finish(origin codeindex.Origin) (*codeindex.Catalog, error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	origin.Rules = s.Rules.Revision()
	s.manifest.Origin = origin
	slices.SortStableFunc(s.manifest.Files, func(a, b codeindex.File) int { return strings.Compare(a.Path, b.Path) })
	// An archive can name a path twice.
	s.manifest.Files = slices.CompactFunc(s.manifest.Files, func(a, b codeindex.File) bool { return a.Path == b.Path })
	return &s.manifest, nil
}
