package pipeline

import (
	"context"
	"encoding/json"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/slice"
	"precedent/pipeline/internal/vectors"
	"precedent/store"
)

// Reembedding is the move of one or more repos to the configured embedding model.
type Reembedding struct {
	// Space is the key of the configured model.
	Space string        `json:"space"`
	Dim   int           `json:"dim"`
	Repos []ReembedRepo `json:"repos"`
	// Estimate is set by a dry run only.
	Estimate *ReembedEstimate `json:"estimate"`
}

// ReembedRepo is a repo that has vectors to move, and how far it has come.
type ReembedRepo struct {
	Repo   string       `json:"repo"`
	TaskID int64        `json:"task_id"`
	Status store.Status `json:"status"`
	ReembedProgress
	// CodeTaskID is the task that follows for the vectors of code search, or 0.
	CodeTaskID int64        `json:"code_task_id"`
	Error      *fault.Error `json:"error"`
}

// ReembedProgress is what a re-embedding's task has done.
type ReembedProgress = vectors.MoveProgress

// ReembedEstimate is what a re-embedding would send.
type ReembedEstimate struct {
	Findings int     `json:"findings"`
	Tokens   int64   `json:"tokens"`
	USD      float64 `json:"usd"`
	// CodeVectors would be made again too. Tokens and USD leave them out.
	CodeVectors int `json:"code_vectors"`
}

// Update takes the state of the repo's task.
func (r *ReembedRepo) Update(task store.Task) error {
	var cursor vectors.MoveCursor
	err := slice.Slice{Task: task}.Resume(&vectors.MoveParams{}, &cursor, &r.ReembedProgress)
	r.Status, r.Error, r.CodeTaskID = task.Status, task.Error, cursor.CodeTaskID
	return err
}

// RequestReembed starts, or takes up again, the move of a repo to the configured
// model; "" means every repo. Nothing changes unless each one is admitted.
func (p *Pipeline) RequestReembed(ctx context.Context, name string) (Reembedding, error) {
	result, repos, err := p.planReembed(ctx, name)
	if err != nil {
		return result, err
	}
	for _, repo := range repos {
		if !p.cfg.Embedding.Local() {
			if _, err := p.models.Admitted(ctx, repo); err != nil {
				return result, err
			}
		}
	}
	if err := p.store.RecordSpace(ctx, p.models.ConfiguredSpace(), true); err != nil {
		return result, err
	}
	for _, repo := range repos {
		id, err := p.startMove(ctx, repo, result.Space)
		if err != nil {
			return result, err
		}
		result.Repos = append(result.Repos, ReembedRepo{Repo: repo.Name, TaskID: id, Status: store.Queued})
	}
	return result, nil
}

// ReembedSlice runs one slice of a repo's move.
func (p *Pipeline) ReembedSlice(ctx context.Context, s Slice) (done bool, err error) {
	return p.vectors.Move(ctx, slice.Slice(s), vectors.CodeIndex{Outside: p.codeVectorsToMove, Request: p.addCodeVectors})
}

// planReembed returns the repos that have something to move.
func (p *Pipeline) planReembed(ctx context.Context, name string) (Reembedding, []store.Repo, error) {
	space := p.models.ConfiguredSpace()
	result := Reembedding{Space: space.Key, Dim: space.Dim, Repos: []ReembedRepo{}}
	if !p.cfg.Embedding.Enabled {
		return result, nil, models.ErrEmbeddingOff()
	}
	repos, err := p.store.ReposOutside(ctx, space.Key, p.index.VectorsOn())
	if err != nil || name == "" {
		return result, repos, err
	}
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return result, nil, err
	}
	stored, err := p.store.Spaces(ctx, repo)
	chosen := slices.DeleteFunc(slices.Clone(repos), func(r store.Repo) bool { return r.ID != repo.ID })
	if err == nil && stored.Dim != 0 && stored.Dim != space.Dim && len(chosen) < len(repos) {
		err = fault.New(fault.StoreDimMismatch, "a database has one dimension, so %s cannot go from %d to %d alone", repo.Name, stored.Dim, space.Dim).
			WithHint("leave out --repo, to move every repo")
	}
	return result, chosen, err
}

// startMove joins a task that is on its way to the target, and has it try again
// now if it is paused or failing.
func (p *Pipeline) startMove(ctx context.Context, repo store.Repo, target string) (id int64, err error) {
	tasks, err := p.store.LatestTasks(ctx, repo)
	if err != nil {
		return 0, err
	}
	var last store.Task
	for _, task := range tasks {
		if task.Kind == string(StageReembed) {
			last = task
		}
	}
	var params vectors.MoveParams
	open := json.Unmarshal(last.Params, &params) == nil && params.Target == target && !last.Status.Ended()
	if open && last.Error == nil {
		return last.ID, nil
	}
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		if open {
			// The task's old job stays asleep. If both run, the lease lets only one work.
			id = last.ID
			if err := tx.SetTaskStatus(ctx, id, store.Running, nil); err != nil {
				return err
			}
			return p.enqueue(ctx, tx, StageReembed, id)
		}
		if err := tx.StartMove(ctx, target); err != nil {
			return err
		}
		id, err = p.addTask(ctx, tx, StageReembed, vectors.MoveParams{Target: target})
		return err
	})
	return id, err
}

// EstimateReembed is RequestReembed's dry run. It sends and changes nothing, so
// it needs no admission.
func (p *Pipeline) EstimateReembed(ctx context.Context, name string) (Reembedding, error) {
	result, repos, err := p.planReembed(ctx, name)
	if err != nil {
		return result, err
	}
	result.Estimate = &ReembedEstimate{}
	for _, repo := range repos {
		result.Repos = append(result.Repos, ReembedRepo{Repo: repo.Name})
		findings, tokens, usd, err := p.vectors.EstimateMove(ctx, repo, result.Space)
		if err != nil {
			return result, err
		}
		code, err := p.codeVectorsToMove(ctx, repo, result.Space)
		if err != nil {
			return result, err
		}
		result.Estimate.Findings += findings
		result.Estimate.Tokens += tokens
		result.Estimate.USD += usd
		result.Estimate.CodeVectors += code
	}
	return result, nil
}

func (p *Pipeline) codeVectorsToMove(ctx context.Context, repo store.Repo, target string) (int, error) {
	if !p.index.VectorsOn() {
		return 0, nil
	}
	return p.store.CodeVectorsOutside(ctx, repo, target)
}
