package rules

import (
	"fmt"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/sieve"
	"precedent/pipeline/internal/judge"
)

// trial is a pattern under backtest.
type trial struct {
	pattern
	*matcher
	paths []string
	// byPerson lowers the bar: a person may forbid what the old code is full of.
	byPerson bool
	// habit is set for a way of writing that nearly any line could have, as against a name.
	habit bool
	// alone is set when the sources are of one pull request, so that only the merged code vouches for it.
	alone bool
	// stated is set when the words of the sources allow no other pattern.
	stated bool
	result finding.Backtest
}

// newTrial tries a pattern on the flagged lines and the fixes of its sources.
func newTrial(p pattern, paths []string, flaws []judge.Flaw) *trial {
	t := &trial{pattern: p, paths: paths, result: finding.Backtest{Pattern: p.text, Sources: len(flaws)}}
	if err := CheckPattern(p.text, p.unless); err != nil {
		t.result.Why = fault.From(err).Message
		return t
	}
	t.matcher = p.matcher()
	for _, flaw := range flaws {
		if slices.ContainsFunc(flaw.Lines, t.matches) {
			t.result.Flagged++
		}
		if flaw.Fixed {
			t.result.Fixes++
		}
		if slices.ContainsFunc(flaw.Fix, t.matches) {
			t.result.FixesMatched++
		}
	}
	return t
}

// fitsSources reports whether the pattern is worth trying on the merged code.
func (t *trial) fitsSources() bool {
	r := &t.result
	switch {
	case r.Why != "":
	case r.Flagged < t.fewestFlagged():
		r.Why = fmt.Sprintf("it matches the flagged lines of only %d of its %d sources", r.Flagged, r.Sources)
	case 10*r.FixesMatched > r.Fixes:
		r.Why = fmt.Sprintf("it matches %d of the %d fixes too", r.FixesMatched, r.Fixes)
	}
	return r.Why == ""
}

func (t *trial) fewestFlagged() int {
	switch {
	case t.alone && t.habit && t.stated:
		return 0 // The comment says in words what the pattern says.
	case t.byPerson || t.alone:
		return min(t.result.Sources, 1)
	}
	return max((t.result.Sources+2)/3, 2)
}

// conclude judges the hits in merged code. If the team has let many such lines
// pass, it would not want to hear of the next.
func (t *trial) conclude(indexed bool) {
	const (
		hitsPerFlag    = 4
		linesPerHit    = 4000
		linesPerHabit  = 300
		mostOfOld      = 50 // one line in so many, for a person's pattern
		alwaysForgiven = 5
	)
	r := &t.result
	allowed := min(max(hitsPerFlag*r.Flagged, r.Lines/linesPerHit), max(r.Lines/200, 1))
	switch {
	case t.byPerson:
		allowed = max(r.Lines/mostOfOld, alwaysForgiven)
	case t.habit:
		allowed = max(r.Lines/linesPerHabit, 1)
	case t.alone:
		allowed = 0
	}
	if r.Indexed = indexed; r.Why == "" && r.Hits > allowed {
		r.Why = fmt.Sprintf("it matches %d of %d lines of merged code", r.Hits, r.Lines)
	}
	r.Passed = r.Why == ""
}

// trials are the patterns that are tried on the merged code in one pass.
type trials []*trial

func (all trials) read(path, code string) {
	lines := strings.Count(code, "\n") + 1
	scope, text := newScope(path), sieve.New(code, 4)
	for _, t := range all {
		if !scope.in(t.paths) {
			continue
		}
		t.result.Lines += lines
		if t.clues != nil && !text.Holds(t.clues...) {
			continue
		}
		for line := range strings.Lines(code) {
			if t.matches(strings.TrimRight(line, "\r\n")) {
				t.result.Hits++
			}
		}
	}
}
