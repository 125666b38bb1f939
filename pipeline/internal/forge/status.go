package forge

import (
	"context"
	"slices"

	"precedent/internal/finding"
)

// Verdict returns the commit status that goes with a summary. It is green only if
// the summary would call the review whole, and no open finding blocks.
func (s Summary) Verdict(blocks func(finding.Severity) bool) (state State, description string) {
	blocking := 0
	for _, f := range s.Findings {
		blocking += rank(blocks(f.Severity))
	}
	switch {
	case s.Failure != "":
		return Failure, "The review failed"
	case s.Unread > 0 || slices.ContainsFunc(s.NotReviewed, func(file Unreviewed) bool { return file.Failed }):
		return Failure, "The review is incomplete"
	case !s.ModelRan:
		return Failure, "No model ran, so this is not a full review"
	case blocking > 0:
		return Failure, count(blocking, "finding") + " to fix or dismiss"
	case len(s.Findings) > 0:
		return Success, count(len(s.Findings), "open finding") + ", none blocking"
	}
	return Success, "No open findings"
}

// Mark sets a commit status, spaced and guarded as every write is.
func (c *Client) Mark(ctx context.Context, repo string, status Status, guard Guard) error {
	return c.send(ctx, guard, func(ctx context.Context) error { return c.SetStatus(ctx, repo, status) })
}
