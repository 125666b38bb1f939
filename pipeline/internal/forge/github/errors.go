package github

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

const rateLimitHint = "the work resumes by itself; without a token or an App, the limit is 60 requests an hour"

// classify types an error of go-github.
func (c *Client) classify(ctx context.Context, err error, what string) error {
	if _, typed := errors.AsType[*fault.Error](err); err == nil || typed || ctx.Err() != nil {
		return c.options.Fault(ctx, nil, err, what)
	}
	if wait, limited := rateLimit(err); limited {
		return c.options.Limited(wait).WithHint(rateLimitHint).WithCause(err)
	}
	status := statusOf(err)
	token, fromToken := errors.AsType[*ghinstallation.HTTPError](err)
	if fromToken && status != 0 {
		_ = token.Response.Body.Close() // ghinstallation leaves it open
	}
	if c.options.AppID != 0 && (status == http.StatusUnauthorized || fromToken && status/100 == 4) {
		return fault.New(fault.ForgeAuth, "GitHub did not accept the credentials for %s", what).
			WithHint("check github.app_id and the App's key").WithCause(err)
	}
	return c.options.Fault(ctx, responseOf(err), err, what)
}

// rateLimit reports whether err is a rate limit, and how long it lasts.
func rateLimit(err error) (time.Duration, bool) {
	resp := responseOf(err)
	if resp == nil {
		return 0, false
	}
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		// The limit on creating content comes as a validation error.
		return forge.DefaultWait, says(err, "submitted too quickly")
	}
	if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if primary, ok := errors.AsType[*github.RateLimitError](err); ok && !primary.Rate.Reset.IsZero() {
		return primary.Rate.Reset.Sub(forge.TheirTime(resp)), true
	}
	secondary, isSecondary := errors.AsType[*github.AbuseRateLimitError](err)
	if isSecondary && secondary.RetryAfter != nil {
		return *secondary.RetryAfter, true
	}
	return forge.DefaultWait, isSecondary || resp.StatusCode == http.StatusTooManyRequests ||
		resp.Header.Get("X-RateLimit-Remaining") == "0" || says(err, "rate limit")
}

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
