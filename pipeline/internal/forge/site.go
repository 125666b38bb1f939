package forge

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
)

// The limits of a request to any forge.
const (
	RequestTimeout  = time.Minute
	HeaderTimeout   = 30 * time.Second
	MaxBodyBytes    = 128 << 20
	ArchiveTimeout  = 30 * time.Minute
	MaxArchiveBytes = 4 << 30
	MaxRedirects    = 5
)

// Site is the forge that an adapter speaks to.
type Site struct {
	config.Forge
	// Credential is the token. Without one, public repos can be read.
	Credential string
	Privacy    config.Privacy
}

// Withholds reports whether a file is never read for a comment's code.
func (s Site) Withholds(path string) bool { return s.Privacy.Withholds(path) }

// Product is what messages call the forge.
func (s Site) Product() string {
	return map[string]string{config.KindGitHub: "GitHub", config.KindGitLab: "GitLab", config.KindGitea: "Gitea"}[s.Kind]
}

// HTTPClient returns a client whose requests, and so whose credentials, stay on
// the forge's host. It reads at most maxBytes of an answer.
func (s Site) HTTPClient(timeout time.Duration, maxBytes int64) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = HeaderTimeout
	return &http.Client{Transport: bounded{transport, maxBytes}, Timeout: timeout, CheckRedirect: CheckRedirect}
}

// CheckRedirect follows a renamed repo, but never to another host, which would
// be handed our credentials, and never by turning a write into a read, which
// would look like success.
func CheckRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > MaxRedirects || req.Method != via[0].Method || !SameHost(req.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// SameHost reports whether credentials for one address may go to the other.
func SameHost(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

type bounded struct {
	next     http.RoundTripper
	maxBytes int64
}

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.next.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, b.maxBytes)
	}
	return resp, err
}

// Stream types the errors in reading a long answer.
func (s Site) Stream(ctx context.Context, body io.ReadCloser, what string) io.ReadCloser {
	return typedReader{body, func(err error) error { return s.Fault(ctx, nil, err, what) }}
}

type typedReader struct {
	io.ReadCloser
	typed func(error) error
}

func (r typedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != io.EOF {
		err = r.typed(err)
	}
	return n, err
}

// Fault types the error of a request for what, such as "the archive of acme/shop".
// Resp is nil if there was no answer. A forge's own words can quote what we sent,
// so they are never repeated.
func (s Site) Fault(ctx context.Context, resp *http.Response, err error, what string) error {
	if err == nil {
		return nil
	}
	if typed, ok := errors.AsType[*fault.Error](err); ok {
		return typed
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case resp == nil || resp.StatusCode/100 == 2:
		return s.breakdown(err, what).WithCause(err)
	case resp.StatusCode == http.StatusTooManyRequests:
		wait := DefaultWait
		if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		return s.Limited(wait).WithCause(err)
	}
	return s.refusal(resp.StatusCode, what).WithCause(err)
}

// Refused reports whether asking the forge again would bring the same error.
func Refused(err error) bool {
	return fault.Is(err, fault.ForgeAuth) || fault.Is(err, fault.ForgeNotFound) || fault.Is(err, fault.ForgeRejected)
}

// DefaultWait is how long a rate limit lasts that names no time.
const DefaultWait = time.Minute

// Limited is the error of a rate limit that is said to last that long.
func (s Site) Limited(wait time.Duration) *fault.Error {
	until := time.Now().Add(min(max(wait, time.Second), longestLimit))
	return fault.New(fault.ForgeRateLimited, "%s's rate limit holds until %s", s.Product(), until.UTC().Format("15:04:05 MST")).
		WithHint("the work resumes by itself").Until(until)
}

func (s Site) refusal(status int, what string) *fault.Error {
	token := s.TokenEnv
	if token == "" {
		token = "the variable that " + s.Setting("token_env") + " names"
	}
	switch {
	case status >= 500 || status == http.StatusRequestTimeout:
		return fault.New(fault.ForgeUnavailable, "%s answered %d for %s", s.Product(), status, what).Transient()
	case status == http.StatusUnauthorized:
		return fault.New(fault.ForgeAuth, "%s did not accept the credentials for %s", s.Product(), what).
			WithHint("set %s to a token that has not expired", token)
	case status == http.StatusForbidden:
		return fault.New(fault.ForgeAuth, "%s forbids access to %s", s.Product(), what).WithHint("%s", needs[s.Kind])
	case status == http.StatusNotFound || status == http.StatusGone:
		return fault.New(fault.ForgeNotFound, "%s cannot find %s", s.Product(), what).
			WithHint("check the name and %s; a private repo needs a token in %s that can read it", s.Setting("url"), token)
	case status < 400:
		return fault.New(fault.ForgeRejected, "%s redirected the request for %s to where credentials may not follow", s.Product(), what).
			WithHint("check %s, and whether the repo has moved", s.Setting("url"))
	}
	return fault.New(fault.ForgeRejected, "%s refused the request for %s with status %d", s.Product(), what, status)
}

var needs = map[string]string{
	config.KindGitHub: "the token or App needs to read contents, to write pull requests in order to post, and to write commit statuses in order to set one",
	config.KindGitLab: "the token needs the api scope and the Reporter role, or Developer in order to set a commit status",
	config.KindGitea:  "the token needs the scopes write:repository, write:issue, read:user and read:organization, and its user needs write access to the repo",
}

// breakdown types a request that got no usable answer.
func (s Site) breakdown(err error, what string) *fault.Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New(fault.InputTooLarge, "%s sent more than %d MiB for %s", s.Product(), tooLarge.Limit>>20, what)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.ForgeUnavailable, "%s's certificate is not trusted", s.Product()).
			WithHint("check %s; SSL_CERT_FILE names a private authority's certificate", s.Setting("url"))
	}
	cause := "did not answer the request"
	var (
		syntax *json.SyntaxError
		shape  *json.UnmarshalTypeError
	)
	if errors.As(err, &syntax) || errors.As(err, &shape) || errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "sent an answer that cannot be read"
	}
	return fault.New(fault.ForgeUnavailable, "%s %s for %s", s.Product(), cause, what).
		WithHint("check the network and %s", s.Setting("url")).Transient()
}
