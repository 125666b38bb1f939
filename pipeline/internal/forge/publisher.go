package forge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/internal/fault"
	"precedent/internal/retry"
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
	err := p.write(ctx, func(ctx context.Context) error {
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
	err = p.write(ctx, func(ctx context.Context) (err error) {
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

// settleChecks is how often to look for a write that has not shown yet.
const settleChecks = 3

// write sends once, and then reads back until stored reports that the write shows.
//
// A forge can answer 502 and store the write all the same, even some seconds
// later. So a failure whose outcome is unknown is returned, for the job to
// retry, only when the write has had time to show and has not.
func (p *publisher) write(ctx context.Context, send func(context.Context) error, stored func() (bool, error)) error {
	if err := p.writes.wait(ctx); err != nil {
		return err
	}
	bounded := ctx
	if p.BeforeSend != nil {
		deadline, err := p.BeforeSend(ctx)
		if err != nil {
			return err
		}
		// Cancelling ctx does not cancel a send. If a stopping worker hung up, the forge
		// could still be storing the write when the next worker looked for its markers.
		var cancel context.CancelFunc
		bounded, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
	}
	sent := send(bounded)
	if late := bounded.Err(); late != nil && errors.Is(sent, late) {
		sent = fault.New(fault.ForgeUnavailable, "a write on pull request %d of %s got no answer in time", p.PR, p.repo).
			WithHint("check the network and the forge's address").Transient()
	}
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
		if err := retry.Sleep(ctx, p.Patience<<check); err != nil {
			return err
		}
	}
}

// pacer spaces writes, as forges ask of every integration.
type pacer struct {
	interval time.Duration

	mu   sync.Mutex
	next time.Time
}

func (p *pacer) wait(ctx context.Context) error {
	p.mu.Lock()
	pause := max(time.Until(p.next), 0)
	p.next = time.Now().Add(pause + p.interval)
	p.mu.Unlock()
	return retry.Sleep(ctx, pause)
}
