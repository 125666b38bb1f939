// Package fakeopenai is a strict stand-in for an OpenAI-compatible server. It
// enforces OpenAI's documented limits, can take on the quirks of other servers,
// fails on request, and records what it was sent.
package fakeopenai

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Server is an http.Handler whose base URL ends in /v1. The zero value behaves
// like OpenAI, with no key. Set its fields before it serves.
type Server struct {
	// Key, if set, must come with each request.
	Key string
	Dialect

	// Dim is the width of vectors when none is asked for; 1536 if 0.
	Dim int
	// MaxInputs and MaxInputTokens lower the limits on embeddings.
	MaxInputs, MaxInputTokens int

	// Respond answers a chat request when no scripted Answer is left. Without
	// it, the model finds nothing.
	Respond func(Request) Answer

	// Intercept sees each request before it is handled, and may block. It returns
	// the fault to answer with, or nil.
	Intercept func(Request) *Fault

	mu       sync.Mutex
	answers  []Answer
	faults   []Fault
	requests []Request
}

// The paths that are served.
const (
	Chat       = "/v1/chat/completions"
	Embeddings = "/v1/embeddings"
)

// Request is the record of one request.
type Request struct {
	At     time.Time
	Path   string
	Header http.Header
	Body   string
	Model  string
	// Inputs are the texts of an embedding request.
	Inputs []string
	// Messages and Tools, the names of those on offer, are a chat request's.
	Messages []Message
	Tools    []string
	// MaxOutput is the limit on the answer, under either of its names.
	MaxOutput int
	Stream    bool

	// Status is 0 while the request is in hand, and if the connection was dropped.
	Status int
	// The tokens that a provider would bill, even if the client never heard back.
	InputTokens, OutputTokens int
}

// Has reports whether the request's body has the top-level field.
func (r Request) Has(field string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal([]byte(r.Body), &fields) == nil && fields[field] != nil
}

// Fault is a way to fail one request.
type Fault struct {
	// Delay comes first, and ends early if the client gives up. With nothing
	// else set, the request then succeeds.
	Delay time.Duration
	// Status, with Body and Header, replaces the reply.
	Status int
	Body   string
	Header http.Header
	// Drop does the work, bills it, and closes the connection without a reply.
	Drop bool
}

// Error is a fault in the shape of OpenAI's errors.
func Error(status int, code, message string) *Fault {
	body, _ := json.Marshal(map[string]any{"error": map[string]any{"message": message, "type": "invalid_request_error", "code": code}})
	return &Fault{Status: status, Body: string(body)}
}

func invalid(message string) *Fault { return Error(http.StatusBadRequest, "invalid_request", message) }

// Fail has the next requests fail, one for each fault.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Requests returns the record of requests to the path, or of all for "".
func (s *Server) Requests(path string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return path != "" && r.Path != path })
}

// Tokens is how this server counts: four bytes to a token.
func Tokens(text string) int { return (len(text) + 3) / 4 }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := describe(r, body)
	// Paths are recorded as under /v1, and only the dialect's own base leads there.
	request.Path = "/v1" + strings.TrimPrefix(request.Path, cmp.Or(s.Base, "/v1"))
	if !strings.HasPrefix(r.URL.Path, cmp.Or(s.Base, "/v1")) {
		request.Path = "/elsewhere" + r.URL.Path
	}
	s.mu.Lock()
	at := len(s.requests)
	s.requests = append(s.requests, request)
	fault, _ := shift(&s.faults)
	s.mu.Unlock()
	if s.Intercept != nil {
		if chosen := s.Intercept(request); chosen != nil {
			fault = *chosen
		}
	}
	select {
	case <-time.After(fault.Delay):
	case <-r.Context().Done():
	}
	reply := &fault
	if fault.Status == 0 {
		reply = s.handle(r.Method, &request)
	}
	if !fault.Drop {
		request.Status = reply.Status
	}
	s.mu.Lock()
	s.requests[at] = request
	s.mu.Unlock()
	if fault.Drop {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body)
}

func describe(r *http.Request, body []byte) Request {
	var fields struct {
		Model               string
		Input               json.RawMessage
		Messages            []Message
		Tools               []struct{ Function struct{ Name string } }
		Stream              bool
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
	}
	_ = json.Unmarshal(body, &fields) // each handler checks its own
	request := Request{At: time.Now(), Path: r.URL.Path, Header: r.Header.Clone(), Body: string(body), Model: fields.Model, Messages: fields.Messages}
	request.MaxOutput, request.Stream = max(fields.MaxTokens, fields.MaxCompletionTokens), fields.Stream
	if one := ""; json.Unmarshal(fields.Input, &one) == nil {
		request.Inputs = []string{one}
	} else {
		_ = json.Unmarshal(fields.Input, &request.Inputs)
	}
	for _, tool := range fields.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	return request
}

func (s *Server) handle(method string, request *Request) *Fault {
	switch sent := request.Header.Get("Authorization"); {
	case method != http.MethodPost || request.Path != Chat && request.Path != Embeddings:
		return &Fault{Status: http.StatusNotFound, Body: "404 page not found", Header: http.Header{"Content-Type": {"text/plain"}}}
	case s.Key != "" && sent != "Bearer "+s.Key:
		// Real servers repeat the key too.
		return Error(http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided: "+sent)
	case request.Model == "":
		return invalid("you must provide a model parameter")
	case s.Refuse != nil && s.Refuse(*request) != nil:
		return s.Refuse(*request)
	case request.Path == Chat:
		return s.chat(request)
	}
	return s.embed(request)
}

func success(reply any) *Fault {
	body, _ := json.Marshal(reply)
	return &Fault{Status: http.StatusOK, Body: string(body)}
}

func shift[T any](queue *[]T) (first T, ok bool) {
	if len(*queue) == 0 {
		return first, false
	}
	first, *queue = (*queue)[0], (*queue)[1:]
	return first, true
}
