package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// Refusal is a server's error reply.
type Refusal struct {
	Status int
	// Reason is the server's own explanation: scrubbed, on one line, and short.
	Reason string
	wait   time.Duration
	said   func() string // not scrubbed, and so a function, which no format verb can print
}

func (r *Refusal) Error() string { return fmt.Sprintf("HTTP %d", r.Status) }

// reasonMark divides our words from the server's.
const reasonMark = "; it said: "

// Explain adds the server's reason to an error that the refusal led to.
func (r *Refusal) Explain(err *fault.Error) *fault.Error {
	if r.Reason != "" {
		err.Message += reasonMark + r.Reason
	}
	return err.WithCause(r)
}

// WithoutReason takes the server's words out of a message that is to be
// published. They may name the account, its plan or its other models.
func WithoutReason(message string) string {
	ours, _, _ := strings.Cut(message, reasonMark)
	return ours
}

// Mentions reports whether the server used any of the lower-case phrases.
// Servers share no wording, so a match can spare a probe, and a miss proves nothing.
func (r *Refusal) Mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.said(), phrase) })
}

// Suspect returns the refusal in err if the request may be to blame for it, so
// that a different request is worth a try. Servers use these statuses both for
// their own trouble and for a field or a text that they cannot take.
func Suspect(err error) (refusal *Refusal, ok bool) {
	if !errors.As(err, &refusal) || refusal.outOfCredit() {
		return nil, false
	}
	vague := []int{http.StatusForbidden, http.StatusNotFound, http.StatusNotAcceptable, http.StatusInternalServerError, http.StatusNotImplemented}
	return refusal, refusal.Invalid() || slices.Contains(vague, refusal.Status)
}

// Invalid reports whether the server objects to what the request holds, so
// that only a different request can succeed.
func (r *Refusal) Invalid() bool {
	switch r.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return !r.outOfCredit() && !r.badKey()
	case http.StatusTooManyRequests:
		// OpenAI, for one request that is above a whole minute's allowance.
		return r.Mentions("request too large") && !r.noAllowance()
	case http.StatusNotFound:
		// OpenRouter, when none of a model's providers takes tools.
		return r.Mentions("tool use", "tool_choice")
	case http.StatusInternalServerError, http.StatusNotImplemented:
		// llama.cpp and Ollama report some faults of the request as their own.
		return r.Mentions("too large to process", "context length", "context size", "too many inputs",
			"--jinja", "unsupported param", "unsupported value")
	}
	return false
}

// TooLarge reports whether a shorter request might succeed.
func (r *Refusal) TooLarge() bool {
	return r.Status == http.StatusRequestEntityTooLarge || r.Invalid() && r.Mentions(
		"context length", "context_length", "context size", "context window", "too large", "too long", "too many tokens",
		"max_tokens_per_request", "tokens per request", "token limit", "maximum number of tokens", "max allowed tokens",
		"maximum input length", "maximum model length", "must have less than", "reduce the length")
}

func (r *Refusal) outOfCredit() bool {
	return r.Status == http.StatusPaymentRequired || r.Status < http.StatusInternalServerError &&
		r.Mentions("insufficient_quota", "credit_balance", "credit balance", "billing_hard_limit", "spend_limit", "spend limit")
}

var zeroLimit = regexp.MustCompile(`\blimit:? 0(?:[,.]?(?:\s|$))`)

// noAllowance is a rate limit of zero, which no wait will lift.
func (r *Refusal) noAllowance() bool {
	return r.Status == http.StatusTooManyRequests && zeroLimit.MatchString(r.said())
}

func (r *Refusal) badKey() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden ||
		r.Status == http.StatusBadRequest && r.Mentions("invalid_api_key", "api key not valid", "valid api key", "incorrect api key")
}

const (
	maxErrorBytes  = 4096
	maxReasonBytes = 400
)

// refusalIn returns nil for a reply that reports no error.
func refusalIn(reply *http.Response, body []byte, secrets ...string) *Refusal {
	status := reply.StatusCode
	if status >= 200 && status < 300 {
		if body, status = lateError(body); status == 0 {
			return nil
		}
	}
	said, reason := string(body), string(body)
	var decoded any
	if json.Unmarshal(body, &decoded) == nil {
		said = strings.Join(errorWords(decoded, slices.Concat(codeKeys, reasonKeys)), "\n")
		reason = strings.Join(slices.Compact(errorWords(decoded, reasonKeys)), ": ")
	}
	said = strings.ToLower(said[:min(len(said), maxErrorBytes)])
	return &Refusal{
		Status: status, Reason: showable(reason, secrets), said: func() string { return said },
		wait: cmp.Or(retryAfter(reply.Header), delayIn(said)),
	}
}

// lateError finds the error of a server that had already sent a good status.
// It gives a status of 0 if there is none.
func lateError(body []byte) (event []byte, status int) {
	outline, _ := Outline(body)
	events, _ := Events(outline)
	for _, event := range events {
		var wrapped struct{ Error, Choices, Data, Usage any }
		if json.Unmarshal(event, &wrapped) != nil {
			continue
		}
		if wrapped.Error == nil && wrapped.Choices == nil && wrapped.Data == nil && wrapped.Usage == nil && len(events) == 1 {
			_ = json.Unmarshal(event, &wrapped.Error) // the whole reply may be the error
		}
		if len(errorWords(wrapped.Error, slices.Concat(codeKeys, reasonKeys))) == 0 {
			continue
		}
		detail, _ := wrapped.Error.(map[string]any)
		if code, ok := detail["code"].(float64); ok && code >= 400 && code < 600 {
			return event, int(code)
		}
		if detail["type"] == "invalid_request_error" {
			return event, http.StatusBadRequest
		}
		return event, http.StatusBadGateway
	}
	return nil, 0
}

// The fields that describe an error, for programs and for people. The rest are
// left out, as some servers repeat the request there.
var (
	codeKeys   = []string{"code", "type", "param", "details", "violations", "quotaId", "retryDelay"}
	reasonKeys = []string{"error", "errors", "loc", "message", "Message", "msg", "detail", "reason", "error_description", "metadata", "raw"}
)

func errorWords(value any, keys []string) (words []string) {
	switch value := value.(type) {
	case string:
		// A gateway passes on the error of the provider behind it as a string of JSON.
		var inner map[string]any
		if json.Unmarshal([]byte(value), &inner) == nil {
			return errorWords(inner, keys)
		}
		if value != "" {
			words = []string{value}
		}
	case []any:
		for _, item := range value {
			words = append(words, errorWords(item, keys)...)
		}
	case map[string]any:
		for _, key := range keys {
			words = append(words, errorWords(value[key], keys)...)
		}
	}
	return words
}

// showable makes a server's words fit to store and print. A page has none worth showing.
func showable(reason string, secrets []string) string {
	if strings.HasPrefix(strings.TrimSpace(reason), "<") {
		return ""
	}
	clean := scrub.Clean(reason[:min(len(reason), maxErrorBytes)]).String()
	words := strings.FieldsFunc(clean, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	for i, word := range words {
		// Servers repeat one end of a key, which the scrubber would not know.
		const end = 8
		if slices.ContainsFunc(secrets, func(s string) bool {
			return len(s) > end && (strings.Contains(word, s[:end]) || strings.Contains(word, s[len(s)-end:]))
		}) {
			words[i] = scrub.Placeholder
		}
	}
	return scrub.Shorten(scrub.Clean(strings.Join(words, " ")), maxReasonBytes).String()
}

const (
	defaultWait = 10 * time.Second
	minWait     = time.Second
	maxWait     = time.Hour
)

// retryAfter is 0 when the server names no time.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return max(time.Duration(min(seconds, maxWait.Seconds())*float64(time.Second)), minWait)
	}
	if at, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(at), minWait), maxWait)
	}
	return 0
}

// delay matches "retry in 38.6s", "try again in 7m12s", "retry after 20
// seconds", and the bare "38s" of Google's retryDelay.
var delay = regexp.MustCompile(`(?m)(?:^|(?:retry|try again) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|h|m|s))+)(?:econd|inute|our|\b)`)

// delayIn is 0 when the server's words name no time.
func delayIn(said string) time.Duration {
	if match := delay.FindStringSubmatch(said); match != nil {
		if wait, err := time.ParseDuration(strings.ReplaceAll(match[1], " ", "")); err == nil {
			return min(max(wait, minWait), maxWait)
		}
	}
	return 0
}
