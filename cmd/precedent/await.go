package main

import (
	"context"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/fault"
	"precedent/internal/retry"
	"precedent/jobs"
	"precedent/store"
)

func detachFlag() cli.Flag {
	return &cli.BoolFlag{Name: "detach", Usage: "only enqueue the work, for a worker to do", DisableDefaultText: true}
}

// progress shows a spinner with the latest note, on a terminal only.
func (s *session) progress() (show func(note string), done func()) {
	if !isTerminal(s.stderr) {
		return func(string) {}, func() {}
	}
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(s.stderr), progressbar.OptionSpinnerType(14),
		progressbar.OptionClearOnFinish(), progressbar.OptionUseANSICodes(true))
	return func(note string) { bar.Describe(render.Inert(note)) }, func() { _ = bar.Finish() }
}

const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = 200 * time.Millisecond
)

// await polls until the work is done, and shows each note on a terminal.
// Whenever no lasting worker serves the queues, the command runs its own.
func (s *session) await(queues []jobs.Queue, poll func() (done bool, note string, err error)) error {
	show, done := s.progress()
	defer done()
	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		ended, note, err := poll()
		if ended || err != nil {
			return err
		}
		show(note)
		if err := s.ensureWorker(queues); err != nil {
			return err
		}
		if retry.Sleep(s.ctx, pause) != nil {
			return fault.New(fault.Interrupted, "interrupted").Transient().
				WithHint("the work stays queued: run the command again, or `precedent worker`")
		}
	}
}

// pauseWorthWaiting separates a short rate limit, which a command sits out,
// from a spending ceiling, which it reports.
const pauseWorthWaiting = 10 * time.Minute

// awaitTasks waits until each task has ended or is paused for long, and
// returns them in order. The error is that of the first task that failed.
func (s *session) awaitTasks(ids []int64, describe func(store.Task) string) ([]store.Task, error) {
	var settled []store.Task
	err := s.await([]jobs.Queue{jobs.Bulk, jobs.Maintenance}, func() (bool, string, error) {
		for _, id := range ids[len(settled):] {
			task, err := s.pipeline.Task(s.ctx, id)
			if err != nil {
				return false, "", err
			}
			if !task.Status.Ended() && (task.ResumeAt == nil || time.Until(*task.ResumeAt) < pauseWorthWaiting) {
				if task.Error != nil {
					return false, task.Repo + ": will try again: " + task.Error.Message, nil
				}
				return false, describe(task), nil
			}
			settled = append(settled, task)
		}
		return true, "", nil
	})
	if i := slices.IndexFunc(settled, func(t store.Task) bool { return t.Status == store.Failed }); err == nil && i >= 0 {
		err = settled[i].Error
	}
	return settled, err
}

func (s *session) ensureWorker(queues []jobs.Queue) error {
	s.workerMu.Lock()
	defer s.workerMu.Unlock()
	if s.worker != nil {
		return nil
	}
	served, err := s.store.ServedQueues(s.ctx)
	if err != nil || !slices.ContainsFunc(queues, func(q jobs.Queue) bool { return !slices.Contains(served, string(q)) }) {
		return err
	}
	s.worker, err = s.startWorker(jobs.Options{Queues: queues, Transient: true})
	return err
}

// stopOwnWorker gives others' jobs, which it may have picked up, a moment to finish.
func (s *session) stopOwnWorker() {
	s.workerMu.Lock()
	defer s.workerMu.Unlock()
	if s.worker != nil {
		hurry, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		s.worker.Stop(hurry)
		s.worker = nil
	}
}
