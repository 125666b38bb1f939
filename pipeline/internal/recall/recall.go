// Package recall finds the earlier findings that bear on a change.
//
// For each hunk, five retrievers name candidates from sketches of the whole
// repo. Each candidate is then read in full and judged twice: is its code
// repeated here, and is it about code like this? A thread is shown to a person
// only if the change also adds its flaw. docs/recall.md has the rest.
package recall

import (
	"context"
	"maps"
	"math"
	"slices"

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
	// Withheld reports whether the findings of a file must stay out.
	Withheld func(path string) bool
	// Only, if not empty, names the retrievers to use. They then set the order too.
	Only []Retriever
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
func (q Query) Weigh(ctx context.Context, visit func([]*Candidate)) error {
	var group []*part
	windows := 0
	for p := range eachPart(q.Files) {
		if windows+len(p.windows) > groupWindows {
			if err := q.weighGroup(ctx, group, visit); err != nil {
				return err
			}
			group, windows = nil, 0
		}
		group, windows = append(group, p), windows+len(p.windows)
	}
	if len(group) == 0 {
		return nil
	}
	return q.weighGroup(ctx, group, visit)
}

// retrieved is the retrievers' answers for one part.
type retrieved struct {
	hits     map[Retriever][]hit
	standout map[int64]float64
}

func (q Query) weighGroup(ctx context.Context, parts []*part, visit func([]*Candidate)) error {
	scan, found, err := q.retrieve(ctx, parts)
	if err != nil {
		return err
	}
	ids := map[int64]bool{}
	for _, f := range found {
		for _, hits := range f.hits {
			for _, h := range hits {
				ids[h.id] = true
			}
		}
	}
	findings, err := q.Memory.Findings(ctx, slices.Collect(maps.Keys(ids)))
	if err != nil {
		return err
	}
	findings = slices.DeleteFunc(findings, func(f store.Remembered) bool { return q.Withheld(f.Path) })
	read, err := inParallel(ctx, len(findings), func(i int) *profile { return scan.profile(findings[i]) })
	if err != nil {
		return err
	}
	profiles := make(map[int64]*profile, len(read))
	for _, p := range read {
		profiles[p.ID] = p
	}
	judged, err := inParallel(ctx, len(parts), func(i int) []*Candidate { return q.judge(scan, parts[i], found[i], profiles) })
	if err != nil {
		return err
	}
	for _, candidates := range judged {
		visit(candidates)
	}
	return nil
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
	kept := 0
	for i, vector := range vectors {
		if vector != nil {
			vectors[kept], owners[kept] = vector, owners[i]
			kept++
		}
	}
	all, err := search(ctx, q.Memory, vectors[:kept])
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
	hits := make(top, 0, 2*neighbours)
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
	sub, aligner := scan.subject(p, candidates), newAligner(p, scan)
	for i, c := range candidates {
		c.compare(sub)
		c.repeat = aligner.align(c.passage)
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
	return candidates
}
