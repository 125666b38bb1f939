package gitea

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"net/http"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

const (
	maxFileBytes = 1 << 20
	maxTreePages = 100 // of 1,000 entries
)

// Repository follows Gitea's redirect from a name that the repo once had.
func (c *client) Repository(ctx context.Context, repo string) (forge.Repository, error) {
	p := c.on(repo)
	got, resp, err := p.api.Repositories.GetRepo(ctx, p.owner, p.name)
	if err != nil {
		return forge.Repository{}, p.fault(ctx, resp, err, "the repo")
	}
	// An owner that only its members can see hides its public repos too.
	private := got.Private || orZero(got.Owner).Visibility == sdk.VisibleTypePrivate
	return forge.Repository{ID: repoID(got.ID), Name: got.FullName, Private: private}, nil
}

func repoID(id int64) string {
	if id == 0 {
		return ""
	}
	return idText(id)
}

// Resolve returns the commit that a ref names. "" is the default branch.
func (c *client) Resolve(ctx context.Context, repo, ref string) (sha string, _ error) {
	p := c.on(repo)
	commits, resp, err := p.api.Repositories.ListRepoCommits(ctx, p.owner, p.name, sdk.ListCommitOptions{SHA: ref, ListOptions: sdk.ListOptions{PageSize: 1}})
	if statusOf(resp) == http.StatusConflict || err == nil && len(commits) == 0 { // the repo is empty
		return "", fault.New(fault.ForgeNotFound, "%s has no commit %.80q", repo, cmp.Or(ref, "HEAD"))
	}
	if err == nil {
		sha, err = commitID(orZero(orZero(commits[0]).CommitMeta).SHA)
	}
	return sha, p.fault(ctx, resp, err, "that commit")
}

func commitID(sha string) (string, error) {
	if sha == "" || strings.Trim(sha, "0123456789abcdef") != "" {
		return "", io.ErrUnexpectedEOF
	}
	return sha, nil
}

// File returns a regular file at a commit, not yet scrubbed. One over 1 MiB counts as none.
func (c *client) File(ctx context.Context, repo, sha, path string) (content []byte, ok bool, _ error) {
	if !fs.ValidPath(path) { // with "..", it would name another route
		return nil, false, nil
	}
	p := c.on(repo)
	body, resp, err := p.api.Repositories.GetFileReader(ctx, p.owner, p.name, sha, path)
	if statusOf(resp) == http.StatusNotFound {
		return nil, false, nil
	}
	if err == nil {
		defer func() { _ = body.Close() }()
		content, err = io.ReadAll(io.LimitReader(body, maxFileBytes+1))
	}
	if err != nil || len(content) > maxFileBytes || resp.Header.Get("X-Gitea-Object-Type") == "symlink" {
		return nil, false, p.fault(ctx, resp, err, "a file")
	}
	return content, true, nil
}

// Files reads the files one by one, and with an error returns those that it has.
func (c *client) Files(ctx context.Context, repo, sha string, paths []string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, path := range paths {
		switch content, ok, err := c.File(ctx, repo, sha, path); {
		case err != nil:
			return files, err
		case bytes.IndexByte(content, 0) >= 0:
			files[path] = nil
		case ok:
			files[path] = content
		}
	}
	return files, nil
}

// Tree lists a commit's regular files, up to 100,000 entries.
func (c *client) Tree(ctx context.Context, repo, sha string) (map[string]int64, error) {
	const link = "120000"
	p, sizes := c.on(repo), map[string]int64{}
	for page, listed := 1, 0; page <= maxTreePages; page++ {
		tree, resp, err := p.api.Git.GetTrees(ctx, p.owner, p.name, sdk.ListTreeOptions{Ref: sha, Recursive: true, ListOptions: sdk.ListOptions{Page: page}})
		if err != nil {
			return sizes, unlessRefused(p.fault(ctx, resp, err, "the list of files"))
		}
		for _, entry := range tree.Entries {
			if entry.Type == "blob" && entry.Mode != link {
				sizes[entry.Path] = entry.Size
			}
		}
		if listed += len(tree.Entries); len(tree.Entries) == 0 || listed >= tree.TotalCount {
			break
		}
	}
	return sizes, nil
}

// Archive streams a commit as a gzipped tar. Errors in reading it are typed too.
func (c *client) Archive(ctx context.Context, repo, sha string) (io.ReadCloser, error) {
	p := c.on(repo)
	body, resp, err := p.archives.Repositories.GetArchiveReader(ctx, p.owner, p.name, sha, sdk.TarGZArchive)
	if statusOf(resp) == http.StatusInternalServerError { // as it is for a commit that does not exist
		if _, err := c.Resolve(ctx, repo, sha); fault.Is(err, fault.ForgeNotFound) {
			return nil, err
		}
	}
	if err != nil {
		return nil, p.fault(ctx, resp, err, "the archive")
	}
	return p.site.Stream(ctx, body, "the archive of "+repo), nil
}
