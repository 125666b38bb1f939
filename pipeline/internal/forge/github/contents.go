package github

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
)

const (
	archiveTimeout  = 30 * time.Minute
	maxArchiveBytes = 4 << 30
)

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
		req, err := api.NewRequest(ctx, http.MethodGet, "repos/"+repo+"/tarball/"+url.PathEscape(sha), nil)
		if err != nil {
			return err
		}
		download := api.Client.Client()
		download.Timeout = archiveTimeout
		download.Transport = archiveRoute{server: c.server, signed: download.Transport}
		download.CheckRedirect = func(req *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects || req.URL.Scheme != "https" && c.server.root.Scheme == "https" {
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
		archive = typedReader{ctx: ctx, what: "the archive of " + repo, ReadCloser: http.MaxBytesReader(nil, body, maxArchiveBytes)}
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
	if req.Response == nil || req.Response.StatusCode == http.StatusMovedPermanently && r.server.serves(req.URL) {
		return r.signed.RoundTrip(req)
	}
	return r.server.next.RoundTrip(req)
}

type typedReader struct {
	io.ReadCloser
	ctx  context.Context
	what string
}

func (r typedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != io.EOF {
		err = classify(r.ctx, err, r.what)
	}
	return n, err
}
