package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

const shop, head = "acme/shop", "1234567890abcdef1234567890abcdef12345678"

var (
	inlineAt                   = forgetest.InlineAt
	check, wantFault, wantText = forgetest.Check, forgetest.WantFault, forgetest.WantText
)

// publication is a whole review of pull request 7.
func publication(inline ...forge.Inline) forge.Publication {
	return forge.Publication{PR: 7, HeadSHA: head, Inline: inline, Summary: forge.Summary{ModelRan: true}}
}

// rig is a client on a fake whose pull request 7 makes the change forgetest.Cart.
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
	r.repo.SetPull(fakegithub.Pull{Number: 7, Head: head, Diff: forgetest.Cart.Diff()})
	options := at("", "test-token")
	for _, fn := range adjust {
		fn(r.github, &options)
	}
	r.url = serve(t, r.github)
	options.URL = r.url + options.URL
	r.Client = newClient(t, options)
	return r
}

// restart stands for another process, which knows only what GitHub tells it.
func (r *rig) restart(t *testing.T) { r.Client = newClient(t, r.options) }

// at returns the options of [github] with that address and token.
func at(apiURL, token string) Options {
	site := forge.Site{Forge: config.Default().AllForges()[0], Credential: token}
	site.URL = apiURL
	return Options{Site: site}
}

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

func (r *rig) publish(t *testing.T, pub forge.Publication) forge.Published {
	t.Helper()
	published, err := forge.NewClient(r.Client, 0).Publish(t.Context(), shop, pub)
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
