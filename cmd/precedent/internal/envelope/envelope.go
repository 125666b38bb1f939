// Package envelope is the one JSON shape in which the command line and the
// REST API answer.
package envelope

import (
	"encoding/json"
	"io"

	"precedent/internal/fault"
	"precedent/store"
)

// APIVersion changes only if a field is removed or changes its meaning.
const APIVersion = "precedent.cli/v1"

// Envelope holds a result, an error, or both when the work failed part way.
type Envelope struct {
	OK         bool         `json:"ok"`
	APIVersion string       `json:"api_version"`
	Kind       string       `json:"kind"`
	Data       any          `json:"data"`
	Error      *fault.Error `json:"error"`
}

// New wraps data and err. Either may be nil.
func New(kind string, data any, err error) Envelope {
	return Envelope{OK: err == nil, APIVersion: APIVersion, Kind: kind, Data: data, Error: Describe(err)}
}

// Describe returns err as it may be shown: typed and scrubbed.
func Describe(err error) *fault.Error { return fault.Scrubbed(store.Classify(err)) }

// Write prints the envelope on one line.
func (e Envelope) Write(w io.Writer) error { return json.NewEncoder(w).Encode(e) }
