package rules

import (
	"context"
	"strings"

	"github.com/cespare/xxhash/v2"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// markIdioms finds the threads whose flagged line is of a kind that the merged
// code is full of. Such a line is where a comment was put, and not what was wrong.
func (l *learning) markIdioms(ctx context.Context) error {
	const often = 3
	repo := l.Fence.Repo
	indexed, err := l.Store.CodeIndexed(ctx, repo)
	threads, hits := map[uint64][]int64{}, map[uint64]int{}
	if indexed {
		err = l.eachThread(ctx, repo, func(t *store.Judged) {
			code := t.QuotedCode.String()
			shape := shapeOf(code[strings.LastIndexByte(code, '\n')+1:])
			threads[shape] = append(threads[shape], t.ID)
		})
	}
	var idioms []int64
	if err == nil && len(threads) > 0 {
		err = l.eachFile(ctx, repo, nil, func(_ string, code scrub.Text) {
			for line := range strings.Lines(code.String()) {
				if shape := shapeOf(line); threads[shape] != nil {
					if hits[shape]++; hits[shape] == often {
						idioms = append(idioms, threads[shape]...)
					}
				}
			}
		})
	}
	if err != nil {
		return err
	}
	l.cursor.IdiomsMarked = true
	return l.commit(ctx, func(tx *store.Tx) error { return tx.SetIdioms(ctx, idioms) })
}

// shapeOf is equal for lines that differ only in their variables and numbers.
func shapeOf(line string) uint64 {
	var shape uint64
	tokens := judge.Tokens([]string{line})
	for i, token := range tokens {
		called := i+1 < len(tokens) && tokens[i+1] == "("
		variable := lexical.IsName(token) && !called && lexical.Commonness(token) != lexical.Keyword
		if variable || token[0] >= '0' && token[0] <= '9' {
			token = "_"
		}
		shape = lexical.Mix(shape, xxhash.Sum64String(token))
	}
	return shape
}
