// Package gitlab is the adapter for gitlab.com and self-managed GitLab.
package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/sync/errgroup"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// Client is a forge.Adapter.
type Client struct {
	site forge.Site
	api  *gitlab.Client
	// downloads is for archives, which are too large and too slow for api.
	downloads *http.Client

	projects forge.Memo[project]
	accounts forge.Memo[user]
	authors  forge.Memo[forge.Author]
	awards   forge.Memo[[]award]
}

// New returns a client. It sends nothing.
func New(site forge.Site) (*Client, error) {
	if strings.HasPrefix(site.Credential, "glcbt-") {
		return nil, fault.New(fault.ForgeAuth, "%s holds a CI job's token, with which GitLab lets nobody read threads or post", site.TokenEnv).
			WithHint("use a project, group or personal access token with the api scope")
	}
	var auth gitlab.AuthSource = gitlab.AccessTokenAuthSource{Token: site.Credential}
	if site.Credential == "" {
		auth = gitlab.Unauthenticated{}
	}
	requests := site.HTTPClient(forge.RequestTimeout, forge.MaxBodyBytes)
	requests.Transport = &reserve{next: requests.Transport, site: site}
	api, err := gitlab.NewAuthSourceClient(auth, gitlab.WithBaseURL(site.URL), gitlab.WithHTTPClient(requests),
		// By default the library sends a write again after a 502, and sleeps through rate limits.
		gitlab.WithoutRetries(), gitlab.WithCustomLimiter(unpaced{}),
		gitlab.WithDetailedNotFoundErrors(), gitlab.WithNilOptionsOmitted())
	if err != nil {
		return nil, fault.New(fault.ConfigInvalid, "%s is not an address", site.Setting("url")).WithCause(err)
	}
	return &Client{site: site, api: api, downloads: site.HTTPClient(forge.ArchiveTimeout, forge.MaxArchiveBytes)}, nil
}

type unpaced struct{}

func (unpaced) Wait(context.Context) error { return nil }

type option = gitlab.RequestOptionFunc

// request is one call of the library, which must pass the options on.
type request[T any] func(...option) (T, *gitlab.Response, error)

// call makes a request, and types its error. What names the thing asked for, such as "the archive of acme/shop".
func call[T any](ctx context.Context, c *Client, what string, send request[T]) (T, error) {
	got, resp, err := send(gitlab.WithContext(ctx))
	return got, c.typed(ctx, resp, err, what)
}

func (c *Client) typed(ctx context.Context, resp *gitlab.Response, err error, what string) error {
	if resp == nil {
		return c.site.Fault(ctx, nil, err, what)
	}
	return c.site.Fault(ctx, resp.Response, err, what)
}

const (
	pageSize = 100
	maxPages = 2000
)

var fullPages = gitlab.ListOptions{PerPage: pageSize}

// eachPage gives visit a list's pages until it returns false. Only the link to a
// next page tells whether there is one: totals can be missing, and GitLab drops
// what we may not see after it has cut a page, so even an empty one need not be the last.
func eachPage[T any](ctx context.Context, c *Client, what string, list request[[]T], visit func([]T) bool) error {
	var next option
	for range maxPages {
		page, resp, err := list(gitlab.WithContext(ctx), next)
		if err != nil {
			return c.typed(ctx, resp, err, what)
		}
		var more bool
		if next, more = gitlab.WithNext(resp); !visit(page) || !more {
			return nil
		}
	}
	return fault.New(fault.ForgeRejected, "GitLab's pages of %s do not end", what)
}

func everyPage[T any](ctx context.Context, c *Client, what string, list request[[]T]) (all []T, err error) {
	err = eachPage(ctx, c, what, list, func(page []T) bool {
		all = append(all, page...)
		return true
	})
	return all, err
}

// get is a request whose answer we decode ourselves, as the library's types lack some of its fields.
func get[T any](c *Client, path string, query any) request[T] {
	return func(options ...option) (got T, _ *gitlab.Response, _ error) {
		req, err := c.api.NewRequest(http.MethodGet, path, query, options)
		if err != nil {
			return got, nil, err
		}
		resp, err := c.api.Do(req, &got)
		return got, resp, err
	}
}

func projectRoute(name string) string { return "projects/" + gitlab.PathEscape(repo.Path(name)) }

func pullRoute(name string, pr int) string {
	return fmt.Sprintf("%s/merge_requests/%d", projectRoute(name), pr)
}

func pullName(name string, pr int) string { return fmt.Sprintf("merge request %d of %s", pr, name) }

// says reports whether GitLab refused with that status, and with these words in its reason.
func says(err error, status int, words string) bool {
	refusal, ok := errors.AsType[*gitlab.ErrorResponse](err)
	return ok && refusal.StatusCode == status && strings.Contains(refusal.Message, words)
}

// absent reports whether something in a project does not exist. That the project
// itself cannot be found is no such answer, as it may be only our access that is gone.
func absent(err error) bool {
	return gitlab.HasStatusCode(err, http.StatusNotFound) && !says(err, http.StatusNotFound, "Project Not Found")
}

// readsAtOnce bounds the requests of one call. GitLab has no way to ask for many files or reactions together.
const readsAtOnce = 6

// inParallel calls fn for each index below n, and returns the first error.
func inParallel(ctx context.Context, n int, fn func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i := range n {
		group.Go(func() error { return fn(ctx, i) })
	}
	return group.Wait()
}

type project struct {
	ID         int64
	Path       string `json:"path_with_namespace"`
	URL        string `json:"web_url"`
	Visibility string
}

// freshProject follows GitLab's redirect from a path that the project once had.
// GitLab refuses a write under such a path, so every write goes by the id that this gives.
// A remembered id will not do, as the path may have passed to another project.
func (c *Client) freshProject(ctx context.Context, name string) (project, error) {
	p, err := call(ctx, c, "the project "+name, get[project](c, projectRoute(name), nil))
	if err == nil {
		c.projects.Note(name, p)
	}
	return p, err
}

func (c *Client) project(ctx context.Context, name string) (project, error) {
	if p, ok := c.projects.Known(name); ok {
		return p, nil
	}
	return c.freshProject(ctx, name)
}

// Repository returns the project that a name leads to.
func (c *Client) Repository(ctx context.Context, name string) (forge.Repository, error) {
	p, err := c.freshProject(ctx, name)
	return forge.Repository{ID: id(p.ID), Name: p.Path, Private: p.Visibility != "public"}, err
}

func (p project) noteURL(pr int, note int64) string {
	return scrub.Valid(fmt.Sprintf("%s/-/merge_requests/%d#note_%d", p.URL, pr, note))
}

func id(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
