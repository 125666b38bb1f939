package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/pipeline/internal/codeindex"
)

// Archive stages a commit from a gzipped tar whose entries are in one top
// folder. Nothing is written to disk.
func (s *Stager) Archive(r io.Reader, commit string) (*codeindex.Catalog, error) {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, errArchive(err)
	}
	// Skipped files count too, as they must be unpacked to be passed.
	limited := &io.LimitedReader{R: unpacked, N: 4 * maxBytes}
	archive, ignoreFiles := tar.NewReader(limited), map[string]string{}
	header, err := archive.Next()
	for ; err == nil; header, err = archive.Next() {
		if err := s.stageEntry(header, archive, ignoreFiles); err != nil {
			return nil, err
		}
	}
	if err == io.EOF {
		// Only gzip's checksum tells a whole archive from one cut between entries.
		_, err = io.Copy(io.Discard, limited)
	}
	switch {
	case limited.N <= 0:
		return nil, errTooLarge()
	case err != nil:
		return nil, errArchive(err)
	}
	if err := s.stageLeftOut(ignoreFiles); err != nil {
		return nil, err
	}
	manifest, err := s.finish(codeindex.Origin{Commit: commit})
	if err != nil {
		return nil, err
	}
	// An ignore file can come after what it covers.
	var ig ignores
	for _, folder := range slices.Sorted(maps.Keys(ignoreFiles)) {
		ig = ig.with(path.Clean(folder), ignoreFiles[folder])
	}
	manifest.Files = slices.DeleteFunc(manifest.Files, func(f codeindex.File) bool { return ig.cover(f.Path, false) })
	return manifest, nil
}

func (s *Stager) stageEntry(header *tar.Header, content io.Reader, ignoreFiles map[string]string) error {
	_, name, _ := strings.Cut(header.Name, "/")
	delete(s.Tree, name)
	switch {
	case header.Typeflag == tar.TypeSymlink, header.Typeflag == tar.TypeLink:
		s.skip(Link, 1)
		return nil
	case header.Typeflag != tar.TypeReg:
		return nil
	case !fs.ValidPath(strings.ToValidUTF8(name, "?")):
		s.skip(Unreadable, 1)
		return nil
	}
	text, reason := "", s.Rules.refuse(name, header.Size)
	if reason == "" {
		// A failure to read comes again, as an error, with the next entry.
		text, reason = readText(name, content, s.Rules.MaxFileBytes)
	}
	if reason != "" {
		s.skip(reason, 1)
		return nil
	}
	if folder, base := path.Split(name); base == ignoreFile {
		ignoreFiles[folder] = text
	}
	return s.add(codeindex.Mark{Path: name}, text)
}

// fetchTogether is how many files one call of Fetch asks for.
const fetchTogether = 100

// stageLeftOut stages the files of the tree that the archive did not have.
func (s *Stager) stageLeftOut(ignoreFiles map[string]string) error {
	var wanted []string
	for _, name := range slices.Sorted(maps.Keys(s.Tree)) {
		if reason := s.Rules.refuse(name, s.Tree[name]); reason != "" {
			s.skip(reason, 1)
		} else {
			wanted = append(wanted, name)
		}
	}
	for batch := range slices.Chunk(wanted, fetchTogether) {
		fetched := s.Fetch(batch)
		for _, name := range batch {
			switch content, ok := fetched[name]; {
			case !ok:
				s.skip(NotInArchive, 1)
			case content == nil:
				s.skip(Binary, 1)
			default:
				header := &tar.Header{Typeflag: tar.TypeReg, Name: "top/" + name, Size: int64(len(content))}
				if err := s.stageEntry(header, bytes.NewReader(content), ignoreFiles); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func errArchive(err error) error {
	if _, typed := errors.AsType[*fault.Error](err); typed {
		return err
	}
	return fault.New(fault.ForgeUnavailable, "the repo's archive arrived damaged or cut short").WithCause(err).Transient()
}
