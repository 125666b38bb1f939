package forgetest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// Request is a kind of request that the suite counts or makes fail.
type Request string

// The kinds.
const (
	ReadAccount      Request = "read account"
	ReadInline       Request = "read inline" // the first request that lists a pull request's inline comments
	ReadConversation Request = "read conversation"
	WriteInline      Request = "write inline"  // a review, a comment or a reply
	WriteSummary     Request = "write summary" // new or edited
)

// failure is an answer with that status, or a dropped connection if it is 0.
// The request's work is done first if stored, or after late more requests.
type failure struct {
	status, late int
	stored       bool
}

// proxy stands between an adapter and its forge, so that a real server can fail like a fake one.
type proxy struct {
	url   string
	forge http.Handler
	kind  func(*http.Request) Request

	mu       sync.Mutex
	failures map[Request]failure
	counts   map[Request]int
	held     *http.Request
	heldFor  int
}

func newProxy(t *testing.T, server Server) *proxy {
	target, err := url.Parse(server.Info().URL)
	Check(t, err)
	// The Host header is kept, so that the forge's links lead back here.
	p := &proxy{forge: httputil.NewSingleHostReverseProxy(target), kind: server.Kind, failures: map[Request]failure{}, counts: map[Request]int{}}
	p.url = serve(t, p)
	return p
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// fail spoils the next request of a kind.
func (p *proxy) fail(kind Request, how failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures[kind] = how
}

func (p *proxy) count(kind Request) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts[kind]
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	how, fails := p.admit(req)
	switch {
	case !fails:
		p.forge.ServeHTTP(w, req)
		return
	case how.stored:
		p.forge.ServeHTTP(httptest.NewRecorder(), req)
	}
	if how.status == 0 {
		panic(http.ErrAbortHandler)
	}
	http.Error(w, http.StatusText(how.status), how.status)
}

// admit passes on a held request whose turn has come, and says what becomes of this one.
func (p *proxy) admit(req *http.Request) (how failure, fails bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heldFor--; p.held != nil && p.heldFor < 0 {
		p.forge.ServeHTTP(httptest.NewRecorder(), p.held)
		p.held = nil
	}
	kind := p.kind(req)
	p.counts[kind]++
	how, fails = p.failures[kind]
	delete(p.failures, kind)
	if how.late > 0 {
		p.held, p.heldFor = req.Clone(context.Background()), how.late
	}
	return how, fails
}
