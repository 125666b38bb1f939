package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline/internal/forge"
)

// Repository follows GitHub's redirect from a name that the repo once had.
func (c *Client) Repository(ctx context.Context, name string) (found forge.Repository, err error) {
	err = c.call(ctx, name, "the repo", func(api repoAPI) error {
		got, _, err := api.Repositories.Get(ctx, api.owner, api.name)
		found = forge.Repository{ID: repoID(got.GetID()), Name: got.GetFullName(), Private: got.GetPrivate()}
		return err
	})
	return found, err
}

func repoID(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}

// Tree lists a commit's regular files. GitHub stops at 100,000 entries.
func (c *Client) Tree(ctx context.Context, repo, sha string) (map[string]int64, error) {
	const link = "120000"
	sizes := map[string]int64{}
	err := c.call(ctx, repo, "the list of files", func(api repoAPI) error {
		tree, _, err := api.Git.GetTree(ctx, api.owner, api.name, sha, true)
		for _, entry := range tree.GetEntries() {
			if entry.GetType() == "blob" && entry.GetMode() != link {
				sizes[entry.GetPath()] = int64(entry.GetSize())
			}
		}
		return err
	})
	if unoffered(err) {
		return sizes, nil
	}
	return sizes, err
}

// Files reads many files for one point of GraphQL's rate limit, where REST would take a request for each.
func (c *Client) Files(ctx context.Context, fullName, sha string, paths []string) (map[string][]byte, error) {
	owner, name := repo.Split(fullName)
	variables := map[string]any{"owner": owner, "name": name}
	var declared, fields strings.Builder
	for i, path := range paths {
		variables[fmt.Sprint("f", i)] = sha + ":" + path
		fmt.Fprintf(&declared, ", $f%d: String!", i)
		fmt.Fprintf(&fields, " f%d: object(expression: $f%[1]d) { ... on Blob { text isBinary isTruncated } }", i)
	}
	query := fmt.Sprintf("query($owner: String!, $name: String!%s) { repository(owner: $owner, name: $name) {%s } }", &declared, &fields)
	var answer struct {
		Repository map[string]struct {
			Text                  *string
			IsBinary, IsTruncated bool
		}
	}
	_, err := c.graphQL(ctx, fullName, "some files", query, variables, &answer)
	files := map[string][]byte{}
	for i, path := range paths {
		switch blob := answer.Repository[fmt.Sprint("f", i)]; {
		case blob.IsBinary:
			files[path] = nil
		case blob.Text != nil && !blob.IsTruncated:
			files[path] = []byte(*blob.Text)
		}
	}
	return files, err
}

// File returns a regular file at a commit, not yet scrubbed, or false if there
// is none. One over 1 MB, which GitHub does not send this way, counts as none.
func (c *Client) File(ctx context.Context, repo, sha, path string) (content []byte, ok bool, err error) {
	err = c.call(ctx, repo, "a file", func(api repoAPI) error {
		file, _, _, err := api.Repositories.GetContents(ctx, api.owner, api.name, path, &github.RepositoryContentGetOptions{Ref: sha})
		if statusOf(err) == http.StatusNotFound || errors.Is(err, github.ErrPathForbidden) {
			return nil
		}
		if err != nil || file.GetType() != "file" || file.GetEncoding() == "none" {
			return err
		}
		text, err := file.GetContent()
		content, ok = []byte(text), err == nil
		return err
	})
	return content, ok, err
}

// Resolve returns the commit that a ref names. "" is the default branch.
func (c *Client) Resolve(ctx context.Context, repo, ref string) (sha string, err error) {
	err = c.call(ctx, repo, "that commit", func(api repoAPI) error {
		sha, _, err = api.Repositories.GetCommitSHA1(ctx, api.owner, api.name, cmp.Or(ref, "HEAD"), "")
		sha = strings.TrimSpace(sha)
		switch status := statusOf(err); {
		case status == http.StatusUnprocessableEntity || status == http.StatusConflict: // no such ref, or an empty repo
			return fault.New(fault.ForgeNotFound, "%s has no commit %.80q", repo, cmp.Or(ref, "HEAD"))
		case err == nil && (sha == "" || strings.Trim(sha, "0123456789abcdef") != ""):
			return io.ErrUnexpectedEOF
		}
		return err
	})
	return sha, err
}

// Archive streams the repo at a commit as a gzipped tar, whose entries are all
// in one top folder. Errors in reading it are typed too.
func (c *Client) Archive(ctx context.Context, repo, sha string) (archive io.ReadCloser, err error) {
	err = c.call(ctx, repo, "the archive", func(api repoAPI) error {
		req, err := api.NewRequest(ctx, http.MethodGet, api.path()+"/tarball/"+url.PathEscape(sha), nil)
		if err != nil {
			return err
		}
		download := api.Client.Client()
		download.Timeout = forge.ArchiveTimeout
		download.Transport = archiveRoute{server: c.server, signed: download.Transport}
		download.CheckRedirect = func(req *http.Request, via []*http.Request) error {
			if len(via) > forge.MaxRedirects || req.URL.Scheme != "https" && c.server.root.Scheme == "https" {
				return http.ErrUseLastResponse
			}
			return nil
		}
		resp, err := download.Do(req)
		if err != nil {
			return err
		}
		body := resp.Body
		if err := github.CheckResponse(resp); err != nil {
			_ = body.Close()
			return err
		}
		archive = c.options.Stream(ctx, http.MaxBytesReader(nil, body, forge.MaxArchiveBytes), "the archive of "+repo)
		return nil
	})
	return archive, err
}

// archiveRoute signs only requests to the API. GitHub redirects them to a
// download whose address carries a short-lived token of its own.
type archiveRoute struct {
	server *server
	signed http.RoundTripper
}

func (r archiveRoute) RoundTrip(req *http.Request) (*http.Response, error) {
	// A renamed repo is first moved within the API.
	if req.Response == nil || req.Response.StatusCode == http.StatusMovedPermanently && forge.SameHost(req.URL, r.server.root) {
		return r.signed.RoundTrip(req)
	}
	return r.server.next.RoundTrip(req)
}
