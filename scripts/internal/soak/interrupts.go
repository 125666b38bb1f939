package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"syscall"
	"time"

	"precedent/internal/retry"
)

// Pull requests from this number up are those whose review is interrupted.
const firstInterruptedPull = 500

// The counts that checkReach reads.
const (
	reviewsInterrupted   = "reviews interrupted under the model's call"
	purgesInterrupted    = "purges interrupted as they ran"
	backfillsInterrupted = "backfills interrupted under a call"
)

// withdrawal is a review that an interrupt has cancelled.
type withdrawal struct {
	job  string
	repo *repo
	pr   int
	// early is set if it had yet to get the model's answer.
	early bool
}

// interrupt starts a command that waits for its work, and sends it Ctrl-C in the middle of
// that. Postgres stays up meanwhile, or the command could only say that it cancelled nothing.
func (s *soak) interrupt(ctx context.Context, _ *rand.Rand, i int) error {
	s.postgres.RLock()
	defer s.postgres.RUnlock()
	r := s.world.repos[s.purges+i%(s.repos-s.purges)]
	switch i % 3 {
	case 0:
		return s.interruptReview(ctx, r, firstInterruptedPull+i)
	case 1:
		return s.interruptPurge(ctx)
	}
	return s.interruptBackfill(ctx, r)
}

// interruptAt interrupts a command while a wanted call is held, or else after a while.
func (s *soak) interruptAt(ctx context.Context, wanted func(*call) bool, args ...string) (said string, caught bool, err error) {
	command, err := s.fleet.launch(args...)
	if err != nil {
		return "", false, err
	}
	c, release := s.gate.catch(ctx, 10*time.Second, wanted)
	defer release()
	defer s.upset(upset{worker: command})()
	command.end(syscall.SIGINT)
	return command.output(), c != nil, nil
}

var retryPattern = regexp.MustCompile(`jobs retry (review-\d+)`)

func (s *soak) interruptReview(ctx context.Context, r *repo, pr int) error {
	r.mu.Lock()
	r.push(pr, 2)
	r.mu.Unlock()
	asks := func(c *call) bool { return c.errand == asksModel && c.repo == r && c.pr == pr }
	said, caught, err := s.interruptAt(ctx, asks, "review", "--pr", fmt.Sprintf("%s#%d", r.name, pr), "--post")
	match := retryPattern.FindStringSubmatch(said)
	if match == nil {
		if caught {
			s.problem("an interrupted review said: %s", said)
		}
		// It ended first, or the interrupt came before its request.
		return errors.Join(err, s.ask(ctx, "review", "--pr", fmt.Sprintf("%s#%d", r.name, pr), "--post"))
	}
	if caught {
		s.count(reviewsInterrupted)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdrawn = append(s.withdrawn, withdrawal{match[1], r, pr, caught})
	return nil
}

// retryWithdrawn wants the cancelled reviews to have posted nothing, and then retries them.
func (s *soak) retryWithdrawn(ctx context.Context) (err error) {
	for _, w := range s.withdrawn {
		if w.early && len(w.repo.Comments(w.pr))+len(w.repo.IssueComments(w.pr)) > 0 {
			s.problem("%s was posted after it was cancelled", w.job)
		}
		err = errors.Join(err, s.ask(ctx, "jobs", "retry", w.job))
	}
	s.withdrawn = nil
	return err
}

// interruptBackfill leaves the backfill queued, for a worker to finish.
func (s *soak) interruptBackfill(ctx context.Context, r *repo) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addNotes(notesPerRound)
	said, caught, err := s.interruptAt(ctx, func(c *call) bool { return c.backfills() && c.repo == r }, "backfill", "--repo", r.name)
	if !strings.Contains(said, "stays queued") {
		return errors.Join(err, s.ask(ctx, "backfill", "--repo", r.name))
	}
	if caught {
		s.count(backfillsInterrupted)
	}
	return nil
}

// interruptPurge holds a purge up with a lock. It is of the repo that no backfill would restore.
func (s *soak) interruptPurge(ctx context.Context) error {
	r := s.world.hooked
	defer s.upset(upset{repo: r})()
	s.db.Reset() // its connections may be from before a restart
	lock, err := s.db.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback(context.WithoutCancel(ctx)) }() // it wrote nothing
	var holder int
	if err := lock.QueryRow(ctx, `SELECT pg_backend_pid() FROM repos WHERE name = $1 FOR SHARE`, r.name).Scan(&holder); err != nil {
		return err
	}
	command, err := s.fleet.launch("purge", "--repo", r.name, "--yes")
	if err != nil {
		return err
	}
	var blocked []string
	for limit := time.Now().Add(time.Minute); len(blocked) == 0 && err == nil && time.Now().Before(limit); {
		_ = retry.Sleep(ctx, 100*time.Millisecond)
		blocked, err = s.column(ctx, `SELECT query FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, holder)
	}
	command.end(syscall.SIGINT)
	if len(blocked) > 0 {
		s.count(purgesInterrupted)
		if said := command.output(); !strings.Contains(said, "nothing was deleted") {
			s.problem("an interrupted purge said: %s", said)
		}
	}
	return err
}

// workAlone interrupts commands that have to run their own work. A review that someone else has
// queued must wait for a worker.
func (s *soak) workAlone(ctx context.Context) error {
	s.fleet.stopAll()
	r, pr := s.world.hooked, firstInterruptedPull-1
	r.push(pr, 1)
	if err := s.ask(ctx, "review", "--pr", fmt.Sprintf("%s#%d", r.name, pr), "--post"); err != nil {
		return err
	}
	for i := range 3 {
		if err := s.interrupt(ctx, nil, s.interrupts+i); err != nil {
			return err
		}
	}
	for _, c := range s.gate.record() {
		if c.repo == r && c.pr == pr {
			s.problem("a command ran a review that was not its own")
			break
		}
	}
	return nil
}
