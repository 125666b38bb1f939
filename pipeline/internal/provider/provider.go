// Package provider makes one metered call to an OpenAI-compatible server, and
// turns each way in which that can fail into a typed error.
package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"

	"precedent/internal/config"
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
	// Extra is what the user adds to each request.
	Extra config.Extra
}

// A redirect would carry the key, and the user's code, to a place that the
// user never named.
var client = &http.Client{
	Transport:     newTransport(),
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// newTransport keeps the connections of requests that were made at once, where the default keeps two.
func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = config.MaxEmbedConcurrency
	return transport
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

var errReplyTooLarge = errors.New("the reply is too large")

// exchange reads the reply itself. The SDK would read it without a limit, and
// understands only OpenAI's own shape of error.
func (e Endpoint) exchange(ctx context.Context, send Send) (body []byte, err error) {
	options, secrets, err := e.headers()
	if err != nil {
		return nil, err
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
		if refusal := refusalIn(reply, body, secrets...); refusal != nil {
			return nil, refusal
		}
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	err = send(ctx, append(options,
		option.WithBaseURL(e.url()), option.WithHTTPClient(client), option.WithMaxRetries(0),
		option.WithMiddleware(read), option.WithResponseBodyInto(new([]byte)))...)
	return body, err
}

// headers gives the key and the user's own headers, and the secrets among them.
func (e Endpoint) headers() (options []option.RequestOption, secrets []string, err error) {
	add := func(name, prefix, secret, variable string) {
		if strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r > '~' }) {
			err = fault.New(fault.ProviderAuth, "the key for %s holds a character that no key has", e.name()).
				WithHint("set %s again, with the key alone", variable)
		}
		// A header's value may be a scheme and then the key.
		secrets = append(secrets, secret[strings.LastIndex(secret, " ")+1:])
		options = append(options, option.WithHeader(name, prefix+secret))
	}
	if key := strings.TrimSpace(e.Key()); key != "" {
		add("Authorization", "Bearer ", key, e.KeyEnv)
	}
	for name, value := range e.Extra.Headers {
		options = append(options, option.WithHeader(name, value))
	}
	for name, variable := range e.Extra.HeadersEnv {
		secret := strings.TrimSpace(os.Getenv(variable))
		if secret == "" {
			return nil, nil, fault.New(fault.ProviderAuth, "%s is not set, and %s needs it for the header %s", variable, e.name(), name).
				WithHint("set it, or take it out of %s.extra.headers_env", e.Section)
		}
		add(name, "", secret, variable)
	}
	scrub.Conceal(secrets...)
	return options, secrets, err
}

// Events splits a streamed reply into its events. Any other reply is one event.
// Some servers stream unasked, and some label a stream as JSON.
func Events(body []byte) (events [][]byte, streamed bool) {
	if !json.Valid(body) {
		for line := range bytes.Lines(body) {
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && len(bytes.TrimSpace(data)) > 0 {
				events = append(events, bytes.TrimSpace(data))
			}
		}
	}
	if events == nil {
		return [][]byte{body}, false
	}
	return events, true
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
	return fault.Is(err, fault.ProviderAuth) || untrusted(err) ||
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
	outline, _ := Outline(body)
	events, _ := Events(outline)
	for _, event := range events {
		// A stream reports usage in one event, and the others leave it as it is.
		_ = json.Unmarshal(event, &reply)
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
