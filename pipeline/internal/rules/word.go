package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// MaxTextBytes bounds the sentence of a rule that no person wrote.
const MaxTextBytes = 280

// word picks each source's best sentence, and puts first the source whose
// sentence says the point best. That one is the text of the rule.
func (d *Draft) word(ask judge.Ask) {
	shared := sharedWords(d.sources)
	worth, sentences := map[*source]float64{}, map[*source]string{}
	for _, s := range d.sources {
		for _, sentence := range s.sentences() {
			if w := s.worthOf(sentence, shared, ask); w > worth[s] || sentences[s] == "" {
				worth[s], sentences[s] = w, sentence
			}
		}
	}
	slices.SortStableFunc(d.sources, func(a, b *source) int { return cmp.Or(cmp.Compare(worth[b], worth[a]), cmp.Compare(a.id, b.id)) })
	for _, s := range d.sources {
		d.Sources = append(d.Sources, store.RuleSource{
			OccurrenceID: s.id, SourceID: s.sourceID, Sentence: clip(tidy(sentences[s]), MaxTextBytes), Example: clip(s.example(), 160),
		})
	}
	d.Text, d.WordedBy, d.WordedFrom = d.Sources[0].Sentence, finding.ByComment, d.Sources[0].SourceID
	// Comments with this much in common say something more exact than a broad concern.
	const ownPoint = 5
	broad := ask.Strength < judge.Firm && commonWords(d.sources) >= ownPoint
	if best := d.sources[0]; ask.Key != "" && !broad && best.lesson.IsZero() && !d.DoNotRaise && !standsAlone(d.Text.String(), shared, ask) {
		d.Text, d.WordedBy, d.WordedFrom = clip(d.summary(ask), MaxTextBytes), finding.BySummary, ""
	}
}

// summary is our own sentence for an ask. An ask holds one name, so where the
// sources agree on clock.Now, it is given back its second half.
func (d *Draft) summary(ask judge.Ask) string {
	if ask.Wanted == "" {
		return ask.Key
	}
	wanted, unwanted := ask.Wanted, ask.Unwanted
	if whole := d.agreed(`\b`+regexp.QuoteMeta(wanted)+`\.\w+`, func(s *source) []string { return append([]string{s.Prose}, s.Fix...) }); whole != "" {
		namesake := d.agreed(`\w+`+regexp.QuoteMeta(whole[len(wanted):])+`\b`, func(s *source) []string { return s.Lines })
		if wanted = whole; namesake != whole {
			unwanted = cmp.Or(namesake, unwanted)
		}
	}
	if unwanted != "" {
		return fmt.Sprintf("Use `%s`, not `%s`.", wanted, unwanted)
	}
	return strings.Replace(ask.Key, "`"+ask.Wanted+"`", "`"+wanted+"`", 1)
}

// agreed returns the first match of an expression that more than half of the sources have, or "".
func (d *Draft) agreed(expression string, lines func(*source) []string) string {
	re, counts := regexp.MustCompile(expression), map[string]int{}
	for _, s := range d.sources {
		found := re.FindString(strings.Join(lines(s), "\n"))
		if counts[found]++; 2*counts[found] > len(d.sources) {
			return found
		}
	}
	return ""
}

// standsAlone reports whether a sentence would read as a rule to someone who has not seen its code.
func standsAlone(sentence string, shared map[string]float64, ask judge.Ask) bool {
	const fewest, most = 5, 25
	words := len(strings.Fields(sentence))
	return fewest <= words && words <= most && !strings.Contains(sentence, "?") && ask.Strength >= judge.Firm &&
		ask.StatedIn(sentence) && wording().general.MatchString(sentence) && particulars(sentence, shared) == 0
}

// particulars counts the words that tie a sentence to one place or one person.
func particulars(sentence string, shared map[string]float64) int {
	n := len(wording().particular.FindAllString(sentence, -1))
	for _, name := range judge.Named(sentence) {
		if shared[codeindex.Stem(strings.ToLower(name))] == 0 && lexical.Commonness(name) != lexical.Keyword {
			n++
		}
	}
	return n
}

func clip(text string, most int) scrub.Text { return scrub.Shorten(scrub.Clean(text), most) }

// example is the flagged line that the fix or the comment is most plainly about.
func (s *source) example() string {
	for _, line := range slices.Backward(s.Lines) {
		tokens := judge.Tokens([]string{line})
		if s.Fixed && !slices.Contains(s.Fix, line) && len(tokens) > 0 ||
			slices.ContainsFunc(s.Named, func(name string) bool { return slices.Contains(tokens, name) }) {
			return strings.TrimSpace(line)
		}
	}
	return strings.TrimSpace(s.Lines[len(s.Lines)-1])
}

// contentWords returns the distinct stems of a text, without the filler.
func (l *lexicon) contentWords(text string) (stems []string) {
	for t := range lexical.Scan(strings.ToLower(text)) {
		if t.Kind == lexical.Name && len(t.Text) > 2 && !english().filler[t.Text] {
			stems = append(stems, l.stemOf(t.Text))
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

// sharedWords gives each word the share of the other sources that use it too.
func sharedWords(sources []*source) map[string]float64 {
	shares := map[string]float64{}
	for _, s := range sources {
		for _, stem := range s.lexicon.contentWords(cmp.Or(s.lesson.String(), s.Prose+" "+strings.Join(s.Added, " "))) {
			shares[stem]++
		}
	}
	for stem, n := range shares {
		shares[stem] = (n - 1) / float64(max(len(sources)-1, 1))
	}
	return shares
}

var wording = sync.OnceValue(func() (w struct{ end, preface, particular, general, dependent *regexp.Regexp }) {
	w.end = regexp.MustCompile("[.!?:]+[)\"]?\\s+[A-Z(`]")
	w.preface = regexp.MustCompile(`(?i)^\W*?((\w+[ -]){0,2}\w*nit(pick|s)?\b[^:.]{0,22}:|[\w-]+ (review|issue|comment|note):|in commit "[^"]*"|` +
		`(nit|minor|suggestion|optional|also|and|so|but|hmm?|oh|ok|yeah|yes|good point|i wonder( if| whether)?|fwiw|btw|imo|same( here)?)\b[,:. —-]+|` +
		`i (think|guess|believe)( that)? )\s*`)
	w.particular = regexp.MustCompile(`(?i)\b(here|this|these|that one|above|below|same|too|again|as well|it|i|my|line \d+)\b`)
	w.general = regexp.MustCompile(`(?i)\b(should|must|always|never|usually|generally|prefer|use|avoid|instead|rather than|convention|don.?t)\b`)
	w.dependent = regexp.MustCompile(`^(?i:if so|otherwise|alternatively|instead|see|that|thats|that's|then|because|or|why|thanks|i|i'm|i've)\b`)
	return w
})

// sentences returns the ways in which a source could word its rule.
func (s *source) sentences() (all []string) {
	if !s.lesson.IsZero() {
		return []string{s.lesson.String()}
	}
	start := 0
	for _, end := range wording().end.FindAllStringIndex(s.Prose, -1) {
		sentence := s.Prose[start : end[1]-1]
		if strings.Count(sentence, "`")%2 == 0 && !strings.HasSuffix(sentence, ".g. ") && !strings.HasSuffix(sentence, "i.e. ") {
			all, start = append(all, sentence), end[1]-1
		}
	}
	all = append(all, s.Prose[start:])
	if edit := s.edit(); edit != "" {
		all = append(all, edit)
	}
	return all
}

// edit puts a fix into words, for a suggestion that came with none.
func (s *source) edit() string {
	if !s.Fixed {
		return ""
	}
	before, after := strings.Fields(strings.Join(s.Lines, " ")), strings.Fields(strings.Join(s.Fix, " "))
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	quote := func(words []string) string {
		return "`" + strings.ReplaceAll(strings.TrimRight(strings.Join(words, " "), ",;"), "`", "'") + "`"
	}
	switch {
	case len(before)+len(after) == 0, len(before)+len(after) > 12:
		return ""
	case len(before) == 0:
		return fmt.Sprintf("Add %s.", quote(after))
	case len(after) == 0:
		return fmt.Sprintf("Remove %s.", quote(before))
	}
	return fmt.Sprintf("Write %s, not %s.", quote(after), quote(before))
}

// worthOf favours a whole, general sentence that says what the other sources say.
func (s *source) worthOf(sentence string, shared map[string]float64, ask judge.Ask) float64 {
	sentence = tidy(sentence)
	stems, worth := s.lexicon.contentWords(sentence), 0.05
	for _, stem := range stems {
		if english().vague[stem] {
			worth += shared[stem] / 2
		} else {
			worth += shared[stem]
		}
	}
	if ask.StatedIn(sentence) {
		worth++
	}
	if standsAlone(sentence, shared, ask) {
		worth *= 3
	}
	const fewest, most = 6, 22
	words := float64(len(strings.Fields(sentence)))
	worth *= min(words/fewest, 1) * min(most/words, 1) * min(120/float64(len(sentence)), 1)
	if wording().general.MatchString(sentence) {
		worth *= 1.3
	}
	if wording().dependent.MatchString(sentence) {
		worth *= 0.5
	}
	if strings.HasSuffix(sentence, "?") {
		worth *= 0.8
	}
	if s.outcome == finding.Accepted {
		worth *= 1.1
	}
	return worth / (1 + 0.2*float64(particulars(sentence, shared)))
}

// tidy makes a sentence stand alone.
func tidy(sentence string) string {
	for range 3 {
		if rest := sentence[len(wording().preface.FindString(sentence)):]; strings.TrimSpace(rest) != "" {
			sentence = rest
		}
	}
	for _, ending := range []string{":)", ";)", ":", "e.g.", "->"} {
		sentence = strings.TrimSuffix(strings.TrimSpace(sentence), ending)
	}
	sentence = strings.TrimRight(strings.TrimLeft(sentence, " -*("), " :,;")
	if strings.Count(sentence, ")") > strings.Count(sentence, "(") {
		sentence = strings.TrimSuffix(sentence, ")")
	}
	if word, _, _ := strings.Cut(sentence, " "); word != "" && len(judge.Named(word)) == 0 {
		r, size := utf8.DecodeRuneInString(sentence)
		sentence = string(unicode.ToUpper(r)) + sentence[size:]
	}
	sentence = strings.ReplaceAll(sentence, "```", "`")
	if !strings.ContainsAny(sentence[max(len(sentence)-1, 0):], ".?!") {
		sentence += "."
	}
	return sentence
}
