package render

import (
	"fmt"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

// Jobs lists jobs, and says so if they wait for a worker that is not there.
func Jobs(p *Page, listed pipeline.Jobs, workerAlive bool) {
	if len(listed.Jobs) == 0 {
		p.Line("No job is unfinished, and none has failed lately.")
	}
	for _, job := range listed.Jobs {
		Job(p, job)
	}
	if listed.More {
		p.Line("%s", Dim.Of("Older jobs are left out; --repo narrows the list."))
	}
	if !workerAlive && slices.ContainsFunc(listed.Jobs, func(job store.Job) bool { return !job.Status.Ended() }) {
		p.Line("No worker is running; `precedent worker` runs what is unfinished.")
	}
}

// Job adds a job's state, and its cause.
func Job(p *Page, job store.Job) {
	subject, state := job.Repo, string(job.Status)
	if job.PR != 0 {
		subject += fmt.Sprint("#", job.PR)
	}
	switch {
	case job.QueuePaused:
		state = "waiting in a paused queue"
	case job.NextTry != nil:
		state = "waiting until " + job.NextTry.UTC().Format(time.DateTime) + " UTC"
	case job.Error != nil && job.Error.Code == fault.Cancelled:
		state = "cancelled"
	}
	p.Line("%s  %s of %s  %s  %s", Bold.Of(job.ID), job.Kind, subject, state, Dim.Of("asked "+job.CreatedAt.UTC().Format("2006-01-02 15:04 UTC")))
	p.cause(job.Error)
}
