package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/fault"
	"precedent/internal/retry"
	"precedent/pipeline"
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

// await polls until the work is done, and shows each note on a terminal. The work
// is a review, which may be 0, and the tasks that poll still waits for. Whenever
// no lasting worker would run it, the command does.
func (s *session) await(reviewID int64, poll func() (done bool, note string, taskIDs []int64, err error)) error {
	show, done := s.progress()
	defer done()
	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		ended, note, taskIDs, err := poll()
		if ended && err == nil {
			return nil
		}
		if err == nil {
			show(note)
			err = s.own.Take(s.ctx, reviewID, taskIDs)
		}
		if err == nil {
			err = retry.Sleep(s.ctx, pause)
		}
		if err != nil && s.ctx.Err() != nil {
			return fault.New(fault.Interrupted, "interrupted; the work stays queued").Transient().
				WithHint("run the command again, or `precedent worker`, to go on; `precedent jobs` lists it, and can cancel it")
		}
		if err != nil {
			return err
		}
	}
}

// cancelWithin bounds the cancelling of a job after the command's context has ended.
const cancelWithin = 5 * time.Second

// withdraw cancels jobs that must not go on without their command, and says what became of each.
// It comes before the command's worker stops, which would leave them to others.
func (s *session) withdraw(ids ...string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), cancelWithin)
	defer cancel()
	message, hint := "interrupted", ""
	for _, id := range ids {
		job, err := s.pipeline.CancelJob(ctx, id)
		switch {
		case err == nil:
			message, hint = message+"; "+job.Error.Message, cmp.Or(hint, job.Error.Hint)
		case fault.Is(err, fault.Usage), fault.Is(err, fault.NotFound):
			message += "; " + err.Error()
		default:
			message, hint = message+"; "+id+" could not be cancelled, and may still run", "`precedent jobs cancel "+id+"` stops it"
		}
	}
	return fault.New(fault.Interrupted, "%s", message).Transient().WithHint("%s", hint)
}

// pauseWorthWaiting separates a short rate limit, which a command sits out,
// from a spending ceiling, which it reports.
const pauseWorthWaiting = 10 * time.Minute

// awaitTasks waits until each task, and each that follows from one, has ended or is paused for
// long. It returns those of ids in order. The error is that of the first task that failed.
func (s *session) awaitTasks(ids []int64, describe func(store.Task) string) ([]store.Task, error) {
	var settled []store.Task
	awaited := slices.Clone(ids)
	err := s.await(0, func() (bool, string, []int64, error) {
		for len(settled) < len(awaited) {
			open := awaited[len(settled):]
			task, err := s.pipeline.Task(s.ctx, open[0])
			switch {
			case err != nil:
				return false, "", nil, err
			case len(settled) >= len(ids) && task.Kind == string(pipeline.StageLearn) && task.Error != nil:
				// Rules are advice, so trouble with them neither holds up an import nor fails it.
				s.log.Warn("learning rules has stopped; `precedent jobs` lists it", "repo", task.Repo, "cause", task.Error.Message)
				awaited = slices.Delete(awaited, len(settled), len(settled)+1)
			case task.Status.Ended(), task.ResumeAt != nil && time.Until(*task.ResumeAt) >= pauseWorthWaiting:
				settled, awaited = append(settled, task), append(awaited, task.FollowUps...)
			case task.Error != nil:
				return false, task.Repo + ": will try again: " + task.Error.Message, open, nil
			case len(settled) >= len(ids):
				return false, task.Repo + ": " + render.Task(task), open, nil
			default:
				return false, describe(task), open, nil
			}
		}
		return true, "", nil, nil
	})
	if i := slices.IndexFunc(settled, func(t store.Task) bool { return t.Status == store.Failed }); err == nil && i >= 0 {
		err = settled[i].Error
	}
	return settled[:min(len(settled), len(ids))], err
}

// vectorPatience is how long a finished review waits for its vectors, which
// otherwise follow from the queue.
const vectorPatience = 10 * time.Second

// awaitReview waits until a review has ended, or has begun a long wait. An interrupt cancels it.
func (s *session) awaitReview(ctx context.Context, id int64) (review pipeline.Review, err error) {
	var endedAt time.Time
	err = s.await(id, func() (bool, string, []int64, error) {
		now, err := s.pipeline.ReviewByID(ctx, id)
		if err != nil {
			return false, "", nil, err
		}
		switch review = now; {
		case review.Status.Ended():
			endedAt = cmp.Or(endedAt, time.Now())
			return review.Stats.SemanticWrite != string(store.Queued) || time.Since(endedAt) > vectorPatience, "remembering the findings", nil, nil
		case review.Error != nil:
			return review.Background || review.Error.Code == fault.CeilingReached, "will try again: " + review.Error.Message, nil, nil
		}
		return false, fmt.Sprintf("review %d is %s", id, review.Status), nil, nil
	})
	switch {
	case err == nil || s.ctx.Err() == nil:
		return review, err
	case review.Status.Ended():
		return review, nil // only its vectors were left
	}
	return review, s.withdraw(fmt.Sprint("review-", id))
}
