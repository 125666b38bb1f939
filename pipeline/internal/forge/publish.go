package forge

import (
	"context"
	"slices"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// MaxInline keeps a review readable, and small enough for a forge to take in time.
const MaxInline = 25

// Publication is what a review has to say on a pull request.
type Publication struct {
	PR      int
	HeadSHA string
	// Inline are the findings to comment on, placed in the head's diff.
	Inline  []Inline
	Summary Summary
	// BeforeSend, if set, is called just before each write. It can forbid the
	// write with an error, or give a time by which it must have ended.
	BeforeSend func(context.Context) (deadline time.Time, err error)
}

// Inline is a finding with its place in the diff.
type Inline struct {
	finding.Finding
	// Removed says that the lines are numbered as in the old file.
	Removed bool
	// Suggestion replaces the finding's lines, whole. It may be empty.
	Suggestion scrub.Text
}

// Summary is the state of the whole pull request.
type Summary struct {
	Text scrub.Text
	// Findings are all that are open, from earlier reviews too.
	Findings []finding.Finding
	Fixed    []finding.Finding
	Refuted  []finding.Refuted
	Notices  []scrub.Text
	// Dismissed counts the findings left out because the team turned them down here.
	Dismissed int
	// Grounds are all the review's precedents and rules. Unshown counts those that it had no room for.
	Grounds     finding.Grounds
	Unshown     int
	NotReviewed []Unreviewed
	// Unread counts the changed files that have no diff, or that a linter could not check.
	Unread   int
	ModelRan bool
	// Listening is set if webhooks or sweeps bring us people's replies.
	Listening bool
	// Failure says why the review as a whole failed, if it did.
	Failure string
}

// Unreviewed is a file that was skipped, or whose review failed.
type Unreviewed struct {
	Path   string
	Reason string
	Failed bool
}

// Published is what stands on the pull request afterwards.
type Published struct {
	// Comments holds every inline comment of ours there, by fingerprint.
	Comments map[string]OwnComment
	// Posted and AlreadyPosted count the Inline that got a comment now, and that
	// had one. The rest are in the summary.
	Posted, AlreadyPosted int
	SummaryURL            string
}

// Publish posts the findings that have no comment yet, and writes
// or edits the summary. It may be called again after any failure, but never
// twice at once for one pull request: hold a lease, and renew it in BeforeSend.
func (c *Client) Publish(ctx context.Context, repo string, pub Publication) (Published, error) {
	p := &publisher{Client: c, repo: repo, Publication: pub}
	if err := p.readComments(ctx); err != nil {
		return Published{}, err
	}
	inline := slices.Clone(pub.Inline)
	slices.SortStableFunc(inline, func(a, b Inline) int { return finding.Compare(a.Finding, b.Finding) })
	seen := map[string]bool{}
	inline = slices.DeleteFunc(inline, func(f Inline) bool {
		repeat := seen[f.Fingerprint]
		seen[f.Fingerprint] = true
		return repeat
	})
	missing := len(p.unposted(inline))

	// The cap counts those already posted, or each run would add more.
	placed := slices.DeleteFunc(slices.Clone(inline), func(f Inline) bool { return f.Line <= 0 })
	perWrite := 1
	if c.Dialect().Batches {
		perWrite = MaxInline
	}
	for batch := range slices.Chunk(placed[:min(len(placed), MaxInline)], perWrite) {
		if err := p.postReview(ctx, batch); err != nil {
			return Published{}, err
		}
	}
	url, err := p.postSummary(ctx, p.summaryOf(inline))
	return Published{
		Comments: p.comments, SummaryURL: url,
		Posted: missing - len(p.unposted(inline)), AlreadyPosted: len(inline) - missing,
	}, err
}
