// Package forgetest is the contract suite that every forge adapter passes.
package forgetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// Cart is the change of most pull requests here. It puts 200 lines in cart.go in place of two.
var Cart = Change{Before: Files{"cart.go": "old()\nolder()\n"}, After: Files{"cart.go": totals(200)}}

func total(line int) string { return fmt.Sprintf("total += price // %d", line) }

func totals(lines int) (text string) {
	for line := range lines {
		text += total(line+1) + "\n"
	}
	return text
}

// Run tests the adapter that the servers connect. Each call of start gives a new repo.
func Run(t *testing.T, start func(*testing.T) Server) {
	// A repo is slow to make on a real server, so the tests that keep to their own pull requests share one.
	shared := start(t)
	shared.Commit(t, Cart.Before)
	for name, test := range map[string]func(*testing.T, Server){
		"PublishPostsOneReviewAndOneSummary":    publishPostsOneReviewAndOneSummary,
		"ARewordedFindingIsNotPostedAgain":      aRewordedFindingIsNotPostedAgain,
		"OnlyOurOwnMarkersCount":                onlyOurOwnMarkersCount,
		"AWriteOfUnknownOutcomeIsMadeOnce":      aWriteOfUnknownOutcomeIsMadeOnce,
		"NothingIsSentIfMarkersCannotBeRead":    nothingIsSentIfMarkersCannotBeRead,
		"BeforeSendGuardsEveryWrite":            beforeSendGuardsEveryWrite,
		"ARefusedAnchorMovesToTheSummary":       aRefusedAnchorMovesToTheSummary,
		"OnlyTheMostSevereAreInline":            onlyTheMostSevereAreInline,
		"BodiesFitTheLimit":                     bodiesFitTheLimit,
		"AReplyJoinsItsThread":                  aReplyJoinsItsThread,
		"TheLastStatusStands":                   theLastStatusStands,
		"CommentsComeWithTheirCodeAndThreads":   commentsComeWithTheirCodeAndThreads,
		"ThreadsHaveTheirStates":                threadsHaveTheirStates,
		"ACommentIsDeletedOnlyIfTheForgeSaysSo": aCommentIsDeletedOnlyIfTheForgeSaysSo,
		"PeopleAreToldApart":                    peopleAreToldApart,
		"TheTokenFollowsNoRedirectElsewhere":    theTokenFollowsNoRedirectElsewhere,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shared)
		})
	}
	for name, test := range map[string]func(*testing.T, Server){
		"FilesAndRefs":                filesAndRefs,
		"PullRequestsAndTheirDiffs":   pullRequestsAndTheirDiffs,
		"AWalkOfHistoryMissesNothing": aWalkOfHistoryMissesNothing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// rig is a client that reaches the server through a proxy of its own.
type rig struct {
	*forge.Client
	server Server
	proxy  *proxy
	repo   string
	// pr and head are set by newRig.
	pr   int
	head string
}

func connect(t *testing.T, server Server) *rig {
	r := &rig{server: server, proxy: newProxy(t, server), repo: server.Info().Repo}
	r.restart(t)
	return r
}

// newRig connects, and opens a pull request that makes the change Cart.
func newRig(t *testing.T, server Server) *rig {
	r := connect(t, server)
	r.pr, r.head = server.Open(t, Pull{Title: "Add up the cart", Change: Cart})
	return r
}

func (r *rig) restart(t *testing.T) {
	r.Client = forge.NewClient(r.server.Connect(t, r.proxy.url), 0)
	r.Patience = 0 // a failure is late by requests, not by time
}

// publication is a whole review of the rig's pull request.
func (r *rig) publication(inline ...forge.Inline) forge.Publication {
	return forge.Publication{PR: r.pr, HeadSHA: r.head, Inline: inline, Summary: forge.Summary{ModelRan: true}}
}

func (r *rig) publish(t *testing.T, pub forge.Publication) forge.Published {
	t.Helper()
	published, err := r.Publish(t.Context(), r.repo, pub)
	Check(t, err)
	return published
}

func (r *rig) wantPosted(t *testing.T, reviews, inline, conversation int) Posted {
	t.Helper()
	const counts = "%d reviews, %d inline comments and %d in the conversation"
	p := r.server.Posted(t, r.pr)
	if r.Dialect().Batches && p.Reviews != reviews || len(p.Inline) != inline || len(p.Conversation) != conversation {
		t.Fatalf("got "+counts+", want "+counts, p.Reviews, len(p.Inline), len(p.Conversation), reviews, inline, conversation)
	}
	return p
}

func (p Posted) summary() string { return p.Conversation[len(p.Conversation)-1] }

// comment begins a thread on an added line of the rig's pull request.
func (r *rig) comment(t *testing.T, author string, line int, body string) (id string) {
	return r.reply(t, author, line, "", body)
}

func (r *rig) reply(t *testing.T, author string, line int, to, body string) (id string) {
	return r.server.Comment(t, r.pr, Remark{Author: author, Path: "cart.go", Line: line, ReplyTo: to, Body: body})
}

// InlineAt is a finding on one line of the change Cart.
func InlineAt(line int, severity finding.Severity) forge.Inline {
	code := scrub.Clean(total(line))
	return forge.Inline{Finding: finding.Finding{
		File: "cart.go", Line: line, EndLine: line, Severity: severity, Category: "bug", QuotedCode: code,
		Title: scrub.Sprintf("Problem on line %d.", line), Rationale: scrub.Sprintf("Reason for line %d.", line),
		Fingerprint: finding.Fingerprint("cart.go", "bug", code),
	}}
}

// Check ends the test if there is an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantFault ends the test unless err is that fault.
func WantFault(t *testing.T, err error, code fault.Code, retryable bool) {
	t.Helper()
	if !fault.Is(err, code) || fault.From(err).Retryable != retryable {
		t.Fatalf("got %#v, want code %s and retryable %t", fault.From(err), code, retryable)
	}
}

// WantText fails the test for each part that text lacks.
func WantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if d := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(scrub.Text{})); d != "" {
		t.Errorf("%s (-want +got):\n%s", what, d)
	}
}
