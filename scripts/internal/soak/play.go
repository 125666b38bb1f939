package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"precedent/internal/fault"
	"precedent/internal/retry"
	"precedent/internal/testkit/fakeopenai"
)

// play runs the storm, does what an operator would do after it, and checks the outcome.
func (s *soak) play(ctx context.Context) error {
	ceiling := s.ceiling()
	if err := s.deploy(ctx, ceiling); err != nil {
		return err
	}
	s.say("storm: %d workers, %d repos, %d pull requests, seed %d", workers, s.repos, s.reviews, s.seed)
	if err := s.blow(ctx); err != nil {
		return err
	}
	s.say("calm: waiting for the queues to empty")
	if err := s.drain(ctx); err != nil {
		return err
	}
	s.checkRecovery()
	if err := s.checkCeiling(ctx, ceiling); err != nil {
		return err
	}

	s.say("raising the ceiling")
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return s.deploy(ctx, 100*ceiling) },
		s.askAgain, s.drain, s.checkFindings, s.checkPurges, s.checkProbes,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	s.checkComments()
	s.checkBackfills()
	s.checkReach()
	s.fleet.stopAll()
	s.checkLog()
	return nil
}

// ceiling is less than the history of the repos that are never purged will cost.
func (s *soak) ceiling() int {
	notes := (s.repos - s.purges) * (firstNotes + s.backfills/s.repos*notesPerRound)
	return notes * fakeopenai.Tokens(noteCode("Repo00Note", 0)) * 9 / 10
}

// deploy starts new workers under a ceiling.
func (s *soak) deploy(ctx context.Context, ceiling int) error {
	s.fleet.stopAll()
	if err := os.WriteFile(s.home.Path("catalog.yaml"), []byte(catalog(ceiling)), 0o600); err != nil {
		return err
	}
	return s.fleet.start(ctx, workers)
}

// blow asks for all the work while all the faults happen.
func (s *soak) blow(ctx context.Context) error {
	s.gate.setStormy(true)
	defer s.gate.setStormy(false)
	group, ctx := errgroup.WithContext(ctx)
	// spread takes n steps, each at some moment in its share of the storm.
	spread := func(name string, n int, step func(context.Context, *rand.Rand, int) error) {
		group.Go(func() error {
			random, start, share := s.random(name), time.Now(), s.storm/time.Duration(n)
			for i := range n {
				if retry.Sleep(ctx, time.Until(start.Add(time.Duration(i)*share+between(random, 0, share)))) != nil {
					return context.Cause(ctx)
				}
				if err := step(ctx, random, i); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			return nil
		})
	}
	spread("reviews", s.reviews, s.openPull)
	spread("backfills", s.backfills, s.growHistory)
	spread("purges", s.purges, s.purge)
	spread("strikes", s.strikes, s.strike)
	spread("restarts", len(s.restarts), s.restartPostgres)
	for i, freezes := range s.freezes {
		group.Go(func() error {
			random := s.random(fmt.Sprint("freezes", i))
			for _, where := range freezes {
				s.freeze(ctx, random, where)
			}
			return nil
		})
	}
	return group.Wait()
}

// ask queues work, and tries again while Postgres is away. So a request can be made twice.
func (s *soak) ask(ctx context.Context, args ...string) error {
	for {
		_, err := s.home.Run(ctx, append(args, "--detach", "-o", "json")...)
		if err == nil || !strings.Contains(err.Error(), string(fault.StoreUnavailable)) || retry.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

func (s *soak) askReview(ctx context.Context, r *repo, pr int) error {
	return s.ask(ctx, "review", "--pr", fmt.Sprintf("%s#%d", r.name, pr), "--post")
}

// openPull opens a pull request. Some are asked for twice, and some pushed to under review.
func (s *soak) openPull(ctx context.Context, random *rand.Rand, i int) error {
	first := random.IntN(s.repos)
	flaws, again, pushed := 1+random.IntN(3), random.IntN(8) == 0, random.IntN(8) == 0
	r := s.lockOpenRepo(first)
	defer r.mu.Unlock()
	pr := i + 1
	r.push(pr, flaws)
	if err := s.askReview(ctx, r, pr); err != nil || !again && !pushed {
		return err
	}
	if pushed {
		_ = retry.Sleep(ctx, 200*time.Millisecond)
		r.push(pr, 1)
		s.count("pushes")
	}
	return s.askReview(ctx, r, pr)
}

func (s *soak) lockOpenRepo(first int) *repo {
	for i := first; ; i++ {
		r := s.world.repos[i%s.repos]
		if r.mu.Lock(); !r.closed {
			return r
		}
		r.mu.Unlock()
	}
}

// growHistory takes the repos in turn.
func (s *soak) growHistory(ctx context.Context, _ *rand.Rand, i int) error {
	r := s.world.repos[s.repos-1-i%s.repos]
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	return s.backfill(ctx, r)
}

// backfill adds notes to a locked repo, and asks twice for them, as an impatient person would.
func (s *soak) backfill(ctx context.Context, r *repo) error {
	if len(r.notes) == 0 {
		r.addNotes(firstNotes)
	}
	r.addNotes(notesPerRound)
	for range 2 {
		s.count("backfills asked for")
		if err := s.ask(ctx, "backfill", "--repo", r.name); err != nil {
			return err
		}
	}
	return nil
}

// purge takes a repo, or an author from it, while a backfill of it awaits an answer.
func (s *soak) purge(ctx context.Context, _ *rand.Rand, i int) error {
	r := s.world.repos[i]
	var asking errgroup.Group
	asking.Go(func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.closed = r.fate == losesAll
		return s.backfill(ctx, r)
	})
	// The first two meet a batch that is being paid for. Later the ceiling leaves only pages.
	aim := []errand{embedsHistory, embedsHistory, readsHistory}[min(i, 2)]
	c, release := s.gate.catch(ctx, 10*time.Second, func(c *call) bool { return c.repo == r && c.errand == aim })
	defer release()
	if err := asking.Wait(); err != nil {
		return err
	}
	args := []string{"purge", "--repo", r.name, "--yes"}
	if r.fate == losesAuthor {
		args = append(args, "--author", departed)
	}
	defer s.upset(upset{repo: r})()
	if err := s.ask(ctx, args...); err != nil {
		return err
	}
	s.count("purges")
	if c != nil {
		s.count("purges under a backfill's call")
	}
	return s.await(ctx, `SELECT 'purge ' || status FROM tasks WHERE kind = 'purge' AND status <> 'done'`)
}

// patience is how long queued work may go without getting less.
const patience = 3 * time.Minute

// await waits until a query for what is pending gives no rows.
func (s *soak) await(ctx context.Context, sql string) error {
	least, moved := math.MaxInt, time.Now()
	for {
		pending, err := s.column(ctx, sql)
		if err == nil && len(pending) == 0 {
			return nil
		}
		if err == nil && len(pending) < least {
			least, moved = len(pending), time.Now()
		}
		if time.Since(moved) > patience || retry.Sleep(ctx, 500*time.Millisecond) != nil {
			return fmt.Errorf("still waiting for %q (%v)", pending, err)
		}
	}
}

func (s *soak) column(ctx context.Context, sql string, args ...any) ([]string, error) {
	rows, _ := s.db.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// drain waits for every job, review and task, but those that the ceiling has put off until tomorrow.
func (s *soak) drain(ctx context.Context) error {
	return s.await(ctx, `
		WITH put_off AS (SELECT id FROM tasks WHERE status = 'paused' AND resume_at > now() + interval '10 seconds')
		SELECT format('%s job %s is %s at attempt %s', kind, id, state, attempt) FROM river_job
		WHERE finalized_at IS NULL AND NOT (kind = 'backfill' AND state = 'scheduled' AND (args->>'id')::bigint IN (TABLE put_off))
		UNION ALL SELECT format('review %s is %s', id, status) FROM reviews WHERE ended_at IS NULL
		UNION ALL SELECT format('task %s is %s', id, status) FROM tasks WHERE status NOT IN ('done', 'failed') AND id NOT IN (TABLE put_off)`)
}

// askAgain asks for what the ceiling held back, and for each review that ran
// out of attempts and said so. No other review gets a second chance.
func (s *soak) askAgain(ctx context.Context) error {
	failed, err := s.column(ctx, `SELECT name || '#' || pr FROM reviews JOIN repos r ON r.id = repo_id WHERE status = 'failed'`)
	if err != nil {
		return err
	}
	for _, r := range s.world.repos {
		if r.closed {
			continue
		}
		if err := s.ask(ctx, "backfill", "--repo", r.name); err != nil {
			return err
		}
		for pr := range r.flaws {
			if slices.Contains(failed, fmt.Sprintf("%s#%d", r.name, pr)) {
				s.count("reviews that ran out of attempts, and were asked for again")
				if err := s.askReview(ctx, r, pr); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
