package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Refusal is a server's error reply. What the server said may quote a key or
// source code, so it can be matched but never read.
type Refusal struct {
	Status int
	wait   time.Duration
	said   func() string // a function, so that no format verb can print it
}

func (r *Refusal) Error() string { return fmt.Sprintf("HTTP %d", r.Status) }

// Mentions reports whether the server used any of the lower-case phrases.
// Servers agree on no error codes, so their wording is all there is to go by.
func (r *Refusal) Mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.said(), phrase) })
}

// Invalid reports whether the server objects to what the request holds, so
// that only a different request can succeed.
func (r *Refusal) Invalid() bool {
	switch r.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return !r.outOfCredit() && !r.badKey()
	case http.StatusTooManyRequests:
		// OpenAI, for one request that is above a whole minute's allowance.
		return r.Mentions("request too large")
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

func (r *Refusal) badKey() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden ||
		r.Status == http.StatusBadRequest && r.Mentions("invalid_api_key", "api key not valid", "valid api key", "incorrect api key")
}

const maxErrorBytes = 4096

// refusalIn returns nil for a reply that reports no error.
func refusalIn(reply *http.Response, body []byte) *Refusal {
	status := reply.StatusCode
	if status >= 200 && status < 300 {
		// A gateway that has already sent its status puts the error in the body.
		var wrapped struct{ Error any }
		if json.Unmarshal(body, &wrapped) != nil || len(errorWords(wrapped.Error)) == 0 {
			return nil
		}
		status = http.StatusBadGateway
		if detail, ok := wrapped.Error.(map[string]any); ok {
			if code, ok := detail["code"].(float64); ok && code >= 400 && code < 600 {
				status = int(code)
			}
		}
	}
	said := string(body)
	var decoded any
	if json.Unmarshal(body, &decoded) == nil {
		said = strings.Join(errorWords(decoded), "\n")
	}
	said = strings.ToLower(said[:min(len(said), maxErrorBytes)])
	return &Refusal{Status: status, wait: retryAfter(reply.Header), said: func() string { return said }}
}

// errorWords gathers the fields that describe an error. It leaves out the
// rest, where some servers repeat the request: that could mention anything.
func errorWords(value any) (words []string) {
	switch value := value.(type) {
	case string:
		if value != "" {
			words = []string{value}
		}
	case []any:
		for _, item := range value {
			words = append(words, errorWords(item)...)
		}
	case map[string]any:
		for _, key := range []string{"code", "type", "param", "loc", "error", "message", "msg", "detail"} {
			words = append(words, errorWords(value[key])...)
		}
	}
	return words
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
