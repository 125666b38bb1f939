// Package gitea is the adapter for Gitea and Forgejo.
package gitea

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/internal/repo"
	"precedent/pipeline/internal/forge"
)

// client is a forge.Adapter.
type client struct {
	site forge.Site
	// api is for all but archives, which take longer and are larger.
	api, archives *sdk.Client

	account   forge.Memo[*sdk.User]
	standings forge.Memo[standing]
}

// New returns a client. It sends nothing.
func New(site forge.Site) (forge.Adapter, error) {
	address := strings.TrimSuffix(strings.TrimRight(site.URL, "/"), "/api/v1")
	// The SDK is told not to ask for the server's version, as Forgejo numbers its own otherwise.
	token, anyVersion := sdk.SetToken(site.Credential), sdk.SetGiteaVersion("")
	requests := site.HTTPClient(forge.RequestTimeout, forge.MaxBodyBytes)
	requests.Transport = asciiJSON{requests.Transport}
	api, err := sdk.NewClient(address, token, anyVersion, sdk.SetHTTPClient(requests))
	if err != nil {
		return nil, err
	}
	// A server may leave archives to an object store, which the SDK then asks without the token.
	download := site.HTTPClient(forge.ArchiveTimeout, forge.MaxArchiveBytes)
	archives, err := sdk.NewClient(address, token, anyVersion, sdk.SetHTTPClient(download), sdk.SetStorageHTTPClient(download))
	if err != nil {
		return nil, err
	}
	return &client{site: site, api: api, archives: archives}, nil
}

// project is the client on one repo.
type project struct {
	*client
	// repo is the whole name. Owner and name are Gitea's.
	repo, owner, name string
}

func (c *client) on(whole string) project {
	owner, name := repo.Split(whole)
	return project{c, whole, owner, name}
}

// fault types the error of a request for what, such as "the archive".
func (p project) fault(ctx context.Context, resp *sdk.Response, err error, what string) error {
	return p.site.Fault(ctx, answer(resp), err, what+" of "+p.repo)
}

func answer(resp *sdk.Response) *http.Response {
	if resp == nil {
		return nil
	}
	return resp.Response
}

func statusOf(resp *sdk.Response) int {
	if resp == nil {
		return 0
	}
	return resp.StatusCode
}

func idText(id int64) string { return strconv.FormatInt(id, 10) }

// pageSize is the most that Gitea sends by default. A server may be set to send less.
const pageSize = 50

// everyPage reads a list to its end. Some lists have no Link header, some ignore the page
// that is asked for, and that of reviews drops other people's pending ones from a page after
// counting them. So only the total tells the end, and a page with nothing new stands for
// at least one of those that were dropped.
func everyPage[T any](id func(*T) int64, list func(sdk.ListOptions) ([]*T, *sdk.Response, error)) (all []*T, _ *sdk.Response, _ error) {
	seen, dropped := map[int64]bool{}, 0
	for page := 1; ; page++ {
		items, resp, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, resp, err
		}
		before := len(all)
		for _, item := range items {
			if item != nil && !seen[id(item)] {
				all, seen[id(item)] = append(all, item), true
			}
		}
		if len(all) == before {
			dropped++
		}
		total, uncounted := strconv.Atoi(resp.Header.Get("X-Total-Count"))
		if uncounted == nil && len(all)+dropped >= total || uncounted != nil && dropped > 0 {
			return all, resp, nil
		}
	}
}
