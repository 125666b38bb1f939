package search

import (
	"context"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
)

// source is where words about a file are found.
type source int

const (
	itself source = iota
	inComments
	inDocs
	inTests
	inCommits
	inThreads
	sources
)

func (s source) String() string {
	return [...]string{"itself", "comments elsewhere", "docs", "tests", "commit messages", "review threads"}[s]
}

// What one use of a word counts for, where one in the file itself counts for 1. A test's name and a
// commit's message are written to describe the code. A test's body and a review thread often stray from it.
const (
	titleUses, commitUses    = 2, 2
	testTextUses, threadUses = 0.3, 0.5
)

// saying is how often a source uses a word of a file.
type saying struct {
	file   int
	source source
	uses   float64
}

// gatherSayings finds the question's words in what is said about files. Its chunks must have been scored.
func (s *searcher) gatherSayings(ctx context.Context) error {
	if err := s.question.readCommits(ctx); err != nil {
		return err
	}
	if s.request.Threads {
		if err := s.question.readThreads(ctx); err != nil {
			return err
		}
	}
	return s.readPassages(ctx)
}

func (q *question) readCommits(ctx context.Context) error {
	terms := make([]codeindex.Term, len(q.stems))
	for i, stem := range q.stems {
		terms[i] = codeindex.CommitTerm(stem)
	}
	lists, err := q.index.CommitPostings(ctx, terms)
	for i, stem := range q.stems {
		for _, p := range lists[i] {
			count, length := p.Commit()
			q.said[stem] = append(q.said[stem], saying{p.File(), inCommits, commitUses * count * discount(length)})
		}
	}
	return err
}

func (q *question) readThreads(ctx context.Context) error {
	said, lengths, total := map[string][]int{}, map[int]int{}, 0
	err := q.index.Threads(ctx, func(file int, text scrub.Text) {
		lengths[file] += text.Len()
		total += text.Len()
		for _, stem := range q.finder.find(text.String()) {
			said[stem] = append(said[stem], file)
		}
	})
	for stem, files := range said {
		for _, file := range files {
			length := float64(lengths[file]*len(lengths)) / float64(total)
			q.said[stem] = append(q.said[stem], saying{file, inThreads, threadUses * discount(length)})
		}
	}
	return err
}
