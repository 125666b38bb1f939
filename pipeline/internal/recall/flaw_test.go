package recall

import (
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// oneThread returns a history of one thread from pull request 41, on the last line of the code.
func oneThread(path, code, comment string, change func(*store.Raised)) history {
	h := history{}.with(path, code, comment)
	raised := &h[0].Raised[0]
	raised.PR, raised.Line, raised.EndLine = 41, 20, 20
	change(raised)
	return h
}

func accepted(r *store.Raised) { r.Outcome = finding.Accepted }

const (
	lead      = "expected = sign(payload, account.webhook_key)\nreceived = request.headers.get(\"X-Signature\")"
	plainly   = "if not compare_plain(expected, received):"
	carefully = "if not hmac.compare_digest(expected, received):"
)

func TestAThreadIsShownOnlyWhenItsFlawIsBack(t *testing.T) {
	t.Parallel()
	h := oneThread("hooks.py", lead+"\n"+plainly, "This leaks timing.", func(r *store.Raised) {
		r.Outcome, r.SuggestedPatch = finding.Accepted, scrub.Clean(carefully)
	})
	for name, c := range map[string]struct {
		lines  []string
		reason string
	}{
		"the flaw is added":           {marked("+", lead+"\n"+plainly), "same code"},
		"the fix is turned back":      {append(marked(" ", lead), "-"+carefully, "+"+plainly), "this undoes the fix from #41"},
		"the fix is added":            {marked("+", lead+"\n"+carefully), ""},
		"the flaw is being fixed":     {append(marked(" ", lead), "-"+plainly, "+"+carefully), ""},
		"the lines above are added":   {append(marked("+", lead), " "+plainly), ""},
		"the flaw is only moved":      {slices.Concat(marked("-", lead+"\n"+plainly), marked(" ", filler(4)), marked("+", lead+"\n"+plainly)), ""},
		"the flaw is only indented":   {slices.Concat(marked("-", lead+"\n"+plainly), marked("+    ", lead+"\n"+plainly)), ""},
		"the flaw is being taken out": {marked("-", lead+"\n"+plainly), ""},
	} {
		got := h.find(usual, changeOf("hooks.py", c.lines...))
		if c.reason == "" && len(got) > 0 || c.reason != "" && (len(got) != 1 || !strings.HasPrefix(got[0].Match.Reason, c.reason) || !got[0].Match.Back) {
			t.Errorf("%s: want %q, got%s", name, c.reason, describe(got))
		}
	}
}

func TestAFixFromALaterCommitCountsAsASuggestionDoes(t *testing.T) {
	t.Parallel()
	h := oneThread("hooks.py", lead+"\n"+plainly, "This leaks timing.", func(r *store.Raised) {
		r.Sequel = finding.Sequel{Fate: finding.Changed, Fix: scrub.Clean(carefully), Merged: true}
	})
	if got := h.find(offered, adding("hooks.py", lead+"\n"+carefully)); len(got) > 0 {
		t.Errorf("code with the fix was offered%s", describe(got))
	}
	got := h.find(usual, changeOf("hooks.py", append(marked(" ", lead), "-"+carefully, "+"+plainly)...))
	if len(got) != 1 || got[0].Match.Reason != "this undoes the fix from #41" {
		t.Errorf("the undoing: got%s", describe(got))
	}
}

func TestChatterIsNeitherShownNorOffered(t *testing.T) {
	t.Parallel()
	for _, comment := range []string{"ACK", "Thanks, nice catch!", "Fixed in 3f9a2c1d.", "Note to reviewers: this only moved."} {
		if got := oneThread("a.go", injection, comment, accepted).find(offered, adding("b.go", injection)); len(got) > 0 {
			t.Errorf("%q: got%s", comment, describe(got))
		}
	}
}

func TestWhatAModelCallsAOneOffStaysInItsFile(t *testing.T) {
	t.Parallel()
	h := oneThread("a.py", nPlusOne, "These totals leave out refunds.", func(r *store.Raised) { r.Kind, r.Distilled = finding.OneOff, true })
	if here, elsewhere := h.find(usual, adding("a.py", nPlusOne)), h.find(usual, adding("b.py", nPlusOne)); len(here) != 1 || len(elsewhere) != 0 {
		t.Errorf("in its file:%s\nin another:%s", describe(here), describe(elsewhere))
	}
}

func TestAnEchoIsOfferedButNotShown(t *testing.T) {
	t.Parallel()
	h, change := oneThread("a.go", injection, "Same here.", accepted), adding("b.go", injection)
	if shown, given := h.find(usual, change), h.find(offered, change); len(shown) != 0 || len(given) != 1 {
		t.Errorf("shown:%s\noffered:%s", describe(shown), describe(given))
	}
}

func TestAFixOfSpacingIsKnownUnderOtherNames(t *testing.T) {
	t.Parallel()
	const flagged = "joined = ','.join(left+right for left,right in zip(digits[::2], digits[1::2]))"
	fixed := strings.NewReplacer("+", " + ", "left,", "left, ").Replace(flagged)
	h := oneThread("a.py", flagged, "", func(r *store.Raised) { r.SuggestedPatch = scrub.Clean(fixed) })
	for code, want := range map[string]int{flagged: 1, fixed: 0} {
		if got := h.find(usual, adding("b.py", strings.ReplaceAll(code, "digits", "nibbles"))); len(got) != want {
			t.Errorf("%q: got%s", code, describe(got))
		}
	}
}

func TestLinesThatTheTeamMergedAreNoFlaw(t *testing.T) {
	t.Parallel()
	h := oneThread("a.py", nPlusOne, "Could this be slow?", func(r *store.Raised) { r.Sequel = finding.Sequel{Fate: finding.Kept, Merged: true} })
	if got := h.find(usual, adding("b.py", nPlusOne)); len(got) > 0 {
		t.Errorf("got%s", describe(got))
	}
}

func TestAReasonedDismissalSpeaksWhenItsCodeIsChanged(t *testing.T) {
	t.Parallel()
	const kept = "conn.SetLinger(lingerSeconds(cfg.DrainWindow))"
	dismissed := func(note string) history {
		return oneThread("pool.go", "conn := pool.Checkout(tenant)\n"+kept, "Is `SetLinger` needed? Please remove it.", func(r *store.Raised) {
			r.Outcome, r.Note = finding.Dismissed, scrub.Clean(note)
		})
	}
	explained := dismissed("This is intentional, because the proxy drops unsent bytes when we close without it.")
	removal := changeOf("pool.go", " conn := pool.Checkout(tenant)", "-"+kept, " return conn")
	if got := explained.find(usual, removal); len(got) != 1 || got[0].Match.Reason != "this changes code that was kept on purpose in #41" {
		t.Errorf("removing it: got%s", describe(got))
	}
	if got := explained.find(usual, changeOf("pool.go", " conn := pool.Checkout(tenant)", " "+kept, "+metrics.Count(tenant)")); len(got) > 0 {
		t.Errorf("adding beside it: got%s", describe(got))
	}
	if got := dismissed("Not in this PR.").find(usual, removal); len(got) > 0 {
		t.Errorf("with no reason: got%s", describe(got))
	}
}

func TestALineThatTheMergedCodeIsFullOfCountsOnlyInItsOwnPassage(t *testing.T) {
	t.Parallel()
	const flagged = "payload = decode_envelope(message)\nrequire_present(payload, ErrMissing)"
	const renamed = "body = decode_envelope(packet)\nrequire_present(body, ErrMissing)"
	for _, c := range []struct {
		idiom bool
		added string
		want  int
	}{{false, renamed, 1}, {true, renamed, 0}, {true, flagged, 1}} {
		h := oneThread("a.py", flagged, "We don't call `require_present` in private helpers.", func(r *store.Raised) { r.Idiom = c.idiom })
		if got := h.find(usual, adding("b.py", c.added)); len(got) != c.want {
			t.Errorf("%+v: got%s", c, describe(got))
		}
	}
}
