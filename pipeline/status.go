package pipeline

import (
	"cmp"
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

// Status is the state of the whole installation. Settings, such as the
// ceilings, are this process's.
type Status struct {
	Embedding EmbeddingStatus    `json:"embedding"`
	Repos     []RepoStatus       `json:"repos"`
	Queues    []store.QueueLoad  `json:"queues"`
	Workers   []store.LiveWorker `json:"workers"`
	// PausedQueues take no jobs until someone resumes them.
	PausedQueues []string `json:"paused_queues"`
	// Spend has a row for each purpose, for today in UTC.
	Spend     []SpendStatus   `json:"spend"`
	Admission AdmissionStatus `json:"admission"`
}

// EmbeddingStatus is the configured model.
type EmbeddingStatus struct {
	Enabled bool   `json:"enabled"`
	Space   string `json:"space"`
	Dim     int    `json:"dim"`
}

// RepoStatus is what a repo holds, and the work on it.
type RepoStatus struct {
	Name string `json:"name"`
	// Space is the key of the model that serves recall, and Vectors its count.
	Space   string `json:"space"`
	Vectors int64  `json:"vectors"`
	// MovingTo is the space that an unfinished re-embedding is filling, or "".
	MovingTo string `json:"moving_to"`
	store.RepoCounts
	Leases []store.Lease `json:"leases"`
	// Tasks holds the open ones, and the newest of each kind.
	Tasks []store.Task `json:"tasks"`
	// LastError is the newest failure or pause that no later work has made good.
	LastError *fault.Error `json:"last_error"`
}

// SpendStatus is today's spending on one purpose. A ceiling of 0 is none.
type SpendStatus struct {
	Purpose string `json:"purpose"`
	Calls   int64  `json:"calls"`
	store.Cost
	// Uncertain is part of the Cost, and counts towards the ceilings.
	Uncertain    store.Uncertain `json:"uncertain"`
	MaxUSD       float64         `json:"max_usd"`
	MaxUSDOfRepo float64         `json:"max_usd_per_repo"`
}

// Status reads the state of every repo, queue and worker. It calls no provider.
func (p *Pipeline) Status(ctx context.Context) (Status, error) {
	space := p.models.ConfiguredSpace()
	status := Status{
		Embedding: EmbeddingStatus{Enabled: p.cfg.Embedding.Enabled, Space: space.Key, Dim: space.Dim},
		Admission: p.admissionStatus(ctx),
	}
	repos, err := p.store.ReposInUse(ctx)
	if err != nil {
		return Status{}, err
	}
	status.Repos = make([]RepoStatus, len(repos))
	for i, repo := range repos {
		if status.Repos[i], err = p.repoStatus(ctx, repo); err != nil {
			return Status{}, err
		}
	}
	if status.Queues, err = p.store.QueueLoads(ctx); err != nil {
		return Status{}, err
	}
	if status.Workers, err = p.store.LiveWorkers(ctx); err != nil {
		return Status{}, err
	}
	if status.PausedQueues, err = p.store.PausedQueues(ctx); err != nil {
		return Status{}, err
	}
	status.Spend, err = p.spendToday(ctx)
	return status, err
}

func (p *Pipeline) repoStatus(ctx context.Context, repo store.Repo) (status RepoStatus, err error) {
	status.Name = repo.Name
	if status.RepoCounts, err = p.store.RepoCounts(ctx, repo); err != nil {
		return status, err
	}
	if status.Leases, err = p.store.Leases(ctx, repo); err != nil {
		return status, err
	}
	if status.Tasks, err = p.store.LatestTasks(ctx, repo); err != nil {
		return status, err
	}
	stored, err := p.store.Spaces(ctx, repo)
	if err != nil {
		return status, err
	}
	space, mismatch := p.models.ChooseSpace(repo, stored, models.Recall)
	status.Space, status.Vectors = space.Key, status.VectorsBySpace[space.Key]
	if stored.Move != nil && !stored.Move.Finished {
		status.MovingTo = stored.Move.Target
	}
	if !p.cfg.Embedding.Enabled || status.Findings == 0 {
		mismatch = nil
	}
	status.LastError = cmp.Or(fault.From(mismatch), lastTaskError(status.Tasks), status.WriteError, status.ReviewError)
	return status, nil
}

func lastTaskError(tasks []store.Task) *fault.Error {
	var last store.Task
	for _, task := range tasks {
		overtaken := slices.ContainsFunc(tasks, func(t store.Task) bool { return t.Kind == task.Kind && t.ID > task.ID && t.Status == store.Done })
		if task.Error != nil && !overtaken && task.UpdatedAt.After(last.UpdatedAt) {
			last = task
		}
	}
	return last.Error
}

func (p *Pipeline) spendToday(ctx context.Context) ([]SpendStatus, error) {
	spent, err := p.store.SpendByDay(ctx, 1)
	var rows []SpendStatus
	purposes := []models.Purpose{models.Review, models.Recall, models.Write, models.Bulk}
	if p.cfg.Rules.Distil {
		purposes = append(purposes, models.Rules)
	}
	for _, purpose := range purposes {
		a := p.models.Account(purpose)
		row := SpendStatus{Purpose: string(purpose), MaxUSD: a.MaxUSD, MaxUSDOfRepo: a.MaxUSDOfRepo}
		if at := slices.IndexFunc(spent, func(s store.Spend) bool { return s.Purpose == row.Purpose }); at >= 0 {
			row.Calls, row.Cost, row.Uncertain = spent[at].Calls, spent[at].Cost, spent[at].Uncertain
		}
		rows = append(rows, row)
	}
	return rows, err
}

// SpendByDay returns what each purpose cost on each of the last days, oldest first.
func (p *Pipeline) SpendByDay(ctx context.Context, days int) ([]store.Spend, error) {
	return p.store.SpendByDay(ctx, days)
}
