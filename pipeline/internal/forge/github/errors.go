package github

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
)

const (
	// defaultWait is what GitHub asks for when it names no time.
	defaultWait = time.Minute
	// maxWait is a little over GitHub's longest window, against a wrong header.
	maxWait = 65 * time.Minute

	rateLimitHint = "the work resumes by itself; without GITHUB_TOKEN or an App, the limit is 60 requests an hour"
)

// classify types an error of go-github. GitHub's own words can quote what we
// sent, so they decide the code but are never repeated.
func classify(ctx context.Context, err error, what string) error {
	if err == nil {
		return nil
	}
	if typed, ok := errors.AsType[*fault.Error](err); ok {
		return typed
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wait, limited := rateLimit(err); limited {
		until := time.Now().Add(min(max(wait, time.Second), maxWait))
		return fault.New(fault.ForgeRateLimited, "GitHub's rate limit holds until %s", clock(until)).
			WithHint(rateLimitHint).WithCause(err).Until(until)
	}
	if status := statusOf(err); status != 0 {
		return refusal(err, status, what).WithCause(err)
	}
	return breakdown(err, what).WithCause(err)
}

func refusal(err error, status int, what string) *fault.Error {
	token, fromToken := errors.AsType[*ghinstallation.HTTPError](err)
	if fromToken {
		_ = token.Response.Body.Close() // ghinstallation leaves it open
	}
	switch {
	case status >= 500 || status == http.StatusRequestTimeout:
		return fault.New(fault.ForgeUnavailable, "GitHub answered %d for %s", status, what).Transient()
	case status == http.StatusUnauthorized || fromToken:
		return fault.New(fault.ForgeAuth, "GitHub did not accept the credentials for %s", what).
			WithHint("set GITHUB_TOKEN to a token that has not expired, or check github.app_id and the App's key")
	case status == http.StatusForbidden:
		return fault.New(fault.ForgeAuth, "GitHub forbids access to %s", what).
			WithHint("the token or App needs to read contents, and to write pull requests in order to post")
	case status == http.StatusNotFound || status == http.StatusGone:
		return fault.New(fault.ForgeNotFound, "GitHub cannot find %s", what).
			WithHint("check the name and github.api_url; a private repo needs a GITHUB_TOKEN that can read it")
	case status < 400:
		return fault.New(fault.ForgeRejected, "GitHub redirected the request for %s to where credentials may not follow", what).
			WithHint("check github.api_url, and whether the repo has moved")
	}
	return fault.New(fault.ForgeRejected, "GitHub refused the request for %s with status %d", what, status)
}

// breakdown types a request that got no usable answer.
func breakdown(err error, what string) *fault.Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New(fault.InputTooLarge, "GitHub sent more than %d MiB for %s", tooLarge.Limit>>20, what)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.ForgeUnavailable, "GitHub's certificate is not trusted").
			WithHint("check github.api_url; SSL_CERT_FILE names a private authority's certificate")
	}
	cause := "GitHub did not answer the request"
	var (
		syntax *json.SyntaxError
		shape  *json.UnmarshalTypeError
	)
	if errors.As(err, &syntax) || errors.As(err, &shape) || errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "GitHub sent an answer that cannot be read"
	}
	return fault.New(fault.ForgeUnavailable, "%s for %s", cause, what).WithHint("check the network and github.api_url").Transient()
}

// rateLimit reports whether err is a rate limit, and how long it lasts.
func rateLimit(err error) (time.Duration, bool) {
	resp := responseOf(err)
	if resp == nil {
		return 0, false
	}
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		// The limit on creating content comes as a validation error.
		return defaultWait, says(err, "submitted too quickly")
	}
	if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if primary, ok := errors.AsType[*github.RateLimitError](err); ok && !primary.Rate.Reset.IsZero() {
		return primary.Rate.Reset.Sub(theirTime(resp)), true
	}
	secondary, isSecondary := errors.AsType[*github.AbuseRateLimitError](err)
	if isSecondary && secondary.RetryAfter != nil {
		return *secondary.RetryAfter, true
	}
	return defaultWait, isSecondary || resp.StatusCode == http.StatusTooManyRequests ||
		resp.Header.Get("X-RateLimit-Remaining") == "0" || says(err, "rate limit")
}

// theirTime is the time of an answer on GitHub's clock, as ours may differ.
func theirTime(resp *http.Response) time.Time {
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05 MST") }

// responseOf returns the answer that caused err, or nil if there was none.
func responseOf(err error) *http.Response {
	for ; err != nil; err = errors.Unwrap(err) {
		switch err := err.(type) {
		case *github.ErrorResponse:
			return err.Response
		case *github.RateLimitError:
			return err.Response
		case *github.AbuseRateLimitError:
			return err.Response
		case *github.TwoFactorAuthError:
			return err.Response
		case *github.RedirectionError:
			return err.Response
		case *ghinstallation.HTTPError:
			return err.Response
		}
	}
	return nil
}

func statusOf(err error) int {
	if resp := responseOf(err); resp != nil {
		return resp.StatusCode
	}
	return 0
}

// says reports whether GitHub's reason for a refusal holds the lower-case words.
func says(err error, words string) bool {
	refused, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return false
	}
	reason := refused.Message
	for _, detail := range refused.Errors {
		reason += "\n" + detail.Code + "\n" + detail.Message
	}
	return strings.Contains(strings.ToLower(reason), words)
}

// unoffered reports whether an optional endpoint is missing from this server,
// or closed to these credentials, as opposed to failing for now.
func unoffered(err error) bool {
	status := statusOf(err)
	return status == http.StatusNotImplemented || status != 0 && !fault.From(err).Retryable
}
