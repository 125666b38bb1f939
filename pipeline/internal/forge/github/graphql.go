package github

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
)

const viewerQuery = `query { viewer { login } }`

// failure is one of the errors that GraphQL sends, with status 200 and perhaps beside data.
type failure struct {
	Type, Message string
	// Path leads to the field that is missing. It is empty if the whole query failed.
	Path       []any
	Extensions struct{ Code string } // set if the query does not fit the server's schema
}

// final reports whether asking for less would meet the same failure.
func (f failure) final() bool {
	return f.Extensions.Code != "" || slices.Contains([]string{"FORBIDDEN", "NOT_FOUND", "INSUFFICIENT_SCOPES"}, f.Type)
}

// touches reports whether the failure is at, above or below the field at path.
func (f failure) touches(path ...any) bool {
	n := min(len(f.Path), len(path))
	return slices.Equal(f.Path[:n], path[:n])
}

// graphQL runs a query, and decodes as much data as came. If the server has no
// GraphQL, or none for these credentials, that is a final failure and no error.
func (c *Client) graphQL(ctx context.Context, repo, what, query string, variables map[string]any, data any) ([]failure, error) {
	unavailable := []failure{{Type: "FORBIDDEN"}}
	if c.options.Credential == "" && c.options.AppID == 0 && c.server.root.Host == "api.github.com" {
		return unavailable, nil // it would answer with a rate limit of zero, for ever
	}
	var answer struct {
		Data   json.RawMessage
		Errors []failure
	}
	err := c.call(ctx, repo, what, func(api repoAPI) error {
		req, err := api.NewRequest(ctx, http.MethodPost, "graphql", map[string]any{"query": query, "variables": variables})
		if err != nil {
			return err
		}
		resp, err := api.Do(req, &answer)
		if err != nil {
			return err
		}
		if err := limitIn(resp, answer.Errors); err != nil {
			return err
		}
		if len(answer.Data) > 0 && string(answer.Data) != "null" {
			return json.Unmarshal(answer.Data, data)
		}
		if len(answer.Errors) > 0 && !slices.ContainsFunc(answer.Errors, failure.final) {
			return errUnanswered(what, repo)
		}
		return nil
	})
	if unoffered(err) {
		return unavailable, nil
	}
	return answer.Errors, err
}

// errUnanswered is GraphQL's way to time out. Its cause makes it look like REST's.
func errUnanswered(what, repo string) error {
	return fault.New(fault.ForgeUnavailable, "GitHub failed to answer the query for %s of %s", what, repo).Transient().
		WithCause(&github.ErrorResponse{Response: &http.Response{StatusCode: http.StatusBadGateway}})
}

// limitIn returns the error that REST would give, if the failures are a rate limit.
func limitIn(resp *github.Response, failures []failure) error {
	if !slices.ContainsFunc(failures, func(f failure) bool {
		return strings.HasPrefix(f.Type, "RATE_LIMIT") || strings.Contains(f.Message, "rate limit") || resp.Header.Get("Retry-After") != ""
	}) {
		return nil
	}
	limited := *resp.Response
	limited.StatusCode = http.StatusTooManyRequests
	if resp.Rate.Remaining > 0 {
		return &github.ErrorResponse{Response: &limited} // a secondary limit, which ends long before the hour does
	}
	return &github.RateLimitError{Rate: resp.Rate, Response: &limited}
}
