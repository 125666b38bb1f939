package codeindex

import (
	"cmp"
	"slices"

	"precedent/pipeline/internal/symbols"
	"precedent/store"
)

const (
	// A segment is built in memory, which these bound.
	maxSegmentBytes = 16 << 20
	maxSegmentFiles = 8192
	// smallSegment is a size that costs less to index again than to keep apart.
	smallSegment = 32 << 10
)

// Format names the way in which this build makes a segment. Raise its number
// with any change, here or in symbols or lexical, to what a file yields: the
// next update then indexes every file again.
func Format() string {
	if symbols.TreeSitter {
		return "1+tree-sitter"
	}
	return "1"
}

// served is a segment and the wanted files that it serves.
type served struct {
	store.CodeSegment
	files, places []int
	bytes         int
}

// Place gives each file to the newest of the stored segments that holds it, and
// returns the ids of the files to index next, those with no segment first, and
// how many have none. When there are none, the catalog is complete. It depends
// on nothing else, so a build resumes wherever it died.
func (c *Catalog) Place(newestFirst []store.CodeSegment) (next []int64, left int, err error) {
	waiting := make(map[int64]int, len(c.Files))
	for i, file := range c.Files {
		waiting[file.ID] = i
	}
	var kept []served
	for _, segment := range newestFirst {
		s := served{CodeSegment: segment}
		for place, id := range segment.FileIDs {
			if file, ok := waiting[id]; ok {
				s.files, s.places, s.bytes = append(s.files, file), append(s.places, place), s.bytes+c.Files[file].Size
			}
		}
		// One that is mostly of files that have gone is rebuilt without them.
		if 2*len(s.files) > len(segment.FileIDs) {
			kept = append(kept, s)
			for _, file := range s.files {
				delete(waiting, c.Files[file].ID)
			}
		}
	}
	if len(waiting) > 0 {
		return c.nextBatch(waiting, kept), len(waiting), nil
	}
	return nil, 0, c.adopt(kept)
}

// nextBatch fills a segment with waiting files. If there is room, it takes in
// each segment no larger than what it holds so far, so that a run of updates
// leaves few segments and indexes no file more than a few times.
func (c *Catalog) nextBatch(waiting map[int64]int, kept []served) (ids []int64) {
	bytes := 0
	for _, file := range c.Files {
		if _, ok := waiting[file.ID]; !ok {
			continue
		}
		if len(ids) == maxSegmentFiles || len(ids) > 0 && bytes+file.Size > maxSegmentBytes {
			return ids
		}
		ids, bytes = append(ids, file.ID), bytes+file.Size
	}
	slices.SortFunc(kept, func(a, b served) int { return cmp.Compare(a.bytes, b.bytes) })
	for _, s := range kept {
		if s.bytes > max(bytes, smallSegment) || bytes+s.bytes > maxSegmentBytes || len(ids)+len(s.files) > maxSegmentFiles {
			break
		}
		for _, file := range s.files {
			ids = append(ids, c.Files[file].ID)
		}
		bytes += s.bytes
	}
	return ids
}

func (c *Catalog) adopt(kept []served) error {
	c.segments = nil
	for n, s := range kept {
		c.segments = append(c.segments, segmentRef{s.ID, len(s.FileIDs)})
		d := &decoder{rest: string(s.Facts)}
		facts := make([]Facts, len(s.FileIDs))
		for place := range facts {
			facts[place] = decodeFacts(d)
		}
		if err := d.err(); err != nil {
			return err
		}
		for i, file := range s.files {
			f := &c.Files[file]
			f.segment, f.place, f.Facts = n, s.places[i], facts[s.places[i]]
		}
	}
	return nil
}
