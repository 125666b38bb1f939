package prompt

import (
	"slices"
	"sort"

	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
)

// Budget shares a prompt's tokens among its parts. No share depends on what
// memory offers, so the rest of a prompt is the same with recall on or off.
type Budget struct {
	Diff, Precedents, Rules, Enclosing, Code, Guidelines, Description, Changed int
	// spare is what the precedents' own limit leaves of their share.
	spare int
}

// NewBudget divides total tokens, giving precedents no more than their own limit.
func NewBudget(total, precedents int) Budget {
	room := total - lexical.Tokens(system)
	return Budget{
		Diff:        room * 55 / 100,
		Precedents:  min(room*15/100, precedents),
		Rules:       room * 5 / 100,
		Enclosing:   room * 6 / 100,
		Code:        room * 8 / 100,
		Guidelines:  room * 6 / 100,
		Description: room * 2 / 100,
		Changed:     room * 3 / 100,
		spare:       max(room*15/100-precedents, 0),
	}
}

// diffOverhead is room for the diff's heading and tags, and for the line on the language.
const diffOverhead = 100

// Beside gives the room that a small diff leaves to the parts that explain it.
func (b Budget) Beside(changed []diff.File) Budget {
	spare := b.spare + max(b.Diff-tokens(files(changed))-diffOverhead, 0)
	b.Enclosing += spare * 45 / 100
	b.Code += spare * 20 / 100
	b.Guidelines += spare * 15 / 100
	b.Description += spare * 10 / 100
	b.Changed += spare * 10 / 100
	return b
}

// minShare keeps a long list from leaving each item too little to be of use.
const minShare = 400

// shares divides a budget among items of these sizes. Only the largest are cut,
// and all to one size. If that would be under least, the last items get nothing.
func shares(sizes []int, budget, least int) []int {
	if len(sizes) == 0 {
		return nil
	}
	level := sort.Search(slices.Max(sizes)+1, func(level int) bool {
		total := 0
		for _, size := range sizes {
			total += min(size, level)
		}
		return total > budget
	}) - 1
	given := make([]int, len(sizes))
	for i, size := range sizes {
		given[i] = max(min(size, max(level, least), budget), 0)
		budget -= given[i]
	}
	return given
}
