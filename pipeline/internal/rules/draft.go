package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"precedent/internal/finding"
	"precedent/internal/together"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// Draft is a rule as it was just learned, before its pattern is backtested.
type Draft struct {
	store.Rule
	sources []*source
	// patterns are those to try, the most specific first.
	patterns []pattern
	// habits are those of the patterns that are about a way of writing, and stated is set if there can be no other.
	habits []pattern
	stated bool
	// alone is set for a point of one pull request. It is no rule, and is kept only for its pattern.
	alone bool
}

// mostRules bounds the rules of a repo, and so the cost of applying them.
const mostRules = 500

// Drafts returns the points that were raised on several pull requests, best
// first. points holds a model's wording of those that it grouped.
func (h *History) Drafts(ctx context.Context, points map[int64]store.Point) ([]*Draft, error) {
	groups, err := h.groups(ctx)
	if err != nil {
		return nil, err
	}
	drafts := make([]*Draft, len(groups))
	together.Each(len(groups), func(i int) { drafts[i] = h.draft(groups[i]) })
	drafts = slices.DeleteFunc(drafts, func(d *Draft) bool { return d == nil })
	slices.SortStableFunc(drafts, func(a, b *Draft) int { return cmp.Compare(b.Score, a.Score) })
	count := map[bool]int{}
	drafts = slices.DeleteFunc(drafts, func(d *Draft) bool {
		count[d.alone]++
		return count[d.alone] > mostRules
	})
	together.Each(len(drafts), func(i int) { drafts[i].describe(points[drafts[i].sources[0].point]) })
	return drafts, nil
}

// draft returns nil for a group that is no rule.
func (h *History) draft(g *group) *Draft {
	having := func(keep func(*source) bool) []*source {
		return slices.DeleteFunc(slices.Clone(g.members), func(s *source) bool { return !keep(s) })
	}
	refused := having(func(s *source) bool { return s.refused })
	accepted := having(func(s *source) bool { return s.outcome == finding.Accepted })
	d := &Draft{sources: having(func(s *source) bool { return s.outcome != finding.Dismissed })}
	if d.DoNotRaise = pulls(refused) >= 2 && pulls(refused) > 2*pulls(accepted); d.DoNotRaise {
		d.sources = refused
	}
	if pulls(d.sources) >= 2 {
		if g.point == 0 && !d.convincing(len(h.sources)) {
			return nil
		}
		d.Score = h.score(d.sources, g)
		if ask := d.commonAsk(); g.point == 0 && ask.Key != "" && ask.Strength < judge.Firm {
			d.Score *= platitude
		}
		return d
	}
	if len(d.sources) == 0 {
		return nil
	}
	// On the word of one pull request, a name is at fault anywhere only if it is called, and another was asked for.
	ask := d.commonAsk()
	replaced := ask.Wanted != "" && ask.Unwanted != "" && strings.Contains(d.sources[0].code(), ask.Unwanted+"(")
	if ask.Strength < judge.Firm || len(ask.Patterns) == 0 && (!replaced || len(accepted) == 0) {
		return nil
	}
	d.alone, d.Score = true, float64(d.sources[0].at.Unix())
	return d
}

// platitude scales the rank of a broad concern. Every team has those, and a reviewer needs no reminder.
const platitude = 0.6

// convincing reports whether the sources have more in common than chance gives.
// Among thousands of comments, any two may share a name or a broad concern.
func (d *Draft) convincing(threads int) bool {
	ask, often := d.commonAsk(), pulls(d.sources) > 2
	if ask.Strength >= judge.Firm || often && ask.Key != "" {
		return true
	}
	const tight, fair, long = 0.38, 0.28, 500
	words, near := commonWords(d.sources), cohesion(d.sources)
	if !often && threads > long {
		return words >= 3 && distinct(d.sources, (*source).code) > 1
	}
	return words >= 3 || words == 2 && (often || near >= fair) || words == 1 && ask.Key == "" && (often || near >= tight)
}

func distinct[K comparable](sources []*source, key func(*source) K) int {
	seen := map[K]bool{}
	for _, s := range sources {
		seen[key(s)] = true
	}
	return len(seen)
}

func (s *source) code() string { return strings.Join(judge.Tokens(s.Lines), "") }

func pulls(sources []*source) int { return distinct(sources, func(s *source) int64 { return s.pull }) }

// score ranks a point by how often, how lately and by how many people it was
// raised, by how it was received, and by how sure it is that it is one point.
func (h *History) score(sources []*source, g *group) float64 {
	var received float64
	var latest time.Time
	for _, s := range g.members {
		received += map[finding.Outcome]float64{finding.Accepted: 1, finding.Unknown: 0.7, finding.Dismissed: 0.3}[s.outcome]
		if s.at.After(latest) {
			latest = s.at
		}
	}
	const halfLifeYears = 4
	years := max(h.newest.Sub(latest).Hours(), 0) / (24 * 365)
	recent := 0.6 + 0.4*math.Exp2(-years/halfLifeYears)
	people := math.Pow(float64(distinct(sources, func(s *source) string { return s.author })), 0.2)
	// The same comment on the same line is mostly a pull request that was opened again.
	times := min(pulls(sources), distinct(sources, (*source).code))
	// A model has vouched for its groups. Their likeness still tells an exact point from a broad one.
	sure := cohesion(sources)
	if g.point == 0 {
		sure = sure * sure * sure
	}
	return math.Log(max(float64(times), 1.2)) * recent * people * sure * received / float64(len(g.members))
}

// cohesion is the mean likeness of two threads from different pull requests.
func cohesion(sources []*source) float64 {
	all, byPull, counts := map[int32]float32{}, map[int64]map[int32]float32{}, map[int64]int{}
	for _, s := range sources {
		if counts[s.pull]++; counts[s.pull] == 1 {
			byPull[s.pull] = map[int32]float32{}
		}
		s.vector.addTo(all)
		s.vector.addTo(byPull[s.pull])
	}
	var total, pairs float64
	for _, s := range sources {
		total += float64(s.vector.dot(all) - s.vector.dot(byPull[s.pull]))
		pairs += float64(len(sources) - counts[s.pull])
	}
	return max(total/pairs, 0)
}

// describe gives a draft its words, its paths and the patterns to try.
func (d *Draft) describe(point store.Point) {
	ask := d.commonAsk()
	d.word(ask)
	if !point.Text.IsZero() {
		d.Text, d.WordedBy, d.WordedFrom = point.Text, finding.ByModel, ""
	}
	if ask.Key != "" {
		d.Topic = fmt.Sprintf("%x", xxhash.Sum64String(ask.Key))
	}
	d.Status, d.Cues = finding.Proposed, cuesOf(d.sources)
	if !ask.Anywhere {
		d.Paths = pathsOf(d.sources)
	}
	if point.Pattern != "" {
		d.patterns = append(d.patterns, pattern{point.Pattern, point.Unless})
	}
	if !d.DoNotRaise {
		d.habits = habitPatterns(d.sources, ask)
		d.stated = len(d.habits) == 1 && ask.StatedIn(d.sources[0].Prose) && ask.Anywhere
		d.patterns = slices.Concat(d.patterns, d.habits, namePatterns(d.sources, ask))
	}
}

// commonAsk returns what more than half of the sources ask for, if anything.
func (d *Draft) commonAsk() (common judge.Ask) {
	counts := map[string]int{}
	for _, s := range d.sources {
		if counts[s.ask.Key]++; 2*counts[s.ask.Key] > len(d.sources) {
			common = s.ask
		}
	}
	if common.Wanted == "" {
		return common
	}
	// What is to be replaced counts only if the sources agree on it too.
	common.Unwanted = ""
	for _, s := range d.sources {
		if counts[s.ask.Unwanted]++; 2*counts[s.ask.Unwanted] > len(d.sources) {
			common.Unwanted = s.ask.Unwanted
		}
	}
	return common
}

// families are the extensions that share a language.
var families = [][]string{
	{".c", ".h", ".cc", ".cpp", ".cxx", ".hpp"}, {".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue"}, {".yml", ".yaml"}, {".md", ".mdx"},
	{".css", ".scss", ".less"}, {".py", ".pyi"}, {".kt", ".kts"},
}

// pathsOf returns globs for the kinds of file that the sources were on. A point
// that was made on many kinds is not about any of them.
func pathsOf(sources []*source) (globs []string) {
	const mostKinds = 3
	kinds := map[string]bool{}
	for _, s := range sources {
		ext := path.Ext(s.path)
		switch at := slices.IndexFunc(families, func(f []string) bool { return slices.Contains(f, ext) }); {
		case at >= 0:
			kinds["**/*{"+strings.Join(families[at], ",")+"}"] = true
		case ext == "" || ext == ".txt":
			kinds["**/"+globEscaper.Replace(path.Base(s.path))] = true
		default:
			kinds["**/*"+globEscaper.Replace(ext)] = true
		}
	}
	if len(kinds) > mostKinds {
		return nil
	}
	return slices.Sorted(maps.Keys(kinds))
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`, `}`, `\}`)

// cuesOf returns the words that the flagged lines of several pull requests have in their names.
func cuesOf(sources []*source) []int64 {
	const mostCues = 12
	seenOn := map[int64]map[int64]bool{}
	for _, s := range sources {
		eachCue(s.Lines, func(cue int64) {
			if seenOn[cue] == nil {
				seenOn[cue] = map[int64]bool{}
			}
			seenOn[cue][s.pull] = true
		})
	}
	maps.DeleteFunc(seenOn, func(_ int64, on map[int64]bool) bool { return len(on) < 2 })
	cues := slices.SortedFunc(maps.Keys(seenOn), func(a, b int64) int { return cmp.Or(len(seenOn[b])-len(seenOn[a]), cmp.Compare(a, b)) })
	return first(cues, mostCues)
}

func eachCue(lines []string, visit func(int64)) {
	var words []string
	for _, token := range judge.Tokens(lines) {
		words = lexical.AppendSplit(words[:0], token)
		for _, word := range words {
			if len(word) > 2 {
				visit(int64(xxhash.Sum64String(word)))
			}
		}
	}
}

// commonWords counts the words, other than vague ones, that most of the sources have, on more than one pull request.
func commonWords(sources []*source) (n int) {
	having := map[string][]*source{}
	for _, s := range sources {
		for _, stem := range s.lexicon.contentWords(s.Prose + " " + strings.Join(s.Added, " ")) {
			having[stem] = append(having[stem], s)
		}
	}
	for stem, some := range having {
		if 2*len(some) > len(sources) && pulls(some) > 1 && !english().vague[stem] {
			n++
		}
	}
	return n
}
