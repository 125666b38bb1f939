package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"precedent/internal/finding"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/plan"
	"precedent/store"
)

// scope answers for one path, and remembers: most rules have the same few globs.
type scope struct {
	path    string
	matched map[string]bool
}

func newScope(path string) scope { return scope{path, map[string]bool{}} }

func (s scope) in(globs []string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool {
		matched, known := s.matched[glob]
		if !known {
			matched = covers(glob, s.path)
			s.matched[glob] = matched
		}
		return matched
	})
}

// covers reports whether a glob names a file, or a folder above it. One with no slash matches at any depth.
func covers(glob, path string) bool {
	glob = strings.TrimSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob, path = strings.TrimPrefix(glob, "./"), strings.TrimPrefix(path, "./")
	return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
}

// AppliesTo reports whether a rule with these globs applies to any of the paths.
func AppliesTo(globs, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return newScope(path).in(globs) })
}

// use is a rule that applies to a change, with the lines that break it.
type use struct {
	matched []finding.Matched
	rule    *store.Rule
	matcher *matcher
	worth   float64
}

// mostMatches bounds the lines that are kept for one rule.
const mostMatches = 50

// apply returns the rules for the changed paths: first those that the change
// breaks, then the approved, then the rest by their scores and, if rank is set,
// by how near the change comes to the code that they were raised on.
func apply(all []store.Rule, files []diff.File, rank bool) []*use {
	if len(all) == 0 {
		return nil
	}
	uses, change, cues := make([]*use, len(all)), judge.NewChange(files), map[int64]bool{}
	for _, file := range files {
		added, code := addedLines(file)
		if len(added) == 0 || plan.Skip(file) != "" {
			continue
		}
		if rank {
			eachCue(strings.Split(code, "\n"), func(cue int64) { cues[cue] = true })
		}
		scope := newScope(file.Path)
		for i := range all {
			rule := &all[i]
			if !scope.in(rule.Paths) {
				continue
			}
			if uses[i] == nil {
				uses[i] = newUse(rule)
			}
			if u := uses[i]; u.matcher != nil && u.matcher.couldMatch(code) && !u.usualIn(file) {
				u.match(file.Path, added, change)
			}
		}
	}
	uses = slices.DeleteFunc(uses, func(u *use) bool { return u == nil })
	for _, u := range uses {
		u.weigh(cues)
	}
	slices.SortStableFunc(uses, func(a, b *use) int { return cmp.Or(b.tier()-a.tier(), cmp.Compare(b.worth, a.worth)) })
	return uses
}

func newUse(rule *store.Rule) *use {
	u := &use{rule: rule}
	if rule.Pattern != "" && !rule.DoNotRaise {
		u.matcher = pattern{rule.Pattern, rule.Unless}.matcher()
	}
	return u
}

func addedLines(file diff.File) (added []diff.Line, code string) {
	var all strings.Builder
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if line.Op == diff.Added {
				added = append(added, line)
				all.WriteString(line.Text.String() + "\n")
			}
		}
	}
	return added, all.String()
}

// usualIn reports whether the unchanged lines of a file break a proposed rule
// again and again. The file then has its own way, as a script may have in its indentation.
func (u *use) usualIn(file diff.File) bool {
	const again = 2
	broken := 0
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if line.Op == diff.Context && u.matcher.matches(line.Text.String()) {
				broken++
			}
		}
	}
	return broken >= again && u.rule.Status != finding.Approved
}

// match passes over a line that broke the rule before it was moved or touched.
func (u *use) match(path string, added []diff.Line, change *judge.Change) {
	for _, line := range added {
		if len(u.matched) == mostMatches {
			return
		}
		if !u.matcher.matches(line.Text.String()) {
			continue
		}
		if before, ok := change.Before(line.Text.String()); !ok || !u.matcher.matches(before) {
			u.matched = append(u.matched, finding.Matched{File: path, Line: line.New, EndLine: line.New, Code: line.Text})
		}
	}
}

func (u *use) tier() (tier int) {
	if len(u.matched) > 0 {
		tier += 2
	}
	if u.rule.Status == finding.Approved {
		tier++
	}
	return tier
}

func (u *use) weigh(cues map[int64]bool) {
	near := 0.5 // for a rule whose lines have nothing in common
	if n := len(u.rule.Cues); n > 0 {
		near = 0
		for _, cue := range u.rule.Cues {
			if cues[cue] {
				near += 1 / float64(n)
			}
		}
	}
	u.worth = u.rule.Score * (0.25 + near)
}
