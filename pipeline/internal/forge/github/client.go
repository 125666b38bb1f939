// Package github is the adapter for GitHub and GitHub Enterprise Server.
package github

import (
	"context"
	"net/http"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline/internal/forge"
)

// Options say where GitHub is, and who we are there.
type Options struct {
	// Site's URL is empty for github.com, and its Credential is used unless AppID is set.
	forge.Site
	AppID  int64
	AppKey []byte // PEM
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

	facts forge.Memo[bool]
}

// New returns a client. It sends nothing.
func New(options Options) (*Client, error) {
	server, err := newServer(options.URL)
	if err != nil {
		return nil, err
	}
	c := &Client{
		options: options, server: server,
		installations: map[string]*github.Client{},
	}
	var signed http.RoundTripper = bearer{token: options.Credential, next: server}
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

func (api repoAPI) path() string { return "repos/" + api.owner + "/" + api.name }

// call runs fn against the repo, and types its error. What names the thing
// asked for, such as "the archive".
func (c *Client) call(ctx context.Context, repo, what string, fn func(repoAPI) error) error {
	api, err := c.open(ctx, repo)
	if err != nil {
		return err
	}
	err = c.classify(ctx, fn(api), what+" of "+repo)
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
		return api, c.classify(ctx, err, "the App's installation on "+name)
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
