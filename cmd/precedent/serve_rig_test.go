package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
)

// service is a running `precedent serve`.
type service struct {
	*home
	process            *process
	url, token, secret string
	spec               map[string]any // its OpenAPI file, once a test has called the API
}

// newService has a token and a webhook secret.
func newService(t *testing.T, config string, flags ...string) *service {
	t.Helper()
	h, token, secret := newHome(t, config), rand.Text(), rand.Text()
	h.env = append(h.env, "PRECEDENT_API_TOKEN="+token, "PRECEDENT_WEBHOOK_SECRET="+secret, "GITHUB_TOKEN="+rand.Text())
	s := h.serve(flags...)
	s.token, s.secret = token, secret
	return s
}

func (h *home) serve(flags ...string) *service {
	h.t.Helper()
	p := h.start(`"msg":"listening"`, append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...)
	return &service{home: h, process: p, url: regexp.MustCompile(`http://[\d.:]+`).FindString(p.output())}
}

// followedRepo starts a GitHub, and returns a repo on it with the config that allows it.
func followedRepo(t *testing.T) (*fakegithub.Repo, string) {
	github := fakegithub.New()
	const config = "[github]\napi_url = %q\nrepos = [\"acme/shop\"]\nwrite_interval = \"0s\"\nsweep_every = \"0s\"\n"
	return github.Repo("acme/shop"), fmt.Sprintf(config, listenOnLoopback(t, github))
}

type httpReply struct {
	status int
	header http.Header
	body   string
}

// code is that of the envelope's error, or "".
func (r httpReply) code() fault.Code {
	var reply struct{ Error struct{ Code fault.Code } }
	_ = json.Unmarshal([]byte(r.body), &reply) // a page has none
	return reply.Error.Code
}

// do sends a request, and follows no redirect. Any goroutine may call it.
func (s *service) do(req *http.Request) httpReply {
	s.t.Helper()
	reply, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		s.t.Errorf("%s %s: %v", req.Method, req.URL, err)
		return httpReply{}
	}
	body, _ := io.ReadAll(reply.Body) // what is missing fails the caller's check
	_ = reply.Body.Close()
	return httpReply{reply.StatusCode, reply.Header, string(body)}
}

// ask sends "METHOD /path" with headers in pairs, and with no token of its own.
func (s *service) ask(route, body string, headers ...string) httpReply {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	check(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return s.do(req)
}

func (s *service) authorized(route, body string, headers ...string) httpReply {
	s.t.Helper()
	return s.ask(route, body, append(headers, "Authorization", "Bearer "+s.token)...)
}

// rest calls the API, holds its answer to the OpenAPI file, and decodes the data.
func rest[T any](s *service, status int, route string, body any) T {
	s.t.Helper()
	text, ok := body.(string)
	if !ok && body != nil {
		raw, err := json.Marshal(body)
		check(s.t, err)
		text = string(raw)
	}
	reply := s.authorized(route, text)
	if reply.status != status {
		s.t.Fatalf("%s: got %d, want %d: %s", route, reply.status, status, reply.body)
	}
	s.conforms(route, reply)
	var decoded struct{ Data T }
	check(s.t, json.Unmarshal([]byte(reply.body), &decoded))
	return decoded.Data
}

func (s *service) conforms(route string, reply httpReply) {
	s.t.Helper()
	if s.spec == nil {
		check(s.t, yaml.Unmarshal([]byte(s.authorized("GET /v1/openapi.yaml", "").body), &s.spec))
	}
	at := func(node any, keys ...string) any {
		for _, key := range keys {
			object, _ := node.(map[string]any)
			if node = object[key]; node == nil {
				s.t.Fatalf("%s: the OpenAPI file has no %v", route, keys)
			}
		}
		return node
	}
	method, path, _ := strings.Cut(strings.Split(route, "?")[0], " ")
	path = regexp.MustCompile(`/(\d+|r[0-9a-f]{8})\b`).ReplaceAllString(path, "/{id}")
	response := at(s.spec, "paths", path, strings.ToLower(method), "responses", fmt.Sprint(reply.status))
	if ref, ok := response.(map[string]any)["$ref"].(string); ok {
		response = at(s.spec, strings.Split(ref, "/")[1:]...)
	}
	raw, err := json.Marshal(map[string]any{
		"allOf": []any{at(response, "content", "application/json", "schema")}, "$defs": at(s.spec, "components", "schemas"),
	})
	check(s.t, err)
	var (
		schema jsonschema.Schema
		answer any
	)
	check(s.t, json.Unmarshal(bytes.ReplaceAll(raw, []byte("#/components/schemas/"), []byte("#/$defs/")), &schema))
	check(s.t, json.Unmarshal([]byte(reply.body), &answer))
	resolved, err := schema.Resolve(nil)
	check(s.t, err)
	if err := resolved.Validate(answer); err != nil {
		s.t.Errorf("%s does not answer as the OpenAPI file says: %v", route, err)
	}
}

// deliver sends a signed webhook. Any goroutine may call it.
func (s *service) deliver(d fakegithub.Delivery) httpReply {
	req, _ := d.Request(s.t.Context(), s.url+"/webhooks/github", s.secret) // the URL is sound
	return s.do(req)
}

// settle waits until no job is left.
func (s *service) settle() {
	s.t.Helper()
	pool := s.pool()
	defer pool.Close()
	eventually(s.t, "the jobs", func() bool {
		return pgtest.Value[int](s.t, pool, `SELECT count(*) FROM river_job WHERE finalized_at IS NULL`) == 0
	})
}

// remember imports findings of acme/shop about leakyCall, each with its own fields.
func (s *service) remember(rows ...map[string]any) {
	s.t.Helper()
	var file bytes.Buffer
	for i, row := range rows {
		row["repo"], row["id"] = "acme/shop", fmt.Sprint(i+1)
		for field, value := range map[string]string{"file": "gateway.go", "quoted_code": leakyCall} {
			if row[field] == nil {
				row[field] = value
			}
		}
		check(s.t, json.NewEncoder(&file).Encode(row))
	}
	rest[pipeline.Backfill](s, http.StatusAccepted, "POST /v1/backfill/file", file.String())
	s.settle()
}
