package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// PurgeRequest says what to delete: with neither OlderThan nor Author, all that
// is stored of the repo, and with both, what meets both.
type PurgeRequest struct {
	// Exactly one of Repo and All is set.
	Repo      string
	All       bool
	OlderThan time.Duration
	Author    string
	// DryRun counts, and queues nothing.
	DryRun bool
}

// PurgeResult counts what a purge took, or would take.
type PurgeResult struct {
	store.Purged
	DryRun bool        `json:"dry_run"`
	Repos  []string    `json:"repos"`
	Tasks  []TaskState `json:"tasks"`
	// Undo says how to let what was purged be imported again.
	Undo string `json:"undo"`
}

// With adds the counts of the request's tasks, in their order, to what the request returned.
func (r PurgeResult) With(tasks []store.Task) (PurgeResult, error) {
	r.Tasks = slice.UpdatedStates(r.Tasks, tasks)
	for _, task := range tasks {
		var part store.Purged
		if err := json.Unmarshal(task.Progress, &part); err != nil {
			return r, err
		}
		r.add(part)
	}
	return r, nil
}

func (r *PurgeResult) add(part store.Purged) {
	r.Findings += part.Findings
	r.Threads += part.Threads
	r.Replies += part.Replies
	r.Vectors += part.Vectors
	r.Reviews += part.Reviews
	r.Staged += part.Staged
	r.Deliveries += part.Deliveries
	r.CodeFiles += part.CodeFiles
	r.Jobs += part.Jobs
}

// scope never widens a request that it cannot make sense of.
func (req PurgeRequest) scope() (scope store.Scope, err error) {
	scope.Author = scrub.Valid(strings.TrimLeft(strings.TrimSpace(req.Author), "@ "))
	switch {
	case req.All == (req.Repo != ""):
		return scope, fault.New(fault.Usage, "a purge is of one repo or of all").WithHint("give either --repo REPO or --all")
	case req.Author != "" && scope.Author == "":
		return scope, fault.New(fault.Usage, "%.40q is not a login", req.Author)
	case req.OlderThan < 0:
		return scope, fault.New(fault.Usage, "an age cannot be negative").WithHint("write it like 365d")
	case req.OlderThan > 0:
		scope.Before = time.Now().Add(-req.OlderThan)
	}
	return scope, nil
}

// RequestPurge queues a purge of each repo that the request covers.
func (p *Pipeline) RequestPurge(ctx context.Context, req PurgeRequest) (PurgeResult, error) {
	result := PurgeResult{DryRun: req.DryRun, Repos: []string{}, Tasks: []TaskState{}}
	scope, err := req.scope()
	if err != nil {
		return result, err
	}
	result.Undo = "no webhook, sweep or backfill brings these back; `precedent backfill --full` would"
	if scope.Whole() {
		result.Undo = "no webhook or sweep brings these back; `precedent backfill` would import them afresh"
	}
	repos := make([]store.Repo, 1)
	if req.All {
		repos, err = p.store.Repos(ctx)
	} else {
		repos[0], err = p.store.Repo(ctx, req.Repo)
	}
	if err != nil {
		return result, err
	}
	for _, repo := range repos {
		task := TaskState{Repo: repo.Name, Status: store.Queued}
		var counts store.Purged
		err := p.inAnyEpoch(ctx, repo.Name, p.store.Write, func(tx *store.Tx) (err error) {
			if req.DryRun {
				counts, err = tx.CountPurge(ctx, scope)
			} else {
				task.ID, err = p.addTask(ctx, tx, StagePurge, scope)
			}
			return err
		})
		if err != nil {
			return result, err
		}
		result.add(counts)
		if result.Repos = append(result.Repos, repo.Name); !req.DryRun {
			result.Tasks = append(result.Tasks, task)
		}
	}
	return result, nil
}

// inAnyEpoch writes to a repo as it now is. It is for purges, the only work
// that another purge must not cancel.
func (p *Pipeline) inAnyEpoch(ctx context.Context, name string,
	write func(context.Context, store.Fence, func(*store.Tx) error) error, fn func(*store.Tx) error,
) error {
	for {
		repo, err := p.store.Repo(ctx, name)
		if err == nil {
			err = write(ctx, store.Fence{Repo: repo}, fn)
		}
		if !fault.Is(err, fault.Purged) {
			return err
		}
	}
}

// ensureRepo returns the named repo for a new request, and creates it if it is new. It first
// finishes the purges that were asked for earlier, as they would otherwise take what the request
// stores. A purge by age or author would bar that anyway, so it is left queued unless all is set.
func (p *Pipeline) ensureRepo(ctx context.Context, name string, all bool) (store.Repo, error) {
	repo, err := p.store.EnsureRepo(ctx, name)
	if err != nil {
		return repo, err
	}
	purges, err := p.store.OpenPurges(ctx, repo, all)
	if err != nil || len(purges) == 0 {
		return repo, err
	}
	for _, id := range purges {
		p.log.Info("finishing a purge that was asked for earlier", "job", fmt.Sprint("task-", id))
		if err := p.Purge(ctx, repo.Ref(id)); err != nil && !fault.Is(err, fault.Cancelled) {
			return repo, err
		}
	}
	return p.store.Repo(ctx, name)
}

// Purge deletes and reports in one transaction, so it is never seen half done.
func (p *Pipeline) Purge(ctx context.Context, ref store.Ref) error {
	task, err := p.store.Task(ctx, ref.ID)
	if err != nil || task.Status.Ended() {
		return err
	}
	// The zero scope takes everything, so a missing one must not pass for it.
	var scope *store.Scope
	if json.Unmarshal(task.Params, &scope) != nil || scope == nil {
		return fault.New(fault.Internal, "purge %d does not say what to take", task.ID)
	}
	return p.inAnyEpoch(ctx, task.Repo, p.store.WriteAlone, func(tx *store.Tx) error {
		// A second run of this job would take what was imported since the first.
		if ended, err := tx.TaskEnded(ctx, task.ID); ended || err != nil {
			return err
		}
		counts, err := memory.Purge(ctx, tx, *scope)
		if err != nil {
			return err
		}
		return errors.Join(tx.SaveTask(ctx, task.ID, struct{}{}, counts), tx.ForgetTaskParams(ctx, task.ID),
			tx.SetTaskStatus(ctx, task.ID, store.Done, nil))
	})
}

// PurgeFailed records why an attempt at a purge failed; last says that no retry follows.
func (p *Pipeline) PurgeFailed(ctx context.Context, ref store.Ref, why *fault.Error, last bool) error {
	task, err := p.store.Task(ctx, ref.ID)
	if err != nil {
		return err
	}
	return p.inAnyEpoch(ctx, task.Repo, p.store.Write, func(tx *store.Tx) error {
		if !last {
			return tx.SetTaskStatus(ctx, task.ID, store.Running, why)
		}
		return errors.Join(tx.SetTaskStatus(ctx, task.ID, store.Failed, why), tx.ForgetTaskParams(ctx, task.ID))
	})
}
