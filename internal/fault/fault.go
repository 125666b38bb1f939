// Package fault holds the typed errors that users, programs and the job queue
// all see. A Code is a promise to programs; Message and Hint are for people.
package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"precedent/internal/scrub"
)

// Error is a failure with a stable code, its cause and its mend.
//
// Message and Hint are stored and shown, so they quote no source code. They are
// our own words, except that Message may end with a provider's reason, scrubbed.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Hint      string `json:"hint"`
	Retryable bool   `json:"retryable"`

	// ResumeAt, when set, says that the work must wait rather than fail: a
	// rate limit or a spending ceiling. Waiting costs a job no attempt.
	ResumeAt time.Time `json:"-"`

	cause error
}

// New returns an error that trying again would not mend.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint says how to mend the error.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithCause keeps err for errors.Is and errors.As. Its text is never shown.
func (e *Error) WithCause(err error) *Error {
	e.cause = err
	return e
}

// Transient marks the error as worth another attempt.
func (e *Error) Transient() *Error {
	e.Retryable = true
	return e
}

// Until marks the error as a wait that ends at t.
func (e *Error) Until(t time.Time) *Error {
	e.ResumeAt = t
	return e.Transient()
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// From returns the typed error in err's chain. Any other error is given a
// code here, and keeps its text unscrubbed.
func From(err error) *Error {
	var typed *Error
	switch {
	case err == nil:
		return nil
	case errors.As(err, &typed):
		return typed
	case errors.Is(err, context.Canceled):
		return New(Interrupted, "interrupted").WithCause(err).Transient()
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "timed out").WithCause(err).Transient()
	}
	return New(Internal, "%v", err).WithCause(err).Transient()
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}

// Scrubbed is From for an error that is to be stored or shown.
func Scrubbed(err error) *Error {
	typed := From(err)
	if typed == nil {
		return nil
	}
	clean := *typed
	clean.Message, clean.Hint = scrub.Clean(typed.Message).String(), scrub.Clean(typed.Hint).String()
	return &clean
}
