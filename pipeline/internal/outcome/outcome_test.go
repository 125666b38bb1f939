package outcome

import (
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// talk is a thread that "reviewer" began. A reply is by "author" unless it starts with "reviewer: ".
func talk(replies ...string) store.Thread {
	var t store.Thread
	t.Author = "reviewer"
	for _, body := range replies {
		author := "author"
		if rest, ok := strings.CutPrefix(body, "reviewer: "); ok {
			author, body = "Reviewer", rest
		}
		t.Replies = append(t.Replies, store.Reply{Reply: finding.Reply{Author: author, Body: scrub.Clean(body)}})
	}
	return t
}

func TestOneReply(t *testing.T) {
	t.Parallel()
	for want, replies := range map[finding.Outcome][]string{
		finding.Accepted: {
			"Done.", "fixed in 3f2a1bc", "Good catch, thanks!", "@reviewer ok done", "Thanks! [Updated](https://example.com/c/1).",
			"You’re right. I've moved it up.", "Will do", "Agreed", "👍", "Applied the suggestion.", "That wasn't intentional. I've fixed it.",
			"Not needed, but done anyway.", "Done in a separate commit.", "Should be fixed now", "> this is intentional\n\nFixed",
		},
		finding.Dismissed: {
			"This is intentional: the caller holds the lock.", "Won't fix", "No this is by design", "False positive.",
			"This goes against our team practice; we wrap errors only at the boundary.", "I'd rather keep it as it is.",
			"I don't think that's necessary.", "I disagree.", "Not an issue, the input is a constant.", "That can't happen here.", ":-1:",
			"Good point, but it would cost a lock.", "I'll fix it in a follow-up.", "Not in this PR, please.", "That is out of scope here.",
			"The table name comes from our own configuration file, which only an operator can write, and is checked at start-up, so this is intentional.",
		},
		finding.Unknown: {
			"Is this fixed?", "Not fixed yet.", "I haven't changed it.", "Is that intentional?", "That is not intentional.", "Why?",
			"This is not a false positive.", "If I removed it, the test would fail.", "Fixed buffers are faster here.", "I changed nothing.",
			"I changed my mind.", "> Done\n\nWhere?",
			"```\ndone\n```", "~~Fixed~~", `The log says "fixed".`, "`done` is closed by the caller.", "Not sure I agree.", "",
			"There are two ways to go about this, and each of them needs a change to the schema that we have put off so far. I'd keep the index.",
		},
	} {
		for _, reply := range replies {
			thread := talk(reply)
			if Judge(&thread); thread.Outcome != want {
				t.Errorf("%q: got %s, want %s", reply, thread.Outcome, want)
			}
		}
	}
}

func TestDiscussions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies []string
		want    finding.Outcome
		note    string
	}{
		"refusal, then a change":     {[]string{"Won't fix.", "reviewer: It crashes.", "Fixed."}, finding.Accepted, "Fixed."},
		"refusal that is granted":    {[]string{"> why?\nBy design.", "reviewer: Ok, thanks.", "I disagree too."}, finding.Dismissed, "By design."},
		"refusal that is contested":  {[]string{"By design.", "reviewer: It loses data."}, finding.Unknown, ""},
		"fix that is contested":      {[]string{"Done.", "reviewer: It is still missing."}, finding.Unknown, ""},
		"fix that is undone":         {[]string{"Done.", "I had to revert it."}, finding.Unknown, ""},
		"praise after a fix":         {[]string{"Done.", "It's fine."}, finding.Accepted, "Done."},
		"retraction after an answer": {[]string{"The caller closes it.", "reviewer: Oh, never mind."}, finding.Dismissed, "The caller closes it."},
		"raiser talks alone":         {[]string{"reviewer: Good point, I added a link above."}, finding.Unknown, ""},
		"raiser sees the fix":        {[]string{"reviewer: This has been fixed."}, finding.Accepted, "This has been fixed."},
	} {
		thread := talk(c.replies...)
		if Judge(&thread); thread.Outcome != c.want || thread.OutcomeNote.String() != c.note {
			t.Errorf("%s: got %s %q, want %s %q", name, thread.Outcome, thread.OutcomeNote, c.want, c.note)
		}
	}
}

func TestSignals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signals store.Signals
		replies []string
		want    finding.Outcome
	}{
		"nothing":                    {store.Signals{}, nil, finding.Unknown},
		"code changed":               {store.Signals{Outdated: true}, nil, finding.Unknown},
		"resolved":                   {store.Signals{Resolved: true}, nil, finding.Accepted},
		"resolved after an answer":   {store.Signals{Resolved: true}, []string{"It is a count."}, finding.Unknown},
		"resolved and code changed":  {store.Signals{Resolved: true, Outdated: true}, []string{"How about this?"}, finding.Accepted},
		"resolved after a refusal":   {store.Signals{Resolved: true, Outdated: true}, []string{"Won't fix."}, finding.Dismissed},
		"resolved with a thumb down": {store.Signals{Resolved: true, ThumbsDown: 1}, nil, finding.Dismissed},
		"applied after a refusal":    {store.Signals{Applied: true}, []string{"Won't fix."}, finding.Accepted},
		"thumb up":                   {store.Signals{ThumbsUp: 1}, nil, finding.Accepted},
		"thumbs both ways":           {store.Signals{ThumbsUp: 2, ThumbsDown: 1}, nil, finding.Unknown},
		"thumb down, then a fix":     {store.Signals{ThumbsDown: 1}, []string{"Fixed."}, finding.Accepted},
	} {
		thread := talk(c.replies...)
		thread.Signals = c.signals
		if Judge(&thread); thread.Outcome != c.want {
			t.Errorf("%s: got %s, want %s", name, thread.Outcome, c.want)
		}
	}
}

func TestNoteIsTheFix(t *testing.T) {
	t.Parallel()
	const patch, told = "defer rows.Close()", "Fixed by closing the rows in the caller instead."
	applied, bare, explained := talk(), talk("Done"), talk(told)
	applied.Signals = store.Signals{Resolved: true, Outdated: true}
	for thread, want := range map[*store.Thread]string{&applied: patch, &bare: patch, &explained: told} {
		thread.SuggestedPatch = scrub.Const(patch)
		if Judge(thread); thread.OutcomeNote.String() != want {
			t.Errorf("got note %q, want %q", thread.OutcomeNote, want)
		}
	}
}

func TestOwnFindingCanBeDismissedFromTheLoginThatPostedIt(t *testing.T) {
	t.Parallel()
	thread := talk("reviewer: False positive.")
	thread.Own = true
	if Judge(&thread); thread.Outcome != finding.Dismissed {
		t.Errorf("got %s", thread.Outcome)
	}
}

func FuzzJudge(f *testing.F) {
	f.Add("Done. But `x`? ~~no~~", "reviewer: never mind")
	f.Add("Won't fix "+strings.Repeat("é", 900), "```")
	f.Fuzz(func(t *testing.T, first, second string) {
		thread := talk(first, second)
		Judge(&thread)
		if thread.Outcome == finding.Unknown && !thread.OutcomeNote.IsZero() || thread.OutcomeNote.Len() > maxNoteBytes+len("…") {
			t.Errorf("outcome %s has the note %q", thread.Outcome, thread.OutcomeNote)
		}
	})
}

func TestTheCodeSettlesWhatWordsLeftOpen(t *testing.T) {
	t.Parallel()
	changed, kept := finding.Sequel{Fate: finding.Changed, Merged: true}, finding.Sequel{Fate: finding.Kept, Merged: true}
	const explanation = "The caller has taken the lock by then."
	for name, c := range map[string]struct {
		replies   []string
		suggested bool
		sequel    finding.Sequel
		want      finding.Outcome
	}{
		"changed in silence":             {nil, false, changed, finding.Accepted},
		"changed, but never merged":      {nil, false, finding.Sequel{Fate: finding.Changed}, finding.Unknown},
		"a suggestion passed over":       {nil, true, kept, finding.Dismissed},
		"the fix may stand beside them":  {nil, false, kept, finding.Unknown},
		"explained, and kept":            {[]string{explanation}, false, kept, finding.Dismissed},
		"explained, with no code to see": {[]string{explanation}, false, finding.Sequel{}, finding.Unknown},
		"explained, and argued against":  {[]string{explanation, "reviewer: The timer does not."}, false, kept, finding.Unknown},
		"a question back, and kept":      {[]string{"Which lock do you mean?"}, false, kept, finding.Unknown},
		"objected to, but changed":       {[]string{"I don't see how."}, false, changed, finding.Unknown},
		"words count for more":           {[]string{"Done, in the caller."}, true, kept, finding.Accepted},
		"put off, with a note for then":  {[]string{"Not in this PR.", "reviewer: Then start with the parser."}, false, finding.Sequel{}, finding.Dismissed},
	} {
		thread := talk(c.replies...)
		if thread.Sequel = c.sequel; c.suggested {
			thread.SuggestedPatch = scrub.Clean("mu.Lock()")
		}
		if Judge(&thread); thread.Outcome != c.want {
			t.Errorf("%s: got %s, want %s", name, thread.Outcome, c.want)
		}
	}
}
