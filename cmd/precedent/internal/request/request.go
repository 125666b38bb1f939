// Package request reads the parts of an HTTP request, with typed errors.
package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"

	"precedent/internal/fault"
)

// ID reads the {id} of the path.
func ID(r *http.Request) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || id <= 0 {
		return 0, fault.New(fault.NotFound, "nothing has the id %.40q", r.PathValue("id"))
	}
	return id, nil
}

// Number reads a parameter of the query. A missing one is 0.
func Number(r *http.Request, name string) (int, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 0) {
		return 0, fault.New(fault.Usage, "%s is %.40q, not a whole number from 0 up", name, text)
	}
	return n, nil
}

// BodyError words a failure to read a body. The driver's errors for a lost
// database look the same, so it must not leave a handler untyped.
func BodyError(err error) error {
	var tooLarge *http.MaxBytesError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &tooLarge):
		return fault.New(fault.InputTooLarge, "the body is longer than %d bytes", tooLarge.Limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fault.New(fault.InputInvalid, "the body took too long to arrive").Transient()
	}
	return fault.New(fault.InputInvalid, "the body is cut short or malformed")
}

// JSON reads a body that is one JSON object, whatever its Content-Type says. An
// unknown field is an error: it may be a misspelt filter or dry_run.
func JSON(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return BodyError(err)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if !bytes.HasPrefix(body, []byte("{")) {
		return fault.New(fault.InputInvalid, "the body is not a JSON object").WithHint("/v1/openapi.yaml describes each request")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	var mistyped *json.UnmarshalTypeError
	switch {
	case err == nil && decoder.InputOffset() == int64(len(body)):
		return nil
	case err == nil:
		return fault.New(fault.InputInvalid, "the body goes on after its JSON object")
	case errors.As(err, &mistyped):
		return fault.New(fault.Usage, "%s must be %s", mistyped.Field, jsonType(mistyped.Type))
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fault.New(fault.Usage, "this request has no field %.60s", name).WithHint("/v1/openapi.yaml describes each request")
	}
	return fault.New(fault.InputInvalid, "the body is not valid JSON: %v", err).
		WithHint("a diff must be escaped, as `jq -Rs` does")
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	}
	return "a whole number"
}
