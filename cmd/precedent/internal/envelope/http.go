package envelope

import (
	"net/http"
	"strings"

	"precedent/internal/fault"
)

// Send answers an HTTP request with the envelope.
func (e Envelope) Send(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = e.Write(w) // the caller has gone
}

// Fail answers an HTTP request with an error.
func Fail(w http.ResponseWriter, kind string, err error) {
	e := New(kind, nil, err)
	e.Send(w, Status(e.Error))
}

// Status is the HTTP status of an error. A provider's or a forge's refusal is a
// 502, so that a caller never takes it for a refusal of its own token.
func Status(err *fault.Error) int {
	switch err.Code {
	case fault.Usage, fault.InputInvalid:
		return http.StatusBadRequest
	case fault.Unauthorized:
		return http.StatusUnauthorized
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.InputTooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.CeilingReached, fault.Busy:
		return http.StatusTooManyRequests
	case fault.StoreUnavailable, fault.StoreLimit, fault.Interrupted:
		return http.StatusServiceUnavailable
	case fault.Timeout:
		return http.StatusGatewayTimeout
	}
	switch area, _, _ := strings.Cut(string(err.Code), "."); area {
	case "provider", "model", "forge":
		return http.StatusBadGateway
	case "embedding", "admission", "config", "store", "lease", "repo":
		// A sound request, which the server's settings or state stand in the way of.
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
