// Package recall finds the earlier findings that bear on a change.
//
// For each hunk, five retrievers name candidates from sketches of the whole
// repo. Each candidate is then read in full and judged twice: is its code
// repeated here, and is it about code like this? A thread is shown to a person
// only if the change also adds its flaw. docs/recall.md has the rest.
package recall

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// Revision names how candidates are retrieved and weighed, which is what evidence
// for admission measures of an embedding model. Which of them a person is shown is no part of it.
const Revision = "recall-1"

// Retriever is one way to find candidates.
type Retriever string

// The retrievers.
const (
	Vector    Retriever = "vector"
	Lexical   Retriever = "lexical"
	Structure Retriever = "structure"
	Symbol    Retriever = "symbol"
	Path      Retriever = "path"
)

// Retrievers lists them all.
func Retrievers() []Retriever { return []Retriever{Vector, Lexical, Structure, Symbol, Path} }

// Query is a change and where to look for its precedents.
type Query struct {
	Files  []diff.File
	Memory *store.Memory
	// Embed gives vectors in Memory's space. It is never given more than a few
	// hundred texts, nor a text over a few thousand bytes.
	Embed func(context.Context, []scrub.Text) ([][]float32, error)
	// Withheld reports whether the findings of a file must stay out. It is called concurrently.
	Withheld func(path string) bool
	// Only, if not empty, names the retrievers to use. They then set the order too.
	Only []Retriever

	// repeatsFrom, if above zero, asks only for the candidates that can bring a flaw
	// back: those that are repeated with this chance, or that the part may reverse.
	repeatsFrom float64
}

func (q Query) uses(r Retriever) bool { return len(q.Only) == 0 || slices.Contains(q.Only, r) }

// Candidate is a finding, weighed against one part of a change.
type Candidate struct {
	Signals Signals
	// Score orders candidates, and Confidence decides whether one is shown.
	Score, Confidence float64

	*profile
	part     *part
	scan     *termScan
	window   int // the part's window that is most like the finding
	shared   int // how many words the changed lines share with it
	related  float64
	repeat   repeat
	repeated float64
}

// groupWindows bounds the windows that share one embedding call and one pass
// over the sketches, and so the memory that a change of any size takes.
const groupWindows = 256

// Weigh calls visit with the judged candidates of each part of the change.
// The candidates of each group of parts are retrieved while the last group's are judged.
func (q Query) Weigh(ctx context.Context, visit func([]*Candidate)) error {
	steps, ctx := errgroup.WithContext(ctx)
	ready := make(chan *group)
	steps.Go(func() (err error) {
		defer close(ready)
		defer survive(&err)
		for parts := range eachGroup(q.Files) {
			g := &group{parts: parts}
			if g.scan, g.found, err = q.retrieve(ctx, parts); err != nil {
				return err
			}
			select {
			case ready <- g:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	steps.Go(func() (err error) {
		defer survive(&err)
		for g := range ready {
			if err := q.weighGroup(ctx, g, visit); err != nil {
				return err
			}
		}
		return nil
	})
	return steps.Wait()
}

func eachGroup(files []diff.File) iter.Seq[[]*part] {
	return func(yield func([]*part) bool) {
		var parts []*part
		windows := 0
		for p := range eachPart(files) {
			if windows+len(p.windows) > groupWindows {
				if !yield(parts) {
					return
				}
				parts, windows = nil, 0
			}
			parts, windows = append(parts, p), windows+len(p.windows)
		}
		if len(parts) > 0 {
			yield(parts)
		}
	}
}

// group is some parts, and what was retrieved for each.
type group struct {
	parts []*part
	scan  *termScan
	found []retrieved
}

// retrieved is the retrievers' answers for one part.
type retrieved struct {
	hits     map[Retriever][]hit
	standout map[int64]float64
}

func (q Query) weighGroup(ctx context.Context, g *group, visit func([]*Candidate)) error {
	profiles, err := q.profiles(ctx, g.found)
	if err != nil {
		return err
	}
	judged, err := inParallel(ctx, len(g.parts), func(i int) []*Candidate { return q.judge(g.scan, g.parts[i], g.found[i], profiles) })
	if err != nil {
		return err
	}
	for _, candidates := range judged {
		visit(candidates)
	}
	return nil
}

// profiles reads the findings that were retrieved, and returns them by id.
func (q Query) profiles(ctx context.Context, found []retrieved) (map[int64]*profile, error) {
	var ids []int64
	for _, f := range found {
		for _, hits := range f.hits {
			for _, h := range hits {
				ids = append(ids, h.id)
			}
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	findings, err := inHalves(ctx, len(ids), func(from, to int) ([]store.Remembered, error) { return q.Memory.Findings(ctx, ids[from:to]) })
	if err != nil {
		return nil, err
	}
	all, err := inParallel(ctx, len(findings), func(i int) *profile {
		if q.Withheld(findings[i].Path) {
			return nil
		}
		return newProfile(findings[i])
	})
	profiles := make(map[int64]*profile, len(all))
	for i, p := range all {
		profiles[findings[i].ID] = p
	}
	return profiles, err
}

// retrieve reads the two kinds of sketch at the same time. Terms are read even
// for the vector retriever alone, as judging needs their counts.
func (q Query) retrieve(ctx context.Context, parts []*part) (*termScan, []retrieved, error) {
	var (
		scan  *termScan
		near  [][]nearby
		found = make([]retrieved, len(parts))
	)
	group, ctx := errgroup.WithContext(ctx)
	if q.uses(Vector) {
		group.Go(func() (err error) {
			defer survive(&err)
			near, err = q.searchWindows(ctx, parts)
			return err
		})
	}
	group.Go(func() (err error) {
		defer survive(&err)
		terms := make([][]term, len(parts))
		for i, p := range parts {
			terms[i] = p.terms()
		}
		scan = newTermScan(distinct(slices.Concat(terms...)))
		if err := q.Memory.Terms(ctx, scan.visit); err != nil {
			return err
		}
		scan.finish()
		for i := range parts {
			found[i].hits = scan.retrieve(terms[i])
			maps.DeleteFunc(found[i].hits, func(r Retriever, _ []hit) bool { return !q.uses(r) })
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i := range near {
		found[i].hits[Vector], found[i].standout = mergeWindows(near[i])
	}
	return scan, found, nil
}

// searchWindows returns, for each part, what is near each window that has a vector.
func (q Query) searchWindows(ctx context.Context, parts []*part) ([][]nearby, error) {
	var texts []scrub.Text
	var owners []int
	for i, p := range parts {
		for _, w := range p.windows {
			texts, owners = append(texts, p.text(w)), append(owners, i)
		}
	}
	vectors, err := q.Embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	kept, sizes := 0, make([]int, len(parts))
	for i, vector := range vectors {
		if vector != nil {
			vectors[kept], owners[kept] = vector, owners[i]
			sizes[owners[kept]]++
			kept++
		}
	}
	// A part takes only its nearest few as candidates. The other neighbours of its
	// windows add a little to the scores of similar code, which is not asked for here.
	if q.repeatsFrom == 0 || len(q.Only) > 0 {
		sizes = nil
	}
	all, err := search(ctx, q.Memory, vectors[:kept], sizes)
	byPart := make([][]nearby, len(parts))
	for i, near := range all {
		byPart[owners[i]] = append(byPart[owners[i]], near)
	}
	return byPart, err
}

// mergeWindows ranks findings by their cosine to the nearest window.
func mergeWindows(windows []nearby) ([]hit, map[int64]float64) {
	cosines, standout := map[int64]float64{}, map[int64]float64{}
	for _, w := range windows {
		for _, n := range w.nearest {
			if best, seen := cosines[n.FindingID]; !seen || n.Cosine > best {
				cosines[n.FindingID] = n.Cosine
			}
			standout[n.FindingID] = max(standout[n.FindingID], w.standout(n.Cosine))
		}
	}
	hits := make(top, 0, partNeighbours)
	for id, cosine := range cosines {
		hits.offer(hit{id, cosine})
	}
	return hits, standout
}

func (q Query) judge(scan *termScan, p *part, found retrieved, profiles map[int64]*profile) []*Candidate {
	var rankings []lexical.Ranking[int64]
	for _, r := range Retrievers() {
		ranking := lexical.Ranking[int64]{Weight: 1}
		for _, h := range found.hits[r] {
			ranking.Keys = append(ranking.Keys, h.id)
		}
		rankings = append(rankings, ranking)
	}
	var candidates []*Candidate
	var fusedScores []float64
	for _, fused := range lexical.Fuse(rankings...) {
		if f := profiles[fused.Key]; f != nil {
			candidates, fusedScores = append(candidates, &Candidate{profile: f, part: p, scan: scan}), append(fusedScores, fused.Score)
		}
	}
	subject, aligner := sync.OnceValue(func() *subject { return scan.subject(p, candidates) }), newAligner(p, scan)
	var judged []*Candidate
	for i, c := range candidates {
		c.repeat = aligner.align(c.passage)
		if c.repeatChance() < q.repeatsFrom && !c.mayBeReversed() {
			continue
		}
		judged = append(judged, c)
		c.compare(subject())
		c.Signals[alignment] = math.Log1p(min(c.repeat.evidence, maxAlignment))
		c.Signals[vectorStandout] = min(found.standout[c.ID], maxStandout)
		Fitted.Judge(c)
		if len(q.Only) == 1 {
			hits := found.hits[q.Only[0]]
			c.Score = hits[slices.IndexFunc(hits, func(h hit) bool { return h.id == c.ID })].score
		} else if len(q.Only) > 1 {
			c.Score = fusedScores[i]
		}
	}
	return judged
}
