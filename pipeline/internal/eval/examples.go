package eval

import (
	"cmp"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/pipeline/internal/lexical"
)

// examples are the trials that a report shows. A miss is among them, if there was one.
type examples struct {
	Recalled, Others, Missed []example
	Disguise                 *Disguise
}

type example struct {
	Replay
	Later finding.Occurrence
}

func chooseExamples(r Result) examples {
	const mostShown = 3
	var chosen examples
	var taken []example
	// Each example is from other pull requests than those before it.
	take := func(replays []Replay, most int, worth func(example) float64, fits func(Replay) bool) (picked []example) {
		var all []example
		for _, replay := range replays {
			if fits(replay) {
				later := r.Comments[replay.At]
				// What matched may be the lines that lead up to the commented ones.
				if matched := replay.Match.Matched; len(matched) > 0 {
					later.QuotedCode = matched[0].Code
				}
				all = append(all, example{replay, later})
			}
		}
		slices.SortStableFunc(all, func(a, b example) int { return cmp.Compare(worth(b), worth(a)) })
		for _, e := range all {
			if len(picked) < most && !slices.ContainsFunc(taken, e.overlaps) {
				picked, taken = append(picked, e), append(taken, e)
			}
		}
		return picked
	}
	chosen.Recalled = take(r.Repeats, mostShown-1, example.likeness, func(r Replay) bool { return r.Shown })
	chosen.Others = take(r.Changes, mostShown-len(chosen.Recalled),
		func(e example) float64 { return e.Match.Confidence + e.likeness() }, func(r Replay) bool { return r.Shown && !r.Repeats })
	chosen.Missed = take(r.Repeats, 1, example.likeness, func(r Replay) bool { return !r.Shown && !r.Ranked })
	if len(r.Disguises) > 0 {
		best := slices.MaxFunc(r.Disguises, func(a, b Disguise) int { return a.clarity() - b.clarity() })
		chosen.Disguise = &best
	}
	return chosen
}

func (e example) overlaps(other example) bool {
	return e.Earlier.SourceID == other.Earlier.SourceID || e.Later.PR == other.Later.PR && e.Later.PR != 0
}

// likeness is the share of terms that the two comments have in common, damped
// so that a few words do not beat a whole sentence.
func (e example) likeness() float64 {
	earlier, later, shared := proseTerms(e.Earlier), proseTerms(e.Later), 0
	for _, term := range later {
		if slices.Contains(earlier, term) {
			shared++
		}
	}
	return float64(shared) / float64(len(earlier)+len(later)+4)
}

// clarity favours a few lines of code, not of prose, in which the renaming shows.
func (d Disguise) clarity() int {
	const idealLines = 4
	lines, punctuation := strings.Count(d.Code, "\n")+1, 0
	for token := range lexical.Scan(d.Code) {
		if token.Kind == lexical.Punct {
			punctuation++
		} else {
			punctuation--
		}
	}
	return min(strings.Count(d.Code, freshNames[0]), 3) - max(lines-idealLines, idealLines-lines) + min(punctuation, 0)
}
