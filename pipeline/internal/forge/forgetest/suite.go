package forgetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

func (s suite) publishPostsOneReviewAndOneSummary(t *testing.T) {
	r := s.newRig(t)
	span, removed := InlineAt(10, finding.High), InlineAt(2, finding.Low)
	span.EndLine, span.Suggestion = 12, scrub.Const("total += price * quantity")
	removed.Removed, removed.Suggestion = true, scrub.Const("old()")
	published := r.publish(t, Publication(removed, span, span))

	r.wantPosted(t, 1, 2, 1)
	first, second := r.Posted().Inline[0], r.Posted().Inline[1]
	if first.Removed || first.StartLine != 10 || first.Line != 12 || first.Commit != Head || !second.Removed || second.Line != 2 {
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
		ours.ID != first.ID || ours.Author != "precedent-bot" {
		t.Errorf("got %+v", published)
	}
	WantText(t, r.summary(), "("+ours.URL+")")
}

func (s suite) aRewordedFindingIsNotPostedAgain(t *testing.T) {
	r := s.newRig(t)
	for range 120 { // so that ours are on a later page
		r.Chat(7)
	}
	f := InlineAt(3, finding.High)
	first := r.publish(t, Publication(f))
	if again := r.publish(t, Publication(f)); again.SummaryURL != first.SummaryURL || r.Posted().Edits != 0 {
		t.Error("an unchanged summary was not left alone")
	}

	r.restart(t)
	f.Title, f.Rationale, f.Line, f.EndLine = scrub.Const("Other words"), scrub.Const("Said otherwise."), 9, 9
	published := r.publish(t, Publication(f, InlineAt(4, finding.Low)))
	r.wantPosted(t, 2, 122, 121)
	if published.Posted != 1 || published.AlreadyPosted != 1 || published.SummaryURL != first.SummaryURL {
		t.Errorf("got %+v", published)
	}
	WantText(t, r.summary(), "Other words", "2 open findings")
}

func (s suite) aWriteOfUnknownOutcomeIsMadeOnce(t *testing.T) {
	for name, test := range map[string]struct {
		fault  Failure
		failed bool
	}{
		"stored, then 502":     {fault: Failure{Stored: true, Status: 502}},
		"stored, then dropped": {fault: Failure{Stored: true}},
		"502, then stored":     {fault: Failure{Late: 2, Status: 502}},
		"502, never stored":    {Failure{Status: 502}, true},
		"rate limited":         {Failure{Status: 429}, true},
	} {
		for _, request := range []Request{WriteInline, WriteSummary} {
			t.Run(name+" at "+string(request), func(t *testing.T) {
				t.Parallel()
				r := s.newRig(t)
				r.Fail(request, test.fault)
				pub := Publication(InlineAt(1, finding.High), InlineAt(2, finding.Low))
				published, err := r.Publish(t.Context(), Repo, pub)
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

func (s suite) nothingIsSentIfMarkersCannotBeRead(t *testing.T) {
	for request, reviews := range map[Request]int{ReadAccount: 0, ReadInline: 0, ReadConversation: 1} {
		r := s.newRig(t)
		r.Fail(request, Failure{Status: 500})
		_, err := r.Publish(t.Context(), Repo, Publication(InlineAt(1, finding.High)))
		WantFault(t, err, fault.ForgeUnavailable, true)
		r.wantPosted(t, reviews, reviews, 0)
	}
}

func (s suite) beforeSendGuardsEveryWrite(t *testing.T) {
	lost := errors.New("lease lost")
	for allowed := range 2 {
		r, pub, left := s.newRig(t), Publication(InlineAt(1, finding.High)), allowed
		pub.BeforeSend = func(context.Context) (time.Time, error) {
			if left--; left < 0 {
				return time.Time{}, lost
			}
			return time.Now().Add(time.Hour), nil
		}
		if _, err := r.Publish(t.Context(), Repo, pub); !errors.Is(err, lost) {
			t.Errorf("got error %v", err)
		}
		r.wantPosted(t, allowed, allowed, 0)
	}

	// A worker that was paused until its lease ran out.
	r, pub := s.newRig(t), Publication(InlineAt(1, finding.High))
	pub.BeforeSend = func(context.Context) (time.Time, error) { return time.Now().Add(-time.Second), nil }
	_, err := r.Publish(t.Context(), Repo, pub)
	WantFault(t, err, fault.ForgeUnavailable, true)
	r.wantPosted(t, 0, 0, 0)
}

func (s suite) aRefusedAnchorMovesToTheSummary(t *testing.T) {
	r := s.newRig(t)
	pub := Publication(InlineAt(1, finding.High), InlineAt(2, finding.High), InlineAt(900, finding.Medium),
		InlineAt(3, finding.Low), InlineAt(4, finding.Low), InlineAt(0, finding.Low))
	for run := range 2 {
		if published := r.publish(t, pub); published.Posted+published.AlreadyPosted != 4 {
			t.Errorf("run %d: got %+v", run, published)
		}
		r.wantPosted(t, 1, 4, 1)
		WantText(t, r.summary(), "Reason for line 900.", "total += price // 900", "Reason for line 0.")
	}
}

func (s suite) onlyTheMostSevereAreInline(t *testing.T) {
	r := s.newRig(t)
	var all []forge.Inline
	for line := 1; line <= 40; line++ {
		all = append(all, InlineAt(line, finding.Low))
	}
	all[39].Severity = finding.Critical
	for range 2 {
		r.publish(t, Publication(all...))
		r.wantPosted(t, 1, 25, 1)
		slices.Reverse(all)
	}
	if first := r.Posted().Inline[0]; first.Line != 40 {
		t.Errorf("the first comment is on line %d, want the critical one", first.Line)
	}
	WantText(t, r.summary(), "40 open findings", "Reason for line 25.", "Reason for line 39.")
}

func (s suite) bodiesFitTheLimit(t *testing.T) {
	for _, filler := range []string{"é", "語", "`", "<", "@", "```\n"} {
		r, long := s.newRig(t), scrub.Join(slices.Repeat([]scrub.Text{scrub.Clean(filler)}, 70_000), "")
		short := long.Truncate(400).String()
		pub := Publication()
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
		r.wantPosted(t, 1, 2, 1)
		summary, comment := r.summary(), r.Posted().Inline[0].Body
		WantText(t, summary, "Problem on line 199.", "failed.go", "121 open findings")
		if n := strings.Count(summary, "more left out"); n != 4 {
			t.Errorf("%q: %d lists say what they left out, want 4", filler, n)
		}
		if strings.ContainsRune(summary+comment, utf8.RuneError) || strings.Contains(comment, "suggestion") {
			t.Errorf("%q: a character or a suggestion was cut in two", filler)
		}
	}
}

func (s suite) filesAndRefs(t *testing.T) {
	r := s.newRig(t)
	_, err := r.Resolve(t.Context(), Repo, "")
	WantFault(t, err, fault.ForgeNotFound, false)
	r.Commit("aaa111", map[string]string{"docs/ré sumé?.md": "old"})
	r.Commit("bbb222", map[string]string{"docs/ré sumé?.md": "new"})
	if sha, err := r.Resolve(t.Context(), Repo, ""); sha != "bbb222" {
		t.Errorf("the default branch is at %q (%v)", sha, err)
	}
	for path, want := range map[string]string{"docs/ré sumé?.md": "old", "docs": "", "missing": "", "../../pulls/7": ""} {
		if got, ok, err := r.File(t.Context(), Repo, "aaa111", path); err != nil || string(got) != want || ok != (want != "") {
			t.Errorf("%s: got %q, %t, %v; want %q", path, got, ok, err, want)
		}
	}
	_, err = r.Archive(t.Context(), Repo, "ccc333")
	WantFault(t, err, fault.ForgeNotFound, false)
}

func (s suite) aCommentIsDeletedOnlyIfTheForgeSaysSo(t *testing.T) {
	r := s.newRig(t)
	kept, unlisted := r.Chat(7), r.Chat(9)
	if got, err := r.Deleted(t.Context(), Repo, 7, []string{kept, unlisted, "1"}); err != nil || !cmp.Equal(got, []string{"1"}) {
		t.Errorf("got %v, %v; want only comment 1", got, err)
	}
	// Losing access to a repo looks like the deletion of everything in it.
	_, err := r.Deleted(t.Context(), "acme/private", 7, []string{kept})
	WantFault(t, err, fault.ForgeNotFound, false)
}
