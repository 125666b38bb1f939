package recall

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// standing is what a thread has to do with a change, the most first.
type standing int

const (
	back    standing = iota // the change brings its flaw back, so a person is shown it
	related                 // it is about code like this, so a model is offered it
	remote
	moot // it is chatter, or the change has its fix
)

// A verdict is a thread's standing, and what a reader is told of it.
type verdict struct {
	standing   standing
	confidence float64
	reason     string
	matched    []finding.Matched
}

// thread is one time that a candidate was raised. It is read only if the change comes near it.
type thread struct {
	store.Raised
	of      *profile
	reading *judge.Reading
}

func (t *thread) read() *judge.Reading {
	if t.reading == nil {
		stored := store.Thread{Trailing: t.Trailing, Sequel: t.Sequel}
		stored.File, stored.QuotedCode, stored.Context = t.of.Path, t.of.QuotedCode, t.of.Context
		stored.Line, stored.EndLine, stored.Outcome = t.Line, t.EndLine, t.Outcome
		stored.Rationale, stored.SuggestedPatch = t.Opening, t.SuggestedPatch
		t.reading = judge.Read(&stored)
	}
	return t.reading
}

func (t *thread) kind() finding.Kind {
	if t.Kind == "" {
		return t.read().Kind
	}
	return t.Kind
}

func (t *thread) pull() string {
	if t.PR == 0 {
		return "an earlier review"
	}
	return fmt.Sprintf("#%d", t.PR)
}

// resemblance scales the confidence of a thread whose flaw is not back, which
// keeps it under the default threshold. A lower threshold lets it through.
const resemblance = 0.1

// weigh decides what a thread has to do with the candidate's part of a change.
func (c *Candidate) weigh(t *thread, change *judge.Change, limits Limits) verdict {
	if t.kind() == finding.Chatter {
		return verdict{standing: moot}
	}
	v := c.reversal(t, change)
	if v.confidence == 0 && c.repeated >= limits.MinConfidence {
		v = c.recurrence(t, change)
	}
	switch {
	case v.standing == moot, v.confidence > 0 && v.confidence >= limits.MinConfidence:
		return v
	case c.Confidence*resemblance >= limits.MinConfidence:
		v.standing = back
	case c.Confidence >= limits.MinConfidence:
		v.standing = related
	default:
		v.standing = remote
	}
	v.confidence = max(v.confidence, c.Confidence*resemblance)
	return v
}

// recurrence asks whether the repeat of a thread's code adds the thread's flaw.
func (c *Candidate) recurrence(t *thread, change *judge.Change) verdict {
	r := t.read()
	at, ok := c.flaggedLines(r)
	if !ok || c.part.removes || r.Echo || r.Query && r.InProse {
		return verdict{}
	}
	reach := max(len(r.Fix)-len(r.Lines), 0) + 1
	lines, around := c.part.texts(at.from, at.to), c.part.texts(at.from-reach, at.to+reach)
	if hasFix(r, lines, around, c.passage) {
		return verdict{standing: moot, reason: "already has the fix"}
	}
	if !at.alike || !hasFlaw(r, at, lines) || !c.sameLayout(t, at) || !c.adds(r, at, change) || t.livedWith() {
		return verdict{}
	}
	// Where nobody can say which tokens were wrong, a line in common is only the
	// place, and so is a row of declarations under other names.
	known := len(faultyNames(r)) > 0 || r.Fixed || len(r.Asks) > 0 || r.SpeaksOfLines()
	if !known && (!at.led || at.renamed && c.repeat.edited && !at.acts) {
		return verdict{}
	}
	if t.Idiom && !c.samePassage(t, at) {
		return verdict{}
	}
	// A model can tell a remark on one place from a lesson. Only its fix, or its own file, brings that back.
	if t.Distilled && t.Kind == finding.OneOff && !r.Fixed && (c.Path != c.part.file || c.repeat.edited) {
		return verdict{}
	}
	return verdict{confidence: t.worth(c.repeated, known), reason: c.repeatReason(), matched: c.part.matched(at.from, at.to)}
}

// samePassage reports whether a copy is close enough for a line that the team
// writes all the time. A fix pins the flaw down, and a lesson allows for an edit nearby.
func (c *Candidate) samePassage(t *thread, at copied) bool {
	r, exact := t.read(), !c.repeat.edited && !c.repeat.renamed
	if t.Distilled && t.Kind == finding.Lesson && len(faultyNames(r)) == 0 {
		return at.led // It is about what the passage lacks, and a model says that this holds elsewhere.
	}
	return !at.renamed && (r.Fixed || at.led && (exact || t.kind() == finding.Lesson))
}

// copied is the lines of a part that a thread's flagged lines line up with.
type copied struct {
	from, to int
	// alike is set if nothing but names and numbers differs, and renamed if a name does.
	alike, renamed bool
	// led is set if the code above the last line lines up too, if none was quoted, or if the line is very long.
	led bool
	// acts is set if the lines do something: they assign, or call what the flagged lines called.
	acts bool
}

// flaggedLines finds the copy. Lines that say little are known by those above them.
func (c *Candidate) flaggedLines(r *judge.Reading) (at copied, ok bool) {
	const telling = 4
	old, now := c.tokens, c.part.tokens
	start, worth := len(old), float32(0)
	for own := len(judge.Tokens(r.Lines)); start > 0; own-- {
		if start < len(old) && own <= 0 && worth >= telling && old[start-1].line != old[start].line {
			break
		}
		start--
		worth += c.scan.worth(old[start])
	}
	first := slices.IndexFunc(c.repeat.pairs, func(p pair) bool { return p.old >= start })
	if first < 0 {
		return at, false
	}
	pairs := c.repeat.pairs[first:]
	end := pairs[len(pairs)-1]
	at = copied{from: int(now[pairs[0].now].line), to: int(now[end.now].line)}
	lastLine := old[len(old)-1].line
	aligned := len(c.repeat.pairs)
	at.led = old[0].line == lastLine || old[c.repeat.pairs[0].old].line < lastLine && aligned >= ledTokens || aligned >= 3*ledTokens
	for i := start + 1; i < len(old); i++ {
		call := old[i].text == "(" && old[i-1].class == distinctive && old[i-1].text != strings.ToUpper(old[i-1].text)
		at.acts = at.acts || call || old[i].text == "="
	}
	// Taken as one run, the lines may be broken in any way.
	if _, at.renamed, at.alike = c.part.holds(old[start:], at.from, at.to); !at.alike {
		at = c.part.holdsLines(c.linesFrom(start), at, len(r.Lines) > 1 && !r.Fixed)
	}
	return at, true
}

// holdsLines finds the copy alike if it has the last few lines, which is where a
// comment points. If the comment is about the whole passage, most of it will do.
func (p *part) holdsLines(lastFirst [][]token, at copied, whole bool) copied {
	const ending, most = 3, 0.7
	var held, all int
	at.alike = true
	for i, line := range lastFirst {
		end, renamed, has := p.holds(line, at.from, at.to)
		at.alike, at.renamed = at.alike && (has || i >= ending), at.renamed || renamed
		if i == 0 {
			at.to = max(at.to, end) // An inserted line can end the alignment early.
		}
		held, all = held+rank(has)*len(line), all+len(line)
	}
	at.alike = at.alike || whole && float64(held) >= most*float64(all)
	return at
}

// ledTokens is the least that an alignment of several lines must hold.
const ledTokens = 12

// linesFrom returns the lines of the passage from a token on, the last first.
func (p passage) linesFrom(start int) (lines [][]token) {
	for end := len(p.tokens); end > start; {
		from := end - 1
		for from > start && p.tokens[from-1].line == p.tokens[from].line {
			from--
		}
		lines, end = append(lines, p.tokens[from:end]), from
	}
	return lines
}

// holds reports whether whole lines of the part, near some of its lines, are a
// line of old code, and where they end. Its names and numbers may differ, but not what it calls.
func (p *part) holds(old []token, from, to int) (last int, renamed, found bool) {
	const slack = 2
	now := p.tokens
	for i := 0; i+len(old) <= len(now) && int(now[i].line) <= to+slack; i++ {
		end := i + len(old)
		whole := (i == 0 || now[i-1].line != now[i].line) && (end == len(now) || now[end].line != now[end-1].line)
		if !whole || int(now[i].line) < from-slack {
			continue
		}
		same, differs := true, false
		for k, t := range old {
			if other := now[i+k]; t.hash != other.hash {
				called := k+1 < len(old) && old[k+1].text == "("
				same = same && !called && (t.shape == other.shape || lexical.IsName(t.text) && lexical.IsName(other.text))
				differs = differs || lexical.IsName(t.text)
			}
		}
		if same && (!found || !differs) {
			found, renamed, last = true, differs, int(now[end-1].line)
		}
	}
	return last, renamed, found
}

func (p *part) texts(from, to int) (lines []string) {
	for _, line := range p.lines[max(from, 0):min(to+1, len(p.lines))] {
		lines = append(lines, line.Text.String())
	}
	return lines
}

// sameLayout reports whether the copy has the white space that a thread on layout objected to.
func (c *Candidate) sameLayout(t *thread, at copied) bool {
	r := t.read()
	if !r.Respaced() && (len(r.Asks) == 0 || !r.Asks[0].Layout) {
		return true
	}
	flagged := r.Lines[len(r.Lines)-1]
	if len(judge.Tokens(r.Lines)) <= 1 && c.repeat.renamed {
		return false
	}
	return slices.ContainsFunc(c.part.texts(at.from, at.to+1), func(line string) bool { return spacing(line) == spacing(flagged) })
}

// spacing is a line with each name and number cut down to one letter.
func spacing(line string) string { return wordPattern.ReplaceAllString(line, "x") }

var wordPattern = regexp.MustCompile(`\w+`)

// hasFix reports whether lines, with those around them, are the thread's code as it was mended.
func hasFix(r *judge.Reading, lines, around []string, old passage) bool {
	near := row(judge.Tokens(around))
	brought := func(name string) bool {
		return near.count([]string{name}) > 0 && !slices.ContainsFunc(old.quote(), func(t token) bool { return t.text == name })
	}
	if len(r.Asks) > 0 && r.Asks[0].Wanted != "" && brought(r.Asks[0].Wanted) {
		return true
	}
	flaw, fix := judge.Tokens(r.Lines), judge.Tokens(r.Fix)
	// The comment may spell its fix out, as "return 0 here" does on a return 1.
	if end := judge.Tokens(last(lines, 1)); !r.Fixed && len(end) == len(flaw) {
		for i, token := range end {
			if i > 0 && token != flaw[i] && strings.Contains(r.Prose, end[i-1]+" "+token) {
				return true
			}
		}
	}
	switch {
	case len(fix) == 0:
		return false
	case slices.Equal(flaw, fix): // Only the white space was mended.
		return strings.Contains(strings.Join(around, "\n")+"\n", strings.Join(r.Fix, "\n")+"\n")
	case row(flaw).count(fix) > 0: // The fix only cut something off an end.
		return near.count(fix) > 0 && near.count(flaw) == 0
	case near.count(fix) > 0:
		return true
	}
	here := judge.Tokens(lines)
	return judge.Likeness(here, fix) > judge.Likeness(here, flaw)
}

// hasFlaw reports whether what was at fault is in the copy. Prose must match to
// the word, as all prose is alike, and so must code that was faulted for its names.
func hasFlaw(r *judge.Reading, at copied, lines []string) bool {
	if at.renamed && (r.InProse || r.Rewording || len(r.Asks) > 0 && r.Asks[0].Naming) {
		return false
	}
	if r.InProse && !r.Fixed && strings.Contains(strings.Join(r.Lines, ""), "://") {
		return false // A link is cited wherever it is of use.
	}
	here, atFault := judge.Tokens(lines), faultyNames(r)
	if r.Fixed && len(atFault) == 0 {
		// The fix changed only a variable, a number or punctuation, so that is the flaw.
		atFault = r.Removed
	}
	return len(atFault) == 0 || slices.ContainsFunc(atFault, func(name string) bool { return slices.Contains(here, name) })
}

// faultyNames are those that the fix removed or the comment named, and that a copy would not rename.
func faultyNames(r *judge.Reading) []string {
	names := r.Named
	if r.Fixed {
		names = r.Removed
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.Shares(name) })
}

// adds reports whether the change writes the flaw in these lines of the part,
// and does not only move or touch lines that had it.
func (c *Candidate) adds(r *judge.Reading, at copied, change *judge.Change) bool {
	atFault := faultyNames(r)
	has := func(line string) bool {
		return slices.ContainsFunc(judge.Tokens([]string{line}), func(t string) bool { return slices.Contains(atFault, t) })
	}
	var written, carried int
	for _, line := range c.part.lines[at.from : at.to+1] {
		text := line.Text.String()
		if len(atFault) > 0 && !has(text) || !slices.ContainsFunc(judge.Tokens([]string{text}), lexical.IsName) {
			continue
		}
		before, existed := change.Before(text)
		if line.Op == diff.Added && (!existed || len(atFault) > 0 && !has(before)) {
			written += len(text)
		} else {
			carried += len(text)
		}
	}
	return written > 0 && written >= carried
}

// livedWith reports whether the flagged lines stand in merged code, so that
// they cannot be what was wrong. A thread that was accepted may have asked for
// something beside them, which counts if it can be named.
func (t *thread) livedWith() bool {
	r := t.read()
	asked := r.Fixed || len(r.Asks) > 0 && r.Asks[0].Strength >= judge.Firm
	return t.Sequel.Fate == finding.Kept && (t.Outcome != finding.Accepted || !asked)
}

// worth is how likely a reviewer is to want a thread, given the chance that its code is repeated.
func (t *thread) worth(repeated float64, flawKnown bool) float64 {
	worth := repeated
	switch {
	case !flawKnown || t.Outcome == finding.Dismissed:
		worth = math.Pow(repeated, 2.5) // Only a close copy is sure to hold the flaw.
	case t.kind() != finding.Lesson:
		worth *= repeated // A remark on one place needs a closer copy than a lesson does.
	}
	if t.Outcome == finding.Dismissed || t.read().Query {
		worth *= 0.6
	}
	return worth
}

// defended reports whether the thread was dismissed with a reason why the code should stay.
func (t *thread) defended() bool { return t.Outcome == finding.Dismissed && outcome.Explains(t.Note) }
