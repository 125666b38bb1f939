package main

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
	"precedent/store"
)

func (s *session) jobsCommand() *cli.Command {
	return &cli.Command{
		Name:   "jobs",
		Usage:  "list unfinished and failed reviews and tasks; cancel or retry one",
		Flags:  []cli.Flag{&cli.StringFlag{Name: "repo", Usage: "list only those of `REPO`"}},
		Action: s.listJobs,
		Subcommands: []*cli.Command{
			{Name: "cancel", Usage: "stop a job, wherever it runs", ArgsUsage: "ID", Action: s.withJob(s.cancelJob)},
			{Name: "retry", Usage: "have a failed, cancelled or waiting job go on now", ArgsUsage: "ID", Flags: []cli.Flag{detachFlag()}, Action: s.withJob(s.retryJob)},
		},
	}
}

func (s *session) listJobs(c *cli.Context) error {
	if err := s.open(); err != nil {
		return err
	}
	listed, err := s.pipeline.Jobs(s.ctx, c.String("repo"))
	if err != nil {
		return err
	}
	served, err := s.store.ServedQueues(s.ctx)
	return s.print(listed, err, func(page *render.Page) { render.Jobs(page, listed, len(served) > 0) })
}

func (s *session) withJob(action func(c *cli.Context, id string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() != 1 {
			return usageError(c, errors.New("give the id of one job, as `precedent jobs` lists it"), false)
		}
		if err := s.open(); err != nil {
			return err
		}
		return action(c, c.Args().First())
	}
}

func (s *session) cancelJob(_ *cli.Context, id string) error {
	job, err := s.pipeline.CancelJob(s.ctx, id)
	if err != nil {
		return err
	}
	return s.print(job, nil, func(page *render.Page) { render.Job(page, job) })
}

// retried is a job after its retry. Review is set for a review that was awaited.
type retried struct {
	store.Job
	Review *pipeline.Review `json:"review"`
}

func (s *session) retryJob(c *cli.Context, id string) error {
	job, err := s.pipeline.RetryJob(s.ctx, id)
	if err != nil {
		return err
	}
	var result retried
	switch {
	case c.Bool("detach"):
	case job.IsReview():
		result.Review = &pipeline.Review{}
		*result.Review, err = s.awaitReview(s.ctx, job.Row)
	default:
		_, err = s.awaitTasks([]int64{job.Row}, render.Task)
	}
	var unread error
	if result.Job, unread = s.pipeline.Job(s.ctx, job.ID); unread != nil {
		return cmp.Or(err, unread)
	}
	if err == nil && result.Error != nil {
		err = result.Error
	}
	return s.print(result, err, func(page *render.Page) {
		if result.Review != nil {
			render.Review(page, *result.Review)
		} else {
			result.Error = nil // it follows as the command's error
			render.Job(page, result.Job)
		}
	})
}
