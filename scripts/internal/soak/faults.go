package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"precedent/internal/retry"
)

// upset is a time in which work can lose its lease without knowing: a worker's
// pause or death, a repo's purge or, with neither set, a restart of Postgres.
type upset struct {
	worker   *worker
	killed   bool
	repo     *repo
	from, to time.Time
}

// upset records one from now until the function that it returns is called.
func (s *soak) upset(u upset) (over func()) {
	u.from = time.Now()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		u.to = time.Now()
		s.upsets = append(s.upsets, u)
	}
}

// strike kills a worker or briefly pauses it, if it can in the middle of a call that matters.
func (s *soak) strike(ctx context.Context, random *rand.Rand, i int) error {
	errands := []errand{asksModel, postsReview, postsSummary, embedsHistory, readsHistory, other}
	aim, pause := errands[random.IntN(len(errands))], between(random, 200*time.Millisecond, 3*time.Second)
	c, release := s.gate.catch(ctx, 3*time.Second, func(c *call) bool { return aim != other && c.errand == aim && c.worker.claim() })
	defer release()
	var w *worker
	if c != nil {
		w = c.worker
	} else if w = s.claimAny(ctx, s.random(fmt.Sprint("victim", i))); w == nil {
		return context.Cause(ctx)
	}
	if i%3 == 2 {
		resume := s.pause(w)
		release()
		_ = retry.Sleep(ctx, pause)
		resume()
		return nil
	}
	over := s.upset(upset{worker: w, killed: true})
	w.end(syscall.SIGKILL)
	over()
	s.count(kills)
	release() // the fake does the work, and nobody hears of it
	return s.fleet.start(ctx, 1)
}

// killServer kills the server, with any webhook that it has in hand, and starts another.
func (s *soak) killServer(ctx context.Context, _ *rand.Rand, _ int) error {
	s.fleet.server.end(syscall.SIGKILL)
	s.count("servers killed")
	return s.fleet.serve(ctx)
}

// claimAny waits for a worker to be free, and returns nil if ctx ends first.
func (s *soak) claimAny(ctx context.Context, random *rand.Rand) *worker {
	for {
		if w := s.fleet.claimAny(random); w != nil || retry.Sleep(ctx, 100*time.Millisecond) != nil {
			return w
		}
	}
}

// pause stops a claimed worker. Resuming it ends the claim.
func (s *soak) pause(w *worker) (resume func()) {
	s.count(pauses)
	over := s.upset(upset{worker: w})
	w.signal(syscall.SIGSTOP)
	time.Sleep(100 * time.Millisecond) // for the signal to reach all its threads
	return func() {
		w.signal(syscall.SIGCONT)
		over()
		w.claimed.Store(false)
	}
}

// freeze is where a worker is paused for longer than its leases last.
type freeze string

const (
	inBackfill freeze = "a backfill"
	inReview   freeze = "a review"
	inPost     freeze = "a post"
	anywhere   freeze = "anything"
)

// The counts that checkReach reads.
const (
	kills  = "workers killed"
	pauses = "workers paused"
)

func takeovers(where freeze) string { return "workers woken under their successor in " + string(where) }

// freeze pauses a worker as it awaits an answer, until another has taken over
// the work. It wakes with the answer in hand, while its successor is held at
// the same point: the worst moment for it to act on what it knew.
func (s *soak) freeze(ctx context.Context, random *rand.Rand, where freeze) {
	if where == anywhere {
		if w := s.claimAny(ctx, random); w != nil {
			defer s.pause(w)()
			_ = retry.Sleep(ctx, 75*time.Second) // past a slice's outer limit too
		}
		return
	}
	first, release := s.gate.catch(ctx, 15*time.Second, func(c *call) bool { return where.begins(c) && c.repo.fate == kept && c.worker.claim() })
	if first == nil {
		release()
		return
	}
	resume := sync.OnceFunc(s.pause(first.worker))
	defer resume()
	release()
	next, release := s.gate.catch(ctx, 45*time.Second, func(c *call) bool {
		return where.continues(c) && c.repo == first.repo && c.pr == first.pr && c.worker.claim()
	})
	defer release()
	if next == nil {
		return
	}
	defer next.worker.claimed.Store(false)
	before := s.observe(ctx, next)
	resume()
	_ = retry.Sleep(ctx, 3*time.Second)
	if after := s.observe(ctx, next); before.token != 0 && after.token == before.token && next.hungUp.Err() == nil {
		s.count(takeovers(where))
		if after.stored != before.stored {
			s.problem("a worker wrote to %s of %s after another had taken it over", where, next.repo.name)
		}
	}
}

func (f freeze) begins(c *call) bool {
	if f == inPost {
		return c.errand == readsMarkers && len(c.repo.Comments(c.pr)) == 0
	}
	return f.continues(c)
}

func (f freeze) continues(c *call) bool {
	return f == inBackfill && c.backfills() || f == inReview && c.errand == asksModel || f == inPost && c.errand == postsReview
}

// observation is the lease under which a call was made, and what that lease guards.
type observation struct {
	token  int64
	stored string
}

// observe gives a token of 0 if the caller has no lease, or Postgres is away.
func (s *soak) observe(ctx context.Context, c *call) (o observation) {
	_ = s.db.QueryRow(ctx, `
		SELECT token, concat(
			(SELECT string_agg(result::text, '' ORDER BY id) FROM reviews WHERE repo_id = r.id AND pr = $2),
			(SELECT string_agg(cursor::text, '' ORDER BY id) FROM tasks WHERE repo_id = r.id AND $2 = 0 AND cursor <> '{}'))
		FROM repos r JOIN leases l ON l.repo_id = r.id
		WHERE r.name = $1 AND l.name = CASE $2 WHEN 0 THEN 'bulk' ELSE 'review:#' || $2 END AND holder LIKE '%:' || $3::integer`,
		c.repo.name, c.pr, c.worker.cmd.Process.Pid).Scan(&o.token, &o.stored)
	return o
}

// restart is a way for Postgres to go down.
type restart string

const (
	clean  restart = "cleanly"
	crash  restart = "after a crash"
	outage restart = "after longer than a lease"
)

func (s *soak) restartPostgres(ctx context.Context, _ *rand.Rand, i int) (err error) {
	s.postgres.Lock()
	defer s.postgres.Unlock()
	defer s.upset(upset{})()
	how, away := s.restarts[i], time.Second
	if how == crash {
		err = crashPostgres()
	} else {
		err = database(ctx, "stop")
	}
	if err != nil {
		return err
	}
	if how == outage {
		away = 25 * time.Second
	}
	_ = retry.Sleep(ctx, away)
	s.count("Postgres restarted " + string(how))
	// Also after an interrupt, so that the rig can drop its database.
	ctx = context.WithoutCancel(ctx)
	if err := database(ctx, "stop"); err != nil { // waits for a crashed server's last process
		return err
	}
	return database(ctx, "start")
}

// database runs in our own environment, whose PRECEDENT_HOME holds the server that scripts/soak started.
func database(ctx context.Context, verb string) error {
	if out, err := exec.CommandContext(ctx, os.Getenv("PRECEDENT"), "db", verb).CombinedOutput(); err != nil {
		return fmt.Errorf("precedent db %s: %w\n%s", verb, err, out)
	}
	return nil
}

// crashPostgres ends the server with no checkpoint, so that it must recover from its log.
func crashPostgres() error {
	text, err := os.ReadFile(filepath.Join(os.Getenv("PRECEDENT_HOME"), "postgres", "data", "postmaster.pid"))
	if err != nil {
		return err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(line)
	if err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGQUIT)
}
