// Package outcome works out from a thread what the team made of a finding.
//
// The rules read English, and prefer "unknown" to a wrong answer: a false
// dismissal tells later reviews to let the same fault pass.
package outcome

import (
	"cmp"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/store"
)

const maxNoteBytes = 600

// Judge sets a thread's Outcome and OutcomeNote. Its replies are oldest first.
// A command to dismiss it counts for most, then a suggestion seen applied, words,
// thumbs, a resolution, and last what became of the code.
func Judge(t *store.Thread) {
	if reason, ok := dismissal(t); ok {
		t.Outcome, t.OutcomeNote = finding.Dismissed, shorten(reason)
		return
	}
	d := discussion{outcome: finding.Unknown}
	for _, reply := range t.Replies {
		if byRaiser(t, reply) {
			d.hearRaiser(reply.Body)
		} else {
			d.hearOther(reply.Body)
		}
	}
	switch {
	case t.Applied && d.outcome != finding.Accepted:
		d.settle(finding.Accepted, scrub.Text{}, true)
	case d.outcome == finding.Unknown && !d.contested:
		d.outcome = fromSignals(t, d.unanswered)
	}
	if d.outcome == finding.Unknown && !d.contested {
		d.fromCode(t)
	}
	d.record(t)
}

// dismissal returns the reason in a thread's last `/precedent dismiss`. Only those of people with write access are stored.
func dismissal(t *store.Thread) (reason scrub.Text, ok bool) {
	for _, reply := range slices.Backward(t.Replies) {
		if verb, reason, _ := forge.Command(reply.Body); verb == forge.VerbDismiss {
			return reason, true
		}
	}
	return reason, false
}

// Impose gives a thread an outcome that was reached elsewhere, with the note
// that goes with it: the first answer as the reason, or the last as the fix.
func Impose(t *store.Thread, outcome finding.Outcome) {
	if _, commanded := dismissal(t); commanded || t.Outcome == outcome {
		return
	}
	d := discussion{outcome: outcome}
	for _, reply := range t.Replies {
		if !byRaiser(t, reply) && (d.reason.IsZero() || outcome == finding.Accepted) {
			d.reason = reply.Body
		}
	}
	d.record(t)
}

// Explains reports whether the note of a dismissal gives a reason that could
// hold again. Silence does not, nor does putting the work off.
func Explains(note scrub.Text) bool {
	const fewestWords = 3
	return len(strings.Fields(note.String())) >= fewestWords && note.String() != mergedUnchanged && !read(note).defers
}

// byRaiser is never true of our own findings, which may be posted under a person's login.
func byRaiser(t *store.Thread, reply store.Reply) bool {
	return !t.Own && t.Author != "" && strings.EqualFold(reply.Author, t.Author)
}

func (d *discussion) record(t *store.Thread) {
	t.Outcome, t.OutcomeNote = d.outcome, scrub.Text{}
	switch {
	case d.outcome == finding.Dismissed:
		t.OutcomeNote = note(d.reason)
	case d.outcome != finding.Accepted:
	case len(strings.Fields(ownWords(d.reason).String())) > 5:
		t.OutcomeNote = note(d.reason)
	case !t.SuggestedPatch.IsZero():
		// A bare "done" says less than the change that it agrees to.
		t.OutcomeNote = shorten(t.SuggestedPatch)
	case d.reason.IsZero() && t.Sequel.Merged:
		t.OutcomeNote = shorten(t.Sequel.Fix)
	default:
		t.OutcomeNote = note(d.reason)
	}
}

// discussion is where a thread stands after some of its replies.
type discussion struct {
	outcome finding.Outcome
	reason  scrub.Text // the reply that settled it
	acted   bool       // a change was made, and not just agreed to
	// contested is set when an outcome was reached and then disputed.
	contested bool
	// unanswered is the last reply of another that took no side.
	unanswered scrub.Text
	// objection is a reply that argued against the point without refusing it.
	// It stands until the raiser argues back.
	objection scrub.Text
	// assented is set while the last word of the others is a bare yes.
	assented bool
	// explained is set while the last word is another's answer that offers nothing.
	explained bool
}

func (d *discussion) settle(outcome finding.Outcome, reason scrub.Text, acted bool) {
	*d = discussion{outcome: outcome, reason: reason, acted: acted}
}

func (d *discussion) reopen() { *d = discussion{outcome: finding.Unknown, contested: true} }

// hearOther takes a reply from anyone but the person who raised the point.
func (d *discussion) hearOther(body scrub.Text) {
	switch said := read(body); {
	case said.reverts && d.acted:
		d.reopen()
	case said.acts:
		d.settle(finding.Accepted, body, true)
	case d.acted:
		// After a change, "that is fine now" is no dismissal.
	case said.defers && d.outcome != finding.Dismissed:
		d.settle(finding.Dismissed, body, false)
	case said.declines && said.agrees:
		d.reopen()
	case said.declines && d.outcome == finding.Dismissed:
		// The first reason is the reason; the rest only second it.
	case said.declines:
		d.settle(finding.Dismissed, body, false)
	case said.agrees && d.outcome == finding.Dismissed:
		// It may agree with the point, or with its dismissal.
	case said.agrees && !said.hedges:
		d.settle(finding.Accepted, body, false)
	default:
		d.unanswered, d.assented = body, said.assents && !said.hedges
		d.explained = !said.assents && !said.offers && !said.agrees && !strings.Contains(ownWords(body).String(), "?")
		switch {
		case d.assented || said.offers:
			d.objection = scrub.Text{}
		case said.objects && d.objection.IsZero():
			d.objection = body
		}
	}
}

// hearRaiser takes a reply from the person who raised the point.
func (d *discussion) hearRaiser(body scrub.Text) {
	switch said := read(body); {
	case said.insists && d.outcome != finding.Unknown:
		d.reopen()
	case d.acted:
	case said.confirms:
		d.settle(finding.Accepted, body, true)
	case d.outcome == finding.Dismissed:
		if !said.retracts && !said.concedes && !said.declines && !read(d.reason).defers {
			d.reopen()
		}
	case said.retracts:
		d.settle(finding.Dismissed, cmp.Or(d.objection, d.unanswered, body), false)
	case d.outcome != finding.Unknown:
	case said.concedes && !said.hedges && !d.objection.IsZero():
		d.settle(finding.Dismissed, d.objection, false)
	case said.persuaded && !said.hedges && !d.unanswered.IsZero() && !d.assented:
		d.settle(finding.Dismissed, d.unanswered, false)
	case !said.concedes:
		d.objection, d.explained = scrub.Text{}, false
	}
}

// fromCode settles by the code what words left open. Only the final diff of a
// merged pull request can speak for a thread that nobody answered.
func (d *discussion) fromCode(t *store.Thread) {
	changed, kept := t.Sequel.Fate == finding.Changed, t.Sequel.Fate == finding.Kept
	switch {
	case !d.objection.IsZero():
		if kept || !changed && !t.Outdated {
			d.settle(finding.Dismissed, d.objection, false)
		}
	case d.assented && (changed || t.Outdated && !kept):
		d.settle(finding.Accepted, d.unanswered, true)
	case d.explained && kept && !t.Outdated:
		d.settle(finding.Dismissed, d.unanswered, false)
	case !t.Sequel.Merged || !d.unanswered.IsZero():
	case changed:
		d.settle(finding.Accepted, scrub.Text{}, true)
	case kept && !t.SuggestedPatch.IsZero():
		// Without a suggestion, the fix may have gone in beside the flagged lines.
		d.settle(finding.Dismissed, scrub.Const(mergedUnchanged), false)
	}
}

// mergedUnchanged is the note of a suggestion that was passed over in silence.
const mergedUnchanged = "Nobody replied, and the lines were merged unchanged."

func fromSignals(t *store.Thread, unanswered scrub.Text) finding.Outcome {
	switch {
	case t.Resolved && t.Outdated && t.ThumbsDown == 0:
		// This is also what applying a suggestion on GitHub leaves behind.
		return finding.Accepted
	case t.ThumbsDown > 0 && t.ThumbsUp > 0:
	case t.ThumbsDown > 0:
		return finding.Dismissed
	case !unanswered.IsZero():
		// It may have been closed by the answer as well as by a change.
	case t.Resolved || t.ThumbsUp > 0:
		return finding.Accepted
	}
	return finding.Unknown
}

// ownWords leaves out the lines that a reply quotes.
func ownWords(body scrub.Text) scrub.Text {
	var kept []scrub.Text
	for _, line := range body.Lines() {
		if !strings.HasPrefix(strings.TrimSpace(line.String()), ">") {
			kept = append(kept, line)
		}
	}
	return scrub.Join(kept, "\n").TrimSpace()
}

func note(body scrub.Text) scrub.Text { return shorten(ownWords(body)) }

func shorten(t scrub.Text) scrub.Text { return scrub.Shorten(t.TrimSpace(), maxNoteBytes) }
