package recall

import (
	"cmp"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/pipeline/internal/lexical"
)

// A point is something that was said, however many times, as its best candidate matched.
type point struct {
	*Candidate
	verdict
	score   float64
	shown   *thread
	members []*thread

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

// fold joins the points that are one. It keeps their order, which is best first.
func fold(all []*point) (points []*point) {
	for _, next := range all {
		next.code, next.wording = next.codeKey(), wording(next.shown.Opening.String())
		if at := slices.IndexFunc(points, func(p *point) bool { return p.repeatedBy(next) }); at >= 0 {
			points[at].add(next)
		} else {
			points = append(points, next)
		}
	}

	type crowd struct {
		code     uint64
		standing standing
	}
	counts, firsts := map[crowd]int{}, map[crowd]*point{}
	for _, p := range points {
		counts[crowd{p.code, p.standing}]++
	}
	return slices.DeleteFunc(points, func(p *point) bool {
		key := crowd{p.code, p.standing}
		if counts[key] <= pointsOnSameCode {
			return false
		}
		if firsts[key] == nil {
			firsts[key] = p
			return false
		}
		// In one conversation, the point is in the remark that opened it.
		if first := firsts[key]; first.shown.PR == p.shown.PR && !first.shown.Corrected && p.shown.CreatedAt.Before(first.shown.CreatedAt) {
			first.shown = p.shown
		}
		firsts[key].add(p)
		return true
	})
}

func (p *point) repeatedBy(next *point) bool {
	switch {
	case p.standing != next.standing:
		return false
	case p.code != next.code:
		// "Same here" is not a point.
		const fewestWords = 3
		return p.standing <= related && len(p.wording) >= fewestWords && agreement(p.wording, next.wording) >= alikeOnOtherCode
	}
	// A model words one finding anew each time, but gives it the same category.
	return p.Category == next.Category && p.Category != finding.DefaultCategory ||
		agreement(p.wording, next.wording) >= alikeOnSameCode
}

// add counts a repeat. Of one comment made again, it shows the time that a
// person corrected, or else the last that the team decided.
func (p *point) add(repeat *point) {
	p.members = append(p.members, repeat.members...)
	sameComment := p.ID == repeat.ID && p.Category != finding.DefaultCategory || agreement(p.wording, repeat.wording) >= alikeOnSameCode
	authority := func(t *thread) int {
		if t.Corrected {
			return 2
		}
		return rank(t.Outcome != finding.Unknown)
	}
	newer := cmp.Or(authority(repeat.shown)-authority(p.shown), repeat.shown.CreatedAt.Compare(p.shown.CreatedAt)) > 0
	if sameComment && newer && authority(repeat.shown) > 0 && (p.code == repeat.code || repeat.shown.Corrected) {
		p.shown = repeat.shown
	}
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// timesRaised counts pull requests, as several remarks on one are one conversation.
// A thread that names none counts alone, and so does each that was too old to be read.
func timesRaised(members []*thread) (times int) {
	pulls, findings := map[int]bool{}, map[int64]bool{}
	for _, t := range members {
		times += rank(t.PR == 0 || !pulls[t.PR])
		if pulls[t.PR] = true; !findings[t.of.ID] {
			findings[t.of.ID] = true
			times += t.of.Times - len(t.of.Raised)
		}
	}
	return times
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
