package github

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/forge"
)

// recorder stands where the network would, so that nothing is sent.
type recorder struct{ urls []string }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.urls = append(r.urls, req.URL.String())
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}")), Request: req}, nil
}

func TestAPIURLIsUnderstoodHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	for apiURL, want := range map[string][2]string{
		"":                                  {"https://api.github.com", "https://api.github.com/graphql"},
		"https://github.com/":               {"https://api.github.com", "https://api.github.com/graphql"},
		"https://api.github.com":            {"https://api.github.com", "https://api.github.com/graphql"},
		"https://api.acme.example":          {"https://api.acme.example", "https://api.acme.example/graphql"},
		"https://git.acme.example":          {"https://git.acme.example/api/v3", "https://git.acme.example/api/graphql"},
		"https://git.acme.example/api/v3/":  {"https://git.acme.example/api/v3", "https://git.acme.example/api/graphql"},
		"https://acme.example/git/api/v3":   {"https://acme.example/git/api/v3", "https://acme.example/git/api/graphql"},
		"https://proxy.acme.example/github": {"https://proxy.acme.example/github", "https://proxy.acme.example/github/graphql"},
	} {
		c, sent := newClient(t, at(apiURL, "test-token")), &recorder{}
		c.server.next = sent
		_, _, err := c.File(t.Context(), shop, "abc", "docs/a b#.md")
		check(t, err)
		_, err = c.Threads(t.Context(), shop, 7)
		check(t, err)
		if want[0] += "/repos/acme/shop/contents/docs/a%20b%23.md?ref=abc"; [2]string(sent.urls) != want {
			t.Errorf("%q: requested %q, want %q", apiURL, sent.urls, want)
		}
	}
}

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func asApp(t *testing.T) func(*fakegithub.Server, *Options) {
	key, err := appKey()
	check(t, err)
	return func(s *fakegithub.Server, o *Options) {
		s.AppKey, s.Login = &key.PublicKey, "precedent[bot]"
		o.AppID, o.AppKey = 42, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	}
}

func TestEveryCredentialWorksOnEveryLayout(t *testing.T) {
	t.Parallel()
	credentials := map[string]func(*fakegithub.Server, *Options){
		"token":    func(s *fakegithub.Server, o *Options) { s.RequireToken = o.Credential },
		"workflow": func(s *fakegithub.Server, o *Options) { s.RequireToken, s.Login = o.Credential, "github-actions[bot]" },
		"app":      asApp(t),
	}
	layouts := map[string]func(*fakegithub.Server, *Options){
		"root":            func(*fakegithub.Server, *Options) {},
		"enterprise":      func(s *fakegithub.Server, o *Options) { s.Enterprise, o.URL = true, "/api/v3" },
		"bare enterprise": func(s *fakegithub.Server, _ *Options) { s.Enterprise = true },
	}
	for who, credential := range credentials {
		for where, layout := range layouts {
			t.Run(who+" on "+where, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, credential, layout)
				r.repo.AddIssueComment(7, "other[bot]", summaryMarker)
				for range 2 {
					r.restart(t)
					r.publish(t, publication(inlineAt(3, finding.High)))
					r.wantPosted(t, 1, 1, 2)
				}
				r.restart(t) // so that the first request is a POST
				if threads, err := r.Threads(t.Context(), shop, 7); err != nil || len(threads.States) != 1 {
					t.Errorf("got threads %v and error %v, want one thread", threads, err)
				}
			})
		}
	}
}

func TestAppTokenIsKeptUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	r := newRig(t, asApp(t))
	read := func(repo string) error {
		_, err := r.PullRequest(t.Context(), repo, 7)
		return err
	}
	check(t, errors.Join(read(shop), read(shop)))
	if n := len(r.github.Requests("POST", "/access_tokens")); n != 1 {
		t.Errorf("asked for %d tokens, want 1", n)
	}
	r.github.RevokeTokens()
	wantFault(t, read(shop), fault.ForgeAuth, true)
	r.github.Fail(fakegithub.Fault{Path: "/access_tokens", Status: http.StatusBadGateway})
	wantFault(t, read(shop), fault.ForgeUnavailable, true)
	check(t, read(shop))

	err := read("other/repo")
	wantFault(t, err, fault.ForgeAuth, false)
	wantText(t, err.Error(), "not installed on other/repo")
	_, err = New(Options{Site: at(r.url, "").Site, AppID: 42, AppKey: []byte("no key")})
	wantFault(t, err, fault.ConfigInvalid, false)
}

func TestFailuresAreTyped(t *testing.T) {
	t.Parallel()
	// GitHub's clock is a day behind ours.
	theirs := time.Now().Add(-24 * time.Hour).Truncate(time.Second)
	spent := http.Header{
		"Date":                  {theirs.UTC().Format(http.TimeFormat)},
		"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(theirs.Add(20*time.Minute).Unix(), 10)},
	}
	for name, test := range map[string]struct {
		fault     fakegithub.Fault
		code      fault.Code
		retryable bool
		wait      time.Duration
	}{
		"bad token":       {fakegithub.Fault{Status: 401}, fault.ForgeAuth, false, 0},
		"no permission":   {fakegithub.Fault{Status: 403}, fault.ForgeAuth, false, 0},
		"missing":         {fakegithub.Fault{Status: 404}, fault.ForgeNotFound, false, 0},
		"invalid":         {fakegithub.Fault{Status: 422}, fault.ForgeRejected, false, 0},
		"outage":          {fakegithub.Fault{Status: 503}, fault.ForgeUnavailable, true, 0},
		"dropped":         {fakegithub.Fault{Drop: true}, fault.ForgeUnavailable, true, 0},
		"not a pull":      {fakegithub.Fault{Status: 200}, fault.ForgeUnavailable, true, 0},
		"quota spent":     {fakegithub.Fault{Status: 403, Header: spent}, fault.ForgeRateLimited, true, 20 * time.Minute},
		"retry after":     {fakegithub.Fault{Status: 403, Header: http.Header{"Retry-After": {"300"}}}, fault.ForgeRateLimited, true, 5 * time.Minute},
		"absurd wait":     {fakegithub.Fault{Status: 429, Header: http.Header{"Retry-After": {"99999999"}}}, fault.ForgeRateLimited, true, 65 * time.Minute},
		"bare 429":        {fakegithub.Fault{Status: 429}, fault.ForgeRateLimited, true, time.Minute},
		"secondary limit": {fakegithub.Fault{Status: 403, Message: "You have exceeded a secondary rate limit."}, fault.ForgeRateLimited, true, time.Minute},
		"too quick":       {fakegithub.Fault{Status: 422, Message: "was submitted too quickly"}, fault.ForgeRateLimited, true, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			test.fault.Message += " their-own-words"
			test.fault.Times = fakegithub.Always
			r.github.Fail(test.fault)
			before := time.Now()
			_, err := r.PullRequest(t.Context(), shop, 7)
			wantFault(t, err, test.code, test.retryable)
			resume := fault.From(err).ResumeAt
			if resume.IsZero() != (test.wait == 0) || test.wait > 0 && (resume.Before(before.Add(test.wait)) || resume.After(time.Now().Add(test.wait))) {
				t.Errorf("resumes at %v, want after %v", resume, test.wait)
			}
			if strings.Contains(err.Error(), "their-own-words") {
				t.Errorf("the error quotes the answer: %v", err)
			}
		})
	}
}

func TestNothingIsSentWhileTheQuotaIsSpent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	reset := time.Now().Add(30 * time.Minute)
	r.github.Fail(fakegithub.Fault{Status: 403, Header: http.Header{
		"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(reset.Unix(), 10)},
	}})
	for range 2 {
		_, err := r.PullRequest(t.Context(), shop, 7)
		wantFault(t, err, fault.ForgeRateLimited, true)
		if resume := fault.From(err).ResumeAt; resume.Sub(reset).Abs() > time.Minute {
			t.Errorf("resumes at %v, want %v", resume, reset)
		}
	}
	if n := len(r.github.Requests("", "")); n != 1 {
		t.Errorf("sent %d requests, want 1", n)
	}
}

func TestCancellingIsNoFaultOfGitHubs(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c := newClient(t, at(serve(t, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		cancel()
		<-req.Context().Done()
	})), ""))
	_, err := c.PullRequest(ctx, shop, 7)
	wantFault(t, err, fault.Interrupted, true)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestAStalledRequestEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, at("http://127.0.0.1:1", ""))
		c.server.next = roundTripper(func(req *http.Request) (*http.Response, error) {
			<-req.Context().Done()
			return nil, req.Context().Err()
		})
		_, err := c.PullRequest(t.Context(), shop, 7)
		wantFault(t, err, fault.ForgeUnavailable, true)
	})
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.server.maxBody = 1 << 10
	_, _, err := r.Diff(t.Context(), shop, forge.PullRequest{Number: 7})
	wantFault(t, err, fault.InputTooLarge, false)
}

func TestCancellingEndsTheWaitBetweenWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	pub := publication(inlineAt(1, finding.Low))
	pub.BeforeSend = func(context.Context) (time.Time, error) {
		time.AfterFunc(100*time.Millisecond, cancel)
		return time.Now().Add(time.Hour), nil
	}
	_, err := forge.NewClient(r.Client, time.Hour).Publish(ctx, shop, pub)
	wantFault(t, err, fault.Interrupted, true)
	r.wantPosted(t, 1, 1, 0)
}

func TestCredentialsStayOnTheirHost(t *testing.T) {
	t.Parallel()
	other := fakegithub.New()
	other.Repo(shop).SetCommit("abc123", map[string]string{"cart.go": "package shop\n"})
	otherURL := serve(t, other)
	r := newRig(t, func(s *fakegithub.Server, _ *Options) { s.DownloadURL = otherURL })

	r.github.Fail(fakegithub.Fault{Status: 302, Header: http.Header{"Location": {otherURL + "/user"}}})
	_, err := r.PullRequest(t.Context(), shop, 7)
	wantFault(t, err, fault.ForgeRejected, false)

	linking := newClient(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.FormValue("page") == "1" {
			w.Header().Set("Link", "<"+otherURL+`/user?page=2>; rel="next"`)
		}
		_, _ = io.WriteString(w, `[{"id": 1`+req.URL.Query().Get("page")+`}]`)
	})), "test-token"))
	if comments, err := linking.pullComments(t.Context(), shop, 7); err != nil || len(comments) != 2 {
		t.Errorf("got %d comments and error %v, want both pages", len(comments), err)
	}

	archive, err := r.Archive(t.Context(), shop, "abc123")
	check(t, err)
	unzipped, err := gzip.NewReader(archive)
	check(t, err)
	var last string
	for files := tar.NewReader(unzipped); ; {
		file, err := files.Next()
		if err == io.EOF {
			break
		}
		check(t, err)
		last = file.Name
	}
	check(t, archive.Close())
	wantText(t, last, "/cart.go")
	if sent := other.Requests("", ""); len(sent) != 1 || sent[0].Authorization != "" {
		t.Errorf("the other host got %+v, want only a download with no credentials", sent)
	}
}

func TestARenamedRepoIsFollowedButNoWriteBecomesARead(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *fakegithub.Server, o *Options) { s.RequireToken = o.Credential })
	r.github.Fail(fakegithub.Fault{Status: 301, Header: http.Header{"Location": {"/repos/acme/shop/pulls/7"}}})
	if pr, err := r.PullRequest(t.Context(), "acme/old", 7); err != nil || pr.HeadSHA != head {
		t.Errorf("got %+v and error %v", pr, err)
	}
	r.github.Fail(fakegithub.Fault{Method: "POST", Status: 301, Header: http.Header{"Location": {"/repos/acme/shop/pulls/7"}}})
	_, err := forge.NewClient(r.Client, 0).Publish(t.Context(), shop, publication(inlineAt(1, finding.Low)))
	wantFault(t, err, fault.ForgeRejected, false)
}
