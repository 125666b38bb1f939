package recall

import (
	"slices"
	"sync"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/judge"
	"precedent/store"
)

// row is tokens in order, in which a run of others can be found.
type row []string

// find returns where each run starts. They do not overlap.
func (r row) find(run []string) (starts []int) {
	for i := 0; len(run) > 0 && i+len(run) <= len(r); i++ {
		if r[i] == run[0] && slices.Equal(r[i:i+len(run)], run) {
			starts = append(starts, i)
			i += len(run) - 1
		}
	}
	return starts
}

func (r row) count(run []string) int { return len(r.find(run)) }

// side is a hunk as it was, or as it will be.
type side struct {
	row
	lines []*diff.Line // of each token
}

// edit is both sides of a hunk that removes something.
type edit struct{ before, after side }

// newEdit returns nil for a hunk that removes nothing. The sides are read when they are first needed.
func newEdit(hunk diff.Hunk) func() *edit {
	if !slices.ContainsFunc(hunk.Lines, func(l diff.Line) bool { return l.Op == diff.Removed }) {
		return nil
	}
	return sync.OnceValue(func() *edit {
		e := &edit{}
		for i := range hunk.Lines {
			line := &hunk.Lines[i]
			tokens := judge.Tokens([]string{line.Text.String()})
			for s, other := range map[*side]diff.Op{&e.before: diff.Added, &e.after: diff.Removed} {
				if line.Op != other {
					s.row, s.lines = append(s.row, tokens...), append(s.lines, slices.Repeat([]*diff.Line{line}, len(tokens))...)
				}
			}
		}
		return e
	})
}

// spanned returns the lines that a run of n tokens is on.
func (s side) spanned(start, n int) []*diff.Line {
	return slices.Compact(slices.Clone(s.lines[start : start+n]))
}

// mayBeReversed is false only if reversal would find nothing in any of the candidate's threads.
func (c *Candidate) mayBeReversed() bool {
	return c.part.edit != nil && slices.ContainsFunc(c.Raised, func(r store.Raised) bool { return r.Outcome == finding.Dismissed || wasFixed(r) })
}

func wasFixed(r store.Raised) bool { return !r.SuggestedPatch.IsZero() || !r.Sequel.Fix.IsZero() }

// reversal finds a change that goes back on what a thread settled: it turns the
// fix back into the flaw, or alters code that the team defended.
func (c *Candidate) reversal(t *thread, change *judge.Change) verdict {
	switch {
	case c.part.edit == nil:
	case t.Outcome == finding.Dismissed:
		if t.defended() && c.Path == c.part.file {
			return c.defence(t, change)
		}
	case wasFixed(t.Raised):
		return c.undoing(t, change)
	}
	return verdict{}
}

// fewestTokens is how many it takes to know a line outside its own file.
const fewestTokens = 6

func (c *Candidate) undoing(t *thread, change *judge.Change) verdict {
	r, e := t.read(), c.part.edit()
	flaw, fix := judge.Tokens(r.Lines), judge.Tokens(r.Fix)
	starts := e.after.find(flaw)
	if len(starts) == 0 || len(flaw) < fewestTokens && c.Path != c.part.file || e.before.count(fix) == 0 {
		return verdict{}
	}
	// A fix that only added to the lines holds the flaw, and one that only cut them is held by it.
	fixLost := e.before.count(fix) > e.after.count(fix) || row(flaw).count(fix) > 0
	flawGained := len(starts) > e.before.count(flaw) || row(fix).count(flaw) > 0
	if !fixLost || !flawGained || slices.Equal(flaw, fix) {
		return verdict{}
	}
	for _, line := range r.Fix {
		tokens := judge.Tokens([]string{line})
		became, ok := change.After(line)
		if row(flaw).count(tokens) == 0 && ok && judge.Likeness(tokens, judge.Tokens([]string{became})) > bestLikeness(tokens, r.Lines) {
			return verdict{} // The fix has moved, or lives on in other words.
		}
	}
	lines := e.after.spanned(starts[0], len(flaw))
	for _, start := range starts {
		if other := e.after.spanned(start, len(flaw)); slices.ContainsFunc(other, func(l *diff.Line) bool { return l.Op == diff.Added }) {
			lines = other
		}
	}
	return verdict{confidence: 1, reason: "this undoes the fix from " + t.pull(), matched: c.part.run(lines, lines[0].New, lines[len(lines)-1].New)}
}

func bestLikeness(tokens, lines []string) (best float64) {
	for i := range lines {
		best = max(best, judge.Likeness(tokens, judge.Tokens(lines[i:i+1])))
	}
	return best
}

// defence finds a change to code that a reviewer questioned and the team kept.
// The change must take out what the comment named, or else the whole line.
func (c *Candidate) defence(t *thread, change *judge.Change) verdict {
	r, e := t.read(), c.part.edit()
	flaw := judge.Tokens(r.Lines)
	starts := e.before.find(flaw)
	if len(starts) != 1 || len(flaw) < fewestTokens || r.InProse || r.Query || e.after.count(flaw) > 0 {
		return verdict{}
	}
	lines := e.before.spanned(starts[0], len(flaw))
	var became []string
	for _, line := range lines {
		if line.Op == diff.Context {
			became = append(became, line.Text.String())
		} else if after, ok := change.After(line.Text.String()); ok {
			became = append(became, after)
		}
	}
	atIssue, left := slices.Concat(r.Named, r.Removed), judge.Tokens(became)
	gone := slices.ContainsFunc(atIssue, func(token string) bool { return row(left).count([]string{token}) < row(flaw).count([]string{token}) })
	// When a whole passage goes, the reason for one of its lines goes with it.
	const passage = 40
	if wholesale := len(e.before.row)-len(e.after.row) > len(flaw)+passage; len(became) > 0 && !gone || len(became) == 0 && wholesale {
		return verdict{}
	}
	at := c.part.lines[c.part.windows[c.window].lines[0]].New
	return verdict{confidence: 0.6, reason: "this changes code that was kept on purpose in " + t.pull(), matched: c.part.run(lines, at, at)}
}

// run returns lines as one match, at a place in the new file.
func (p *part) run(lines []*diff.Line, from, to int) []finding.Matched {
	texts := make([]scrub.Text, len(lines))
	for i, line := range lines {
		texts[i] = line.Text.Truncate(maxLineLen)
	}
	return []finding.Matched{{File: p.file, Line: from, EndLine: to, Code: scrub.Join(texts, "\n")}}
}
