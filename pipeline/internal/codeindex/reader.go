package codeindex

import (
	"context"
	"math"
	"slices"

	"precedent/internal/scrub"
	"precedent/store"
)

// Reader reads one snapshot of an index, and keeps what it has read. Each Load
// is one round trip, so callers ask for everything that a step needs at once.
// It is not safe for concurrent use.
type Reader struct {
	*Catalog
	view     *store.CodeView
	postings map[Term][]Posting
	outlines map[int]*Outline
}

// NewReader returns a reader of the view, whose catalog is given.
func NewReader(view *store.CodeView, catalog *Catalog) *Reader {
	return &Reader{Catalog: catalog, view: view, postings: map[Term][]Posting{}, outlines: map[int]*Outline{}}
}

// LoadPostings fetches the terms' lists.
func (r *Reader) LoadPostings(ctx context.Context, terms []Term) error {
	var wanted []int64
	for _, term := range terms {
		if _, loaded := r.postings[term]; !loaded {
			r.postings[term], wanted = nil, append(wanted, int64(term))
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return r.view.Blocks(ctx, r.fileSegmentIDs(), wanted, func(segment, i int, block []byte) (err error) {
		term := Term(wanted[i])
		r.postings[term], err = appendPostings(r.postings[term], block, term, r.slots[segment])
		return err
	})
}

// Postings returns a loaded list. The postings of one file are together, and in order.
func (r *Reader) Postings(term Term) []Posting { return r.postings[term] }

// LoadOutlines fetches the files' outlines, with their references if refs is set.
func (r *Reader) LoadOutlines(ctx context.Context, files []int, refs bool) error {
	var segmentIDs, fileIDs []int64
	wanted := map[int64]int{}
	for _, file := range files {
		f := r.Files[file]
		_, asked := wanted[f.ID]
		if outline := r.outlines[file]; !asked && (outline == nil || refs && outline.References == nil) {
			wanted[f.ID] = file
			segmentIDs, fileIDs = append(segmentIDs, r.segments[f.segment].id), append(fileIDs, f.ID)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	stored, err := r.view.Outlines(ctx, segmentIDs, fileIDs, refs)
	if err == nil && len(stored) != len(wanted) {
		err = (&decoder{damaged: true}).err()
	}
	for i := 0; i < len(stored) && err == nil; i++ {
		r.outlines[wanted[stored[i].FileID]], err = decodeOutline(stored[i])
	}
	return err
}

// Outline returns a loaded outline.
func (r *Reader) Outline(file int) *Outline { return r.outlines[file] }

// Span is a run of lines in a file, both ends included.
type Span struct{ File, Line, EndLine int }

// Lines returns those lines of each span that its file has.
func (r *Reader) Lines(ctx context.Context, spans []Span) ([][]scrub.Text, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	files := make([]int, len(spans))
	for i, span := range spans {
		files[i] = span.File
	}
	if err := r.LoadOutlines(ctx, files, false); err != nil {
		return nil, err
	}
	ranges, firstLines := make([]store.CodeRange, len(spans)), make([]int, len(spans))
	for i, span := range spans {
		o := r.outlines[span.File]
		from, to := o.cuts[o.ChunkAt(span.Line)], o.cuts[o.ChunkAt(max(span.Line, span.EndLine))+1]
		ranges[i], firstLines[i] = store.CodeRange{FileID: r.Files[span.File].ID, From: from.offset, To: to.offset}, from.line
	}
	texts, err := r.view.Text(ctx, ranges)
	if err != nil {
		return nil, err
	}
	lines := make([][]scrub.Text, len(spans))
	for i, span := range spans {
		all := texts[i].Lines()
		to := max(0, min(len(all), min(span.EndLine, r.outlines[span.File].Lines())-firstLines[i]+1))
		lines[i] = all[min(to, max(0, span.Line-firstLines[i])):to]
	}
	return lines, nil
}

// Whole returns the text of each file.
func (r *Reader) Whole(ctx context.Context, files []int) ([]scrub.Text, error) {
	ranges := make([]store.CodeRange, len(files))
	for i, file := range files {
		ranges[i] = store.CodeRange{FileID: r.Files[file].ID, To: math.MaxInt32 - 1}
	}
	return r.view.Text(ctx, ranges)
}

// Threads calls fn with what was said in each of the repo's latest review threads, if its file is in the index.
func (r *Reader) Threads(ctx context.Context, fn func(file int, said scrub.Text)) error {
	const maxFindings, maxCharacters = 1000, 500
	return r.view.ThreadTexts(ctx, maxFindings, maxCharacters, func(path string, said scrub.Text) {
		if file, ok := r.Find(path); ok {
			fn(file, said)
		}
	})
}

// Neighbour is a chunk and its cosine with a query.
type Neighbour struct {
	File, Chunk int
	Similarity  float64
}

// Nearest returns the chunks nearest to a vector in the space, nearest first.
func (r *Reader) Nearest(ctx context.Context, space string, vector []float32, limit int) (near []Neighbour, err error) {
	found, err := r.view.Nearest(ctx, space, vector, limit)
	ids := r.FileIDs()
	for _, n := range found {
		if file := slices.Index(ids, n.FileID); file >= 0 && n.Chunk < r.Files[file].Chunks {
			near = append(near, Neighbour{file, n.Chunk, n.Similarity})
		}
	}
	return near, err
}
