package recall

import (
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// A point is something that was said, however many times, as its best candidate matched.
type point struct {
	*Candidate
	shown   store.Raised
	times   int
	members []int64 // occurrence ids

	code    uint64
	wording []string
}

const (
	// Comments on the same code make one point if this share of their words agrees.
	alikeOnSameCode = 0.4
	// On other code they must be all but the same.
	alikeOnOtherCode = 0.8
	// Code that drew more comments than this drew one point in many wordings.
	pointsOnSameCode = 3
)

// fold turns candidates, best first, into points, best first.
func fold(candidates []*Candidate, minConfidence float64) []*point {
	var points []*point
	for _, c := range candidates {
		code := c.codeKey()
		for i, raised := range c.Raised {
			next := &point{
				Candidate: c, shown: raised, times: 1, members: []int64{raised.OccurrenceID},
				code: code, wording: wording(raised.Opening.String()),
			}
			if i == 0 {
				next.times += c.Times - len(c.Raised)
			}
			if at := slices.IndexFunc(points, func(p *point) bool { return p.repeatedBy(next, minConfidence) }); at >= 0 {
				points[at].add(next)
			} else {
				points = append(points, next)
			}
		}
	}

	counts, firsts := map[uint64]int{}, map[uint64]*point{}
	for _, p := range points {
		counts[p.code]++
	}
	return slices.DeleteFunc(points, func(p *point) bool {
		if counts[p.code] <= pointsOnSameCode {
			return false
		}
		if firsts[p.code] == nil {
			firsts[p.code] = p
			return false
		}
		firsts[p.code].add(p)
		return true
	})
}

func (p *point) repeatedBy(next *point, minConfidence float64) bool {
	if p.code != next.code {
		// "Same here" is not a point.
		const fewestWords = 3
		return min(p.Confidence, next.Confidence) >= minConfidence && len(p.wording) >= fewestWords &&
			agreement(p.wording, next.wording) >= alikeOnOtherCode
	}
	// A model words one finding anew each time, but gives it the same category.
	return p.Category == next.Category && p.Category != finding.DefaultCategory ||
		agreement(p.wording, next.wording) >= alikeOnSameCode
}

// add counts a repeat. What the team last decided is worth more than a comment
// that nobody answered.
func (p *point) add(repeat *point) {
	p.times += repeat.times
	p.members = append(p.members, repeat.members...)
	sameComment := p.ID == repeat.ID || p.code == repeat.code && agreement(p.wording, repeat.wording) >= alikeOnSameCode
	if sameComment && repeat.shown.Outcome != finding.Unknown &&
		(p.shown.Outcome == finding.Unknown || repeat.shown.CreatedAt.After(p.shown.CreatedAt)) {
		p.shown = repeat.shown
	}
}

// codeKey is equal for findings on the same code. Code that says little by
// itself, such as a closing brace, is known by what leads up to it.
func (p *profile) codeKey() uint64 {
	const telling = 3
	tokens := p.quote()
	if len(p.quoteBag.terms) < telling {
		tokens = last(p.tokens, max(len(tokens), tailTokens))
	}
	var key uint64
	for _, t := range tokens {
		key = lexical.Mix(key, t.hash)
	}
	return key
}

// wording returns the distinct words of a comment, in order, without the commonest.
func wording(comment string) []string {
	words := slices.DeleteFunc(lexical.Split(strings.ToLower(comment)), func(word string) bool {
		return len(word) > 1 && len(word) <= 4 && lexical.Commonness(word) != lexical.Distinctive
	})
	slices.Sort(words)
	return slices.Compact(words)
}

// agreement is the Jaccard index of two wordings.
func agreement(a, b []string) float64 {
	if len(a)+len(b) == 0 {
		return 1
	}
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		order := strings.Compare(a[i], b[j])
		if order == 0 {
			shared++
		}
		if order <= 0 {
			i++
		}
		if order >= 0 {
			j++
		}
	}
	return float64(shared) / float64(len(a)+len(b)-shared)
}
