package pipeline

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/fault"
	"precedent/store"
)

// maxJobsListed is more than a person reads. `status` has the counts.
const maxJobsListed = 500

// Jobs is the reviews and tasks that are unfinished or have failed lately, newest first.
type Jobs struct {
	Jobs []store.Job `json:"jobs"`
	// More is set if older ones are left out.
	More bool `json:"more"`
}

// Jobs lists those of one repo, or of all if the name is "".
func (p *Pipeline) Jobs(ctx context.Context, name string) (Jobs, error) {
	if name != "" {
		repo, err := p.store.Repo(ctx, name)
		if err != nil {
			return Jobs{}, err
		}
		name = repo.Name
	}
	jobs, err := p.store.Jobs(ctx, name, maxJobsListed+1)
	return Jobs{Jobs: jobs[:min(len(jobs), maxJobsListed)], More: len(jobs) > maxJobsListed}, err
}

// Job returns a job by its id, such as review-8 or task-3. The number alone will do
// unless a review and a task that are not done both have it.
func (p *Pipeline) Job(ctx context.Context, id string) (store.Job, error) {
	row, _ := strconv.ParseInt(strings.TrimPrefix(strings.TrimPrefix(id, "review-"), "task-"), 10, 64) // no job is 0
	found, err := p.store.JobsNumbered(ctx, row)
	if err != nil {
		return store.Job{}, err
	}
	found = slices.DeleteFunc(found, func(job store.Job) bool { return job.ID != id && strconv.FormatInt(row, 10) != id })
	switch {
	case len(found) == 0:
		return store.Job{}, fault.New(fault.NotFound, "there is no job %.40q", id).WithHint("`precedent jobs` lists them, as in review-8 or task-3")
	case len(found) == 1 || found[1].Status == store.Done:
		return found[0], nil
	case found[0].Status == store.Done:
		return found[1], nil
	}
	return store.Job{}, fault.New(fault.Usage, "%s could be %s or %s", id, found[0].ID, found[1].ID).WithHint("give the whole id")
}

// CancelJob stops a job, wherever it runs. It then counts as failed, with the code
// fault.Cancelled. What it has stored or posted stays; a purge deletes all or nothing.
func (p *Pipeline) CancelJob(ctx context.Context, id string) (store.Job, error) {
	job, err := p.Job(ctx, id)
	if err != nil {
		return job, err
	}
	why := fault.New(fault.Cancelled, "the %s was cancelled", job.Kind).WithHint("`precedent jobs retry %s` takes it up again", job.ID)
	if job.Kind == string(StagePurge) {
		why = fault.New(fault.Cancelled, "the purge of %s was cancelled, and nothing was deleted", job.Repo)
	}
	cancelled, err := p.store.CancelJob(ctx, job, why)
	if err != nil {
		return job, err
	}
	if !cancelled {
		return job, errJobDone(job)
	}
	return p.Job(ctx, job.ID)
}

func errJobDone(job store.Job) error {
	return fault.New(fault.Usage, "%s, a %s of %s, is already done", job.ID, job.Kind, job.Repo)
}

// RetryJob has a failed or cancelled job go on from where it stopped, and one that
// waits out an error try now. It leaves one that is under way as it is.
func (p *Pipeline) RetryJob(ctx context.Context, id string) (store.Job, error) {
	job, err := p.Job(ctx, id)
	switch {
	case err != nil:
		return job, err
	case job.Status == store.Done:
		return job, errJobDone(job)
	case job.Status == store.Failed && !job.CanRetry:
		return job, fault.New(fault.Usage, "%s cannot be retried: it is a purge, is too old, or has a later one in its place", job.ID).
			WithHint("ask for the %s again", job.Kind)
	case !job.CanRetry:
		return job, nil
	}
	repo, err := p.store.Repo(ctx, job.Repo)
	if err != nil {
		return job, err
	}
	var row store.Review
	if job.IsReview() {
		if row, err = p.store.Review(ctx, job.Row); err != nil {
			return job, err
		}
	}
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		if reopened, err := tx.ReopenJob(ctx, job); !reopened {
			return err
		}
		if job.IsReview() {
			return p.restartReview(ctx, tx, row)
		}
		return p.enqueue(ctx, tx, Stage(job.Kind), job.Row)
	})
	if err != nil {
		return job, err
	}
	return p.Job(ctx, job.ID)
}
