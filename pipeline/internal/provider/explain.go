package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"precedent/internal/fault"
)

// explain words a failed call. ctx is the caller's, without the call's own timeout.
func (e Endpoint) explain(ctx context.Context, err error) error {
	var refusal *Refusal
	switch {
	case errors.As(err, &refusal):
		return refusal.Explain(e.explainRefusal(refusal))
	case ctx.Err() != nil:
		return fault.From(ctx.Err())
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.ProviderUnavailable, "%s did not answer within %s", e.name(), e.Timeout).Transient().
			WithHint("check the server, or raise %s.timeout", e.Section)
	case errors.Is(err, errReplyTooLarge):
		return e.Malformed("a reply far larger than was asked for")
	case fault.Is(err, fault.ProviderAuth):
		return err
	case untrusted(err):
		return fault.New(fault.ProviderUnavailable, "the certificate of %s is not trusted", e.name()).Transient().
			WithHint("add its authority to this machine's trust store")
	}
	what := "dropped the connection"
	if costsNothing(err) {
		what = "cannot be reached"
	}
	return fault.New(fault.ProviderUnavailable, "%s %s", e.name(), what).Transient().
		WithHint("check that the server is up, and %s.base_url", e.Section)
}

func untrusted(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate)
}

func (e Endpoint) explainRefusal(r *Refusal) *fault.Error {
	refused := func(code fault.Code, what string) *fault.Error {
		return fault.New(code, "%s %s (HTTP %d)", e.name(), what, r.Status)
	}
	switch {
	case r.outOfCredit():
		return refused(fault.ProviderQuota, "says that the account is out of credit").
			WithHint("add credit or raise the spending limit with the provider; waiting will not help")
	case r.noAllowance():
		return refused(fault.ProviderQuota, "allows this account no use of the model").
			WithHint("turn on billing with the provider, or set %s.model to one that the plan includes; waiting will not help", e.Section)
	case r.badKey() && e.Key() == "" && len(e.Extra.HeadersEnv) == 0:
		return refused(fault.ProviderAuth, "needs a key").WithHint("set %s", e.KeyEnv)
	case r.badKey():
		return refused(fault.ProviderAuth, "refused the key").
			WithHint("check %s, and that the key may use %s.model", e.KeyEnv, e.Section)
	case r.Invalid():
		return refused(fault.ProviderRejected, "rejected the request").
			WithHint("check %s.model; fields and headers that the server needs go under [%[1]s.extra]", e.Section)
	case r.Status == http.StatusTooManyRequests && r.Mentions("perday"):
		// Gemini names a delay of seconds even for a quota that lasts until midnight.
		return refused(fault.ProviderRateLimited, "says that the day's quota is spent").Until(time.Now().Add(maxWait))
	case r.Status == http.StatusTooManyRequests:
		return refused(fault.ProviderRateLimited, "is limiting the rate of requests").Until(time.Now().Add(cmp.Or(r.wait, defaultWait)))
	case r.Status == http.StatusNotFound && r.Mentions("model", "deployment"):
		return refused(fault.ProviderRejected, "does not have the model").WithHint("check %s.model", e.Section)
	case r.Status == http.StatusNotFound, r.Status == http.StatusMethodNotAllowed:
		if host, _, isAzure := strings.Cut(e.url(), ".azure.com"); isAzure {
			return refused(fault.ProviderRejected, "has no API there").WithHint("try %s.base_url = %q", e.Section, host+".azure.com/openai/v1")
		}
		if base := strings.TrimRight(e.url(), "/"); !strings.Contains(base, "/v1") {
			return refused(fault.ProviderRejected, "has no API there; the base URL may lack /v1").
				WithHint("try %s.base_url = %q", e.Section, base+"/v1")
		}
		return refused(fault.ProviderRejected, "has no API there").
			WithHint("check %s.model, and that %[1]s.base_url stops at /v1", e.Section)
	case r.Status < http.StatusBadRequest:
		return refused(fault.ProviderRejected, "redirects, and neither keys nor code follow a redirect").
			WithHint("set %s.base_url to the final address", e.Section)
	case r.Status >= http.StatusInternalServerError, r.Status == http.StatusRequestTimeout, r.Status == http.StatusConflict:
		return refused(fault.ProviderUnavailable, "failed").Transient()
	}
	return refused(fault.ProviderRejected, "rejected the request").WithHint("check %s.base_url and %[1]s.model", e.Section)
}
