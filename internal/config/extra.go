package config

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"precedent/internal/scrub"
)

// Extra is what a user adds to each request to a provider.
type Extra struct {
	// Body holds top-level fields of the request's JSON.
	Body    map[string]any    `toml:"body"`
	Headers map[string]string `toml:"headers"`
	// HeadersEnv names, for each header that is a secret, the variable that holds it.
	HeadersEnv map[string]string `toml:"headers_env"`
}

// OrNone gives an empty Extra when none is configured.
func (e *Extra) OrNone() Extra {
	if e == nil {
		return Extra{}
	}
	return *e
}

// ownFields carry the scrubbed text, or bound what a call can cost and return.
var ownFields = []string{
	"model", "messages", "tools", "tool_choice", "response_format", "max_tokens", "max_completion_tokens", "n",
	"input", "dimensions", "encoding_format",
}

var (
	headerName   = regexp.MustCompile(`^[\w.-]+$`)
	headerValue  = regexp.MustCompile(`^[ -~]*$`)
	secretHeader = regexp.MustCompile(`(?i)(^|[-_]|api)(auth|authorization|key|token|secret|password|cookie)$`)
	// variableName takes upper case only, so that a key pasted in its place is refused and never shown.
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// validate also has the scrubber remove the secret headers' values from here on.
// It quotes no value, as that may be a key.
func (e *Extra) validate(key string) error {
	if e == nil {
		return nil
	}
	for _, name := range ownFields {
		if _, set := e.Body[name]; set {
			return invalid(key+".body", "sets %s, which precedent sets itself", name).WithHint("take it out; docs/providers.md says what to use")
		}
	}
	if _, err := json.Marshal(e.Body); err != nil {
		return invalid(key+".body", "holds a number that JSON cannot")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		switch value := e.Headers[name]; {
		case !headerName.MatchString(name) || !headerValue.MatchString(value):
			return invalid(key+".headers", "holds a name or a value that HTTP does not allow").WithHint("use plain ASCII on one line")
		case secretHeader.MatchString(name) || scrub.Clean(value).String() != value:
			return invalid(key+".headers", "holds a secret, in %s", name).
				WithHint("put it in the environment, and name the variable: headers_env = { %q = \"MY_VARIABLE\" }", name)
		}
	}
	for name, variable := range e.HeadersEnv {
		if !headerName.MatchString(name) || !variableName.MatchString(variable) || scrub.Clean(variable).String() != variable {
			return invalid(key+".headers_env", "must give each header the name of a variable, in upper case").
				WithHint(`write it like { "api-key" = "GATEWAY_KEY" }`)
		}
		// The value may be a scheme and then the key.
		secret := strings.TrimSpace(os.Getenv(variable))
		scrub.Conceal(secret[strings.LastIndex(secret, " ")+1:])
	}
	return nil
}

// checkBaseURL is checkURL for a model's server. Azure's portal shows the
// address of its older API, which needs a query.
func checkBaseURL(key, value string) error {
	if strings.Contains(value, "api-version=") {
		return invalid(key, "is an address of Azure's dated API").
			WithHint("end it in /openai/v1, with no query, and give the deployment's name as the model")
	}
	return checkURL(key, value)
}
