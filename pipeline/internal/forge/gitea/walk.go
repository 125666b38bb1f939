package gitea

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	sdk "gitea.dev/sdk"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
)

// pullsPerPage is small, as each pull request costs a request for each of its reviews.
const pullsPerPage = 10

// position is how far a walk has come in the list of pull requests, which is ordered by when
// they were opened, the latest first. It names the last that was read, and the page that it was on.
type position struct {
	page       int
	opened, id int64
}

func (at position) passed(pull *sdk.Issue) bool {
	opened := pull.Created.Unix()
	return opened > at.opened || opened == at.opened && pull.ID >= at.id
}

// Comments returns the inline comments of the next few pull requests that changed at or after since.
//
// It gives all their comments, older ones too. A comment is dated when it was drafted,
// which may be long before its review was submitted, so its own date would hide it.
func (c *client) Comments(ctx context.Context, repo string, since time.Time, cursor string) (comments []forge.Comment, next string, _ error) {
	at := position{page: 1, opened: math.MaxInt64}
	_, _ = fmt.Sscan(cursor, &at.page, &at.opened, &at.id) // the first cursor is empty
	pulls, page, err := c.on(repo).pullsAfter(ctx, since, at)
	if err != nil || len(pulls) == 0 {
		return nil, "", err
	}
	for _, pull := range pulls {
		more, err := c.PullComments(ctx, repo, int(pull.Index))
		if err != nil && !fault.Is(err, fault.ForgeNotFound) { // it was deleted just now
			return nil, "", err
		}
		comments = append(comments, more...)
	}
	last := pulls[len(pulls)-1]
	return comments, fmt.Sprint(page, last.Created.Unix(), last.ID), nil
}

// pullsAfter returns those that follow a position, as far as they are on one page. The list
// has moved if pull requests were opened, changed or deleted, so it looks for the place again.
func (p project) pullsAfter(ctx context.Context, since time.Time, at position) (_ []*sdk.Issue, page int, _ error) {
	list := func(page int) ([]*sdk.Issue, error) {
		// Unlike the list of pull requests, that of issues can be cut by date.
		pulls, resp, err := p.api.Issues.ListRepoIssues(ctx, p.owner, p.name, sdk.ListIssueOption{
			ListOptions: sdk.ListOptions{Page: page, PageSize: pullsPerPage}, Type: sdk.IssueTypePull, State: sdk.StateAll, Since: since,
		})
		return slices.DeleteFunc(pulls, func(pull *sdk.Issue) bool { return pull == nil }), p.fault(ctx, resp, err, "the pull requests")
	}
	page = at.page
	pulls, err := list(page)
	for err == nil && page > 1 && (len(pulls) == 0 || !at.passed(pulls[0])) {
		page--
		pulls, err = list(page)
	}
	for err == nil && len(pulls) > 0 && at.passed(pulls[len(pulls)-1]) {
		before := pulls[0].ID
		page++
		if pulls, err = list(page); len(pulls) > 0 && pulls[0].ID == before {
			// It may also have moved by a whole page just now, so this is worth another try.
			err = fault.New(fault.ForgeUnavailable, "Gitea sent the same page of the pull requests of %s twice", p.repo).Transient()
		}
	}
	return slices.DeleteFunc(pulls, at.passed), page, err
}
