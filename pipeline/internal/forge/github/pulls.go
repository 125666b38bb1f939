package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// pullRequest leaves out the title and body, which take time to scrub.
func pullRequest(pr *github.PullRequest) forge.PullRequest {
	return forge.PullRequest{
		Number: pr.GetNumber(), Author: scrub.Valid(pr.GetUser().GetLogin()), URL: scrub.Valid(pr.GetHTMLURL()),
		HeadSHA: scrub.Valid(pr.GetHead().GetSHA()), BaseSHA: scrub.Valid(pr.GetBase().GetSHA()),
		BaseRef: scrub.Valid(pr.GetBase().GetRef()), Merged: pr.GetMerged() || pr.MergedAt != nil,
		Open: pr.GetState() != "closed", Draft: pr.GetDraft(), Bot: isBot(pr.GetUser()),
		UpdatedAt: pr.GetUpdatedAt().Time, MergedAt: pr.GetMergedAt().Time, ChangedFiles: pr.GetChangedFiles(),
	}
}

// PullRequest reads one pull request.
func (c *Client) PullRequest(ctx context.Context, repo string, number int) (pr forge.PullRequest, err error) {
	err = c.call(ctx, repo, fmt.Sprintf("pull request %d", number), func(api repoAPI) error {
		got, _, err := api.PullRequests.Get(ctx, api.owner, api.name, number)
		if err != nil {
			return err
		}
		if got.GetHead().GetSHA() == "" {
			return fault.New(fault.ForgeUnavailable, "GitHub sent pull request %d of %s with no head commit", number, repo).
				WithHint("check github.api_url").Transient()
		}
		pr = pullRequest(got)
		pr.Number, pr.Title, pr.Body = number, scrub.Clean(got.GetTitle()), scrub.Clean(got.GetBody())
		return nil
	})
	return pr, err
}

// RecentPullRequests lists those, open or closed, that changed at or after
// since, the latest first, without their titles and bodies.
func (c *Client) RecentPullRequests(ctx context.Context, repo string, since time.Time) (recent []forge.PullRequest, err error) {
	err = c.call(ctx, repo, "the pull requests", func(api repoAPI) error {
		recent, err = everyPage(func(page github.ListOptions) (pulls []forge.PullRequest, _ *github.Response, _ error) {
			got, resp, err := api.PullRequests.List(ctx, api.owner, api.name,
				&github.PullRequestListOptions{State: "all", Sort: "updated", Direction: "desc", ListOptions: page})
			for _, pr := range got {
				if pr.GetUpdatedAt().Before(since) {
					resp.NextPage = 0
					break
				}
				pulls = append(pulls, pullRequest(pr))
			}
			return pulls, resp, err
		})
		return err
	})
	return recent, err
}

// Diff returns a pull request's diff, which is not yet scrubbed. One that
// GitHub will not send whole is put together from its list of files.
func (c *Client) Diff(ctx context.Context, repo string, pr forge.PullRequest) (raw []byte, omitted []forge.Omitted, err error) {
	err = c.call(ctx, repo, fmt.Sprintf("the diff of pull request %d", pr.Number), func(api repoAPI) error {
		whole, _, err := api.PullRequests.GetRaw(ctx, api.owner, api.name, pr.Number, github.RawOptions{Type: github.Diff})
		// An empty diff would pass for a clean review, so it must agree with the count of files.
		hollow := err == nil && (pr.ChangedFiles > 0 && strings.TrimSpace(whole) == "" || strings.HasPrefix(whole, "{"))
		if !hollow && statusOf(err) != http.StatusNotAcceptable && !says(err, "too long to generate") {
			raw = []byte(whole)
			return err
		}
		var size int64
		files, err := everyPage(func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
			files, resp, err := api.PullRequests.ListFiles(ctx, api.owner, api.name, pr.Number, &page)
			for _, file := range files {
				size += int64(len(file.GetPatch()))
			}
			if size > c.server.maxBody {
				err = &http.MaxBytesError{Limit: c.server.maxBody}
			}
			return files, resp, err
		})
		raw, omitted = assemble(files, pr.ChangedFiles)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return raw, omitted, nil
}

// assemble writes the files as git would have.
func assemble(files []*github.CommitFile, changed int) (raw []byte, omitted []forge.Omitted) {
	for _, file := range files {
		path, oldPath, patch := file.GetFilename(), file.GetFilename(), file.GetPatch()
		if file.GetPreviousFilename() != "" {
			oldPath = file.GetPreviousFilename()
		}
		if patch == "" && file.GetStatus() != "removed" && (oldPath == path || file.GetChanges() > 0) {
			omitted = append(omitted, forge.Omitted{Path: scrub.Path(path), Reason: "GitHub sends no patch for it: it is binary, empty or too large"})
			continue
		}
		from, to := gitQuote("a/"+oldPath), gitQuote("b/"+path)
		raw = fmt.Appendf(raw, "diff --git %s %s\n", from, to)
		switch status := file.GetStatus(); {
		case status == "added":
			raw, from = append(raw, "new file mode 100644\n"...), "/dev/null"
		case status == "removed":
			raw, to = append(raw, "deleted file mode 100644\n"...), "/dev/null"
		case status == "copied":
			raw = fmt.Appendf(raw, "copy from %s\ncopy to %s\n", gitQuote(oldPath), gitQuote(path))
		case oldPath != path:
			raw = fmt.Appendf(raw, "rename from %s\nrename to %s\n", gitQuote(oldPath), gitQuote(path))
		}
		if patch != "" {
			raw = fmt.Appendf(raw, "--- %s\n+++ %s\n%s\n", from, to, strings.TrimSuffix(patch, "\n"))
		}
	}
	if unlisted := changed - len(files); unlisted > 0 {
		omitted = append(omitted, forge.Omitted{
			Path: fmt.Sprintf("(%d more)", unlisted), Unlisted: unlisted,
			Reason: fmt.Sprintf("GitHub lists only the first %d files", len(files)),
		})
	}
	return raw, omitted
}

// gitQuote quotes a path that could be misread in a diff's header.
func gitQuote(path string) string {
	var escaped []byte
	for _, b := range []byte(path) {
		if b <= ' ' || b > '~' || b == '"' || b == '\\' {
			escaped = fmt.Appendf(escaped, `\%03o`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	if len(escaped) == len(path) {
		return path
	}
	return `"` + string(escaped) + `"`
}
