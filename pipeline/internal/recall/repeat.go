package recall

import (
	"math"
	"slices"

	"precedent/pipeline/internal/diff"
)

// A repeat is a stretch of a change that lines up with a finding's code.
type repeat struct {
	// evidence is what the lined-up tokens are worth, less what is amiss.
	evidence float64
	// cover is the share of the quoted code that the stretch spans, and kept the
	// share of the stretch's distinctive names that are unchanged, both by worth.
	cover, kept      float64
	renamed, edited  bool
	fromLine, toLine int // in the part
	pairs            []pair
}

// What tokens are worth as evidence. A distinctive name adds its rarity.
const (
	punctWorth    = 0.25
	keywordWorth  = 0.35
	everydayWorth = 0.45
	nameWorth     = 1.0
	rarityWorth   = 2.0
	importShare   = 0.4

	swapWorth    = 0.1  // a name for another, or a number for another
	recurWorth   = 1.2  // a name that recurs where it did, renamed or not
	clashCost    = 1.2  // a name that does not
	mismatchCost = 0.7  // any other pair
	insertCost   = 0.25 // a token that the change adds; a power of two, so that several add up the same in any order
	deleteCost   = 0.45 // a token that the change lacks
)

func (s *termScan) worth(t token) float32 {
	var worth float32
	switch t.class {
	case punct:
		worth = punctWorth
	case keyword:
		worth = keywordWorth
	case everyday:
		worth = everydayWorth
	case number:
		worth = everydayWorth * float32(min(len(t.text), 4))
	default:
		worth = nameWorth + rarityWorth*s.rarity(nameTerm(t))
	}
	if t.imported {
		worth *= importShare
	}
	return worth
}

func pairWorth(old, now *token, worth float32) float32 {
	switch {
	case old.hash == now.hash:
		return worth
	case old.shape == now.shape:
		return swapWorth
	}
	return -mismatchCost
}

// tally adds up an alignment. Unlike the search for one, it can see whether a
// name is renamed the same way throughout, and that a pattern which only
// recurs, such as a row of a table, says nothing new.
type tally struct {
	renamed, edited bool
	// names is what the distinctive names gave, and could is the most that
	// they could have given the first time, of which kept is the unchanged part.
	names, could, kept float64

	became, was map[uint64]uint64
	patterns    map[uint64]bool
}

// add returns what the last of old is worth, lined up with now.
func (t *tally) add(old []token, now token, full float32) float64 {
	o := old[len(old)-1]
	worth := float64(pairWorth(&o, &now, full))
	before, known := t.became[o.hash]
	switch source, taken := t.was[now.hash]; {
	case !o.isName() || !now.isName():
		t.edited = t.edited || o.hash != now.hash
	case known && before != now.hash, taken && source != o.hash:
		worth, t.edited = -clashCost*min(1, float64(len(o.text))/2), true
	case known:
		worth = min(float64(full), recurWorth)
	default:
		t.became[o.hash], t.was[now.hash] = now.hash, o.hash
		t.renamed = t.renamed || o.hash != now.hash
	}
	if o.class == distinctive {
		t.names += max(worth, 0)
		if !known {
			t.could += float64(full)
		}
		if !known && o.hash == now.hash {
			t.kept += float64(full)
		}
	}
	if len(old) >= seedLength && worth > 0 && worth <= everydayWorth {
		pattern := seed(last(old, seedLength))
		if t.patterns[pattern] {
			worth /= 3
		}
		t.patterns[pattern] = true
	}
	return worth
}

// How much of the evidence is kept or lost.
const (
	leadShare    = 0.7  // kept from the lines that lead up to the quoted code
	changeFactor = 4    // the most that unchanged lines can multiply that of changed ones
	coverLoss    = 0.3  // lost if none of the quoted code is covered
	tailLoss     = 0.35 // lost if its end, where a comment points, is not reached
	// Keywords and operators line up wherever an idiom is used. Half of their
	// evidence is lost unless names worth enoughNames line up too.
	idiomLoss, enoughNames = 0.5, 5
	// Gained if nothing differs, or in so many tokens nothing but names.
	flawlessGain, flawlessTokens = 0.2, 12
)

// weigh turns the pairs of an alignment, which end in old[quoted:], into a repeat.
func (a *aligner) weigh(old []token, worths []float32, quoted int, pairs []pair) repeat {
	if len(pairs) == 0 {
		return repeat{}
	}
	now, end := a.part.tokens, pairs[len(pairs)-1]
	from := pairs[slices.IndexFunc(pairs, func(p pair) bool { return p.old >= quoted })]
	fromLine, toLine := int(now[from.now].line), int(now[end.now].line)
	if !slices.ContainsFunc(a.part.lines[fromLine:toLine+1], isChange) {
		return repeat{} // the flagged code is here, but this change did not write it
	}

	t := tally{became: map[uint64]uint64{}, was: map[uint64]uint64{}, patterns: map[uint64]bool{}}
	var total, inQuote, inChange float64
	for n, p := range pairs {
		worth := t.add(old[pairs[0].old:p.old+1], now[p.now], worths[p.old])
		if n > 0 {
			deleted, inserted := p.old-pairs[n-1].old-1, p.now-pairs[n-1].now-1
			worth -= deleteCost*float64(deleted) + insertCost*float64(inserted)
			t.edited = t.edited || deleted+inserted > 0
		}
		total += worth
		if p.old >= quoted {
			inQuote += worth
		}
		if a.part.lines[now[p.now].line].Op != diff.Context {
			inChange += worth
		}
	}

	r := repeat{
		cover: sum(worths[from.old:end.old+1]) / sum(worths[quoted:]), kept: t.kept / max(t.could, nameWorth),
		renamed: t.renamed, edited: t.edited, fromLine: fromLine, toLine: toLine, pairs: pairs,
	}
	missed := sum(worths[end.old+1:])
	r.evidence = max(min(inQuote+leadShare*(total-inQuote), total, changeFactor*inChange), 0) *
		(1 - coverLoss*(1-r.cover)) * (1 - tailLoss*(1-math.Exp(-missed/3))) * (1 - idiomLoss*max(1-t.names/enoughNames, 0))
	if !r.edited && missed == 0 && (!r.renamed || len(pairs) >= flawlessTokens) {
		r.evidence *= 1 + flawlessGain
	}
	return r
}

// chance is how likely it is that the repeat is no accident, and holds what the
// comment was about. places counts the spots where an accident could happen.
func (r repeat) chance(places float64) float64 {
	if r.evidence == 0 {
		return 0
	}
	// The evidence at which the odds are even. It grows with the search, as in
	// BLAST, and in a small one it is higher for code that had to be renamed to fit.
	even := max(2+0.6*math.Log(places), 3+8*min(1-r.kept, 0.5))
	const steepness = 6
	return sigmoid(steepness*math.Log(r.evidence/even)) * (0.6 + 0.4*r.cover)
}

func sum(values []float32) (total float64) {
	for _, v := range values {
		total += float64(v)
	}
	return total
}
