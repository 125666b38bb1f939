package pipeline

import (
	"context"
	"errors"

	"precedent/internal/fault"
	"precedent/pipeline/internal/backfill"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

type (
	// BackfillRequest asks for a repo's history from its forge, or for a file's.
	BackfillRequest = backfill.Request
	// Backfill is what a backfill has done so far.
	Backfill = backfill.Result
	// Problem is a row that was skipped.
	Problem = backfill.Problem
	// BackfillEstimate is what a backfill would do.
	BackfillEstimate = backfill.Estimate
)

func (p *Pipeline) importer() *backfill.Importer {
	return &backfill.Importer{
		Config: p.cfg, Store: p.store, Models: p.models, Vectors: p.vectors, Book: p.book(),
		Forge: p.forge,
		Repo:  func(ctx context.Context, name string) (store.Repo, error) { return p.ensureRepo(ctx, name, true) },
	}
}

// RequestBackfill queues a backfill. A file is read to its end first, and
// gives a task for each repo in it.
func (p *Pipeline) RequestBackfill(ctx context.Context, req BackfillRequest) (Backfill, error) {
	if req.From != nil {
		return p.importer().Stage(ctx, req, p.addBackfill)
	}
	result := backfill.NewResult()
	repo, err := p.ensureRepo(ctx, req.Repo, true)
	if err != nil {
		return result, err
	}
	task, err := p.addBackfill(ctx, repo, backfill.Params{Full: req.Full})
	if err == nil {
		result.Tasks = []TaskState{task}
	}
	return result, err
}

func (p *Pipeline) addBackfill(ctx context.Context, repo store.Repo, params backfill.Params) (TaskState, error) {
	task := TaskState{Repo: repo.Name, Status: store.Queued}
	err := p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) (err error) {
		// Lifted now, so that a purge which is asked for later holds.
		if err := tx.LiftBars(ctx, params.Full); err != nil {
			return err
		}
		if params == (backfill.Params{}) {
			if task.ID, err = p.resumeBackfill(ctx, tx); task.ID != 0 || err != nil {
				return err
			}
		}
		if task.ID, err = p.addTask(ctx, tx, StageBackfill, params); err != nil || params.Import == 0 {
			return err
		}
		return tx.HandOverImport(ctx, params.Import, task.ID)
	})
	return task, err
}

// resumeBackfill wakes the repo's work that waits out a rate limit, and returns
// the backfill among it, or 0. A new one would spend the limit on the same
// pages again, and whoever asks may have set a token since.
func (p *Pipeline) resumeBackfill(ctx context.Context, tx *store.Tx) (id int64, err error) {
	woken, err := tx.WakeTasks(ctx, fault.ForgeRateLimited)
	if err != nil {
		return 0, err
	}
	for _, task := range woken {
		if err := p.enqueue(ctx, tx, Stage(task.Kind), task.ID); err != nil {
			return 0, err
		}
		if task.Kind == string(StageBackfill) {
			id = task.ID
		}
	}
	return id, nil
}

// BackfillSlice imports history, and then embeds the findings that lack a vector. Learning follows.
func (p *Pipeline) BackfillSlice(ctx context.Context, s Slice) (done bool, err error) {
	if done, err = p.importer().RunSlice(ctx, slice.Slice(s)); !done || err != nil {
		return done, err
	}
	return true, errors.Join(p.applyRetention(ctx, s.Fence.Repo.ID), p.learnNext(ctx, s.Fence, 0))
}

// EstimateBackfill reads what the backfill would read. It stores nothing, and
// sends nothing to a provider.
func (p *Pipeline) EstimateBackfill(ctx context.Context, req BackfillRequest) (BackfillEstimate, error) {
	return p.importer().Estimate(ctx, req)
}
