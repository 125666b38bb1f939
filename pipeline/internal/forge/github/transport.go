package github

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// layout is where a server keeps its API.
type layout int32

const (
	undecided  layout = iota // a loopback address, until it has answered
	atRoot                   // api.github.com, or a proxy
	enterprise               // REST under api/v3, and GraphQL at api/graphql
)

// server is the transport under the credentials. It is given requests in the
// layout of github.com, and sends them in the server's own.
type server struct {
	root    *url.URL // ends in a slash
	layout  atomic.Int32
	next    http.RoundTripper
	maxBody int64
}

func newServer(apiURL string) (*server, error) {
	root, err := url.Parse(strings.TrimRight(cmp.Or(apiURL, "https://api.github.com"), "/"))
	if err != nil || root.Host == "" {
		return nil, fault.New(fault.ConfigInvalid, "github.api_url is not a URL")
	}
	kind := atRoot
	switch host := strings.ToLower(root.Hostname()); {
	case host == "github.com" || host == "www.github.com":
		root = &url.URL{Scheme: "https", Host: "api.github.com"}
	case strings.HasSuffix(root.Path, "/api/v3"):
		root.Path, kind = strings.TrimSuffix(root.Path, "/api/v3"), enterprise
	case host == "localhost" || net.ParseIP(host).IsLoopback():
		kind = undecided
	case root.Path == "" && !strings.HasPrefix(host, "api."):
		kind = enterprise
	}
	root.Path += "/"
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = forge.HeaderTimeout
	s := &server{root: root, next: transport, maxBody: forge.MaxBodyBytes}
	s.layout.Store(int32(kind))
	return s, nil
}

// client returns a go-github client whose requests pass through signed.
func (s *server) client(signed http.RoundTripper) (*github.Client, error) {
	return github.NewClient(
		github.WithURLs(new(s.root.String()), nil),
		github.WithUserAgent("precedent"),
		github.WithHTTPClient(&http.Client{Transport: &reserve{next: signed}, Timeout: forge.RequestTimeout, CheckRedirect: forge.CheckRedirect}))
}

func (s *server) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Response != nil { // a redirect, which is already in the server's layout
		return s.send(req, atRoot)
	}
	known := layout(s.layout.Load())
	if known != undecided {
		return s.send(req, known)
	}
	resp, err := s.try(req, atRoot)
	if err != nil || resp.StatusCode != http.StatusNotFound {
		return resp, err
	}
	_ = resp.Body.Close()
	again := req.Clone(req.Context())
	if req.GetBody != nil {
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return s.try(again, enterprise)
}

// try keeps to a layout once it has worked.
func (s *server) try(req *http.Request, guess layout) (*http.Response, error) {
	resp, err := s.send(req, guess)
	if err == nil && resp.StatusCode/100 == 2 {
		s.layout.Store(int32(guess))
	}
	return resp, err
}

func (s *server) send(req *http.Request, kind layout) (*http.Response, error) {
	if kind == enterprise {
		prefix := s.root.Path + "api/v3/"
		if req.URL.Path == s.root.Path+"graphql" {
			prefix = s.root.Path + "api/"
		}
		req = req.Clone(req.Context())
		req.URL.Path = strings.Replace(req.URL.Path, s.root.Path, prefix, 1)
		req.URL.RawPath = strings.Replace(req.URL.RawPath, s.root.Path, prefix, 1)
	}
	resp, err := s.next.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, s.maxBody)
	}
	return resp, err
}

// bearer adds a token, if there is one.
type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if b.token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.next.RoundTrip(req)
}
