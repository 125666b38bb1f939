// Package provider makes one metered call to an OpenAI-compatible server, and
// turns each way in which that can fail into a typed error in our own words.
package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// OpenAI is the base URL when none is configured.
const OpenAI = "https://api.openai.com/v1"

// Tokens is the size of a call.
type Tokens struct{ Input, Output int }

// Meter reserves the most that a call can use, or forbids the call. The call
// ends by ctx's deadline, and is then settled once. One whose outcome is
// unknown is settled at its bound.
type Meter func(ctx context.Context, bound Tokens) (settle func(used Tokens), err error)

// Endpoint is a server, and the terms on which we call it.
type Endpoint struct {
	BaseURL string
	// Section and KeyEnv name the settings, for hints.
	Section, KeyEnv string
	// Key is called only once the meter has allowed a call. It may return "".
	Key     func() string
	Timeout time.Duration
	// MaxReplyBytes bounds what is read.
	MaxReplyBytes int64
	// Meter is nil when there is no ledger.
	Meter Meter
}

// A redirect would carry the key, and the user's code, to a place that the
// user never named.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send makes one request through an SDK service, with the given options. It
// must not use openai.NewClient, which reads OPENAI_* settings meant for other programs.
type Send func(ctx context.Context, options ...option.RequestOption) error

// Call makes one request, with no retry, and returns the body of the reply and
// the tokens that it reports. If the server refused, the error wraps a *Refusal.
func (e Endpoint) Call(ctx context.Context, bound Tokens, send Send) ([]byte, Tokens, error) {
	call, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	charged := bound
	if e.Meter != nil {
		settle, err := e.Meter(call, bound)
		if err != nil {
			return nil, Tokens{}, err
		}
		defer func() { settle(charged) }()
	}
	body, err := e.exchange(call, send)
	if err != nil {
		if costsNothing(err) {
			charged = Tokens{}
		}
		return nil, Tokens{}, e.explain(ctx, err)
	}
	used := reportedUsage(body)
	charged = Tokens{cmp.Or(used.Input, bound.Input), cmp.Or(used.Output, bound.Output)}
	return body, used, nil
}

var (
	errReplyTooLarge = errors.New("the reply is too large")
	errKeyUnusable   = errors.New("the key cannot go in a header")
)

// exchange reads the reply itself. The SDK would read it without a limit, and
// understands only OpenAI's own shape of error.
func (e Endpoint) exchange(ctx context.Context, send Send) (body []byte, err error) {
	key := strings.TrimSpace(e.Key())
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errKeyUnusable
	}
	read := func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		reply, err := next(request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = reply.Body.Close() }()
		if body, err = io.ReadAll(io.LimitReader(reply.Body, e.MaxReplyBytes+1)); err != nil {
			return nil, err
		}
		if int64(len(body)) > e.MaxReplyBytes {
			return nil, errReplyTooLarge
		}
		if refusal := refusalIn(reply, body); refusal != nil {
			return nil, refusal
		}
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	options := []option.RequestOption{
		option.WithBaseURL(e.url()), option.WithHTTPClient(client), option.WithMaxRetries(0),
		option.WithMiddleware(read), option.WithResponseBodyInto(new([]byte)),
	}
	if key != "" {
		scrub.Conceal(key)
		options = append(options, option.WithAPIKey(key))
	}
	err = send(ctx, options...)
	return body, err
}

func (e Endpoint) url() string { return cmp.Or(e.BaseURL, OpenAI) }

// costsNothing reports whether the server surely did no work. After a timeout,
// a lost connection or an error of the server's own, it may have.
func costsNothing(err error) bool {
	var (
		refusal *Refusal
		network *net.OpError
	)
	if errors.As(err, &refusal) {
		return refusal.Invalid() || refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusRequestTimeout
	}
	return errors.Is(err, errKeyUnusable) || untrusted(err) ||
		errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect")
}

// reportedUsage gives zero for a count that is missing or makes no sense.
func reportedUsage(body []byte) Tokens {
	var reply struct {
		Usage struct {
			Prompt     int32 `json:"prompt_tokens"`
			Completion int32 `json:"completion_tokens"`
			Total      int32 `json:"total_tokens"`
		}
	}
	if json.Unmarshal(body, &reply) != nil {
		return Tokens{}
	}
	input, output, total := int(reply.Usage.Prompt), int(reply.Usage.Completion), int(reply.Usage.Total)
	if input <= 0 {
		return Tokens{Input: max(total-max(output, 0), 0), Output: max(output, 0)}
	}
	// Some servers bill hidden reasoning, and count it only in the total.
	return Tokens{Input: input, Output: max(output, total-input, 0)}
}

// Malformed reports a reply that cannot be used; what says how, in our words.
func (e Endpoint) Malformed(what string) *fault.Error {
	return fault.New(fault.ProviderMalformed, "%s sent %s", e.name(), what).Transient().
		WithHint("check that %s.base_url is an OpenAI-compatible API; most end in /v1", e.Section)
}

func (e Endpoint) name() string { return "the " + e.Section + " endpoint " + e.url() }
