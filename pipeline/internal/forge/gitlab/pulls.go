package gitlab

import (
	"context"
	"strconv"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// pull is a merge request.
type pull struct {
	IID                       int
	Title, Description, State string
	SHA                       string
	Draft                     bool
	Author                    user
	URL                       string    `json:"web_url"`
	SourceBranch              string    `json:"source_branch"`
	TargetBranch              string    `json:"target_branch"`
	SourceProject             int64     `json:"source_project_id"`
	CreatedAt                 time.Time `json:"created_at"`
	UpdatedAt                 time.Time `json:"updated_at"`
	MergedAt                  time.Time `json:"merged_at"`
	Notes                     *int      `json:"user_notes_count"`

	// A list has none of the rest.
	Refs refs `json:"diff_refs"`
	// Changes is a number of files, which ends in + if GitLab cut the diff there.
	Changes  string `json:"changes_count"`
	Pipeline struct {
		ID       int64
		Project  int64 `json:"project_id"`
		SHA, Ref string
	} `json:"head_pipeline"`
}

// refs are the commits of a diff, which runs from Base to Head. Start is the target branch at that time.
type refs struct {
	Base  string `json:"base_sha"`
	Start string `json:"start_sha"`
	Head  string `json:"head_sha"`
}

func (p pull) changedFiles() (count int, cut bool) {
	digits, cut := strings.CutSuffix(p.Changes, "+")
	count, _ = strconv.Atoi(digits) // an empty diff has no count
	return count, cut
}

func (c *Client) pull(ctx context.Context, name string, pr int) (pull, error) {
	return call(ctx, c, pullName(name, pr), get[pull](c, pullRoute(name, pr), nil))
}

// preparedPull is pull, but fails while GitLab is still working out a new merge request's diff.
func (c *Client) preparedPull(ctx context.Context, name string, pr int) (pull, error) {
	p, err := c.pull(ctx, name, pr)
	if err == nil && p.Refs.Head == "" && p.open() {
		err = p.noDiff(name)
	}
	return p, err
}

func (p pull) noDiff(name string) error {
	if !p.open() {
		return fault.New(fault.ForgeNotFound, "GitLab has no diff of %s", pullName(name, p.IID))
	}
	return fault.New(fault.ForgeUnavailable, "GitLab has no diff of %s yet", pullName(name, p.IID)).
		WithHint("it takes a moment to prepare one; check that both branches exist").Transient()
}

// open is also true in the moment of a merge, which can still fail.
func (p pull) open() bool { return p.State == "opened" || p.State == "locked" }

func (c *Client) listPulls(name string, query gitlab.ListProjectMergeRequestsOptions) request[[]pull] {
	return get[[]pull](c, projectRoute(name)+"/merge_requests", query)
}

// pullRequest leaves out the title and body, which take time to scrub.
func (c *Client) pullRequest(ctx context.Context, p pull) (pr forge.PullRequest, err error) {
	author := p.Author.author()
	if p.open() { // only then does it matter enough for a request
		author.Bot, err = c.isBot(ctx, p.Author)
	}
	changed, _ := p.changedFiles()
	return forge.PullRequest{
		Number: p.IID, Author: author.Login, Bot: author.Bot, URL: scrub.Valid(p.URL),
		HeadSHA: scrub.Valid(p.SHA), BaseSHA: scrub.Valid(p.Refs.Start), BaseRef: scrub.Valid(p.TargetBranch),
		Open: p.open(), Merged: p.State == "merged", Draft: p.Draft,
		UpdatedAt: p.UpdatedAt, MergedAt: p.MergedAt, ChangedFiles: changed,
	}, err
}

// PullRequest reads one merge request.
func (c *Client) PullRequest(ctx context.Context, name string, number int) (forge.PullRequest, error) {
	p, err := c.preparedPull(ctx, name, number)
	if err != nil {
		return forge.PullRequest{}, err
	}
	pr, err := c.pullRequest(ctx, p)
	pr.Title, pr.Body = scrub.Clean(p.Title), scrub.Clean(p.Description)
	return pr, err
}

// RecentPullRequests lists the merge requests that changed at or after since, the latest first.
func (c *Client) RecentPullRequests(ctx context.Context, name string, since time.Time) (recent []forge.PullRequest, err error) {
	query := gitlab.ListProjectMergeRequestsOptions{ListOptions: fullPages, OrderBy: new("updated_at"), Sort: new("desc")}
	if !since.IsZero() {
		query.UpdatedAfter = new(since.UTC())
	}
	pulls, err := everyPage(ctx, c, "the merge requests of "+name, c.listPulls(name, query))
	if err != nil {
		return nil, err
	}
	seen := map[int]bool{}
	for _, p := range pulls {
		// A change between two pages repeats one. One with no head yet is listed again once it has.
		if seen[p.IID] || p.SHA == "" || p.UpdatedAt.Before(since) {
			continue
		}
		pr, err := c.pullRequest(ctx, p)
		if err != nil {
			return nil, err
		}
		seen[p.IID], recent = true, append(recent, pr)
	}
	return recent, nil
}
