package source

import (
	"archive/tar"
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

func errArchive(err error) error {
	if _, typed := errors.AsType[*fault.Error](err); typed {
		return err
	}
	return fault.New(fault.ForgeUnavailable, "the repo's archive arrived damaged or cut short").WithCause(err).Transient()
}
