package judge

import (
	"cmp"
	"slices"
	"sync"

	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
)

// Change tells the code that a diff writes from the code that it only moves or
// touches. It is safe for concurrent use.
type Change struct {
	removed, added func() *lineSet
}

// NewChange reads the files only when it is first asked, as few changes come near a flaw.
func NewChange(files []diff.File) *Change {
	side := func(op diff.Op) func() *lineSet {
		return sync.OnceValue(func() *lineSet { return newLineSet(files, op) })
	}
	return &Change{removed: side(diff.Removed), added: side(diff.Added)}
}

// Before returns the removed line, of any file, that an added line was made from.
func (c *Change) Before(added string) (removed string, ok bool) { return c.removed().nearest(added) }

// After returns the added line, of any file, that a removed line became.
func (c *Change) After(removed string) (added string, ok bool) { return c.added().nearest(removed) }

type lineSet struct {
	lines  []string
	exact  map[string]int
	byName map[string][]int
}

func newLineSet(files []diff.File, op diff.Op) *lineSet {
	s := &lineSet{exact: map[string]int{}, byName: map[string][]int{}}
	for _, file := range files {
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines {
				if line.Op == op {
					s.add(line.Text.String())
				}
			}
		}
	}
	return s
}

func (s *lineSet) add(line string) {
	key := bare(line)
	if _, seen := s.exact[key]; seen || key == "" {
		return
	}
	s.exact[key] = len(s.lines)
	for _, name := range names(Tokens([]string{line})) {
		s.byName[name] = append(s.byName[name], len(s.lines))
	}
	s.lines = append(s.lines, line)
}

func names(tokens []string) []string {
	return slices.DeleteFunc(slices.Clone(tokens), func(t string) bool { return !lexical.IsName(t) })
}

// nearest compares a line only with those that share one of its rarest names.
func (s *lineSet) nearest(line string) (string, bool) {
	const rarest, mostLines = 3, 100
	if at, ok := s.exact[bare(line)]; ok {
		return s.lines[at], true
	}
	tokens := Tokens([]string{line})
	shared := slices.DeleteFunc(names(tokens), func(name string) bool { return s.byName[name] == nil })
	slices.SortStableFunc(shared, func(a, b string) int { return cmp.Compare(len(s.byName[a]), len(s.byName[b])) })
	best, found := successor, ""
	for _, name := range shared[:min(len(shared), rarest)] {
		for _, at := range s.byName[name][:min(len(s.byName[name]), mostLines)] {
			if alike := Likeness(tokens, Tokens(s.lines[at:at+1])); alike > best {
				best, found = alike, s.lines[at]
			}
		}
	}
	return found, found != ""
}
