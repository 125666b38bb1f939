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
