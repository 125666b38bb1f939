package codeindex

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// Commit is a commit's message and the files that it changed.
type Commit struct {
	Message scrub.Text
	Paths   []string
}

// CommitTerm lists the files that were changed by a commit whose message has a word with this stem.
func CommitTerm(stem string) Term { return term('c', stem) }

// commitUnit is what 1 is stored as in the fractions of a CommitTerm's posting.
const commitUnit = 60

// Commit reads a posting of a CommitTerm. Each commit with the word adds 1 to count,
// shared among its files. length is that of all the file's messages, where the usual file has 1.
func (p Posting) Commit() (count, length float64) {
	return float64(p.x) / commitUnit, float64(p.y) / commitUnit
}

// CommitsFormat names the segment that holds the commit messages of a checkout.
// The name covers all that the segment depends on, so a stored one can be used again.
func CommitsFormat(origin Origin) string {
	return fmt.Sprintf("commits 1 %s %s %x", origin.Commit, origin.Rules, xxhash.Sum64String(origin.Host+"\x00"+origin.Root))
}

// BuildCommits indexes messages under the paths that they changed. The segment
// has no files of its own, and holds hashes of words but no text.
func BuildCommits(commits []Commit) Segment {
	a := analyser{words: map[string][]Term{}}
	counts, lengths, total := map[string]map[Term]int{}, map[string]int{}, 0
	for _, commit := range commits {
		terms := a.commitTerms(commit.Message.String())
		share := max(1, commitUnit/len(commit.Paths))
		for _, path := range commit.Paths {
			if counts[path] == nil {
				counts[path] = map[Term]int{}
			}
			for _, term := range terms {
				counts[path][term] += share
			}
			lengths[path] += share * len(terms)
			total += share * len(terms)
		}
	}
	var facts encoder
	var entries []entry
	facts.ints(len(commits), len(counts))
	for place, path := range slices.Sorted(maps.Keys(counts)) {
		facts.strings(path)
		length := commitUnit * lengths[path] * len(counts) / max(total, 1)
		for term, count := range counts[path] {
			entries = append(entries, entry{term, Posting{file: int32(place), x: int32(count), y: int32(length)}})
		}
	}
	return Segment{Facts: facts, Blocks: packBlocks(entries)}
}

// commitTerms returns each term of a message once.
func (a *analyser) commitTerms(message string) (terms []Term) {
	for token := range lexical.Scan(message) {
		if token.Kind != lexical.Name {
			continue
		}
		known, ok := a.words[token.Text]
		if !ok {
			parts, whole := Variants(token.Text)
			for _, stem := range append(parts, whole) {
				if stem != "" {
					known = append(known, CommitTerm(stem))
				}
			}
			a.words[token.Text] = known
		}
		terms = append(terms, known...)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// commitsRef is a catalog's segment of commit messages. Its id is 0 if there is none.
type commitsRef struct {
	segmentRef
	count int
}

// Commits returns how many commit messages the index knows.
func (c *Catalog) Commits() int { return c.commits.count }

// UseCommits makes a stored segment from BuildCommits part of the catalog.
func (c *Catalog) UseCommits(segment store.CodeSegment) error {
	d := &decoder{rest: string(segment.Facts)}
	count, places := d.int(), d.count()
	c.commits = commitsRef{segmentRef{segment.ID, places}, count}
	for place := range places {
		if file, ok := c.Find(d.string()); ok {
			c.Files[file].logged = place + 1
		}
	}
	return d.err()
}

// CommitPostings fetches the list of each CommitTerm.
func (r *Reader) CommitPostings(ctx context.Context, terms []Term) ([][]Posting, error) {
	lists := make([][]Posting, len(terms))
	if r.commits.id == 0 {
		return lists, nil
	}
	slots := slices.Repeat([]int32{-1}, r.commits.places)
	for i := range r.Files {
		if logged := r.Files[i].logged; logged > 0 {
			slots[logged-1] = int32(i)
		}
	}
	wanted := make([]int64, len(terms))
	for i, term := range terms {
		wanted[i] = int64(term)
	}
	return lists, r.view.Blocks(ctx, []int64{r.commits.id}, wanted, func(_, i int, block []byte) (err error) {
		lists[i], err = appendPostings(nil, block, terms[i], slots)
		return err
	})
}
