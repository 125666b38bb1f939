// Package forgetest is the contract suite that every forge adapter passes.
package forgetest

import (
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// Each test's server starts with pull request 7 of Repo, at Head, and no commit.
const (
	Repo = "acme/shop"
	Head = "1234567890abcdef1234567890abcdef12345678"
)

// Diff is that pull request's: it adds 200 lines to cart.go in place of two.
var Diff = "diff --git a/cart.go b/cart.go\n--- a/cart.go\n+++ b/cart.go\n" +
	"@@ -1,2 +1,200 @@\n-old()\n-older()\n" + strings.Repeat("+total += price\n", 200)

// Server is a forge, real or fake, as the suite arranges and inspects it.
type Server interface {
	// Connect returns a new adapter, signed in as "precedent-bot", as a new process would have.
	Connect(*testing.T) forge.Adapter
	// Commit puts a commit at the head of the default branch.
	Commit(sha string, files map[string]string)
	// Chat has someone else write an inline comment, whose id it returns, and one in the conversation.
	Chat(pr int) (id string)
	// Fail spoils the next request of a kind.
	Fail(Request, Failure)
	// Posted returns all that stands on pull request 7, whoever wrote it.
	Posted() Posted
}

// Request is a kind of request that the suite makes fail.
type Request string

// The kinds.
const (
	ReadAccount      Request = "read account"
	ReadInline       Request = "read inline"
	ReadConversation Request = "read conversation"
	WriteInline      Request = "write inline"
	WriteSummary     Request = "write summary"
)

// Failure is an answer with that Status, or a dropped connection if it is 0.
// The request's work is done first if Stored, or after Late more requests.
type Failure struct {
	Status, Late int
	Stored       bool
}

// Posted is what stands on a pull request, oldest first.
type Posted struct {
	// Reviews counts the batches of inline comments, on a forge that has them.
	Reviews, Edits int
	Inline         []Placed
	Conversation   []string
}

// Placed is an inline comment. StartLine is 0 for a comment on one line.
type Placed struct {
	ID, Commit, Body string
	StartLine, Line  int
	Removed          bool
}

// Run tests the adapter that the servers connect. Each call of start gives a new server.
func Run(t *testing.T, start func(*testing.T) Server) {
	s := suite{start}
	for name, test := range map[string]func(*testing.T){
		"PublishPostsOneReviewAndOneSummary":    s.publishPostsOneReviewAndOneSummary,
		"ARewordedFindingIsNotPostedAgain":      s.aRewordedFindingIsNotPostedAgain,
		"AWriteOfUnknownOutcomeIsMadeOnce":      s.aWriteOfUnknownOutcomeIsMadeOnce,
		"NothingIsSentIfMarkersCannotBeRead":    s.nothingIsSentIfMarkersCannotBeRead,
		"BeforeSendGuardsEveryWrite":            s.beforeSendGuardsEveryWrite,
		"ARefusedAnchorMovesToTheSummary":       s.aRefusedAnchorMovesToTheSummary,
		"OnlyTheMostSevereAreInline":            s.onlyTheMostSevereAreInline,
		"BodiesFitTheLimit":                     s.bodiesFitTheLimit,
		"FilesAndRefs":                          s.filesAndRefs,
		"ACommentIsDeletedOnlyIfTheForgeSaysSo": s.aCommentIsDeletedOnlyIfTheForgeSaysSo,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

type suite struct{ start func(*testing.T) Server }

type rig struct {
	Server
	*forge.Client
}

func (s suite) newRig(t *testing.T) *rig {
	r := &rig{Server: s.start(t)}
	r.restart(t)
	return r
}

func (r *rig) restart(t *testing.T) {
	r.Client = forge.NewClient(r.Connect(t), 0)
	r.Patience = 0 // a Failure is late by requests, not by time
}

func (r *rig) publish(t *testing.T, pub forge.Publication) forge.Published {
	t.Helper()
	published, err := r.Publish(t.Context(), Repo, pub)
	Check(t, err)
	return published
}

func (r *rig) wantPosted(t *testing.T, reviews, inline, conversation int) {
	t.Helper()
	const counts = "%d reviews, %d inline comments and %d in the conversation"
	p := r.Posted()
	if r.Dialect().Batches && p.Reviews != reviews || len(p.Inline) != inline || len(p.Conversation) != conversation {
		t.Fatalf("got "+counts+", want "+counts, p.Reviews, len(p.Inline), len(p.Conversation), reviews, inline, conversation)
	}
}

func (r *rig) summary() string {
	conversation := r.Posted().Conversation
	return conversation[len(conversation)-1]
}

// InlineAt is a finding on one line of the Diff.
func InlineAt(line int, severity finding.Severity) forge.Inline {
	code := scrub.Sprintf("total += price // %d", line)
	return forge.Inline{Finding: finding.Finding{
		File: "cart.go", Line: line, EndLine: line, Severity: severity, Category: "bug", QuotedCode: code,
		Title: scrub.Sprintf("Problem on line %d.", line), Rationale: scrub.Sprintf("Reason for line %d.", line),
		Fingerprint: finding.Fingerprint("cart.go", "bug", code),
	}}
}

// Publication is a whole review of pull request 7.
func Publication(inline ...forge.Inline) forge.Publication {
	return forge.Publication{PR: 7, HeadSHA: Head, Inline: inline, Summary: forge.Summary{ModelRan: true}}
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
