package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/metrics"
	"precedent/jobs"
)

func (s *session) workerCommand() *cli.Command {
	return &cli.Command{
		Name:  "worker",
		Usage: "run queued jobs and schedules until stopped",
		Flags: workerFlags(),
		Action: func(c *cli.Context) error {
			if err := s.open(); err != nil {
				return err
			}
			return s.work(s.ctx, workerOptions(c))
		},
	}
}

func workerFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "queue", Usage: "serve only this `QUEUE` (reviews, followups, bulk or maintenance); repeatable"},
		&cli.IntFlag{Name: "concurrency", Value: jobs.DefaultConcurrency, Usage: "run `N` reviews at once"},
	}
}

func workerOptions(c *cli.Context) jobs.Options {
	options := jobs.Options{Concurrency: c.Int("concurrency")}
	for _, name := range c.StringSlice("queue") {
		options.Queues = append(options.Queues, jobs.Queue(name))
	}
	return options
}

// shutdownGrace is how long the jobs in hand may take to finish. With their
// cleanup it stays inside the 30 s that service managers commonly allow.
const shutdownGrace = 15 * time.Second

// work runs a lasting worker until ctx ends.
func (s *session) work(ctx context.Context, options jobs.Options) error {
	options.Observe = metrics.Observer(s.store, s.log)
	worker, err := jobs.NewWorker(s.store, s.pipeline, s.log, options)
	if err != nil {
		return err
	}
	if err := worker.Start(s.ctx); err != nil {
		return err
	}
	s.log.Info("worker started")
	<-ctx.Done()
	s.log.Info("worker stopping")
	hurry, cancel := context.WithTimeout(s.hurry, shutdownGrace)
	defer cancel()
	worker.Stop(hurry)
	s.log.Info("worker stopped")
	return nil
}
