package forge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

// publisher is one call of Publish.
type publisher struct {
	*Client
	Publication
	repo     string
	comments map[string]Comment
	files    []diff.File // read only once GitHub has refused an anchor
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
	// Whatever gets no comment goes in the summary.
	if len(findings) == 1 || says(err, "pending review") || says(err, "commit") {
		return nil
	}
	if valid := p.inDiff(ctx, findings); len(valid) < len(findings) {
		return p.postReview(ctx, valid)
	}
	half := len(findings) / 2
	if err := p.postReview(ctx, findings[:half]); err != nil {
		return err
	}
	return p.postReview(ctx, findings[half:])
}

// inDiff keeps the findings whose lines are in GitHub's diff as it is now,
// which changes with the base branch too. If it cannot tell, it keeps them all.
func (p *publisher) inDiff(ctx context.Context, findings []Inline) []Inline {
	if p.files == nil {
		raw, _, err := p.Diff(ctx, p.repo, PullRequest{Number: p.PR})
		if err != nil {
			return findings
		}
		if p.files, err = diff.Parse(bytes.NewReader(raw)); err != nil {
			return findings
		}
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f Inline) bool {
		return !slices.ContainsFunc(p.files, func(file diff.File) bool {
			return file.Path == f.File && slices.ContainsFunc(file.Hunks, f.within)
		})
	})
}

func (f Inline) within(hunk diff.Hunk) bool {
	has := func(number int) bool {
		return slices.ContainsFunc(hunk.Lines, func(line diff.Line) bool {
			return f.Removed && line.Old == number || !f.Removed && line.New == number
		})
	}
	return has(f.Line) && has(max(f.Line, f.EndLine))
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
	}, func() (bool, error) {
		if written != nil {
			return true, nil
		}
		shown, err := p.readSummary(ctx)
		if shown.GetBody() == body {
			written = shown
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
		// A send is seen through. If a stopping worker hung up, GitHub could still
		// be storing it when the next worker looked for its markers.
		var cancel context.CancelFunc
		bounded, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
	}
	sent := p.call(ctx, p.repo, fmt.Sprintf("%s on pull request %d", what, p.PR), func(api repoAPI) error { return send(bounded, api) })
	if sent != nil && !fault.Is(sent, fault.ForgeUnavailable) {
		return sent
	}
	for check := 0; ; check++ {
		ok, err := stored()
		if ok || err != nil && !fault.Is(err, fault.ForgeUnavailable) {
			return err
		}
		if check == settleChecks {
			return cmp.Or(sent, err)
		}
		if err := sleep(ctx, p.options.WriteInterval<<check); err != nil {
			return err
		}
	}
}
