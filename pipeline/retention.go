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
	return errors.Join(p.store.DiscardImports(ctx, nil), p.applyRetention(ctx, 0))
}

// applyRetention queues the purges that are due in one repo, or in all if repoID is 0. A backfill
// and an index end with it, so that the rules also hold where no worker keeps running.
func (p *Pipeline) applyRetention(ctx context.Context, repoID int64) error {
	if len(p.cfg.Retention) == 0 {
		return nil
	}
	former, errs := p.store.FormerNames(ctx)
	if errs != nil {
		return errs
	}
	for _, rule := range p.cfg.Retention {
		// Asking first costs no write.
		due, err := p.store.ReposDue(ctx, scheduleOf(rule), rule.Period())
		errs = errors.Join(errs, err)
		for _, repo := range due {
			covered := rule.Covers(repo.Name) || slices.ContainsFunc(former[repo.ID], rule.Covers)
			if covered && (repoID == 0 || repoID == repo.ID) {
				errs = errors.Join(errs, p.requestDuePurge(ctx, repo, rule))
			}
		}
	}
	return errs
}

// scheduleOf names a rule by its age, so that a rule which is made stricter runs at once.
func scheduleOf(rule config.Retention) string {
	return fmt.Sprintf("retention:%s", rule.OlderThan.Duration)
}

func (p *Pipeline) requestDuePurge(ctx context.Context, repo store.Repo, rule config.Retention) error {
	return p.inAnyEpoch(ctx, repo.Name, p.store.Write, func(tx *store.Tx) error {
		due, err := tx.ClaimDue(ctx, scheduleOf(rule), rule.Period())
		if due && err == nil {
			_, err = p.addTask(ctx, tx, StagePurge, store.Scope{Before: time.Now().Add(-rule.OlderThan.Duration)})
		}
		return err
	})
}
