package forge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakegithub"
)

const (
	shop = "acme/shop"
	head = "1234567890abcdef1234567890abcdef12345678"
)

// rig is a client on a fake that has pull request 7, which adds 200 lines to
// cart.go in place of two.
type rig struct {
	*Client
	github *fakegithub.Server
	repo   *fakegithub.Repo
	url    string
}

func newRig(t *testing.T, adjust ...func(*fakegithub.Server, *Options)) *rig {
	t.Helper()
	r := &rig{github: fakegithub.New()}
	r.repo = r.github.Repo(shop)
	r.repo.SetPull(fakegithub.Pull{Number: 7, Head: head, Diff: "diff --git a/cart.go b/cart.go\n--- a/cart.go\n+++ b/cart.go\n" +
		"@@ -1,2 +1,200 @@\n-old()\n-older()\n" + strings.Repeat("+total += price\n", 200)})
	options := Options{Token: "test-token"}
	for _, fn := range adjust {
		fn(r.github, &options)
	}
	r.url = serve(t, r.github)
	options.APIURL = r.url + options.APIURL
	r.Client = newClient(t, options)
	return r
}

// restart stands for another process, which knows only what GitHub tells it.
func (r *rig) restart(t *testing.T) { r.Client = newClient(t, r.options) }

func newClient(t *testing.T, options Options) *Client {
	t.Helper()
	c, err := New(options)
	check(t, err)
	return c
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func inlineAt(line int, severity finding.Severity) Inline {
	code := scrub.Sprintf("total += price // %d", line)
	return Inline{Finding: finding.Finding{
		File: "cart.go", Line: line, EndLine: line, Severity: severity, Category: "bug", QuotedCode: code,
		Title: scrub.Sprintf("Problem on line %d.", line), Rationale: scrub.Sprintf("Reason for line %d.", line),
		Fingerprint: finding.Fingerprint("cart.go", "bug", code),
	}}
}

func publication(inline ...Inline) Publication {
	return Publication{PR: 7, HeadSHA: head, Inline: inline, Summary: Summary{ModelRan: true}}
}

func (r *rig) publish(t *testing.T, pub Publication) Published {
	t.Helper()
	published, err := r.Publish(t.Context(), shop, pub)
	check(t, err)
	return published
}

// wantPosted checks all that stands on the pull request, whoever wrote it.
func (r *rig) wantPosted(t *testing.T, reviews, comments, conversation int) {
	t.Helper()
	const counts = "%d reviews, %d inline comments and %d in the conversation"
	got := fmt.Sprintf(counts, len(r.repo.Reviews(7)), len(r.repo.Comments(7)), len(r.repo.IssueComments(7)))
	if want := fmt.Sprintf(counts, reviews, comments, conversation); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func (r *rig) summary() string {
	conversation := r.repo.IssueComments(7)
	return conversation[len(conversation)-1].Body
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, retryable bool) {
	t.Helper()
	if !fault.Is(err, code) || fault.From(err).Retryable != retryable {
		t.Fatalf("got %#v, want code %s and retryable %t", fault.From(err), code, retryable)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}
