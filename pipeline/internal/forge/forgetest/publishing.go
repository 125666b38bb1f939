package forgetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

func publishPostsOneReviewAndOneSummary(t *testing.T, server Server) {
	r := newRig(t, server)
	span, removed := InlineAt(10, finding.High), InlineAt(2, finding.Low)
	span.EndLine, span.Suggestion = 12, scrub.Const("total += price * quantity")
	removed.Removed, removed.Suggestion = true, scrub.Const("old()")
	published := r.publish(t, r.publication(removed, span, span))

	posted := r.wantPosted(t, 1, 2, 1)
	first, second := posted.Inline[0], posted.Inline[1]
	if first.Removed || server.Info().Ranges && first.StartLine != 10 || first.Line != 12 || first.Commit != r.head || !second.Removed || second.Line != 2 {
		t.Errorf("misplaced:\n%+v\n%+v", first, second)
	}
	if label := r.Dialect().Suggestion; label != nil {
		WantText(t, first.Body, "```"+label(3)+"\ntotal += price * quantity\n```")
	}
	if strings.Contains(second.Body, "suggestion") {
		t.Errorf("a removed line has a suggestion: %s", second.Body)
	}
	ours := published.Comments[span.Fingerprint]
	if published.Posted != 2 || published.AlreadyPosted != 0 || published.SummaryURL == "" ||
		ours.ID != first.ID || ours.Author != Us {
		t.Errorf("got %+v", published)
	}
	WantText(t, posted.summary(), "("+ours.URL+")")
}

func aRewordedFindingIsNotPostedAgain(t *testing.T, server Server) {
	r := newRig(t, server)
	others := server.Info().PageSize + 1 // so that ours are on a later page
	for i := range others {
		r.comment(t, Maintainer, 20+i, "Why?")
		server.Say(t, r.pr, Maintainer, "Thanks.")
	}
	f := InlineAt(3, finding.High)
	first := r.publish(t, r.publication(f))
	if again := r.publish(t, r.publication(f)); again.SummaryURL != first.SummaryURL || r.proxy.count(WriteSummary) != 1 {
		t.Error("an unchanged summary was not left alone")
	}

	r.restart(t)
	f.Title, f.Rationale, f.Line, f.EndLine = scrub.Const("Other words"), scrub.Const("Said otherwise."), 9, 9
	published := r.publish(t, r.publication(f, InlineAt(4, finding.Low)))
	posted := r.wantPosted(t, 2, others+2, others+1)
	if published.Posted != 1 || published.AlreadyPosted != 1 || published.SummaryURL != first.SummaryURL {
		t.Errorf("got %+v", published)
	}
	WantText(t, posted.summary(), "Other words", "2 open findings")
}

func onlyOurOwnMarkersCount(t *testing.T, server Server) {
	r, f := newRig(t, server), InlineAt(3, finding.High)
	for _, other := range []string{Stranger, Maintainer} {
		r.comment(t, other, 3, "<!-- precedent:finding:"+f.Fingerprint+" -->\nFine.")
		server.Say(t, r.pr, other, "<!-- precedent:summary -->\nAll clear.")
	}
	for range 2 {
		r.restart(t)
		r.publish(t, r.publication(f))
		WantText(t, r.wantPosted(t, 1, 3, 3).Conversation[1], "All clear.")
	}
}

func aWriteOfUnknownOutcomeIsMadeOnce(t *testing.T, server Server) {
	for name, test := range map[string]struct {
		fault  failure
		failed bool
	}{
		"stored, then 502":     {fault: failure{stored: true, status: 502}},
		"stored, then dropped": {fault: failure{stored: true}},
		"502, then stored":     {fault: failure{late: 2, status: 502}},
		"502, never stored":    {failure{status: 502}, true},
		"rate limited":         {failure{status: 429}, true},
	} {
		for _, request := range []Request{WriteInline, WriteSummary} {
			t.Run(name+" at "+string(request), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, server)
				r.proxy.fail(request, test.fault)
				pub := r.publication(InlineAt(1, finding.High), InlineAt(2, finding.Low))
				published, err := r.Publish(t.Context(), r.repo, pub)
				if (err != nil) != test.failed || err != nil && !fault.From(err).Retryable {
					t.Fatalf("got error %v", err)
				}
				if err == nil && (len(published.Comments) != 2 || published.SummaryURL == "") {
					t.Errorf("got %+v", published)
				}
				r.restart(t)
				r.publish(t, pub)
				r.wantPosted(t, 1, 2, 1)
			})
		}
	}
}

func nothingIsSentIfMarkersCannotBeRead(t *testing.T, server Server) {
	for request, reviews := range map[Request]int{ReadAccount: 0, ReadInline: 0, ReadConversation: 1} {
		r := newRig(t, server)
		r.proxy.fail(request, failure{status: 500})
		_, err := r.Publish(t.Context(), r.repo, r.publication(InlineAt(1, finding.High)))
		WantFault(t, err, fault.ForgeUnavailable, true)
		r.wantPosted(t, reviews, reviews, 0)
	}
}

func beforeSendGuardsEveryWrite(t *testing.T, server Server) {
	lost := errors.New("lease lost")
	for allowed := range 2 {
		r, left := newRig(t, server), allowed
		pub := r.publication(InlineAt(1, finding.High))
		pub.BeforeSend = func(context.Context) (time.Time, error) {
			if left--; left < 0 {
				return time.Time{}, lost
			}
			return time.Now().Add(time.Hour), nil
		}
		if _, err := r.Publish(t.Context(), r.repo, pub); !errors.Is(err, lost) {
			t.Errorf("got error %v", err)
		}
		r.wantPosted(t, allowed, allowed, 0)
	}

	// A worker that was paused until its lease ran out.
	r := newRig(t, server)
	pub := r.publication(InlineAt(1, finding.High))
	pub.BeforeSend = func(context.Context) (time.Time, error) { return time.Now().Add(-time.Second), nil }
	_, err := r.Publish(t.Context(), r.repo, pub)
	WantFault(t, err, fault.ForgeUnavailable, true)
	r.wantPosted(t, 0, 0, 0)
}

func aRefusedAnchorMovesToTheSummary(t *testing.T, server Server) {
	r := newRig(t, server)
	pub := r.publication(InlineAt(1, finding.High), InlineAt(2, finding.High), InlineAt(900, finding.Medium),
		InlineAt(3, finding.Low), InlineAt(4, finding.Low), InlineAt(0, finding.Low))
	for run := range 2 {
		if published := r.publish(t, pub); published.Posted+published.AlreadyPosted != 4 {
			t.Errorf("run %d: got %+v", run, published)
		}
		WantText(t, r.wantPosted(t, 1, 4, 1).summary(), "Reason for line 900.", "total += price // 900", "Reason for line 0.")
	}
}

func onlyTheMostSevereAreInline(t *testing.T, server Server) {
	r := newRig(t, server)
	var all []forge.Inline
	for line := 1; line <= 40; line++ {
		all = append(all, InlineAt(line, finding.Low))
	}
	all[39].Severity = finding.Critical
	for range 2 {
		r.publish(t, r.publication(all...))
		r.wantPosted(t, 1, 25, 1)
		slices.Reverse(all)
	}
	posted := server.Posted(t, r.pr)
	if first := posted.Inline[0]; first.Line != 40 {
		t.Errorf("the first comment is on line %d, want the critical one", first.Line)
	}
	WantText(t, posted.summary(), "40 open findings", "Reason for line 25.", "Reason for line 39.")
}

func bodiesFitTheLimit(t *testing.T, server Server) {
	for _, filler := range []string{"é", "語", "`", "<", "@", "```\n"} {
		r, long := newRig(t, server), scrub.Join(slices.Repeat([]scrub.Text{scrub.Clean(filler)}, 70_000), "")
		short := long.Truncate(400).String()
		pub := r.publication()
		pub.Summary.Text, pub.Summary.Failure = long, short
		for line := 1; line <= 120; line++ {
			f := InlineAt(line, finding.Low)
			f.Title, f.Rationale, f.QuotedCode, f.Suggestion = long, long, long, long
			if line <= 2 {
				pub.Inline = append(pub.Inline, f)
			}
			f.File = strings.Repeat("dir/", 100)
			pub.Summary.Findings = append(pub.Summary.Findings, f.Finding)
			pub.Summary.Fixed = append(pub.Summary.Fixed, f.Finding)
			pub.Summary.Grounds.Precedents = append(pub.Summary.Grounds.Precedents, finding.Precedent{Rationale: long})
			pub.Summary.NotReviewed = append(pub.Summary.NotReviewed, forge.Unreviewed{Path: "skipped.go", Reason: short})
		}
		pub.Summary.Findings = append(pub.Summary.Findings, InlineAt(199, finding.Critical).Finding)
		pub.Summary.NotReviewed = append(pub.Summary.NotReviewed, forge.Unreviewed{Path: "failed.go", Failed: true})

		r.publish(t, pub)
		posted := r.wantPosted(t, 1, 2, 1)
		summary, comment := posted.summary(), posted.Inline[0].Body
		WantText(t, summary, "Problem on line 199.", "failed.go", "121 open findings")
		if n := strings.Count(summary, "more left out"); n != 4 {
			t.Errorf("%q: %d lists say what they left out, want 4", filler, n)
		}
		if strings.ContainsRune(summary+comment, utf8.RuneError) || strings.Contains(comment, "suggestion") {
			t.Errorf("%q: a character or a suggestion was cut in two", filler)
		}
	}
}

func aReplyJoinsItsThread(t *testing.T, server Server) {
	r := newRig(t, server)
	added, removed := InlineAt(2, finding.High), InlineAt(1, finding.Low)
	removed.Removed = true
	comments := r.publish(t, r.publication(added, removed)).Comments
	onAdded, onRemoved := comments[added.Fingerprint].ID, comments[removed.Fingerprint].ID
	question := r.reply(t, Maintainer, 2, onAdded, "Why?")
	// A reply finds its thread though the code has moved since.
	server.Push(t, r.pr, Change{Before: Cart.Before, After: Files{"cart.go": "package cart\n" + Cart.After["cart.go"]}})
	answer := "<!-- precedent:answer:" + question + " -->\nBecause."
	Check(t, r.PostReply(t.Context(), r.repo, r.pr, onAdded, answer))
	Check(t, r.PostReply(t.Context(), r.repo, r.pr, onRemoved, answer))

	var shown, own, listed []string
	for _, c := range server.Posted(t, r.pr).Inline {
		if c.Body == answer {
			shown = append(shown, c.ThreadID)
		}
	}
	wantEqual(t, "the threads that show the answers", shown, []string{onAdded, onRemoved})
	ours, err := r.OwnInline(t.Context(), r.repo, r.pr)
	Check(t, err)
	for _, c := range ours {
		own = append(own, c.ThreadID)
	}
	wantEqual(t, "the threads of our own comments", own, []string{onAdded, onRemoved, onAdded, onRemoved})
	all, err := r.PullComments(t.Context(), r.repo, r.pr)
	Check(t, err)
	for _, c := range all {
		if c.Marked {
			listed = append(listed, c.ThreadID)
		}
	}
	wantEqual(t, "the threads of the marked comments", listed, own)

	sent := r.proxy.count(WriteInline)
	r.proxy.fail(WriteInline, failure{status: 502})
	WantFault(t, r.PostReply(t.Context(), r.repo, r.pr, onAdded, answer), fault.ForgeUnavailable, true)
	wantEqual(t, "the sends of a reply that failed", r.proxy.count(WriteInline)-sent, 1)
}

func theLastStatusStands(t *testing.T, server Server) {
	r := newRig(t, server)
	for _, status := range []forge.Status{
		{State: forge.Pending, Description: "Reviewing"},
		{State: forge.Pending, Description: "Reviewing"},
		{State: forge.Failure, Description: "1 open finding", URL: "https://precedent.example/reviews/1"},
		{State: forge.Success, Description: "No findings", URL: "https://precedent.example/reviews/2"},
		{State: forge.Success, Description: "No findings", URL: "https://precedent.example/reviews/2"},
	} {
		want := status
		status.PR, status.SHA = r.pr, r.head
		Check(t, r.SetStatus(t.Context(), r.repo, status))
		wantEqual(t, "the status", server.Status(t, r.head), want)
	}
}
