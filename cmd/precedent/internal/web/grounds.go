package web

import (
	"precedent/internal/finding"
	"precedent/pipeline"
)

func groundsOf(precedents []finding.Precedent, rules []finding.Rule) finding.Grounds {
	return finding.Grounds{Precedents: precedents, Rules: rules}
}

// support is what a finding rests on. A rule's own finding has the rule's text as its Title, which is not said twice.
type support struct {
	finding.Grounds
	Title string
}

func restsOn(f finding.Finding, all finding.Grounds) support {
	return support{all.Of(f), f.Title.String()}
}

// apart is the precedents and rules of a review that no finding rests on.
type apart struct {
	Alone, Folded finding.Grounds
	// Unshown counts those that the review had no room for, and Count all of them.
	Unshown, Count int
}

func apartOf(all finding.Grounds, stats pipeline.ReviewStats) apart {
	alone, folded := all.Apart(stats.Model != "")
	return apart{alone, folded, stats.Unshown, alone.Len() + folded.Len() + stats.Unshown}
}

// somePlaces is the first few places of a match, and how many More it has.
type somePlaces struct {
	Places []finding.Matched
	More   int
}

func firstPlaces(all []finding.Matched) somePlaces {
	const most = 3
	return somePlaces{all[:min(len(all), most)], max(len(all)-most, 0)}
}
