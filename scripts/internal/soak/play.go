package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"precedent/internal/fault"
	"precedent/internal/retry"
	"precedent/internal/testkit/fakeopenai"
)

// play runs the storm, does what an operator would do after it, and checks the outcome.
// It then moves to another embedding model through a blackout, and checks again.
func (s *soak) play(ctx context.Context) error {
	ceiling := s.ceiling()
	deploy := func(model string, ceiling int) step {
		return func(ctx context.Context) error { return s.deploy(ctx, model, ceiling) }
	}
	for _, act := range []struct {
		title string
		steps []step
	}{
		{fmt.Sprintf("storm: %d workers, %d repos, %d pull requests, seed %d", workers, s.repos, s.reviews, s.seed), []step{
			deploy(oldModel, ceiling), s.blow,
		}},
		{"calm: waiting for the queues to empty", []step{
			s.drain, s.checkRecovery, func(ctx context.Context) error { return s.checkCeiling(ctx, ceiling) },
		}},
		{"raising the ceiling", []step{
			deploy(oldModel, 100*ceiling), s.askAgain, s.drain, s.checkFindings,
		}},
		{"commands with no worker", []step{s.workAlone}},
		{fmt.Sprintf("a new embedding model, and a blackout of %v", s.blackout), []step{
			deploy(newModel, 100*ceiling), s.retryWithdrawn, s.blackOut, s.drain,
		}},
		{"checking", []step{
			s.checkNothingFailed, s.checkFindings, s.checkVectors, s.checkIndexes, s.checkRules, s.checkPurges, s.checkProbes,
		}},
	} {
		s.say("%s", act.title)
		for _, step := range act.steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
	s.checkComments()
	s.checkBackfills()
	s.checkReach()
	s.fleet.stopAll()
	s.checkLog()
	return nil
}

type step = func(context.Context) error

// ceiling is less than the history of the repos that are never purged will cost.
func (s *soak) ceiling() int {
	notes := (s.repos - s.purges) * (firstNotes + s.backfills/s.repos*notesPerRound)
	return notes * fakeopenai.Tokens(noteCode("Repo00Note", 0)) * 9 / 10
}

// deploy starts new workers and a new server, with an embedding model and a ceiling.
func (s *soak) deploy(ctx context.Context, model string, ceiling int) error {
	s.fleet.stopAll()
	for name, text := range map[string]string{"config.toml": settings(s.url, model), "catalog.yaml": catalog(model, ceiling)} {
		if err := os.WriteFile(s.home.Path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if err := s.fleet.serve(ctx); err != nil {
		return err
	}
	return s.fleet.start(ctx, workers)
}

// strand is n steps of one kind, numbered from first on.
type strand struct {
	name     string
	first, n int
	step     func(context.Context, *rand.Rand, int) error
}

// spread runs strands side by side. Each step comes at some moment in its share of the time.
func (s *soak) spread(ctx context.Context, over time.Duration, strands ...strand) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, strand := range strands {
		group.Go(func() error {
			random, start, share := s.random(strand.name), time.Now(), over/time.Duration(strand.n)
			for i := range strand.n {
				if retry.Sleep(ctx, time.Until(start.Add(time.Duration(i)*share+between(random, 0, share)))) != nil {
					return context.Cause(ctx)
				}
				if err := strand.step(ctx, random, strand.first+i); err != nil {
					return fmt.Errorf("%s: %w", strand.name, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// blow asks for all the work while all the faults happen.
func (s *soak) blow(ctx context.Context) error {
	if err := s.remark(ctx, s.random("first remark"), 0); err != nil { // the repo must be known before it is purged
		return err
	}
	s.gate.setStormy(true)
	defer s.gate.setStormy(false)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return s.spread(ctx, s.storm,
			strand{"reviews", 0, s.reviews, s.openPull}, strand{"backfills", 0, s.backfills, s.growHistory},
			strand{"remarks", 0, s.remarks, s.remark}, strand{"commits", 0, s.commits, s.commit},
			strand{"learnings", 0, s.learnings, s.learn}, strand{"purges", 0, s.purges, s.purge},
			strand{"interrupts", 0, s.interrupts, s.interrupt}, strand{"strikes", 0, s.strikes, s.strike},
			strand{"restarts", 0, len(s.restarts), s.restartPostgres}, strand{"servers", 0, len(s.restarts), s.killServer})
	})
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

// blackOut starts a re-embedding and more of all other work, and kills some workers. Then the forge
// and the provider go down under it, while requests keep coming. Nothing is asked for again afterwards.
func (s *soak) blackOut(ctx context.Context) error {
	s.gate.setStormy(true)
	defer s.gate.setStormy(false)
	if err := s.ask(ctx, "reembed"); err != nil {
		return err
	}
	n := s.repos
	work := func(name string, over time.Duration, firstPull int, more ...strand) error {
		return s.spread(ctx, over, append(more,
			strand{name + " reviews", firstPull, n, s.openPull}, strand{name + " backfills", 0, n / 2, s.growHistory},
			strand{name + " remarks", 0, n, s.remark}, strand{name + " commits", 0, n / 2, s.commit},
			strand{name + " learnings", 0, n / 2, s.learn})...)
	}
	if err := work("dusk", 10*time.Second, s.reviews, strand{"dusk strikes", 0, 3, s.strike}); err != nil {
		return err
	}
	s.gate.setDown(true)
	defer s.gate.setDown(false)
	ends := time.Now().Add(s.blackout)
	if err := work("dark", s.blackout, s.reviews+n); err != nil {
		return err
	}
	if err := retry.Sleep(ctx, time.Until(ends)); err != nil {
		return err
	}
	waiting, err := s.column(ctx, `
		SELECT count(*) || ' ' || kind FROM river_job WHERE finalized_at IS NULL GROUP BY kind ORDER BY kind`)
	s.say("the blackout is over; these jobs wait: %s", strings.Join(waiting, ", "))
	return err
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

// askReview asks by webhook for every other pull request, and else by a command.
func (s *soak) askReview(ctx context.Context, r *repo, pr int) error {
	if pr%2 == 0 {
		return s.deliver(ctx, r.PullEvent("synchronize", pr))
	}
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

// commit pushes to a repo's default branch. Its first index is asked for, and later ones follow from webhooks.
func (s *soak) commit(ctx context.Context, random *rand.Rand, _ int) error {
	r := s.lockOpenRepo(random.IntN(s.repos))
	defer r.mu.Unlock()
	s.count("commits to index")
	if pushed := r.commit(); r.commits > 1 {
		return s.deliver(ctx, pushed)
	}
	return s.ask(ctx, "index", "--github", "--repo", r.name)
}

// learn asks for the rules of a repo that has history.
func (s *soak) learn(ctx context.Context, random *rand.Rand, _ int) error {
	r := s.lockOpenRepo(random.IntN(s.repos))
	if len(r.notes) == 0 {
		r.mu.Unlock()
		r = s.world.hooked
		r.mu.Lock()
	}
	defer r.mu.Unlock()
	s.count("learnings asked for")
	return s.ask(ctx, "rules", "learn", "--repo", r.name)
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
	return s.await(ctx, `SELECT 'purge ' || status FROM tasks WHERE kind = 'purge' AND status NOT IN ('done', 'failed')`)
}

// patience is how long queued work may go without getting less. After a blackout it may wait as long again.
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
		if time.Since(moved) > patience+s.blackout || retry.Sleep(ctx, 500*time.Millisecond) != nil {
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
		WITH put_off AS (SELECT id FROM tasks WHERE status = 'paused' AND error->>'code' = 'spend.ceiling')
		SELECT format('%s job %s is %s at attempt %s', kind, id, state, attempt) FROM river_job
		WHERE finalized_at IS NULL AND NOT (queue = 'bulk' AND state = 'scheduled' AND (args->>'id')::bigint IN (TABLE put_off))
		UNION ALL SELECT format('review %s is %s', id, status) FROM reviews WHERE ended_at IS NULL
		UNION ALL SELECT format('task %s is %s', id, status) FROM tasks WHERE status NOT IN ('done', 'failed') AND id NOT IN (TABLE put_off)`)
}

// askAgain retries what `precedent jobs` lists: the tasks that the ceiling held back,
// and each review that ran out of attempts and said so. Nothing else gets a second chance.
func (s *soak) askAgain(ctx context.Context) error {
	listed, err := answer[struct {
		Jobs []struct{ ID, Kind, Status string }
	}](ctx, s, "jobs")
	for _, job := range listed.Jobs {
		s.count(fmt.Sprintf("jobs retried: %s %s", job.Status, job.Kind))
		if job.Status == "failed" && job.Kind != "review" {
			s.problem("%s, a %s, failed", job.ID, job.Kind)
		}
		err = errors.Join(err, s.ask(ctx, "jobs", "retry", job.ID))
	}
	return err
}

// answer runs a command, and returns its data.
func answer[T any](ctx context.Context, s *soak, args ...string) (T, error) {
	var envelope struct{ Data T }
	ran, err := s.home.Run(ctx, append(args, "-o", "json")...)
	if err == nil {
		err = json.Unmarshal(ran.Stdout, &envelope)
	}
	return envelope.Data, err
}
