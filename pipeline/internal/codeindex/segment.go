package codeindex

import (
	"runtime"
	"sync/atomic"

	"precedent/internal/together"
	"precedent/store"
)

// Segment is a batch of files, indexed and ready to store.
type Segment struct {
	Facts    []byte
	Outlines []store.CodeOutline
	Blocks   []store.CodeBlock
}

// maxAnalysers leaves a large machine's other processors to its reviews.
const maxAnalysers = 4

// BuildSegment indexes files in order until enough reports true, and at least
// one. The files after the first needed are other segments', and are taken in
// only if there is time for all: half a segment would have to be rebuilt.
func BuildSegment(files []store.CodeFile, needed int, enough func() bool) Segment {
	analyses := make([]analysis, len(files))
	var next atomic.Int64
	var analysers together.Group
	for range min(runtime.GOMAXPROCS(0), maxAnalysers) {
		analysers.Go(func() {
			a := analyser{words: map[string][]Term{}}
			for next.Load() == 0 || !enough() {
				i := int(next.Add(1)) - 1
				if i >= len(files) {
					return
				}
				analyses[i] = a.analyse(files[i])
			}
		})
	}
	analysers.Wait()
	if done := int(next.Load()); done < len(files) {
		analyses = analyses[:min(done, needed)]
	}

	total := 0
	for _, a := range analyses {
		total += len(a.entries)
	}
	var segment Segment
	facts, entries := encoder{}, make([]entry, 0, total)
	for place, a := range analyses {
		a.facts.encode(&facts)
		segment.Outlines = append(segment.Outlines, a.outline)
		for _, e := range a.entries {
			e.file = int32(place)
			entries = append(entries, e)
		}
	}
	segment.Facts, segment.Blocks = facts, packBlocks(entries)
	return segment
}
