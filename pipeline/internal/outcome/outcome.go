// Package outcome works out from a thread what the team made of a finding.
//
// The rules read English, and prefer "unknown" to a wrong answer: a false
// dismissal tells later reviews to let the same fault pass.
package outcome

import (
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

const maxNoteBytes = 600

// Judge sets a thread's Outcome and OutcomeNote. Its replies are oldest first.
// A suggestion seen applied counts for most, then words, thumbs and a resolution.
func Judge(t *store.Thread) {
	d := discussion{outcome: finding.Unknown}
	for _, reply := range t.Replies {
		// Our own comments may be posted under a person's login.
		if !t.Own && t.Author != "" && strings.EqualFold(reply.Author, t.Author) {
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
		d.unanswered = body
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
		if !said.retracts && !said.concedes && !said.declines {
			d.reopen()
		}
	case said.retracts && !d.unanswered.IsZero():
		d.settle(finding.Dismissed, d.unanswered, false)
	case said.retracts:
		d.settle(finding.Dismissed, body, false)
	}
}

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

func shorten(t scrub.Text) scrub.Text {
	if t = t.TrimSpace(); t.Len() > maxNoteBytes {
		return scrub.Sprintf("%s…", t.Truncate(maxNoteBytes))
	}
	return t
}
