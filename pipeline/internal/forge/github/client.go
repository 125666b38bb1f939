// Package github is the adapter for GitHub and GitHub Enterprise Server.
package github

import (
	"context"
	"net/http"
	"reflect"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/repo"
)

// Options say where GitHub is, and who we are there.
type Options struct {
	// APIURL is empty for github.com.
	APIURL string
	// Token is used unless AppID is set. With neither, public repos can be read.
	Token  string
	AppID  int64
	AppKey []byte // PEM

	// TrustStrangers lets anyone's thumbs and resolutions count.
	TrustStrangers bool
}

// Client is a forge.Adapter.
type Client struct {
	options Options
	server  *server
	// direct acts by the token or, for an App, as the App itself.
	direct *github.Client

	mu            sync.Mutex
	installations map[string]*github.Client // by owner
	identity      *identity
	roles         map[string]knownRole // by repo and login
}

// New returns a client. It sends nothing.
func New(options Options) (*Client, error) {
	server, err := newServer(options.APIURL)
	if err != nil {
		return nil, err
	}
	c := &Client{
		options: options, server: server,
		installations: map[string]*github.Client{}, roles: map[string]knownRole{},
	}
	var signed http.RoundTripper = bearer{token: options.Token, next: server}
	if options.AppID != 0 {
		if signed, err = c.appTransport(); err != nil {
			return nil, err
		}
	}
	c.direct, err = server.client(signed)
	return c, err
}

func (c *Client) appTransport() (*ghinstallation.AppsTransport, error) {
	app, err := ghinstallation.NewAppsTransport(c.server, c.options.AppID, c.options.AppKey)
	if err != nil {
		return nil, fault.New(fault.ConfigInvalid, "the GitHub App's private key is not an RSA key in PEM form").
			WithHint("use the .pem file from the App's settings page, unchanged")
	}
	app.BaseURL = c.server.root.String()
	return app, nil
}

// repoAPI is the client that may act on one repo.
type repoAPI struct {
	*github.Client
	owner, name string
}

// call runs fn against the repo, and types its error. What names the thing
// asked for, such as "the archive".
func (c *Client) call(ctx context.Context, repo, what string, fn func(repoAPI) error) error {
	api, err := c.open(ctx, repo)
	if err != nil {
		return err
	}
	err = classify(ctx, fn(api), what+" of "+repo)
	if fault.Is(err, fault.ForgeAuth) && statusOf(err) != http.StatusForbidden && api.Client != c.direct {
		// The token was revoked, or the App installed anew: look it up again.
		c.mu.Lock()
		delete(c.installations, api.owner)
		c.mu.Unlock()
		return fault.From(err).Transient()
	}
	return err
}

func (c *Client) open(ctx context.Context, name string) (api repoAPI, err error) {
	api.owner, api.name = repo.Split(name)
	if c.options.AppID == 0 {
		api.Client = c.direct
		return api, nil
	}
	c.mu.Lock()
	api.Client = c.installations[api.owner]
	c.mu.Unlock()
	if api.Client != nil {
		return api, nil
	}

	installation, _, err := c.direct.Apps.GetRepositoryInstallation(ctx, api.owner, api.name)
	if statusOf(err) == http.StatusNotFound {
		return api, fault.New(fault.ForgeAuth, "the GitHub App is not installed on %s", name).
			WithHint("install it there, from the App's settings page")
	} else if err != nil {
		return api, classify(ctx, err, "the App's installation on "+name)
	}
	// Each installation needs its own: refreshing a token writes to it.
	app, err := c.appTransport()
	if err != nil {
		return api, err
	}
	if api.Client, err = c.server.client(ghinstallation.NewFromAppsTransport(app, installation.GetID())); err != nil {
		return api, err
	}
	c.mu.Lock()
	c.installations[api.owner] = api.Client
	c.mu.Unlock()
	return api, nil
}

const (
	pageSize = 100
	// maxPages bounds a list that is read whole: 30,000 items.
	maxPages = 300
)

// everyPage reads a whole list. Only the page number is taken from a Link
// header, so that no answer can send us to another address.
func everyPage[T any](fetch func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all, last []T
	options := github.ListOptions{PerPage: pageSize}
	for range maxPages {
		items, resp, err := fetch(options)
		if err != nil {
			return nil, err
		}
		if len(items) > 0 && reflect.DeepEqual(items, last) {
			return all, nil // the server does not page at all
		}
		all, last = append(all, items...), items
		if options.Page = nextPage(resp, max(options.Page, 1), len(items)); options.Page == 0 {
			return all, nil
		}
	}
	return nil, errEndlessList()
}

// nextPage is 0 after the last page. A proxy may drop the Link header, so a
// full page without one is not taken for the last.
func nextPage(resp *github.Response, page, items int) int {
	if resp.Header.Get("Link") == "" && items == pageSize {
		return page + 1
	}
	return resp.NextPage
}

func errEndlessList() error {
	return fault.New(fault.InputTooLarge, "GitHub sent a list of more than %d pages", maxPages)
}
