package gitlab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline/internal/forge"
)

const maxFileBytes = 4 << 20

// File returns a file at a commit, or false if there is none. One over 4 MiB counts as none.
func (c *Client) File(ctx context.Context, name, sha, path string) (content []byte, ok bool, err error) {
	// Without a ref, GitLab would answer from the default branch.
	if !fs.ValidPath(path) || sha == "" {
		return nil, false, nil
	}
	what := "a file of " + name
	body, err := call(ctx, c, what, func(options ...option) (io.ReadCloser, *gitlab.Response, error) {
		return c.api.RepositoryFiles.GetRawFileReader(repo.Path(name), path, &gitlab.GetRawFileOptions{Ref: &sha}, options...)
	})
	if absent(err) || gitlab.HasStatusCode(err, http.StatusBadRequest) { // the latter for a name that it takes for an attack
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer func() { _ = body.Close() }()
	content, err = io.ReadAll(io.LimitReader(c.site.Stream(ctx, body, what), maxFileBytes+1))
	if err != nil || len(content) > maxFileBytes {
		return nil, false, err
	}
	return content, true, nil
}

// Files reads the files one by one. With an error, it returns those that it has.
func (c *Client) Files(ctx context.Context, name, sha string, paths []string) (map[string][]byte, error) {
	var mu sync.Mutex
	files := map[string][]byte{}
	return files, inParallel(forge.Leaving(ctx, forge.ForReviews), len(paths), func(ctx context.Context, i int) error {
		content, ok, err := c.File(ctx, name, sha, paths[i])
		if isBinary(content) {
			content = nil
		}
		if ok {
			mu.Lock()
			defer mu.Unlock()
			files[paths[i]] = content
		}
		return err
	})
}

// Resolve returns the commit that a ref names. "" is the default branch.
func (c *Client) Resolve(ctx context.Context, name, ref string) (sha string, err error) {
	ref = cmp.Or(ref, "HEAD")
	found, err := c.commit(ctx, name, ref)
	if absent(err) || err == nil && (found.ID == "" || strings.Trim(found.ID, "0123456789abcdef") != "") {
		return "", fault.New(fault.ForgeNotFound, "%s has no commit %.80q", name, ref)
	}
	return found.ID, err
}

type commit struct {
	ID      string
	Parents []string `json:"parent_ids"`
}

func (c *Client) commit(ctx context.Context, name, ref string) (commit, error) {
	route := projectRoute(name) + "/repository/commits/" + gitlab.PathEscape(ref)
	return call(ctx, c, "a commit of "+name, get[commit](c, route, gitlab.GetCommitOptions{Stats: new(false)}))
}

// listTreeFor bounds the listing of a tree, which starts again in each slice of an index's update.
const listTreeFor = 15 * time.Second

// Tree serves to find what an archive lacks. It costs a request for every 100 files, so
// it lists none unless the top .gitattributes keeps some out. GitLab gives no sizes, so each is 0.
func (c *Client) Tree(ctx context.Context, name, sha string) (map[string]int64, error) {
	const link = "120000"
	sizes := map[string]int64{}
	if attributes, _, err := c.File(ctx, name, sha, ".gitattributes"); !bytes.Contains(attributes, []byte("export-ignore")) {
		return sizes, err
	}
	bounded, cancel := context.WithTimeout(ctx, listTreeFor)
	defer cancel()
	query := gitlab.ListTreeOptions{ListOptions: gitlab.ListOptions{PerPage: pageSize, Pagination: "keyset"}, Ref: &sha, Recursive: new(true)}
	list := get[[]gitlab.TreeNode](c, projectRoute(name)+"/repository/tree", query)
	err := eachPage(bounded, c, "the files of "+name, list, func(page []gitlab.TreeNode) bool {
		for _, entry := range page {
			if entry.Type == "blob" && entry.Mode != link {
				sizes[entry.Path] = 0
			}
		}
		return true
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = nil
	}
	return sizes, err
}

// Archive streams a commit as a gzipped tar. The library can only copy one to a writer, so it just words the request.
func (c *Client) Archive(ctx context.Context, name, sha string) (io.ReadCloser, error) {
	what := "the archive of " + name
	query := struct {
		SHA string `url:"sha"`
		LFS bool   `url:"include_lfs_blobs"`
	}{SHA: sha}
	req, err := c.api.NewRequest(http.MethodGet, projectRoute(name)+"/repository/archive.tar.gz", query, []option{gitlab.WithContext(ctx)})
	if err != nil {
		return nil, c.site.Fault(ctx, nil, err, what)
	}
	if c.site.Credential != "" {
		req.Header.Set(gitlab.AccessTokenHeaderName, c.site.Credential)
	}
	resp, err := c.downloads.Do(req.Request)
	if err != nil {
		return nil, c.site.Fault(ctx, nil, err, what)
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, c.site.Fault(ctx, resp, errors.New(resp.Status), what)
	}
	return c.site.Stream(ctx, resp.Body, what), nil
}
