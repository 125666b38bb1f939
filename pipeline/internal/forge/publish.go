package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// maxInline keeps a review readable, and small enough for GitHub to take in time.
const maxInline = 25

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
	// Dismissed counts the findings left out because the team turned them down here.
	Dismissed   int
	Precedents  []finding.Precedent
	NotReviewed []Unreviewed
	ModelRan    bool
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
	Comments map[string]Comment
	// Posted and AlreadyPosted count the Inline that got a comment now, and that
	// had one. The rest are in the summary.
	Posted, AlreadyPosted int
	SummaryURL            string
}

// Comment is an inline comment of ours.
type Comment struct {
	SourceID string
	URL      string
	Author   string
}

// Publish posts the findings that have no comment yet as one review, and writes
// or edits the summary. It may be called again after any failure, but never
// twice at once for one pull request: hold a lease, and renew it in BeforeSend.
func (c *Client) Publish(ctx context.Context, repo string, pub Publication) (Published, error) {
	p := &publisher{Client: c, repo: repo, Publication: pub}
	if err := p.readComments(ctx); err != nil {
		return Published{}, err
	}
	inline := slices.Clone(pub.Inline)
	slices.SortStableFunc(inline, func(a, b Inline) int { return bySeverity(a.Finding, b.Finding) })
	seen := map[string]bool{}
	inline = slices.DeleteFunc(inline, func(f Inline) bool {
		repeat := seen[f.Fingerprint]
		seen[f.Fingerprint] = true
		return repeat
	})
	missing := len(p.unposted(inline))

	// The cap counts those already posted, or each run would add more.
	placed := slices.DeleteFunc(slices.Clone(inline), func(f Inline) bool { return f.Line <= 0 })
	if err := p.postReview(ctx, placed[:min(len(placed), maxInline)]); err != nil {
		return Published{}, err
	}
	url, err := p.postSummary(ctx, p.summaryOf(inline))
	return Published{
		Comments: p.comments, SummaryURL: url,
		Posted: missing - len(p.unposted(inline)), AlreadyPosted: len(inline) - missing,
	}, err
}

// bySeverity is a total order, so that every run picks the same findings.
func bySeverity(a, b finding.Finding) int {
	return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Fingerprint, b.Fingerprint))
}

// publisher is one call of Publish.
type publisher struct {
	*Client
	Publication
	repo     string
	comments map[string]Comment
}

func (p *publisher) readComments(ctx context.Context) error {
	me, err := p.whoAmI(ctx, p.repo)
	if err != nil {
		return err
	}
	all, err := p.pullComments(ctx, p.repo, p.PR)
	if err != nil {
		return err
	}
	p.comments = map[string]Comment{}
	for _, comment := range slices.Backward(all) { // so that the earliest stays
		fingerprint := markedFingerprint(comment.GetBody())
		if fingerprint != "" && comment.GetInReplyTo() == 0 && me.wrote(comment.GetUser(), comment.GetAuthorAssociation()) {
			p.comments[fingerprint] = Comment{
				SourceID: strconv.FormatInt(comment.GetID(), 10),
				URL:      scrub.Valid(comment.GetHTMLURL()),
				Author:   scrub.Valid(comment.GetUser().GetLogin()),
			}
		}
	}
	return nil
}

func (p *publisher) unposted(findings []Inline) []Inline {
	return slices.DeleteFunc(slices.Clone(findings), func(f Inline) bool {
		_, posted := p.comments[f.Fingerprint]
		return posted
	})
}

// postReview comments on as many of the findings as GitHub will take.
func (p *publisher) postReview(ctx context.Context, findings []Inline) error {
	if findings = p.unposted(findings); len(findings) == 0 {
		return nil
	}
	review := &github.PullRequestReviewRequest{
		CommitID: &p.HeadSHA, Event: new("COMMENT"),
		Body: new(fmt.Sprintf("precedent has %s on this commit.", count(len(findings), "comment"))),
	}
	for _, f := range findings {
		review.Comments = append(review.Comments, draft(f))
	}
	err := p.write(ctx, "a review", func(ctx context.Context, api repoAPI) error {
		created, _, err := api.PullRequests.CreateReview(ctx, api.owner, api.name, p.PR, review)
		p.wroteAs(created.GetUser())
		return err
	}, func() (bool, error) {
		err := p.readComments(ctx)
		return len(p.unposted(findings)) == 0, err
	})
	if !fault.Is(err, fault.ForgeRejected) || statusOf(err) != http.StatusUnprocessableEntity {
		return err
	}
	// GitHub refuses a whole review for one bad anchor, and does not say which.
	// Halving finds it; whatever is refused goes in the summary.
	if len(findings) == 1 || says(err, "pending review") || says(err, "commit") {
		return nil
	}
	half := len(findings) / 2
	if err := p.postReview(ctx, findings[:half]); err != nil {
		return err
	}
	return p.postReview(ctx, findings[half:])
}

func draft(f Inline) *github.DraftReviewComment {
	side := "RIGHT"
	if f.Removed {
		side = "LEFT"
	}
	comment := &github.DraftReviewComment{Path: &f.File, Body: new(inlineBody(f)), Side: &side, Line: new(max(f.Line, f.EndLine))}
	if f.EndLine > f.Line {
		comment.StartLine, comment.StartSide = &f.Line, &side
	}
	return comment
}

// summaryOf words the summary, in which no finding without a comment may be missing.
func (p *publisher) summaryOf(inline []Inline) string {
	summary := p.Summary
	summary.Findings = slices.Clone(summary.Findings)
	listed := map[string]bool{}
	for _, f := range summary.Findings {
		listed[f.Fingerprint] = true
	}
	for _, f := range inline {
		if !listed[f.Fingerprint] {
			summary.Findings = append(summary.Findings, f.Finding)
		}
	}
	return summaryBody(p.HeadSHA, summary, p.comments)
}

func (p *publisher) postSummary(ctx context.Context, body string) (url string, err error) {
	current, err := p.readSummary(ctx)
	if err != nil || current.GetBody() == body {
		return scrub.Valid(current.GetHTMLURL()), err
	}
	var written *github.IssueComment
	request := github.IssueCommentRequest{Body: body}
	err = p.write(ctx, "the summary", func(ctx context.Context, api repoAPI) (err error) {
		if current == nil {
			written, _, err = api.Issues.CreateComment(ctx, api.owner, api.name, p.PR, request)
		} else {
			written, _, err = api.Issues.UpdateComment(ctx, api.owner, api.name, current.GetID(), request)
		}
		p.wroteAs(written.GetUser())
		return err
	}, func() (_ bool, err error) {
		if written == nil {
			written, err = p.readSummary(ctx)
		}
		if written.GetBody() != body {
			written = nil
		}
		return written != nil, err
	})
	if current != nil && fault.Is(err, fault.ForgeNotFound) {
		err = fault.From(err).Transient() // it was deleted just now; the next attempt writes another
	}
	return scrub.Valid(written.GetHTMLURL()), err
}

// readSummary returns our summary, or nil.
func (p *publisher) readSummary(ctx context.Context) (summary *github.IssueComment, err error) {
	me, err := p.whoAmI(ctx, p.repo)
	if err != nil {
		return nil, err
	}
	err = p.call(ctx, p.repo, fmt.Sprintf("the comments on pull request %d", p.PR), func(api repoAPI) error {
		all, err := everyPage(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
			return api.Issues.ListComments(ctx, api.owner, api.name, p.PR, &github.IssueListCommentsOptions{ListOptions: page})
		})
		if i := slices.IndexFunc(all, func(comment *github.IssueComment) bool {
			return strings.HasPrefix(comment.GetBody(), summaryMarker) && me.wrote(comment.GetUser(), comment.GetAuthorAssociation())
		}); i >= 0 {
			summary = all[i]
		}
		return err
	})
	return summary, err
}

// settleChecks is how often to look for a write that has not shown yet.
const settleChecks = 3

// write sends once, and then reads back until stored reports that the write shows.
//
// GitHub can answer 502 and store the write all the same, even some seconds
// later. So a failure whose outcome is unknown is returned, for the job to
// retry, only when the write has had time to show and has not.
func (p *publisher) write(ctx context.Context, what string, send func(context.Context, repoAPI) error, stored func() (bool, error)) error {
	if err := p.writes.wait(ctx); err != nil {
		return err
	}
	bounded := ctx
	if p.BeforeSend != nil {
		deadline, err := p.BeforeSend(ctx)
		if err != nil {
			return err
		}
		var cancel context.CancelFunc
		bounded, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	sent := p.call(ctx, p.repo, fmt.Sprintf("%s on pull request %d", what, p.PR), func(api repoAPI) error { return send(bounded, api) })
	if sent != nil && !fault.Is(sent, fault.ForgeUnavailable) {
		return sent
	}
	for check := 0; ; check++ {
		if ok, err := stored(); ok || err != nil {
			return err
		}
		if check == settleChecks {
			return sent
		}
		if err := sleep(ctx, p.options.WriteInterval<<check); err != nil {
			return err
		}
	}
}
