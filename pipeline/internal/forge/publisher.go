package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/pipeline/internal/diff"
)

// publisher is one call of Publish.
type publisher struct {
	*Client
	Publication
	repo     string
	comments map[string]OwnComment
	files    []diff.File // read only once the forge has refused an anchor
}

func (p *publisher) readComments(ctx context.Context) error {
	own, err := p.OwnInline(ctx, p.repo, p.PR)
	if err != nil {
		return err
	}
	p.comments = map[string]OwnComment{}
	for _, comment := range slices.Backward(own) { // so that the earliest stays
		if fingerprint := markedFingerprint(comment.Body); fingerprint != "" && comment.ThreadID == comment.ID {
			p.comments[fingerprint] = comment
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

// postReview comments on as many of the findings as the forge will take.
func (p *publisher) postReview(ctx context.Context, findings []Inline) error {
	if findings = p.unposted(findings); len(findings) == 0 {
		return nil
	}
	review := Review{HeadSHA: p.HeadSHA, Body: fmt.Sprintf("precedent has %s on this commit.", count(len(findings), "comment"))}
	for _, f := range findings {
		review.Drafts = append(review.Drafts, Draft{f, p.Dialect().defused(inlineBody(f, p.Summary.Grounds, p.Dialect()))})
	}
	err := p.write(ctx, p.BeforeSend, func(ctx context.Context) error {
		return p.PostInline(ctx, p.repo, p.PR, review)
	}, func() (bool, error) {
		err := p.readComments(ctx)
		return len(p.unposted(findings)) == 0, err
	})
	badAnchor := errors.Is(err, ErrBadAnchor)
	if errors.Is(err, ErrNoInline) || badAnchor && len(findings) == 1 {
		return nil // whatever gets no comment goes in the summary
	}
	if !badAnchor {
		return err
	}
	// One bad anchor fails the whole review, and the forge does not say which.
	if valid := p.inDiff(ctx, findings); len(valid) < len(findings) {
		return p.postReview(ctx, valid)
	}
	half := len(findings) / 2
	if err := p.postReview(ctx, findings[:half]); err != nil {
		return err
	}
	return p.postReview(ctx, findings[half:])
}

// inDiff keeps the findings whose lines are in the forge's diff as it is now,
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
	return slices.DeleteFunc(slices.Clone(findings), func(f Inline) bool { return !f.In(p.files) })
}

// In reports whether one hunk of the diff has all the finding's lines.
func (f Inline) In(files []diff.File) bool {
	return slices.ContainsFunc(files, func(file diff.File) bool {
		return file.Path == f.File && slices.ContainsFunc(file.Hunks, f.within)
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
	return p.Dialect().defused(summaryBody(p.HeadSHA, summary, p.comments))
}

func (p *publisher) postSummary(ctx context.Context, body string) (url string, err error) {
	current, err := p.readSummary(ctx)
	if err != nil || current.Body == body {
		return current.URL, err
	}
	var written OwnComment
	err = p.write(ctx, p.BeforeSend, func(ctx context.Context) (err error) {
		written, err = p.PostSummary(ctx, p.repo, p.PR, current.ID, body)
		return err
	}, func() (bool, error) {
		if written.ID != "" {
			return true, nil
		}
		shown, err := p.readSummary(ctx)
		if shown.Body == body {
			written = shown
		}
		return written.ID != "", err
	})
	if current.ID != "" && fault.Is(err, fault.ForgeNotFound) {
		err = fault.From(err).Transient() // it was deleted just now; the next attempt writes another
	}
	return written.URL, err
}

// readSummary returns our summary, which has no ID if there is none.
func (p *publisher) readSummary(ctx context.Context) (OwnComment, error) {
	own, err := p.OwnConversation(ctx, p.repo, p.PR)
	for _, comment := range own {
		if strings.HasPrefix(comment.Body, summaryMarker) {
			return comment, err
		}
	}
	return OwnComment{}, err
}
