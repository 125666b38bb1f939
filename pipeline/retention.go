package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"precedent/internal/config"
	"precedent/store"
)

// RequestDuePurges queues the purges that retention rules call for, and clears
// away abandoned imports. Any number of workers may call it at any time.
func (p *Pipeline) RequestDuePurges(ctx context.Context) error {
	if err := p.store.DiscardImports(ctx, nil); err != nil || len(p.cfg.Retention) == 0 {
		return err
	}
	former, err := p.store.FormerNames(ctx)
	if err != nil {
		return err
	}
	repos, err := p.store.Repos(ctx)
	for _, repo := range repos {
		for _, rule := range p.cfg.Retention {
			if rule.Covers(repo.Name) || slices.ContainsFunc(former[repo.ID], rule.Covers) {
				err = errors.Join(err, p.requestDuePurge(ctx, repo, rule))
			}
		}
	}
	return err
}

func (p *Pipeline) requestDuePurge(ctx context.Context, repo store.Repo, rule config.Retention) error {
	return p.inAnyEpoch(ctx, repo.Name, p.store.Write, func(tx *store.Tx) error {
		// Named by its age, so that a rule which is made stricter runs at once.
		due, err := tx.ClaimDue(ctx, fmt.Sprintf("retention:%s", rule.OlderThan.Duration), rule.Period())
		if due && err == nil {
			_, err = p.addTask(ctx, tx, StagePurge, store.Scope{Before: time.Now().Add(-rule.OlderThan.Duration)})
		}
		return err
	})
}
