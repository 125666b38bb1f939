package gitea

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	sdk "gitea.dev/sdk"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// pullRequest leaves out the title and body, which take time to scrub.
func pullRequest(pr *sdk.PullRequest) forge.PullRequest {
	by, head, base := author(pr.Poster), orZero(pr.Head), orZero(pr.Base)
	return forge.PullRequest{
		Number: int(pr.Index), Author: by.Login, Bot: by.Bot, URL: scrub.Valid(pr.HTMLURL),
		HeadSHA: scrub.Valid(head.Sha), BaseSHA: scrub.Valid(base.Sha), BaseRef: scrub.Valid(base.Ref),
		Open: pr.State != sdk.StateClosed, Merged: pr.HasMerged, Draft: pr.Draft,
		UpdatedAt: orZero(pr.Updated).UTC(), MergedAt: orZero(pr.Merged).UTC(), ChangedFiles: orZero(pr.ChangedFiles),
	}
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// PullRequest reads one pull request.
func (c *client) PullRequest(ctx context.Context, repo string, number int) (forge.PullRequest, error) {
	p := c.on(repo)
	got, err := p.pull(ctx, number)
	if err != nil {
		return forge.PullRequest{}, err
	}
	pr := pullRequest(got)
	pr.Number, pr.Title, pr.Body = number, scrub.Clean(got.Title), scrub.Clean(got.Body)
	head, err := p.head(ctx, number)
	if head != pr.HeadSHA {
		pr.HeadSHA, pr.ChangedFiles = head, 0
	}
	return pr, err
}

func (p project) pull(ctx context.Context, number int) (*sdk.PullRequest, error) {
	got, resp, err := p.api.PullRequests.GetPullRequest(ctx, p.owner, p.name, int64(number))
	return got, p.fault(ctx, resp, err, fmt.Sprintf("pull request %d", number))
}

// head returns the commit that Gitea's diff and comments go by. The head that it gives with
// a pull request is the branch's, which is ahead just after a push, and for good after a close.
func (p project) head(ctx context.Context, number int) (string, error) {
	refs, resp, err := p.api.Git.GetRepoRefs(ctx, p.owner, p.name, fmt.Sprintf("pull/%d/head", number))
	var sha string
	if err == nil {
		sha, err = commitID(orZero(orZero(refs[0]).Object).SHA)
	}
	return sha, p.fault(ctx, resp, err, fmt.Sprintf("the head of pull request %d", number))
}

// RecentPullRequests lists those that changed at or after since, the latest first.
func (c *client) RecentPullRequests(ctx context.Context, repo string, since time.Time) (recent []forge.PullRequest, _ error) {
	p := c.on(repo)
	pulls, resp, err := everyPage(func(pr *sdk.PullRequest) int64 { return pr.Index }, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		got, resp, err := p.api.PullRequests.ListRepoPullRequests(ctx, p.owner, p.name,
			sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateAll, Sort: "recentupdate"})
		for i, pr := range got {
			if err == nil && pr != nil && orZero(pr.Updated).Before(since) {
				resp.Header.Set("X-Total-Count", "0") // the rest are older still
				return got[:i], resp, nil
			}
		}
		return got, resp, err
	})
	for _, pr := range pulls {
		recent = append(recent, pullRequest(pr))
	}
	return recent, p.fault(ctx, resp, err, "the pull requests")
}

// Diff returns a pull request's diff, which is not yet scrubbed. Gitea streams it from git
// with no limit, and has answered 200 before it knows whether git will finish.
func (c *client) Diff(ctx context.Context, repo string, pr forge.PullRequest) ([]byte, []forge.Omitted, error) {
	const fileHeader = "diff --git "
	p := c.on(repo)
	raw, resp, err := p.api.PullRequests.GetPullRequestDiff(ctx, p.owner, p.name, int64(pr.Number), sdk.PullRequestDiffOptions{})
	// An empty diff, or a proxy's sign-in page, would pass for a clean review.
	if err == nil && (len(raw) > 0 || pr.ChangedFiles > 0) && !bytes.HasPrefix(raw, []byte(fileHeader)) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, nil, p.fault(ctx, resp, err, fmt.Sprintf("the diff of pull request %d", pr.Number))
	}
	files := 1 + bytes.Count(raw, []byte("\n"+fileHeader))
	if unlisted := pr.ChangedFiles - files; unlisted > 0 {
		return raw, []forge.Omitted{{
			Path: fmt.Sprintf("(%d more)", unlisted), Unlisted: unlisted,
			Reason: fmt.Sprintf("Gitea's diff has only %d of the %d changed files", files, pr.ChangedFiles),
		}}, nil
	}
	return raw, nil, nil
}
