package pipeline

import (
	"context"
	"time"

	"precedent/pipeline/internal/forge"
)

// setStatus sets the commit status of a posting review, if its forge's settings
// ask for one. It leaves alone a status that a later review has set.
func (p *Pipeline) setStatus(ctx context.Context, r *heldReview, status forge.Status) error {
	if f, _ := p.cfg.ForgeOf(r.Repo); !f.CommitStatus || !r.Post || r.HeadSHA == "" {
		return nil
	}
	if siblings, err := p.store.Siblings(ctx, r.fence.Repo, r.Review); err != nil || siblings.Overtaken {
		return err
	}
	client, err := p.forge(r.Repo)
	if err != nil {
		return err
	}
	status.PR, status.SHA = r.PR, r.HeadSHA
	return client.Mark(ctx, r.Repo, status, func(ctx context.Context) (time.Time, error) { return p.store.Renew(ctx, r.fence) })
}

// noteStatus sets a status that is not green. It can do without, as a missing status passes no check either.
func (p *Pipeline) noteStatus(ctx context.Context, r *heldReview, state forge.State, description string) {
	if err := p.setStatus(ctx, r, forge.Status{State: state, Description: description}); err != nil {
		p.log.Debug("commit status not set", "review", r.ID, "state", state)
	}
}
