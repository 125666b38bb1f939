package forge

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakegithub"
)

func TestPublishPostsOneReviewAndOneSummary(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	span, removed := inlineAt(10, finding.High), inlineAt(2, finding.Low)
	span.EndLine, span.Suggestion = 12, scrub.Const("total += price * quantity")
	removed.Removed, removed.Suggestion = true, scrub.Const("old()")
	published := r.publish(t, publication(removed, span, span))

	r.wantPosted(t, 1, 2, 1)
	first, second := r.repo.Comments(7)[0], r.repo.Comments(7)[1]
	if first.Side != "RIGHT" || first.StartLine != 10 || first.Line != 12 || first.Commit != head || second.Side != "LEFT" || second.Line != 2 {
		t.Errorf("misplaced:\n%+v\n%+v", first, second)
	}
	wantText(t, first.Body, "```suggestion\ntotal += price * quantity\n```")
	if strings.Contains(second.Body, "suggestion") {
		t.Errorf("a removed line has a suggestion: %s", second.Body)
	}
	ours := published.Comments[span.Fingerprint]
	if published.Posted != 2 || published.AlreadyPosted != 0 || published.SummaryURL == "" ||
		ours.SourceID != strconv.FormatInt(first.ID, 10) || ours.Author != "precedent-bot" {
		t.Errorf("got %+v", published)
	}
	wantText(t, r.summary(), "("+ours.URL+")")
}

func TestARewordedFindingIsNotPostedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for range 120 { // so that ours are on a later page
		r.repo.AddComment(fakegithub.Comment{PR: 7})
		r.repo.AddIssueComment(7, "maintainer", "Thanks.")
	}
	f := inlineAt(3, finding.High)
	first := r.publish(t, publication(f))
	if again := r.publish(t, publication(f)); again.SummaryURL != first.SummaryURL || len(r.github.Requests("PATCH", "")) != 0 {
		t.Error("an unchanged summary was not left alone")
	}

	r.restart(t)
	f.Title, f.Rationale, f.Line, f.EndLine = scrub.Const("Other words"), scrub.Const("Said otherwise."), 9, 9
	published := r.publish(t, publication(f, inlineAt(4, finding.Low)))
	r.wantPosted(t, 2, 122, 121)
	if published.Posted != 1 || published.AlreadyPosted != 1 || published.SummaryURL != first.SummaryURL {
		t.Errorf("got %+v", published)
	}
	wantText(t, r.summary(), "Other words", "2 open findings")
}

func TestOnlyOurOwnMarkersCount(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		login   string
		missing []string
		others  []string
	}{
		"a person's token":             {"precedent-bot", nil, []string{"stranger", "maintainer", "precedent-bot[bot]"}},
		"a workflow's token":           {"github-actions[bot]", nil, []string{"stranger", "github-actions", "other[bot]"}},
		"a workflow, with no GraphQL":  {"github-actions[bot]", []string{"/graphql"}, []string{"stranger", "maintainer"}},
		"a server that names no users": {"maintainer", []string{"/graphql", "/user"}, []string{"stranger"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.Login = test.login })
			for _, path := range test.missing {
				r.github.Fail(fakegithub.Fault{Path: path, Status: http.StatusNotFound, Times: fakegithub.Always})
			}
			f := inlineAt(3, finding.High)
			for _, other := range test.others {
				r.repo.AddComment(fakegithub.Comment{PR: 7, Author: other, Body: inlineBody(f)})
				r.repo.AddIssueComment(7, other, summaryMarker+"\nAll clear.")
			}
			// Whoever lends us a token may quote us, too.
			r.repo.AddComment(fakegithub.Comment{PR: 7, Author: test.login, Body: "> " + inlineBody(f)})
			r.repo.AddIssueComment(7, test.login, "> "+summaryMarker)

			for range 2 {
				r.restart(t)
				r.publish(t, publication(f))
				r.wantPosted(t, 1, len(test.others)+2, len(test.others)+2)
			}
			if edits := r.github.Requests("PATCH", ""); len(edits) > 0 {
				t.Errorf("edited another's comment: %v", edits)
			}
		})
	}
}

func TestAWriteOfUnknownOutcomeIsMadeOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault  fakegithub.Fault
		failed bool
	}{
		"stored, then 502":     {fault: fakegithub.Fault{Stored: true, Status: 502}},
		"stored, then dropped": {fault: fakegithub.Fault{Stored: true, Drop: true}},
		"502, then stored":     {fault: fakegithub.Fault{Late: 2, Status: 502}},
		"502, never stored":    {fakegithub.Fault{Status: 502}, true},
		"rate limited":         {fakegithub.Fault{Status: 429}, true},
	} {
		for _, path := range []string{"/reviews", "/issues/7/comments"} {
			t.Run(name+" at "+path, func(t *testing.T) {
				t.Parallel()
				r, spoil := newRig(t), test.fault
				spoil.Method, spoil.Path = "POST", path
				r.github.Fail(spoil)
				pub := publication(inlineAt(1, finding.High), inlineAt(2, finding.Low))
				published, err := r.Publish(t.Context(), shop, pub)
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

func TestNothingIsSentIfMarkersCannotBeRead(t *testing.T) {
	t.Parallel()
	for path, reviews := range map[string]int{"/user": 0, "/pulls/7/comments": 0, "/issues/7/comments": 1} {
		r := newRig(t)
		r.github.Fail(fakegithub.Fault{Method: "GET", Path: path, Status: 500})
		_, err := r.Publish(t.Context(), shop, publication(inlineAt(1, finding.High)))
		wantFault(t, err, fault.ForgeUnavailable, true)
		r.wantPosted(t, reviews, reviews, 0)
	}
}

func TestBeforeSendGuardsEveryWrite(t *testing.T) {
	t.Parallel()
	lost := errors.New("lease lost")
	for allowed := range 2 {
		r, pub, left := newRig(t), publication(inlineAt(1, finding.High)), allowed
		pub.BeforeSend = func(context.Context) (time.Time, error) {
			if left--; left < 0 {
				return time.Time{}, lost
			}
			return time.Now().Add(time.Hour), nil
		}
		if _, err := r.Publish(t.Context(), shop, pub); !errors.Is(err, lost) {
			t.Errorf("got error %v", err)
		}
		r.wantPosted(t, allowed, allowed, 0)
	}

	// A worker that was paused until its lease ran out.
	r, pub := newRig(t), publication(inlineAt(1, finding.High))
	pub.BeforeSend = func(context.Context) (time.Time, error) { return time.Now().Add(-time.Second), nil }
	_, err := r.Publish(t.Context(), shop, pub)
	wantFault(t, err, fault.ForgeUnavailable, true)
	r.wantPosted(t, 0, 0, 0)
}

func TestARefusedAnchorMovesToTheSummary(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	pub := publication(inlineAt(1, finding.High), inlineAt(2, finding.High), inlineAt(900, finding.Medium),
		inlineAt(3, finding.Low), inlineAt(4, finding.Low), inlineAt(0, finding.Low))
	for run := range 2 {
		if published := r.publish(t, pub); published.Posted+published.AlreadyPosted != 4 {
			t.Errorf("run %d: got %+v", run, published)
		}
		r.wantPosted(t, 1, 4, 1)
		wantText(t, r.summary(), "Reason for line 900.", "total += price // 900", "Reason for line 0.")
	}
}

func TestAnAnchorRefusedForNoClearReasonIsFoundByHalving(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// The whole review, then its first half, then that half's first comment.
	r.github.Fail(fakegithub.Fault{Path: "/reviews", Status: 422, Times: 3})
	r.publish(t, publication(inlineAt(1, finding.Low), inlineAt(2, finding.Low), inlineAt(3, finding.Low), inlineAt(4, finding.Low)))
	r.wantPosted(t, 2, 3, 1)
	wantText(t, r.summary(), "Reason for line 1.")
}

func TestAReviewRefusedAsAWholeIsSentOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.github.Fail(fakegithub.Fault{Path: "/reviews", Status: 422, Times: fakegithub.Always, Message: "User can only have one pending review per pull request"})
	r.publish(t, publication(inlineAt(1, finding.Low), inlineAt(2, finding.Low)))
	if n := len(r.github.Requests("POST", "/reviews")); n != 1 {
		t.Errorf("sent %d reviews", n)
	}
	wantText(t, r.summary(), "Reason for line 1.", "Reason for line 2.")
}

func TestOnlyTheMostSevereAreInline(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var all []Inline
	for line := 1; line <= 40; line++ {
		all = append(all, inlineAt(line, finding.Low))
	}
	all[39].Severity = finding.Critical
	for range 2 {
		r.publish(t, publication(all...))
		r.wantPosted(t, 1, maxInline, 1)
		slices.Reverse(all)
	}
	if first := r.repo.Comments(7)[0]; first.Line != 40 {
		t.Errorf("the first comment is on line %d, want the critical one", first.Line)
	}
	wantText(t, r.summary(), "40 open findings", "Reason for line 25.", "Reason for line 39.")
}

func TestBodiesFitGitHubsLimit(t *testing.T) {
	t.Parallel()
	for _, filler := range []string{"é", "語", "`", "<", "@", "```\n"} {
		r, long := newRig(t), scrub.Join(slices.Repeat([]scrub.Text{scrub.Clean(filler)}, 70_000), "")
		short := long.Truncate(400).String()
		pub := publication()
		pub.Summary.Text, pub.Summary.Failure = long, short
		for line := 1; line <= 120; line++ {
			f := inlineAt(line, finding.Low)
			f.Title, f.Rationale, f.QuotedCode, f.Suggestion = long, long, long, long
			if line <= 2 {
				pub.Inline = append(pub.Inline, f)
			}
			f.File = strings.Repeat("dir/", 100)
			pub.Summary.Findings = append(pub.Summary.Findings, f.Finding)
			pub.Summary.Fixed = append(pub.Summary.Fixed, f.Finding)
			pub.Summary.Precedents = append(pub.Summary.Precedents, finding.Precedent{Rationale: long})
			pub.Summary.NotReviewed = append(pub.Summary.NotReviewed, Unreviewed{Path: "skipped.go", Reason: short})
		}
		pub.Summary.Findings = append(pub.Summary.Findings, inlineAt(199, finding.Critical).Finding)
		pub.Summary.NotReviewed = append(pub.Summary.NotReviewed, Unreviewed{Path: "failed.go", Failed: true})

		r.publish(t, pub)
		r.wantPosted(t, 1, 2, 1)
		summary, comment := r.summary(), r.repo.Comments(7)[0].Body
		wantText(t, summary, "Problem on line 199.", "failed.go", "121 open findings")
		if n := strings.Count(summary, "more left out"); n != 4 {
			t.Errorf("%q: %d lists say what they left out, want 4", filler, n)
		}
		if strings.ContainsRune(summary+comment, utf8.RuneError) || strings.Contains(comment, "suggestion") {
			t.Errorf("%q: a character or a suggestion was cut in two", filler)
		}
	}
}

func TestAServerThatSaysNothingOfAuthorsGetsEachCommentOnce(t *testing.T) {
	t.Parallel()
	for _, hidden := range [][]string{{"author_association"}, {"author_association", "user"}} {
		r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.Login = "maintainer" })
		for _, path := range []string{"/user", "/graphql"} {
			r.github.Fail(fakegithub.Fault{Path: path, Status: http.StatusNotFound, Times: fakegithub.Always})
		}
		r.options.APIURL = serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			answer := httptest.NewRecorder()
			r.github.ServeHTTP(answer, req)
			body := answer.Body.String()
			for _, field := range hidden {
				body = strings.ReplaceAll(body, `"`+field+`":`, `"hidden":`)
			}
			w.WriteHeader(answer.Code)
			_, _ = io.WriteString(w, body)
		}))
		for range 2 {
			r.restart(t)
			r.publish(t, publication(inlineAt(3, finding.High)))
			r.wantPosted(t, 1, 1, 1)
		}
	}
}
