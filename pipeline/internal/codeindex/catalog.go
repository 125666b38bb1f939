// Package codeindex builds and reads the inverted index of a repo's code.
//
// Files are indexed in batches, called segments, which never change. A catalog
// names the files of one version of the tree and the segment that serves each.
// An update adds a segment for what changed and writes a new catalog.
package codeindex

import (
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/store"
)

// catalogVersion numbers the layout of everything stored.
//
//	1: the first.
//	2: the catalog ends with its segment of commit messages.
const catalogVersion = 2

// Catalog is one version of a repo's tree. Until Place has given its files
// their segments, it is only a manifest of what is wanted.
type Catalog struct {
	Origin
	// Files are in order of path. Elsewhere, a file is its index here.
	Files []File
	// Watched are the folders and the skipped files of a working tree: a file
	// can join the index only by a change to one of them.
	Watched []Mark

	segments []segmentRef
	commits  commitsRef
	// slots gives the file at each place of each segment, or -1 if it has gone.
	slots [][]int32
	// Totals over Files.
	words, chunks int
}

// Origin says where a catalog's files came from.
type Origin struct {
	// Host and Root locate the working tree. They are empty for an archive.
	Host, Root string
	Commit     string
	// Rules sums up the scrubber and the never-send patterns of the time.
	Rules string
}

// Mark is a path in a working tree and a hash of what stat said of it.
type Mark struct {
	Path  string
	Stamp uint64
}

// File is one indexed file.
type File struct {
	Mark
	ID     int64
	Digest store.CodeDigest
	Size   int
	Facts

	segment, place int
	// logged is its place in the segment of commit messages, counted from 1, or 0 if it has none.
	logged int
}

// Facts are what indexing learned of a file.
type Facts struct {
	Traits        Traits
	Words, Chunks int
}

type segmentRef struct {
	id     int64
	places int
}

// Find returns the file at path.
func (c *Catalog) Find(path string) (file int, ok bool) {
	return slices.BinarySearchFunc(c.Files, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
}

// FileIDs returns the id of each file.
func (c *Catalog) FileIDs() []int64 {
	ids := make([]int64, len(c.Files))
	for i, file := range c.Files {
		ids[i] = file.ID
	}
	return ids
}

// SegmentIDs returns the id of each segment in use.
func (c *Catalog) SegmentIDs() []int64 {
	if c.commits.id != 0 {
		return append(c.fileSegmentIDs(), c.commits.id)
	}
	return c.fileSegmentIDs()
}

func (c *Catalog) fileSegmentIDs() []int64 {
	ids := make([]int64, len(c.segments))
	for i, segment := range c.segments {
		ids[i] = segment.id
	}
	return ids
}

// Totals returns how many words and chunks the files hold.
func (c *Catalog) Totals() (words, chunks int) { return c.words, c.chunks }

// Encode returns the catalog as it is stored.
func (c *Catalog) Encode() []byte {
	var e encoder
	e.ints(catalogVersion)
	e.strings(c.Host, c.Root, c.Commit, c.Rules)
	e.ints(len(c.segments))
	for _, segment := range c.segments {
		e.ints(int(segment.id), segment.places)
	}
	e.ints(len(c.Files))
	for _, f := range c.Files {
		e.strings(f.Path)
		e.hash(f.Stamp)
		e = append(e, f.Digest[:]...)
		e.ints(int(f.ID), f.Size, f.segment, f.place)
		f.encode(&e)
	}
	e.ints(len(c.Watched))
	for _, mark := range c.Watched {
		e.strings(mark.Path)
		e.hash(mark.Stamp)
	}
	e.ints(int(c.commits.id), c.commits.places, c.commits.count)
	for _, f := range c.Files {
		e.ints(f.logged)
	}
	return e
}

func (f Facts) encode(e *encoder) { e.ints(int(f.Traits), f.Words, f.Chunks) }

func decodeFacts(d *decoder) Facts { return Facts{Traits(d.int()), d.int(), d.int()} }

// DecodeCatalog reads what Encode wrote.
func DecodeCatalog(data []byte) (*Catalog, error) {
	d := &decoder{rest: string(data)}
	version := d.int()
	if version > catalogVersion {
		return nil, fault.New(fault.StoreTooNew, "a later version of precedent built this code index").WithHint("upgrade precedent")
	}
	c := &Catalog{Origin: Origin{d.string(), d.string(), d.string(), d.string()}}
	for range d.count() {
		c.segments = append(c.segments, segmentRef{int64(d.int()), d.int()})
	}
	c.Files = make([]File, d.count())
	for i := range c.Files {
		f := &c.Files[i]
		f.Mark = Mark{d.string(), d.hash()}
		copy(f.Digest[:], d.take(len(f.Digest)))
		f.ID, f.Size, f.segment, f.place = int64(d.int()), d.int(), d.int(), d.int()
		f.Facts = decodeFacts(d)
	}
	for range d.count() {
		c.Watched = append(c.Watched, Mark{d.string(), d.hash()})
	}
	if version >= 2 {
		c.decodeCommits(d)
	}
	if !c.link() {
		d.fail()
	}
	return c, d.err()
}

func (c *Catalog) decodeCommits(d *decoder) {
	const maxPlaces = 1 << 20
	c.commits = commitsRef{segmentRef{int64(d.int()), d.int()}, d.int()}
	for i := range c.Files {
		c.Files[i].logged = d.int()
	}
	if c.commits.places > maxPlaces || slices.ContainsFunc(c.Files, func(f File) bool { return f.logged > c.commits.places }) {
		d.fail()
	}
}

// Without returns the catalog less the files whose paths are hidden.
func (c *Catalog) Without(hidden func(path string) bool) *Catalog {
	kept := &Catalog{Origin: c.Origin, Watched: c.Watched, segments: c.segments, commits: c.commits}
	kept.Files = slices.DeleteFunc(slices.Clone(c.Files), func(f File) bool { return hidden(f.Path) })
	kept.link()
	return kept
}

// link works out the slots and totals, and reports whether every file has a place.
func (c *Catalog) link() bool {
	if len(c.segments) == 0 {
		return true
	}
	c.slots = make([][]int32, len(c.segments))
	for i, segment := range c.segments {
		if segment.places > maxSegmentFiles {
			return false
		}
		c.slots[i] = slices.Repeat([]int32{-1}, segment.places)
	}
	for i := range c.Files {
		f := &c.Files[i]
		if f.segment >= len(c.slots) || f.place >= len(c.slots[f.segment]) {
			return false
		}
		c.slots[f.segment][f.place] = int32(i)
		c.words, c.chunks = c.words+f.Words, c.chunks+f.Chunks
	}
	return true
}
