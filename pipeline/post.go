package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/store"
)

// errHeadMoved stops a post whose findings are about an older commit.
var errHeadMoved = errors.New("the pull request has a new head")

// Post is the post stage: it publishes a review if asked to, and remembers its
// findings. Their vectors are a job of their own, so no embedder can delay it.
func (p *Pipeline) Post(ctx context.Context, ref store.Ref) error {
	return p.holdReview(ctx, ref, StagePost, func(ctx context.Context, r *heldReview) (err error) {
		var known []finding.Occurrence
		if r.PR != 0 {
			if known, err = p.store.PullOccurrences(ctx, r.fence.Repo, r.PR); err != nil {
				return err
			}
		}
		var published forge.Published
		if r.Post {
			published, err = p.publish(ctx, r, known)
		}
		if errors.Is(err, errHeadMoved) {
			return p.followHead(ctx, r)
		} else if err != nil {
			return err
		}
		r.result.URL, r.result.Stats.Posted = published.SummaryURL, published.Posted
		return p.store.Write(ctx, r.fence, func(tx *store.Tx) error {
			if err := p.remember(ctx, tx, r.ID, r.occurrences(published, known)); err != nil {
				return err
			}
			// This comes last, as it takes a rule's purged wording out of what was just remembered too.
			return r.end(ctx, tx)
		})
	})
}

func (p *Pipeline) publish(ctx context.Context, r *heldReview, known []finding.Occurrence) (forge.Published, error) {
	// A later review has taken over these findings, and its summary is the newer.
	if siblings, err := p.store.Siblings(ctx, r.fence.Repo, r.Review); err != nil || siblings.Overtaken {
		return forge.Published{}, err
	}
	client, err := p.forge(r.Repo)
	if err != nil {
		return forge.Published{}, err
	}
	publication := r.result.Publication(r.PR, r.HeadSHA, known)
	publication.Summary.Listening = p.cfg.Allows(r.Repo)
	if publication.Summary.Grounds, err = p.groundsOf(ctx, r.fence.Repo, r.ID, r.result); err != nil {
		return forge.Published{}, err
	}
	publication.BeforeSend = func(ctx context.Context) (time.Time, error) {
		// The lease comes first. A worker that was paused between reading the
		// markers and here may have had a successor, whose comments it has not seen.
		deadline, err := p.store.Renew(ctx, r.fence)
		if err != nil {
			return deadline, err
		}
		pull, err := client.PullRequest(ctx, r.Repo, r.PR)
		if err == nil && pull.HeadSHA != r.HeadSHA {
			err = errHeadMoved
		}
		return deadline, err
	}
	published, err := client.Publish(ctx, r.Repo, publication)
	if err != nil {
		return published, err
	}
	site, _ := p.cfg.ForgeOf(r.Repo)
	state, description := publication.Summary.Verdict(site.Blocks)
	err = p.setStatus(ctx, r, forge.Status{State: state, Description: description, URL: published.SummaryURL})
	if forge.Refused(err) {
		// No retry would mend this, and the findings that were posted must still be remembered.
		why := fault.From(err)
		r.result.Notices = append(r.result.Notices, scrub.Clean("The commit status was not set: "+why.Message+"; "+why.Hint))
		p.log.Warn("commit status not set", "repo", r.Repo, "pr", r.PR, "code", why.Code, "hint", why.Hint)
		return published, nil
	}
	return published, err
}

// ownAuthor is the author of a finding that has no comment of its own.
const ownAuthor = "precedent"

// occurrences returns the findings that this pull request's memory lacks. One
// with an inline comment takes that comment's id, so that replies find it.
func (r *heldReview) occurrences(published forge.Published, known []finding.Occurrence) (fresh []finding.Occurrence) {
	if r.Post && published.SummaryURL == "" {
		return nil // overtaken: the review that posts them remembers them
	}
	for _, f := range r.result.Findings {
		o := finding.Occurrence{
			Finding: f.Finding, SourceID: fmt.Sprintf("review-%d-%s", r.ID, f.Fingerprint), PR: r.PR,
			URL: published.SummaryURL, Author: ownAuthor, CreatedAt: time.Now(), Outcome: finding.Unknown,
		}
		comment, inline := published.Comments[f.Fingerprint]
		if inline {
			o.SourceID, o.URL, o.Author = comment.ID, comment.URL, comment.Author
		}
		if !slices.ContainsFunc(known, func(k finding.Occurrence) bool {
			return k.Fingerprint == f.Fingerprint && (!inline || k.SourceID == o.SourceID)
		}) {
			fresh = append(fresh, o)
		}
	}
	return fresh
}

func (p *Pipeline) remember(ctx context.Context, tx *store.Tx, reviewID int64, occurrences []finding.Occurrence) error {
	occurrences, err := tx.WithoutForgotten(ctx, occurrences)
	if err != nil || len(occurrences) == 0 {
		return err
	}
	put, err := tx.PutOccurrences(ctx, occurrences)
	if err != nil {
		return err
	}
	return p.requestVectors(ctx, tx, reviewID, put.FindingIDs)
}
